"""Data frames as events, and answers as data frames. Any frame that river takes will do."""

import itertools
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from stream_nb.bundle import Array
from stream_nb.errors import StreamNBError
from stream_nb.features.packing import pack_one
from stream_nb.limits import MAX_FIELDS

Event = dict[Any, Any]


def is_frame(events: object) -> bool:
    return hasattr(events, "columns")


def rows(frame: Any) -> list[Event]:
    """Each row as an event, every column keeping its type."""
    table = _river().into_frame(frame.sparse.to_dense() if _is_sparse(frame) else frame)
    names, columns = _names(table.columns), [column.to_list() for column in table.iter_columns()]
    lines = zip(*columns, strict=True) if columns else [()] * len(table)
    return [dict(zip(names, line, strict=True)) for line in lines]


def counted_rows(frame: Any) -> list[Event]:
    """Each row of word counts as an event, in a time that follows the counts that are not 0."""
    names = np.array(_names(frame.columns), object)
    if _is_sparse(frame):
        matrix = frame.sparse.to_coo().tocsr()
        bounds, columns, counts = matrix.indptr, matrix.indices, matrix.data
    else:
        bounds, columns, counts = _without_zeros(frame)
    pairs = zip(names[columns].tolist(), counts.tolist(), strict=True)
    return [dict(itertools.islice(pairs, size)) for size in np.diff(bounds).tolist()]


def as_frame(array: Array, classes: list[Any], like: Any) -> Any:
    """A column for each class, in the library and with the index of the frame `like`."""
    return _river().to_native_frame(array, columns=classes, like=_river().into_frame(like))


def as_series(labels: list[Any], like: Any) -> Any:
    return _river().to_native_series(labels, name=None, like=_river().into_frame(like))


def field_name(key: Any) -> str:
    """A key as the model spells it."""
    return key if isinstance(key, str) else next(iter(msgspec.msgpack.decode(pack_one({key: 0}))))


def _without_zeros(frame: Any) -> tuple[Array, Array, Array]:
    try:
        counts = _river().to_numpy(_river().into_frame(frame))
    except (TypeError, ValueError) as error:
        raise StreamNBError(
            f"The data frame should hold word counts, but holds something else ({error})."
            " Put river's BagOfWords first, or use NaiveBayes, which takes text."
        ) from None
    kept = counts != 0
    # One 0 puts a word in the vocabulary, as learning the rows one by one would.
    kept[:1] |= counts.shape[1] <= MAX_FIELDS
    lines, columns = np.nonzero(kept)
    return np.searchsorted(lines, np.arange(len(counts) + 1)), columns, counts[lines, columns]


def _names(columns: Iterable[Any]) -> list[str]:
    """As text, which the model would otherwise make of them again for every row."""
    return list(map(field_name, columns))


def _is_sparse(frame: Any) -> bool:
    return bool(len(frame.columns)) and hasattr(frame, "sparse")


def _river() -> Any:
    from river.utils import dataframe  # late: most programs never see a frame

    return dataframe
