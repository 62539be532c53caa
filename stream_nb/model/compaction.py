"""Closing the holes in the tables, in place. It changes no result."""

import numpy as np

from stream_nb.bundle import Array, prefetch
from stream_nb.jit import inline, kernel, whole
from stream_nb.model.rows import fill_index
from stream_nb.model.tables import (
    CELL_BYTES,
    FIELD,
    FIELD_WEIGHTS,
    FORGOTTEN,
    ROW_BYTES,
    SHARED_WEIGHTS,
    Tables,
    as_bytes,
)
from stream_nb.model.work import AUTO, Work

_LOOKAHEAD = 32


def is_wasteful(tables: Tables) -> bool:
    """Whether so much is holes that closing them is better than growing."""
    taken = ROW_BYTES * tables.row_count + CELL_BYTES * tables.cell_count + tables.name_count
    return bool(taken > 1.4 * tables.used + 2**20)


def compact(work: Work) -> None:
    tables = work.tables
    field_numbers = _close_fields(tables, work.model == AUTO)
    _close_rows(tables, field_numbers, np.zeros(tables.cell_count + _LOOKAHEAD, np.int32))
    as_bytes(tables.index)[:] = 0
    fill_index(tables)


def _close_fields(tables: Tables, with_weights: bool) -> Array:
    """Gives each old field's new number."""
    fields = tables.fields[: tables.field_count]
    kept = tables.rows["kind"][fields["row"]] != FORGOTTEN
    by_field = [fields]
    if with_weights:
        blocks = tables.weights[SHARED_WEIGHTS:][: len(fields) * FIELD_WEIGHTS]
        by_field.append(blocks.reshape(len(fields), FIELD_WEIGHTS))
    tables.field_count = count = int(kept.sum())
    for table in by_field:
        table[:count], table[count:] = table[kept], 0
    return np.asarray(np.cumsum(kept) - 1)


@kernel
def _close_rows(tables: Tables, field_numbers: Array, owners: Array) -> None:
    """Move rows and names down, noting in `owners` 1 + the row whose cells start at each place."""
    rows, names, count, name = tables.rows, tables.names, 0, 0
    for number in range(tables.row_count):
        if rows[number].kind == FORGOTTEN:
            continue
        rows[count] = rows[number]
        row = rows[count]
        for offset in range(whole(row.name_length)):
            names[name + offset] = names[row.name + offset]
        row.name, row.field, row.room = name, field_numbers[row.field], row.length
        if row.kind >= FIELD:
            tables.fields[row.field].row = count
        if row.length:
            owners[row.start] = count + 1
        count, name = count + 1, name + whole(row.name_length)
    tables.row_count, tables.name_count = count, name
    _close_cells(tables, owners)


@inline
def _close_cells(tables: Tables, owners: Array) -> None:
    rows, cells, count = tables.rows, tables.cells, 0
    for start in range(tables.cell_count):
        prefetch(rows, owners[start + _LOOKAHEAD] - 1)
        if owners[start]:
            row = rows[owners[start] - 1]
            for offset in range(whole(row.length)):
                cells[count + offset] = cells[start + offset]
            row.start = count
            count += whole(row.length)
    tables.cell_count = count
