"""A tagger's source: its share of a topic's partitions, from the offsets of a consumer group."""

import threading
import time
from collections.abc import Collection
from contextlib import closing

from stream_nb.errors import StreamNBError
from stream_nb.kafka import EARLIEST, LATEST, KafkaOptions, Member, TopicAddress, patiently
from stream_nb.streams.base import Position, ReadOptions
from stream_nb.streams.topics.mirror import COPY_NOTE
from stream_nb.streams.topics.reading import TopicReading, saved_offsets
from stream_nb.streams.topics.start import offsets_at

_SYNC_SECONDS = 0.5
_TOPIC_NOTE = "stream-nb: in the topic with id "


class GroupSource(TopicReading):
    """Only `committed` moves the group's offsets, so whoever gets a partition next repeats what
    was not yet acknowledged, and skips nothing.

    With `until_end` it finishes once the whole group has reached the end. Were it to leave with
    its own share done, a partition on its way from another member could be left unread.
    """

    _reader: Member

    def __init__(
        self,
        address: TopicAddress,
        kafka: KafkaOptions,
        options: ReadOptions,
        *,
        group: str,
        start: str = "earliest",
        until_end: bool = False,
        stop: threading.Event | None = None,
    ) -> None:
        super().__init__(address, kafka, options, start, until_end, stop)
        self._group = group
        self._note = _TOPIC_NOTE + self._topic_id
        self._starts: dict[int, int] = {}
        self._acknowledged: dict[int, int] = {}
        self._group_offsets: dict[int, int] = {}
        self._synced_at = 0.0

    def seek(self, position: Position | None) -> None:
        """Join the group, which keeps the position."""
        patiently(self._join, self._stop)

    def committed(self, position: Position) -> None:
        self._acknowledged |= saved_offsets(position)
        self._commit()

    @property
    def finished(self) -> bool:
        if self._final is None or self._backlog.ready:
            return False
        reached = self._group_offsets | self._next
        return all(reached[partition] >= end for partition, end in self._final.items())

    def _join(self) -> None:
        ends = self._offsets(LATEST)
        self._starts = offsets_at(self._cluster, self._topic, len(ends), self._start)
        self._group_offsets = self._resume_offsets(ends)
        self._begin(ends)
        member = self._cluster.member(self._topic, self._group)
        self._reader = self._opened.enter_context(closing(member))
        self._opened.callback(self._commit, wait=True)

    def _resume_offsets(self, partitions: Collection[int]) -> dict[int, int]:
        starts = {partition: self._starts.get(partition, 0) for partition in partitions}
        if self._start == EARLIEST:  # Retention may have moved it since.
            starts = self._cluster.offsets(self._topic, partitions, EARLIEST)
        return starts | self._committed(partitions)

    def _committed(self, partitions: Collection[int]) -> dict[int, int]:
        found = self._cluster.group_offsets(self._group, self._topic, partitions)
        if any(note == COPY_NOTE for _, note in found.values()):
            raise StreamNBError(
                f"The group {self._group!r} is that of a `run`, which keeps moving its offsets, so "
                "events would go untagged. Give `predict` another --group, or none."
            )
        # Commits go by the topic's name, so those of a deleted topic can land in its successor.
        return {
            partition: offset
            for partition, (offset, note) in found.items()
            if note == self._note or not note.startswith(_TOPIC_NOTE)
        }

    def _take_up_partitions(self) -> None:
        if given := self._reader.unplaced():
            offsets = patiently(lambda: self._resume_offsets(given), self._stop)
            self._reader.seek(offsets)
            self._next |= offsets
            # Committed at once, or the next owner would take "latest" to mean some later place.
            self._acknowledged |= offsets
            self._commit()
        if time.monotonic() > self._synced_at + _SYNC_SECONDS:
            self._commit()  # Again, as a commit fails while the group rebalances.
            if (final := self._final) and not self.lag:
                self._group_offsets = patiently(lambda: self._resume_offsets(final), self._stop)
            self._synced_at = time.monotonic()

    def _commit(self, *, wait: bool = False) -> None:
        held = self._reader.positions()
        if offsets := {part: at for part, at in self._acknowledged.items() if part in held}:
            self._reader.commit(offsets, self._note, wait=wait)

    def _awaited(self) -> Collection[int]:
        return ()

    def _cure(self) -> str:
        return (
            f"To go on with what is there, reset the offsets of group {self._group!r} with "
            "kafka-consumer-groups --reset-offsets --to-earliest, or give a new --group."
        )
