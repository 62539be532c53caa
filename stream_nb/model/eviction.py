"""Keeping the tables under their cap, by a rule that depends on the events alone."""

import numpy as np

from stream_nb.bundle import Array
from stream_nb.features.found import MOMENTS
from stream_nb.model.contents import Contents, contents_of, copy_runs, living
from stream_nb.model.tables import CELL_BYTES, FIELD, MAX_FIELDS, ROW_BYTES, Tables

# Eviction copies the tables, so it clears enough that it is rarely needed.
_KEPT_SHARE = 0.75
_GRADES_PER_DOUBLING = 16


def evict(tables: Tables, max_memory: int) -> Contents:
    """What is left without the least useful features. Uses `tables` up."""
    rows = tables.rows[: tables.row_count]
    kinds, fields = rows["kind"].copy(), rows["field"].copy()
    features, grades = kinds < FIELD, _grades(tables)
    keep = features.copy()
    if tables.live_fields > MAX_FIELDS:
        keep &= _best_fields(tables, fields[keep], grades[keep])[fields]
    if tables.used > max_memory:
        sizes = ROW_BYTES + CELL_BYTES * rows["length"].astype(np.int64) + rows["name_length"]
        field_rows = tables.fields["row"][: tables.field_count]
        # A field's own row is paid for by its best feature, as it stays while that does.
        best = _best_of_each(fields[keep], grades[keep], tables.field_count)
        grades[field_rows] = best
        keep[field_rows] = best > 0
        keep &= _best_rows(grades, sizes * keep, _KEPT_SHARE * max_memory) & features
    dropped = features & ~keep
    _uncount(tables, np.flatnonzero(dropped & (kinds != MOMENTS)))
    tables.dropped += int(dropped.sum())
    has_features = np.bincount(fields[keep], minlength=tables.field_count) > 0
    return contents_of(tables, keep | living(tables) & ~features & has_features[fields])


def _grades(tables: Tables) -> Array:
    """Usefulness, from 1 up: the log of weight² / age.

    Weight / age is the rate at which a feature comes. The second factor of weight is because most
    features that were seen once never come again, however new they are.
    """
    rows = tables.rows[: tables.row_count]
    age = np.maximum(tables.clock - rows["born"], 1)
    usefulness = np.clip(np.square(rows["weight"]) / age, 2.0**-100, 2.0**100)
    # The bits of a float rise as its log does, and unlike a log are the same on every machine.
    return np.asarray(usefulness.view(np.int64) // (2**52 // _GRADES_PER_DOUBLING))


def _best_of_each(fields: Array, grades: Array, field_count: int) -> Array:
    best = np.zeros(field_count, np.int64)
    np.maximum.at(best, fields, grades)
    return best


def _best_fields(tables: Tables, fields: Array, grades: Array) -> Array:
    best = _best_of_each(fields, grades, tables.field_count)
    return _best_rows(best, (best > 0).astype(np.int64), _KEPT_SHARE * MAX_FIELDS)


def _best_rows(grades: Array, sizes: Array, budget: float) -> Array:
    """Mark the highest grades that fit the budget; in the last grade, the youngest."""
    from_grade_up = np.cumsum(np.bincount(grades, sizes)[::-1])[::-1]
    last = int(np.count_nonzero(from_grade_up > budget)) - 1
    keep = np.asarray(grades > last)
    tied = np.flatnonzero(grades == last)[::-1]
    keep[tied] = np.cumsum(sizes[tied]) <= budget - sizes[keep].sum()
    return keep


def _uncount(tables: Tables, dropped: Array) -> None:
    """Take the dropped rows' counts out of the totals, so that likelihoods still sum to 1."""
    rows, classes = tables.rows, tables.class_count
    lengths = rows["length"][dropped]
    cells = copy_runs(tables.cells, rows["start"][dropped], lengths)
    lost = np.bincount(cells["label"], cells["count"], classes)
    tables.classes["total"][:classes] = np.maximum(tables.classes["total"][:classes] - lost, 0)

    field_rows = rows[tables.fields["row"][: tables.field_count]]
    counts = field_rows["length"].astype(np.int64)
    if not counts.any():
        return
    totals = np.repeat(field_rows["start"] - (np.cumsum(counts) - counts), counts)
    totals += np.arange(len(totals))
    keys = np.repeat(np.arange(len(counts)), counts) * classes + tables.cells["label"][totals]
    order = np.argsort(keys)
    keys, totals = keys[order], totals[order]
    wanted = np.repeat(rows["field"][dropped].astype(np.int64), lengths) * classes + cells["label"]
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    lost = np.bincount(places, cells["count"] * (keys[places] == wanted), len(keys))
    tables.cells["count"][totals] = np.maximum(tables.cells["count"][totals] - lost, 0)
