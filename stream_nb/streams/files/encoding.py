"""Bytes to text."""

import codecs
import logging
from collections.abc import Sequence
from itertools import repeat

from stream_nb.errors import StreamNBError

log = logging.getLogger(__name__)

_DOUBLE_BYTE = ("gb18030", "big5hkscs", "cp932", "cp949")
_CODE_PAGES = (*(f"cp{page}" for page in range(1250, 1259)), "cp874", "mac-roman", *_DOUBLE_BYTE)
_SAMPLE_LINES = 1000


def checked_encoding(name: str | None) -> str | None:
    """The standard spelling of an --encoding."""
    if name is None:
        return None
    try:
        "".encode(name)
        return codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise StreamNBError(
            f"--encoding {name} is not an encoding. Try utf-8, utf-16, cp1252 or gbk."
        ) from None


class Encoding:
    """A file's encoding, which stays open for as long as the file is plain ASCII."""

    def __init__(self, shown: str, given: str | None, guessed: str | None = None) -> None:
        self.shown = shown
        self.name = given or guessed
        self._given = given is not None

    @property
    def utf8_first(self) -> bool:
        """Whether a line that is valid UTF-8 is UTF-8. Double-byte text often is by accident."""
        return self.name == "utf-8" or not (self._given or self.name in _DOUBLE_BYTE)

    def settle(self, lines: Sequence[bytes]) -> None:
        sample = [] if self.name else [line for line in lines if not line.isascii()][:_SAMPLE_LINES]
        foreign = [line for line in sample if not _starts_as_utf8(line)]
        if sum(map(len, foreign)) * 2 > sum(map(len, sample)):
            import chardet

            found = chardet.detect(
                b"".join(foreign), include_encodings=_CODE_PAGES, compat_names=False
            )
            self.name = codecs.lookup(found["encoding"] or "utf-8").name
            log.info("Reading %s as %s. If that is wrong, give --encoding.", self.shown, self.name)
        elif sample:
            self.name = "utf-8"

    def texts(self, lines: Sequence[bytes]) -> tuple[list[str], set[int]]:
        """The lines as text, and the indexes of those that are not valid in this encoding."""
        likeliest = "utf-8" if self.utf8_first else str(self.name)
        try:
            return list(map(bytes.decode, lines, repeat(likeliest))), set()
        except UnicodeDecodeError:
            self.settle(lines)
        texts = [self.text(line) for line in lines]
        invalid = {index for index, text in enumerate(texts) if text is None}
        pairs = zip(texts, lines, strict=True)
        return [text or line.decode(errors="replace") for text, line in pairs], invalid

    def text(self, raw: bytes) -> str | None:
        text = _decoded(raw, "utf-8") if self.utf8_first else None
        return text or _decoded(raw, self.name or "utf-8")

    @property
    def complaint(self) -> str:
        return f"the record is not valid {self.name or 'utf-8'}; give the file's --encoding"


def _starts_as_utf8(line: bytes) -> bool:
    """A half-written line may end inside a character."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(line)
    except UnicodeDecodeError:
        return False
    return True


def _decoded(raw: bytes, encoding: str) -> str | None:
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError:
        return None
