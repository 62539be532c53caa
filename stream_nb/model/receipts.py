"""A receipt is what it takes to undo one lesson: when it was, its weight, and `auto`'s shares."""

import math
import struct

import numpy as np

from stream_nb.bundle import Array
from stream_nb.model.work import MOST_SHARES, SHARE, Batch

_HEAD = struct.Struct("<Bqd")  # format, clock, weight
_FORMAT = 1
_STORED_SHARE = SHARE.newbyteorder("<")


def write_receipts(batch: Batch, first_clock: int) -> list[bytes]:
    """One for each event of a batch that has been run; empty where nothing was learned."""
    learned = batch.labels >= 0
    width = _HEAD.size + MOST_SHARES * SHARE.itemsize
    layout = [("format", "u1"), ("clock", "<i8"), ("weight", "<f8")]
    table = np.zeros(len(learned), [*layout, ("shares", _STORED_SHARE, MOST_SHARES)])
    table["format"], table["weight"] = _FORMAT, batch.weights
    table["clock"] = first_clock + np.cumsum(learned) - 1
    table["shares"] = batch.shares.reshape(-1, MOST_SHARES)
    data, sizes = table.tobytes(), (_HEAD.size + batch.share_counts * SHARE.itemsize) * learned
    starts = range(0, len(data), width)
    return [data[start : start + size] for start, size in zip(starts, sizes.tolist(), strict=True)]


def read_receipt(receipt: bytes, class_count: int) -> tuple[int, float, Array] | None:
    """The clock, weight and shares; None unless it is a receipt that these classes can have."""
    count, extra = divmod(len(receipt) - _HEAD.size, SHARE.itemsize)
    if extra or not 0 <= count <= MOST_SHARES:
        return None
    version, clock, weight = _HEAD.unpack_from(receipt)
    shares = np.frombuffer(receipt, _STORED_SHARE, offset=_HEAD.size)
    sound = all(
        math.isfinite(slow + recent) and 0 <= label < class_count
        for slow, recent, label in shares.tolist()
    )
    return (
        (clock, weight, shares) if sound and version == _FORMAT and 0 < weight < math.inf else None
    )
