"""A group's offsets, through confluent-kafka.

Through a consumer that never joins: when a question about a group times out, librdkafka's admin
client may hang, or crash the process.
"""

import threading
from collections.abc import Collection, Mapping

from confluent_kafka import Consumer, TopicPartition
from confluent_kafka import KafkaError as Code

from stream_nb.kafka.confluent.clients import Clients, failure, translated
from stream_nb.kafka.errors import Attempt, UnreachableError
from stream_nb.kafka.interface import REQUEST_SECONDS, SESSION_SECONDS, Committed
from stream_nb.kafka.patience import briefly

_TRY_SECONDS = 1


class GroupOffsets:
    def __init__(self, clients: Clients, group: str) -> None:
        self._servers, self._group = clients.servers, group
        self._lock = threading.Lock()
        self._denial: Code | None = None
        config = {
            "group.id": group,
            "enable.auto.commit": False,
            "session.timeout.ms": SESSION_SECONDS * 1000,  # Also how long a commit may wait.
        }
        self._consumer = clients.make(Consumer, config)

    def get(self, topic: str, partitions: Collection[int]) -> dict[int, Committed]:
        found = self._get(Attempt(self._servers, "read", topic, self._group), partitions)
        return {
            at.partition: Committed(at.offset, at.metadata or "") for at in found if at.offset >= 0
        }

    def set(self, topic: str, offsets: Mapping[int, int], note: str) -> None:
        attempt = Attempt(self._servers, "commit offsets of", topic, self._group)
        self._get(attempt, offsets)  # Tells a missing right from a missing broker.
        places = [TopicPartition(topic, p, at, note) for p, at in offsets.items()]
        with self._lock, translated(attempt):
            _check(self._consumer.commit(offsets=places, asynchronous=False), attempt)

    def close(self) -> None:
        if self._lock.acquire(blocking=False):  # Else it goes when its question has timed out.
            self._consumer.close()
            self._lock.release()

    def _get(self, attempt: Attempt, partitions: Collection[int]) -> list[TopicPartition]:
        places = [TopicPartition(attempt.topic, partition) for partition in partitions]
        with self._lock:
            return briefly(lambda: self._fetch(attempt, places), REQUEST_SECONDS - _TRY_SECONDS)

    def _fetch(self, attempt: Attempt, places: list[TopicPartition]) -> list[TopicPartition]:
        try:
            with translated(attempt):
                found = self._consumer.committed(places, _TRY_SECONDS)
        except UnreachableError:
            self._hear()
            if self._denial:
                raise failure(self._denial, attempt) from None
            raise
        self._hear()
        self._denial = None
        return _check(found, attempt)

    def _hear(self) -> None:
        # A refused group only makes the question time out. The reason comes apart, and once.
        while (event := self._consumer.poll(0)) is not None:
            if event.error().code() == Code.GROUP_AUTHORIZATION_FAILED:
                self._denial = event.error()


def _check(places: list[TopicPartition], attempt: Attempt) -> list[TopicPartition]:
    for place in places:
        if place.error:
            raise failure(place.error, attempt)
    return places
