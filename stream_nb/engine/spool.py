"""An endless run of bytes on disk, written at one end and dropped at the other."""

import os
from pathlib import Path

SEGMENT_BYTES = 8 * 2**20


class Spool:
    """Bytes addressed by their offset since the first ever written, kept in segment files.

    Opening it cuts off whatever follows `end`: bytes that no commit vouches for.
    """

    def __init__(self, folder: Path, end: int = 0) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        self.end = end
        self._synced = end
        self._erased = 0
        self._files: dict[int, int] = {}
        for segment in self._segments():
            if segment * SEGMENT_BYTES >= end:
                self._delete(segment)
            elif segment == end // SEGMENT_BYTES:
                os.ftruncate(self._file(segment), end % SEGMENT_BYTES)

    def append(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            segment, within = divmod(self.end, SEGMENT_BYTES)
            written = os.pwrite(self._file(segment), rest[: SEGMENT_BYTES - within], within)
            self.end += written
            rest = rest[written:]

    def read(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes from `offset`; fewer only where the spool ends or was damaged."""
        segment, within = divmod(offset, SEGMENT_BYTES)
        data = os.pread(self._file(segment), size, within)
        if len(data) < size and within + len(data) == SEGMENT_BYTES:
            return data + self.read(offset + len(data), size - len(data))
        return data

    def sync(self) -> None:
        """Make everything appended so far survive a power cut."""
        if self._synced < self.end:
            for segment in range(self._synced // SEGMENT_BYTES, -(-self.end // SEGMENT_BYTES)):
                os.fsync(self._file(segment))
            folder = os.open(self.folder, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
            self._synced = self.end

    def drop_before(self, start: int) -> None:
        """Erase the bytes before `start`. Call it only once a commit has let go of them."""
        if start <= self._erased:
            return
        first, within = divmod(start, SEGMENT_BYTES)
        for segment in self._segments():
            if segment < first:
                self._delete(segment)
        blank_from = max(0, self._erased - first * SEGMENT_BYTES)
        os.pwrite(self._file(first), bytes(within - blank_from), blank_from)
        self._erased = start
        self._synced = max(self._synced, start)

    def close(self) -> None:
        while self._files:
            os.close(self._files.popitem()[1])

    def _segments(self) -> list[int]:
        return [int(path.stem) for path in self.folder.glob("*.segment")]

    def _path(self, segment: int) -> Path:
        return self.folder / f"{segment:012}.segment"

    def _file(self, segment: int) -> int:
        if segment not in self._files:
            self._files[segment] = os.open(self._path(segment), os.O_RDWR | os.O_CREAT, 0o600)
        return self._files[segment]

    def _delete(self, segment: int) -> None:
        if segment in self._files:
            os.close(self._files.pop(segment))
        self._path(segment).unlink()
