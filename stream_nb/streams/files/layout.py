"""Where a delimited file's header is, and which cell of a row goes to which field."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from stream_nb.errors import StreamNBError
from stream_nb.streams.base import ReadOptions
from stream_nb.streams.files.columns import field_names, folded, known_names, settle_columns
from stream_nb.streams.files.dialect import checked_delimiter, find_dialect, usual_width
from stream_nb.streams.files.numbers import parse_number

_SAMPLE_ROWS = 5000
_SAMPLE_CELLS = 2**18
_TITLE_ROWS = 30
_TOTAL_WORDS = ("Total", "TOTAL", "Total:", "Totals", "Grand Total", "Sum", "Summe", "合计", "总计")


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    stop: int

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


class Layout:
    """What the head of a delimited file says about all of it."""

    def __init__(self, lines: Sequence[str], options: ReadOptions, shown: str) -> None:
        self._options = options
        self._shown = shown
        expected = {*known_names(options), *map(folded, options.columns)}
        delimiter = checked_delimiter(options.delimiter)
        self.dialect = find_dialect(lines, delimiter, expected, len(options.columns))
        parsed = islice(self.dialect.rows(lines), _SAMPLE_ROWS)
        rows = [_Row(cells, stop) for cells, stop in parsed if cells and "".join(cells).strip()]
        header = self._given_header(rows) if options.columns else self._found_header(rows)
        self.header = header.cells
        self.header_lines = header.stop
        """How many lines the header and any titles above it take."""
        body = [row.cells for row in rows if row.stop > header.stop and row.cells != header.cells]
        firsts = Counter(cells[0] for cells in body)
        self.total_words = {word for word in _TOTAL_WORDS if firsts[word] < 2}
        """What a row of totals may start with. A word that recurs is data."""
        self._arrange(body)
        if (
            len(body) > 2
            and not self.fault(body[0])
            and self.columns.are_units(self._fitted(body[0]))
        ):
            self.header_lines = next(row.stop for row in rows if row.cells is body[0])

    def _given_header(self, rows: list[_Row]) -> _Row:
        columns = list(self._options.columns)
        for row in rows[:_TITLE_ROWS]:
            if list(map(folded, row.cells)) == list(map(folded, columns)):
                return row
        most = max((row.filled for row in rows), default=0)
        width = usual_width(row.cells for row in rows)
        if len(rows) > 1 and len(columns) > 1 and not min(most, width) <= len(columns) <= width:
            raise StreamNBError(
                f"--columns names {len(columns)} columns, but the rows of {self._shown} have "
                f"{width} when split at {self.dialect.delimiter!r}. Name each, or give --delimiter."
            )
        return _Row(columns, 0)

    def _found_header(self, rows: list[_Row]) -> _Row:
        if not rows:
            raise StreamNBError(
                f"{self._shown} has no header row. Name its columns with --columns, "
                "such as --columns label,text."
            )
        top = rows[:_TITLE_ROWS]
        known, label = known_names(self._options), folded(self._options.label)

        def evidence(row: _Row) -> tuple[bool, int]:
            names = {folded(cell[:200]) for cell in row.cells}
            return label in names and row.filled > 1, len(names & known.keys())

        header = max(top, key=evidence)
        filled = sorted(row.filled for row in rows)[len(rows) // 2]
        if evidence(header)[0] or (
            evidence(header)[1] and (header is top[0] or header.filled * 2 > filled)
        ):
            return header
        header = next((row for row in top if _is_wide(row, filled)), top[0])
        self._refuse_data_as_header(header, [row.cells for row in rows if row.stop > header.stop])
        return header

    def _refuse_data_as_header(self, header: _Row, body: list[list[str]]) -> None:
        for index, cell in enumerate(map(str.strip, header.cells)):
            below = [
                cells[index].strip()
                for cells in body
                if index < len(cells) and cells != header.cells
            ]
            if cell and (_is_number(cell) or cell in below or len(cell) > 200):
                example = "label,text" if len(header.cells) == 2 else "A,B,C"
                raise StreamNBError(
                    f"{self._shown} seems to have no header: line {header.stop} holds "
                    f"{cell[:40]!r}, which looks like data. Name its {len(header.cells)} columns "
                    f"with --columns, as in --columns {example}, or its label's with --label."
                )

    def _arrange(self, body: list[list[str]]) -> None:
        """Drop the unnamed columns at both edges, unless those at the end hold something."""
        named = [index for index, cell in enumerate(self.header) if cell.strip()]
        self.width = len(self.header)
        self._first, self._stop = named[0], named[-1] + 1
        if not all(map(_is_row_number, (cell for cells in body for cell in cells[: self._first]))):
            self._first = 0
        self._spills = False
        self._settle(body)
        if self._stop < self.width or self.width == 1:
            self._spills = self.columns.ends_with_text
            if not self._spills and any(
                "".join(cells[self._stop : self.width]).strip() for cells in body
            ):
                self._stop = self.width
                self._settle(body)

    def _settle(self, body: list[list[str]]) -> None:
        titles = self._options.columns or self.header
        names = field_names(titles[self._first : self._stop], self._options, self._shown)
        rows = self.fitted(
            [cells for cells in body[: _SAMPLE_CELLS // self.width] if not self.fault(cells)]
        )
        mark = "," if self.dialect.delimiter == ";" else "."
        self.columns = settle_columns(names, rows, mark, self._options, self._shown)

    @property
    def named_width(self) -> int:
        return self._stop

    def fault(self, cells: list[str]) -> str | None:
        """Why a row can't be read, if its cells don't fit the columns."""
        if cells[0] in self.total_words and _are_sums(cells[1:]):
            return "the row holds totals, not an event"
        if len(cells) == 1 < self._stop - self._first:
            return f"the row has one cell, but the table has {self._stop} columns"
        room = self._stop if not self._spills else len(cells) if self.width == 1 else self.width
        if not "".join(cells[room:]).strip():
            return None
        return (
            f"the row has {len(cells)} cells, but the table has {self._stop} columns; "
            f"put quotation marks around text that holds {self.dialect.delimiter!r}"
        )

    def fitted(self, rows: Sequence[list[str]]) -> Sequence[list[str]]:
        """Rows without a fault, each with one cell for each field."""
        if not self._first and set(map(len, rows)) == {self._stop}:
            return rows
        return list(map(self._fitted, rows))

    def _fitted(self, cells: list[str]) -> list[str]:
        kept, spilt = cells[self._first : self._stop], list(filter(None, cells[self._stop :]))
        if spilt and self._spills:
            # A spreadsheet that split unquoted text puts the pieces in columns with no name.
            kept[-1] = f"{self.dialect.delimiter} ".join([kept[-1], *spilt])
        return kept + [""] * (self._stop - self._first - len(kept))


def _are_sums(cells: list[str]) -> bool:
    """Whether there are only numbers, and gaps where a column has no sum."""
    filled = [cell for cell in map(str.strip, cells) if cell]
    return 0 < len(filled) < len(cells) and all(map(_is_number, filled))


def _is_number(cell: str) -> bool:
    return any(parse_number(cell, mark) is not None for mark in ".,")


def _is_wide(row: _Row, usual: int) -> bool:
    """Whether a row has too many cells filled to be a title."""
    return row.filled >= usual or (row.filled > 2 and row.filled >= usual - 1)


def _is_row_number(cell: str) -> bool:
    """pandas and R write row numbers under no name. They are no feature."""
    return not cell.strip() or cell.strip().isdigit()
