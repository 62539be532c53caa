"""Adding the tables of two models."""

import math

import numpy as np

from stream_nb.bundle import Array
from stream_nb.features.found import MOMENTS
from stream_nb.jit import kernel, whole
from stream_nb.model import auto
from stream_nb.model.contents import Contents, copy_runs, join
from stream_nb.model.tables import FIELD, FIELD_WEIGHTS, SHARED_WEIGHTS, allocate
from stream_nb.model.work import AUTO, Work


def relabel(contents: Contents, labels: Array, class_count: int) -> None:
    """Give class `i` the index `labels[i]`."""
    classes = allocate(class_count, contents.classes.dtype)
    classes[labels] = contents.classes
    contents.classes, contents.cells["label"] = classes, labels[contents.cells["label"]]
    if 0 <= (last := int(contents.counters["run_label"])) < len(labels):
        contents.counters["run_label"] = int(labels[last])


def fade(contents: Contents, work: Work) -> None:
    """Bring the recent scores in a copy of `work`'s tables up to date, ready to be added."""
    left = np.empty(len(contents.rows), np.float32)
    _decays(work, contents.rows, left)
    contents.rows["recent"] *= left
    contents.cells["recent"] *= np.repeat(left, contents.rows["length"])


@kernel
def _decays(work: Work, rows: Array, left: Array) -> None:
    for index in range(len(rows)):
        left[index] = auto.decay(work, rows[index], rows[index].stamp)


def merged(first: Contents, second: Contents, work: Work) -> Contents:
    """The sum of two models whose classes have the same indexes. Uses both up."""
    clock = first.counters["clock"] + second.counters["clock"]
    share = second.counters["clock"] / max(clock, 1)
    second.rows["born"] += int(first.counters["clock"])
    rows, places = _unite(first.rows, second.rows, first.rows["key"], second.rows["key"])
    is_new = places >= len(first.rows)
    rows["weight"][places[~is_new]] += second.rows["weight"][~is_new]
    rows["recent"][places[~is_new]] += second.rows["recent"][~is_new]

    field_places = (np.cumsum(rows["kind"] >= FIELD) - 1)[places[second.rows["kind"] >= FIELD]]
    rows["field"][len(first.rows) :] = field_places[second.rows["field"][is_new]]
    new_fields = field_places >= len(first.fields)
    name_lengths = second.rows["name_length"].astype(np.int64)
    name_starts = np.cumsum(name_lengths) - name_lengths
    for column in ("weight", "lessons", "total"):
        first.classes[column] += second.classes[column]
    result = Contents(
        rows=rows,
        cells=_add_cells(first, second, rows, places),
        names=join(first.names, copy_runs(second.names, name_starts[is_new], name_lengths[is_new])),
        fields=join(first.fields, second.fields[new_fields]),
        classes=first.classes,
        weights=first.weights,
        counters=first.counters
        | {"clock": clock, "dropped": first.counters["dropped"] + second.counters["dropped"]},
    )
    if work.model == AUTO:
        result.weights = _average(first.weights, second.weights, field_places, share)
        rows["stamp"] = clock
        _refresh_scores(work, rows, result.cells)
    return result


def _unite(first: Array, second: Array, keys: Array, other_keys: Array) -> tuple[Array, Array]:
    """`first`, then those of `second` with new keys; and where each of `second` is in that."""
    places, is_new = np.zeros(len(second), np.int64), np.ones(len(second), bool)
    if len(first):
        order = np.argsort(keys)
        places = order[np.minimum(np.searchsorted(keys[order], other_keys), len(keys) - 1)]
        is_new = keys[places] != other_keys
    new = np.flatnonzero(is_new)
    places[new] = len(first) + np.arange(len(new))
    return join(first, copy_runs(second, new, np.ones_like(new))), places


def _add_cells(first: Contents, second: Contents, rows: Array, row_places: Array) -> Array:
    """The cells of `rows`, whose lengths are set to match."""
    owners = np.repeat(np.arange(len(first.rows)), first.rows["length"])
    other_owners = np.repeat(row_places, second.rows["length"])
    classes = len(first.classes)
    keys = owners * classes + first.cells["label"]
    other_keys = other_owners * classes + second.cells["label"]
    cells, places = _unite(first.cells, second.cells, keys, other_keys)
    shared = places < len(first.cells)
    mine, theirs = cells[places[shared]], second.cells[shared]
    # Chan's formula for Gaussians: the means' distance adds to the squared deviations.
    numbers = rows["kind"][other_owners[shared]] == MOMENTS
    apart = np.where(numbers, theirs["pro"] - mine["pro"], 0.0)
    share = theirs["count"] / np.maximum(mine["count"] + theirs["count"], np.finfo(float).tiny)
    mine["con"] += theirs["con"] + apart * apart * mine["count"] * share
    mine["pro"] += np.where(numbers, apart * share, theirs["pro"])
    mine["count"] += theirs["count"]
    mine["recent"] += theirs["recent"]
    cells[places[shared]] = mine
    owners = np.concatenate([owners, other_owners[~shared]])
    rows["length"] = np.bincount(owners, minlength=len(rows))
    return copy_runs(cells, np.argsort(owners, kind="stable"), np.ones_like(owners))


def _average(first: Array, second: Array, field_places: Array, share: float) -> Array:
    """Weights by the models' shares of the lessons. A field of one model alone keeps its own."""
    blocks = SHARED_WEIGHTS + FIELD_WEIGHTS * field_places[:, None] + np.arange(FIELD_WEIGHTS)
    places = np.concatenate([np.arange(SHARED_WEIGHTS), blocks.ravel()])
    weights = join(first, allocate(int(np.count_nonzero(places >= len(first))), first.dtype))
    shares = np.where(places < len(first), share, 1.0)
    for column in ("excess", "squares"):
        weights[column][places] += shares * (second[column] - weights[column][places])
    return weights


@kernel
def _refresh_scores(work: Work, rows: Array, cells: Array) -> None:
    end = 0
    for row in rows:
        start, end, squares = end, end + whole(row.length), 0.0
        if row.kind < MOMENTS:
            for position in range(start, end):
                cell = cells[position]
                cell.slow = auto.slow_score(cell.pro, cell.con, work.tuning.slow_alpha)
                cell.plain = auto.plain_score(cell.count, work.tuning.plain_alpha)
                squares += cell.count * cell.count
            row.purity = min(math.sqrt(squares) / row.weight, 1.0) if row.weight > 0 else 0.0
