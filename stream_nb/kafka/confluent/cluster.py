"""Questions to the cluster, through confluent-kafka."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, wait
from typing import Any

from confluent_kafka import (
    IsolationLevel,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka import KafkaError as Code
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    OffsetSpec,
)
from confluent_kafka.cimpl import NewTopic

from stream_nb.kafka.confluent.clients import Clients, failure
from stream_nb.kafka.confluent.group_offsets import GroupOffsets
from stream_nb.kafka.confluent.reader import ConfluentMember, ConfluentReader
from stream_nb.kafka.confluent.writer import ConfluentSender, ConfluentWriter
from stream_nb.kafka.errors import (
    Attempt,
    connection_error,
    security_fault,
    unreachable,
)
from stream_nb.kafka.interface import (
    REQUEST_SECONDS,
    Committed,
    Member,
    Reader,
    Sender,
    TopicInfo,
    Writer,
)
from stream_nb.kafka.patience import briefly

_IN_TIME = {"request_timeout": REQUEST_SECONDS}
Question = Callable[[Any], Mapping[Any, Future[Any]]]


class ConfluentCluster:
    def __init__(self, servers: str, properties: Mapping[str, str]) -> None:
        self.servers = servers
        self._clients = Clients(servers, properties)
        self._cause = ""
        self._groups: dict[str, GroupOffsets] = {}
        self._admin = self._clients.make(AdminClient, {"error_cb": self._hear})
        answer = self._admin.describe_cluster(**_IN_TIME)
        while not answer.done() and not security_fault(self._cause):
            self._admin.poll(0.01)
        if not answer.done() or answer.exception():
            self.close()
            raise connection_error(servers, self._cause or "no answer")

    def describe(self, topic: str) -> TopicInfo:
        (found,) = self._ask(
            lambda admin: admin.describe_topics(TopicCollection([topic]), **_IN_TIME),
            "describe",
            topic,
        )
        halves = (
            found.topic_id.get_most_significant_bits(),
            found.topic_id.get_least_significant_bits(),
        )
        topic_id = "".join(f"{half % 2**64:016x}" for half in halves) if any(halves) else ""
        return TopicInfo(topic_id, len(found.partitions))

    def settings(self, topic: str) -> dict[str, str]:
        (found,) = self._ask(
            lambda admin: admin.describe_configs([ConfigResource("topic", topic)], **_IN_TIME),
            "describe the settings of",
            topic,
        )
        return {name: entry.value or "" for name, entry in found.items()}

    def create(self, topic: str, partitions: int, settings: Mapping[str, str]) -> None:
        wanted = [NewTopic(topic, partitions, config=dict(settings))]
        self._ask(lambda admin: admin.create_topics(wanted, **_IN_TIME), "create", topic)

    def offsets(self, topic: str, partitions: Collection[int], at: int) -> dict[int, int]:
        spec = OffsetSpec.for_timestamp(at)  # EARLIEST and LATEST are the protocol's own times.
        wanted = {TopicPartition(topic, partition): spec for partition in partitions}

        def question(admin: Any) -> dict[Any, Future[Any]]:
            committed = IsolationLevel.READ_COMMITTED
            futures = admin.list_offsets(wanted, isolation_level=committed, **_IN_TIME)
            return {place: futures[place] for place in wanted}

        found = self._ask(question, "describe", topic)
        return {place.partition: answer.offset for place, answer in zip(wanted, found, strict=True)}

    def delete_below(self, topic: str, partition: int, offset: int) -> None:
        wanted = [TopicPartition(topic, partition, offset)]
        self._ask(
            lambda admin: admin.delete_records(wanted, **_IN_TIME), "delete records of", topic
        )

    def group_offsets(
        self, group: str, topic: str, partitions: Collection[int]
    ) -> dict[int, Committed]:
        return self._group(group).get(topic, partitions)

    def set_group_offsets(
        self, group: str, topic: str, offsets: Mapping[int, int], note: str
    ) -> None:
        self._group(group).set(topic, offsets, note)

    def reader(self, topic: str) -> Reader:
        return ConfluentReader(self._clients, topic)

    def member(self, topic: str, group: str) -> Member:
        return ConfluentMember(self._clients, topic, group)

    def writer(self, topic: str) -> Writer:
        return ConfluentWriter(self._clients, topic)

    def sender(self, topic: str, batch_bytes: int) -> Sender:
        return ConfluentSender(self._clients, topic, batch_bytes)

    def close(self) -> None:
        while self._groups:
            self._groups.popitem()[1].close()
        self._admin = None  # It has no close, and goes with its last reference.

    def _hear(self, error: Code) -> None:
        if error.code() != Code._ALL_BROKERS_DOWN and not security_fault(self._cause):
            self._cause = error.str()

    def _group(self, name: str) -> GroupOffsets:
        if name not in self._groups:
            self._groups[name] = GroupOffsets(self._clients, name)
        return self._groups[name]

    def _ask(self, question: Question, verb: str, topic: str) -> list[Any]:
        return briefly(lambda: self._answers(question, Attempt(self.servers, verb, topic)))

    def _answers(self, question: Question, attempt: Attempt) -> list[Any]:
        admin, self._cause = self._admin, ""
        futures = question(admin).values()
        unanswered = wait(futures, REQUEST_SECONDS + 0.5).not_done
        admin.poll(0)  # Brings the cause of a failed connection, and keeps logs from piling up.
        errors = [future.exception() for future in futures if future.done()]
        codes = [error.args[0] for error in errors if error]
        if unanswered or any(code.code() == Code._TIMED_OUT for code in codes):
            raise unreachable(self.servers, self._cause or "no answer")
        if codes and codes[0].code() != Code.TOPIC_ALREADY_EXISTS:
            raise failure(codes[0], attempt)
        return [] if codes else [future.result() for future in futures]
