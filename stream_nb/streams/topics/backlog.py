"""Records that were fetched but not yet handed on, merged into timestamp order."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import accumulate, chain, groupby
from operator import itemgetter
from typing import Any

from stream_nb.kafka import Records

BATCH_BYTES = 16 * 2**20
BUFFER_BYTES = 64 * 2**20
_RECORD_OVERHEAD = 200  # About what Python spends on a record, besides its value.
_TIMESTAMPS = Records._fields.index("timestamps")
# A record is taken to be no later than the few behind it. Otherwise one stamp from a wrong clock
# would hold its partition back, and then end every wait for a label.
_LOOK_AHEAD = 3


class _Queue:
    """One partition's records."""

    def __init__(self) -> None:
        self.columns: list[list[Any]] = [[] for _ in Records._fields]
        self.times: list[int] = []
        """The latest timestamp up to each record, so that sorting keeps the partition's order."""
        self.size = 0

    def add(self, records: Records) -> None:
        for column, more in zip(self.columns, records, strict=True):
            column += more
        stamps: list[int] = self.columns[_TIMESTAMPS]
        start = max(0, len(self.times) - _LOOK_AHEAD)
        times = stamps[start:]
        if times != sorted(times):
            later = [times[ahead:] + times[-1:] * ahead for ahead in range(_LOOK_AHEAD + 1)]
            times = stamps[start:] = list(map(min, *later))
        times[0] = max(times[:1] + self.times[start - 1 : start])
        self.times[start:] = times if times == sorted(times) else accumulate(times, max)
        self.size += _size(records)

    def take(self, until: float) -> tuple[list[int], Records]:
        count = bisect_right(self.times, until)
        times, records = self.times[:count], Records(*(column[:count] for column in self.columns))
        for column in (self.times, *self.columns):
            del column[:count]
        self.size = self.size - _size(records) if self.times else 0
        return times, records


class Backlog:
    """A record is released once no partition that is behind could still bring an earlier one.

    >>> backlog = Backlog()
    >>> backlog.add(Records([0, 0, 1], [0, 1, 0], [10, 30, 20], *[[None] * 3] * 3))
    >>> backlog.release(behind=[1])
    >>> backlog.take(100).timestamps
    (10, 20)
    """

    def __init__(self) -> None:
        self._queues: dict[int, _Queue] = {}
        self._released = Records()
        self._taken = 0
        self._crowded: set[int] = set()

    @property
    def ready(self) -> int:
        """How many records `take` could give."""
        return len(self._released.offsets) - self._taken

    def add(self, records: Records) -> None:
        start = 0
        for partition, run in groupby(records.partitions):
            end = start + len(list(run))
            self._queues.setdefault(partition, _Queue()).add(_slice(records, start, end))
            start = end

    def release(self, behind: Collection[int]) -> None:
        """Make records ready, when none are. `behind` are partitions with more to be fetched."""
        if not self._queues or not self._queues.keys() >= set(behind):
            return
        settled = (self._queues[part].times[-_LOOK_AHEAD - 1 :][0] for part in behind)
        until = min(settled, default=float("inf"))
        taken = [queue.take(until) for _, queue in sorted(self._queues.items())]
        self._queues = {part: queue for part, queue in self._queues.items() if queue.times}
        self._released, self._taken = _merge([run for run in taken if run[0]]), 0

    def take(self, limit: int) -> Records:
        records = _slice(self._released, self._taken, self._taken + limit)
        while len(records.offsets) > 1 and _size(records) > BATCH_BYTES:
            records = _slice(records, 0, len(records.offsets) // 2)
        self._taken += len(records.offsets)
        return records

    def held_back(self) -> dict[int, int]:
        """The first offset of each partition that has records not yet released."""
        return {part: Records(*queue.columns).offsets[0] for part, queue in self._queues.items()}

    def crowded(self) -> set[int]:
        """Partitions to pause: in a full buffer, those past their share, until half is gone."""
        sizes = {partition: queue.size for partition, queue in self._queues.items()}
        share = BUFFER_BYTES / max(len(sizes), 1)
        if sum(sizes.values()) > BUFFER_BYTES:
            self._crowded |= {partition for partition, size in sizes.items() if size > share}
        self._crowded = {part for part in self._crowded if sizes.get(part, 0) > share / 2}
        return set(self._crowded)


def _slice(records: Records, start: int, end: int) -> Records:
    return Records._make(column[start:end] for column in records)


def _size(records: Records) -> int:
    return sum(map(len, filter(None, records.values))) + _RECORD_OVERHEAD * len(records.values)


def _merge(runs: Sequence[tuple[list[int], Records]]) -> Records:
    if len(runs) == 1:
        return runs[0][1]
    times = list(chain.from_iterable(times for times, _ in runs))
    in_order = itemgetter(*sorted(range(len(times)), key=times.__getitem__))
    columns = zip(*(records for _, records in runs), strict=True)
    return Records(*(in_order(list(chain.from_iterable(parts))) for parts in columns))
