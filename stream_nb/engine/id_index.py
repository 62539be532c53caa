"""Where in the spool each id was last written, in 16 bytes a slot."""

import numpy as np
from numpy.typing import NDArray

from stream_nb.jit import kernel

Integers = NDArray[np.int64]

_EMPTY = -1
_FULLEST = 0.7


class IdIndex:
    """An open-addressed table from hashes of ids to offsets.

    Nothing is ever deleted: offsets that the spool has dropped go when the table is next rebuilt.
    The index is never stored, so Python's own hash, which differs by process, will do.
    """

    def __init__(self) -> None:
        self._slots: Integers = np.full((1024, 2), _EMPTY, np.int64)
        self._used = 0

    def find(self, id: str) -> int:
        """The offset, or -1."""
        return _find(self._slots, hash(id))

    def put(self, ids: list[str], offsets: list[int], start: int) -> None:
        """`start` is the first offset still in use."""
        if self._used + len(ids) > _FULLEST * len(self._slots):
            old = self._slots
            live = int(np.count_nonzero(old[:, 1] >= start)) + len(ids)
            self._slots = np.full((1 << (2 * live).bit_length(), 2), _EMPTY, np.int64)
            self._used = _put(self._slots, old, start)
        pairs = np.empty((len(ids), 2), np.int64)
        pairs[:, 0], pairs[:, 1] = list(map(hash, ids)), offsets
        self._used += _put(self._slots, pairs, start)


@kernel
def _slot(slots: Integers, key: int) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    mask = len(slots) - 1
    slot = key & mask
    while slots[slot, 1] != _EMPTY and slots[slot, 0] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _find(slots: Integers, key: int) -> int:
    offset: int = slots[_slot(slots, key), 1]
    return offset


@kernel
def _put(slots: Integers, pairs: Integers, start: int) -> int:
    """Store each (key, offset) from offset `start` on in `slots`. Returns how many keys are new."""
    added = 0
    for pair in range(len(pairs)):
        if pairs[pair, 1] >= start:
            slot = _slot(slots, pairs[pair, 0])
            added += slots[slot, 1] == _EMPTY
            slots[slot, 0], slots[slot, 1] = pairs[pair, 0], pairs[pair, 1]
    return added
