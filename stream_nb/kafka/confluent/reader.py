"""Reading, through confluent-kafka."""

import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition
from confluent_kafka import KafkaError as Code

from stream_nb.engine.records import Headers
from stream_nb.kafka.confluent.clients import Clients, failure, translated
from stream_nb.kafka.errors import Attempt, MissingTopicError, UnreachableError
from stream_nb.kafka.interface import FETCH_BYTES, FETCH_WAIT_MS, SESSION_SECONDS, Records

_CONFIG = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    "check.crcs": True,
    "enable.partition.eof": True,  # The one way to learn of a gap at a partition's end.
    "fetch.max.bytes": FETCH_BYTES,
    "fetch.wait.max.ms": FETCH_WAIT_MS,
    "queued.max.messages.kbytes": FETCH_BYTES // 1024,
    "fetch.queue.backoff.ms": 5,
    "fetch.error.backoff.ms": 100,
    "topic.metadata.refresh.interval.ms": 5000,
    "partition.assignment.strategy": "cooperative-sticky",
    "session.timeout.ms": SESSION_SECONDS * 1000,
    "heartbeat.interval.ms": 500,
}


class ConfluentReader:
    """Seeks and pauses by assigning anew, which works whatever state a partition is in."""

    def __init__(self, clients: Clients, topic: str, group: str | None = None) -> None:
        self._topic = topic
        self._attempt = Attempt(clients.servers, "read", topic, group)
        self._positions: dict[int, int] = {}
        self._fetching: set[int] = set()
        self._error: Exception | None = None
        # It insists on a group's name, even where it never joins.
        self._consumer = clients.make(Consumer, {**_CONFIG, "group.id": group or "stream-nb"})

    def seek(self, offsets: Mapping[int, int]) -> None:
        self._error = None
        self._positions.update(offsets)
        self._stop(offsets)
        self._fetch(offsets)

    def poll(self, limit: int, timeout: float) -> Records:
        deadline = time.monotonic() + timeout
        while not self._error:
            before = self.positions()
            with translated(self._attempt):
                records = self._records(self._consume(limit, deadline - time.monotonic()))
            if records.offsets:
                return records
            if not self._error and (time.monotonic() >= deadline or self._positions != before):
                return records
        raise self._error

    def positions(self) -> dict[int, int]:
        return dict(self._positions)

    def pause(self, partitions: Collection[int]) -> None:
        self._stop(partitions)
        self._fetch(self._positions.keys() - self._fetching - set(partitions))

    def close(self) -> None:
        with suppress(KafkaException):
            self._consumer.close()

    def _fetch(self, partitions: Iterable[int]) -> None:
        if places := [TopicPartition(self._topic, p, self._positions[p]) for p in partitions]:
            self._consumer.incremental_assign(places)
            self._fetching.update(partitions)

    def _stop(self, partitions: Iterable[int]) -> None:
        if stopping := self._fetching.intersection(partitions):
            self._consumer.incremental_unassign([TopicPartition(self._topic, p) for p in stopping])
            self._fetching -= stopping

    def _consume(self, limit: int, timeout: float) -> list[Any]:
        # Given a timeout, `consume` would wait for a full batch.
        messages: list[Any] = self._consumer.consume(limit, 0)
        if messages or timeout <= 0 or (first := self._consumer.poll(timeout)) is None:
            return messages
        return [first, *self._consumer.consume(limit - 1, 0)]

    def _records(self, messages: list[Any]) -> Records:
        errors = list(map(Message.error, messages))
        if any(errors):
            events = [message for message, error in zip(messages, errors, strict=True) if error]
            messages = [
                message for message, error in zip(messages, errors, strict=True) if not error
            ]
            for event in events:
                self._hear(event)
        partitions: list[Any] = list(map(Message.partition, messages))
        if not self._fetching.issuperset(partitions):  # A rebalance came amid the batch.
            return self._records([each for each in messages if each.partition() in self._fetching])
        offsets: list[Any] = list(map(Message.offset, messages))
        for partition, offset in dict(zip(partitions, offsets, strict=True)).items():
            self._advance(partition, offset + 1)
        return Records(
            partitions,
            offsets,
            [timestamp for _, timestamp in map(Message.timestamp, messages)],
            list(map(Message.key, messages)),
            list(map(Message.value, messages)),
            _headers(messages),
        )

    def _advance(self, partition: int, offset: int) -> None:
        if partition in self._fetching:
            self._positions[partition] = max(self._positions[partition], offset)

    def _hear(self, event: Any) -> None:
        code = event.error().code()
        if code == Code._PARTITION_EOF:
            self._advance(event.partition(), event.offset())
        elif code != Code.GROUP_AUTHORIZATION_FAILED or self._attempt.group:
            error = failure(event.error(), self._attempt)
            if not isinstance(error, UnreachableError | MissingTopicError):
                self._error = error


class ConfluentMember(ConfluentReader):
    def __init__(self, clients: Clients, topic: str, group: str) -> None:
        super().__init__(clients, topic, group)
        self._unplaced: set[int] = set()
        self._consumer.subscribe([topic], on_assign=self._given, on_revoke=self._taken)

    def seek(self, offsets: Mapping[int, int]) -> None:
        super().seek(offsets)
        self._unplaced -= offsets.keys()

    def unplaced(self) -> set[int]:
        return set(self._unplaced)

    def commit(self, offsets: Mapping[int, int], note: str, *, wait: bool = False) -> None:
        # Closing waits for commits under way, so there is no need to wait here.
        places = [TopicPartition(self._topic, p, at, note) for p, at in offsets.items()]
        with suppress(KafkaException):
            self._consumer.commit(offsets=places, asynchronous=True)

    def _given(self, consumer: Any, places: list[TopicPartition]) -> None:
        self._unplaced.update(place.partition for place in places)
        consumer.incremental_assign([])

    def _taken(self, consumer: Any, places: list[TopicPartition]) -> None:
        taken = {place.partition for place in places}
        consumer.incremental_unassign([at for at in places if at.partition in self._fetching])
        self._fetching -= taken
        self._unplaced -= taken
        self._positions = {p: at for p, at in self._positions.items() if p not in taken}


def _headers(messages: list[Any]) -> list[Headers | None]:
    """A record with a header name that is not UTF-8 loses its headers, and stops nothing."""
    found: list[Any] = []
    # Each is asked only once: after a failure, the client gives a list with a hole in it.
    unasked = map(Message.headers, messages)
    while len(found) < len(messages):
        try:
            found.extend(unasked)
        except SystemError:
            found.append(None)
    return found
