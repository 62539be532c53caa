"""What CSV, TSV and ARFF share: rows that start and end with lines."""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from itertools import accumulate
from typing import Any

from stream_nb.engine.records import Unreadable
from stream_nb.limits import MAX_RECORD_BYTES
from stream_nb.streams.decoding import too_large
from stream_nb.streams.files.columns import Columns
from stream_nb.streams.files.encoding import Encoding
from stream_nb.streams.files.window import Block, Blocks, Window

QUIET_SECONDS = 1.0
"""A last row with no line end is whole once the file has not been written to for this long."""

Row = list[str] | str | None
"""A row's cells, why it can't be read, or None for a line that holds no record."""


class Table(ABC):
    columns: Columns
    header_lines: int

    def __init__(self, window: Window, encoding: Encoding) -> None:
        self._window = window
        self._encoding = encoding

    @abstractmethod
    def _rows(self, lines: list[str]) -> Iterator[tuple[Row, int]]:
        """Each row, with the index of the line after it. May stop short of an unfinished one."""

    @abstractmethod
    def _is_short(self, line: str) -> bool:
        """Whether a last line is plainly not a whole row yet."""

    @abstractmethod
    def _events(self, rows: Sequence[list[str]]) -> list[Any]: ...

    def _skip_oversized(self) -> Generator[None, None, Block]:
        return self._window.skip_oversized_line()

    def _texts(self, raws: list[bytes]) -> tuple[list[str], set[int]]:
        lines, invalid = self._encoding.texts(raws)
        if b"\r" in self._window.data:
            lines = [line.rstrip("\r\n") + "\n" for line in lines]
        if b"\xef\xbb\xbf" in self._window.data:  # Joined files have a byte-order mark each.
            lines = [line.removeprefix("\ufeff") for line in lines]
        return lines, invalid

    def blocks(self, at_start: bool) -> Blocks:
        window = self._window
        if at_start:
            window.take(sum(map(len, window.whole_lines()[: self.header_lines])))
        while window.data or not window.ended:
            raws = window.whole_lines()
            if raws and window.ended and not (yield from self._is_whole(raws[-1])):
                raws.pop()
            if block := self._next_block(raws):
                yield block
            elif len(window.data) > MAX_RECORD_BYTES + 1:
                yield (yield from self._skip_oversized())
            elif window.ended:
                window.leave_unfinished(window.line)
                return
            else:
                yield from window.more()

    def _is_whole(self, last: bytes) -> Generator[None, None, bool]:
        """Many files lack their final line end, but so does one that is being written."""
        content = self._window.content
        if not self._window.may_grow or last.endswith((b"\n", b"\r")) or last.isspace():
            return True
        line = self._encoding.text(last)
        if line is None or content.cut_short:
            return False
        if last == self._window.data and self._is_short(line):
            return False
        if last != self._window.data and self._has_rows_before(last):
            return False  # They go first, and then this is asked again.
        while 0 <= content.seconds_since_written() < QUIET_SECONDS and not content.has_grown():
            time.sleep(0.01)
            yield None
        return not content.has_grown()

    def _has_rows_before(self, last: bytes) -> bool:
        lines, _ = self._texts(self._window.whole_lines()[:-1])
        return next(self._rows(lines), None) is not None

    def _next_block(self, raws: list[bytes]) -> Block | None:
        window = self._window
        lines, invalid = self._texts(raws)
        offsets = [0, *accumulate(map(len, raws))]
        suspect = invalid or offsets[-1] > MAX_RECORD_BYTES
        records: list[list[str] | Unreadable] = []
        starts, ends, start = [], [], 0
        for row, stop in self._rows(lines):
            if row is not None:
                if suspect or isinstance(row, str):
                    raw = window.data[offsets[start] : offsets[stop]].rstrip(b"\r\n")
                    records.append(self._checked(row, raw, invalid.isdisjoint(range(start, stop))))
                else:
                    records.append(row)
                starts.append(window.line + start)
                ends.append(offsets[stop])
            start = stop
        if not start:
            return None
        span = window.take(offsets[start], start)
        is_open = ends and ends[-1] == len(span.data) and not span.data.endswith((b"\n", b"\r"))
        open_bytes = ends[-1] - offsets[starts[-1] - span.line] if is_open else 0
        return Block(
            span, records, starts, ends, self._decode, self.columns.batch_limit, open_bytes
        )

    def _checked(self, row: list[str] | str, raw: bytes, valid: bool) -> list[str] | Unreadable:
        if len(raw) > MAX_RECORD_BYTES:
            return too_large(raw)
        if not valid:
            return Unreadable(self._encoding.complaint, raw)
        return Unreadable(row, raw) if isinstance(row, str) else row

    def _decode(self, records: Sequence[Any]) -> list[Any]:
        if Unreadable not in set(map(type, records)):
            return self._events(records)
        events = iter(self._events([record for record in records if isinstance(record, list)]))
        return [next(events) if isinstance(record, list) else record for record in records]
