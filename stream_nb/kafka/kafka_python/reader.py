"""Reading, through kafka-python."""

import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka import errors as theirs
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.structs import MemberState

from stream_nb.kafka.errors import Attempt, KafkaError
from stream_nb.kafka.interface import FETCH_BYTES, FETCH_WAIT_MS, SESSION_SECONDS, Records
from stream_nb.kafka.kafka_python.clients import Clients, translated

_GLANCE_SECONDS = 0.003
_GAP_CHECK_SECONDS = 0.2
_JOIN_SECONDS = 2
_LEAVE_MS = 2000


class KafkaPythonReader:
    def __init__(self, clients: Clients, topic: str, group: str | None = None, **more: Any) -> None:
        self._topic = topic
        self._attempt = Attempt(clients.servers, "read", topic, group)
        self._positions: dict[int, int] = {}
        self._paused: set[int] = set()
        self._gaps_checked_at = 0.0
        self._consumer = clients.make(
            KafkaConsumer,
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_bytes=FETCH_BYTES,
            fetch_max_wait_ms=FETCH_WAIT_MS,
            metadata_max_age_ms=5000,
            retry_backoff_ms=20,
            **more,
        )

    def seek(self, offsets: Mapping[int, int]) -> None:
        self._consumer.assign(self._places({*self._positions, *offsets}))
        self._place(offsets)

    def poll(self, limit: int, timeout: float) -> Records:
        polled = {}
        with translated(self._attempt), suppress(theirs.RetriableError):
            polled = self._fetched(limit, max(timeout, 0))
            self._advance(polled)
        if not polled:
            return Records()
        columns = zip(*chain.from_iterable(polled.values()), strict=True)
        _, partitions, _, offsets, timestamps, _, keys, values, headers, *_ = columns
        return Records(partitions, offsets, timestamps, keys, values, headers)

    def positions(self) -> dict[int, int]:
        return dict(self._positions)

    def pause(self, partitions: Collection[int]) -> None:
        paused = self._positions.keys() & partitions
        self._consumer.pause(*self._places(paused - self._paused))
        self._consumer.resume(*self._places(self._paused - paused))
        self._paused = paused

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=_LEAVE_MS)

    def _fetched(self, limit: int, timeout: float) -> Any:
        # If a fetch lands just as a poll begins, the client sleeps on it. A short poll finds it.
        glance = min(timeout, _GLANCE_SECONDS)
        try:
            polled = self._consumer.poll(glance * 1000, limit)
            if polled or timeout == glance:
                return polled
            return self._consumer.poll((timeout - glance) * 1000, limit)
        except (RuntimeError, ValueError, theirs.CorruptRecordError) as error:
            # Such as for an empty control batch, which compaction can leave behind.
            cause = f"kafka-python can't unpack a batch ({error}). Try --client confluent."
            raise self._attempt.failure(KafkaError, cause) from None

    def _places(self, partitions: Iterable[int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition) for partition in partitions]

    def _place(self, offsets: Mapping[int, int]) -> None:
        for partition, offset in offsets.items():
            self._consumer.seek(TopicPartition(self._topic, partition), offset)
        self._positions.update(offsets)

    def _advance(self, polled: Mapping[TopicPartition, list[Any]]) -> None:
        for place, records in polled.items():
            self._positions[place.partition] = records[-1].offset + 1
        # Only the client knows of gaps, but asking it walks every partition, so ask seldom.
        if not polled or time.monotonic() > self._gaps_checked_at + _GAP_CHECK_SECONDS:
            self._gaps_checked_at = time.monotonic()
            for place in self._places(self._positions):
                known = self._positions[place.partition]
                if (self._consumer.highwater(place) or 0) > known:
                    self._positions[place.partition] = self._consumer.position(place, 0) or known


class KafkaPythonMember(KafkaPythonReader, ConsumerRebalanceListener):
    """The listener's methods run on the client's thread, but only while `poll` waits for it."""

    def __init__(self, clients: Clients, topic: str, group: str) -> None:
        self._unplaced: set[int] = set()
        self._assignor: Any = CooperativeStickyAssignor()
        super().__init__(
            clients,
            topic,
            group,
            partition_assignment_strategy=[self._assignor],
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=500,
        )
        self._consumer.subscribe([topic], listener=self)
        with suppress(theirs.KafkaError):  # Or its first join may share out no partitions.
            self._consumer.partitions_for_topic(topic)

    def seek(self, offsets: Mapping[int, int]) -> None:
        self._place(offsets)
        self._consumer.resume(*self._places(self._unplaced & offsets.keys()))
        self._unplaced -= offsets.keys()

    def poll(self, limit: int, timeout: float) -> Records:
        records = self._poll_once(limit, timeout)
        # A join that completes between two polls is thrown away, so leave it little chance to.
        deadline = time.monotonic() + _JOIN_SECONDS
        while (
            not records.offsets
            and self._state() != MemberState.STABLE
            and time.monotonic() < deadline
        ):
            records = self._poll_once(limit, 0.1)
        return records

    def unplaced(self) -> set[int]:
        return set(self._unplaced)

    def commit(self, offsets: Mapping[int, int], note: str, *, wait: bool = False) -> None:
        wanted = {
            TopicPartition(self._topic, p): OffsetAndMetadata(at, note) for p, at in offsets.items()
        }
        with suppress(theirs.KafkaError):
            if wait:
                self._consumer.commit(wanted, _LEAVE_MS)
            else:
                self._consumer.commit_async(wanted)

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._consumer.pause(*assigned)
        for place in assigned:
            self._consumer.seek(place, 0)  # Never fetched, but `poll` raises without a position.
            self._unplaced.add(place.partition)

    def on_partitions_revoked(self, revoked: Any) -> None:
        for place in revoked:
            self._positions.pop(place.partition, None)
            self._unplaced.discard(place.partition)
            self._paused.discard(place.partition)

    def on_partitions_lost(self, lost: Any) -> None:
        self._assignor.member_assignment = None  # Or it would claim them from their new owners.
        self.on_partitions_revoked(lost)

    def _poll_once(self, limit: int, timeout: float) -> Records:
        if self._state() == MemberState.REBALANCING:
            # A join begun for new partitions is forgotten if a poll times out half-way through
            # it, and the member is silent for good. No public call says "go on joining".
            self._consumer._coordinator.request_rejoin()
        return super().poll(limit, timeout)

    def _state(self) -> object:
        return self._consumer.group_metadata().state
