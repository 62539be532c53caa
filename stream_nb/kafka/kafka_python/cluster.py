"""Questions to the cluster, through kafka-python."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar
from uuid import UUID

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition
from kafka import errors as theirs
from kafka.admin import ConfigResource

from stream_nb.kafka.errors import Attempt, DeniedError
from stream_nb.kafka.interface import (
    REQUEST_SECONDS,
    Committed,
    Member,
    Reader,
    Sender,
    TopicInfo,
    Writer,
)
from stream_nb.kafka.kafka_python.clients import Clients, translated
from stream_nb.kafka.kafka_python.reader import KafkaPythonMember, KafkaPythonReader
from stream_nb.kafka.kafka_python.writer import KafkaPythonSender, KafkaPythonWriter
from stream_nb.kafka.patience import briefly

T = TypeVar("T")
_for_code: Callable[[int], Any] = theirs.for_code


class KafkaPythonCluster:
    def __init__(self, servers: str, properties: Mapping[str, str]) -> None:
        self.servers = servers
        self._clients = Clients(servers, properties)
        self._admin = self._clients.make(
            KafkaAdminClient, request_timeout_ms=REQUEST_SECONDS * 1000
        )

    def describe(self, topic: str) -> TopicInfo:
        def question() -> TopicInfo:
            (found,) = self._admin.describe_topics([topic])
            _check(_for_code(found["error_code"]))
            topic_id = UUID(str(found.get("topic_id") or UUID(int=0)))
            return TopicInfo(topic_id.hex if topic_id.int else "", len(found["partitions"]))

        return self._ask(question, "describe", topic)

    def settings(self, topic: str) -> dict[str, str]:
        self.describe(topic)
        resources = [ConfigResource("topic", topic)]
        verb = "describe the settings of"
        answer = self._ask(
            lambda: self._admin.describe_configs(resources, config_filter="all"), verb, topic
        )
        if not (found := answer["topic"][topic]):  # kafka-python drops the broker's error code.
            raise Attempt(self.servers, verb, topic).failure(DeniedError, "none were given")
        return {name: entry["value"] or "" for name, entry in found.items()}

    def create(self, topic: str, partitions: int, settings: Mapping[str, str]) -> None:
        def question() -> None:
            wanted = {topic: {"num_partitions": partitions, "configs": dict(settings)}}
            (made,) = self._admin.create_topics(wanted, raise_errors=False)["topics"]
            if made["error_code"] != theirs.TopicAlreadyExistsError.errno:
                _check(_for_code(made["error_code"]), made.get("error_message"))

        self._ask(question, "create", topic)

    def offsets(self, topic: str, partitions: Collection[int], at: int) -> dict[int, int]:
        wanted = {TopicPartition(topic, partition): at for partition in partitions}
        found = self._ask(
            lambda: self._admin.list_partition_offsets(wanted, "read_committed"), "describe", topic
        )
        return {place.partition: answer.offset for place, answer in found.items()}

    def delete_below(self, topic: str, partition: int, offset: int) -> None:
        wanted = {TopicPartition(topic, partition): offset}
        self._ask(lambda: self._admin.delete_records(wanted), "delete records of", topic)

    def group_offsets(
        self, group: str, topic: str, partitions: Collection[int]
    ) -> dict[int, Committed]:
        wanted = {group: [TopicPartition(topic, partition) for partition in partitions]}
        found = self._ask(lambda: self._admin.list_group_offsets(wanted), "read", topic, group)
        return {
            place.partition: Committed(at.offset, at.metadata or "")
            for place, at in found[group].items()
            if at.offset >= 0
        }

    def set_group_offsets(
        self, group: str, topic: str, offsets: Mapping[int, int], note: str
    ) -> None:
        def question() -> None:
            wanted = {
                TopicPartition(topic, p): OffsetAndMetadata(at, note) for p, at in offsets.items()
            }
            for outcome in self._admin.alter_group_offsets(group, wanted).values():
                _check(outcome)

        self._ask(question, "commit offsets of", topic, group)

    def reader(self, topic: str) -> Reader:
        return KafkaPythonReader(self._clients, topic)

    def member(self, topic: str, group: str) -> Member:
        return KafkaPythonMember(self._clients, topic, group)

    def writer(self, topic: str) -> Writer:
        return KafkaPythonWriter(self._clients, topic)

    def sender(self, topic: str, batch_bytes: int) -> Sender:
        return KafkaPythonSender(self._clients, topic, batch_bytes)

    def close(self) -> None:
        self._admin.close()

    def _ask(self, question: Callable[[], T], verb: str, topic: str, group: str | None = None) -> T:
        return briefly(translated(Attempt(self.servers, verb, topic, group))(question))


def _check(outcome: Any, message: str | None = None) -> None:
    if outcome is not theirs.NoError:
        raise outcome(message) if message else outcome()
