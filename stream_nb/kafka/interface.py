"""All that stream-nb asks of Kafka. Client types and client exceptions stop behind this file.

An offset is always that of a record or of the *next* record, never "the last one read". Only
committed records are seen: those of aborted transactions, and markers, leave gaps in the offsets.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from stream_nb.engine.records import Headers
from stream_nb.errors import StreamNBError

EARLIEST = -2
LATEST = -1
REQUEST_SECONDS = 8
"""How long a question to the cluster may take before it counts as unreachable."""
SESSION_SECONDS = 8
"""How long a silent member keeps its partitions. Brokers allow no less than 6 by default."""


class KafkaError(StreamNBError):
    """Kafka refused something, and would again."""


class UnreachableError(KafkaError):
    """No answer came in time. Worth trying again: see `patiently`."""


class MissingTopicError(KafkaError):
    """The topic does not exist."""


class OutOfRangeError(KafkaError):
    """A reader's position is no longer, or not yet, in its partition."""


class TooLargeError(KafkaError):
    """A record is larger than its topic takes."""


class TopicInfo(NamedTuple):
    id: str
    """Changes when the topic is deleted and created again. Empty before Kafka 2.8."""
    partitions: int


class Records(NamedTuple):
    """Records as parallel columns. Partitions may be mixed, each in its own order."""

    partitions: Sequence[int] = ()
    offsets: Sequence[int] = ()
    timestamps: Sequence[int] = ()
    keys: Sequence[bytes | None] = ()
    values: Sequence[bytes | None] = ()
    headers: Sequence[Headers | None] = ()


class Outgoing(NamedTuple):
    value: bytes
    key: bytes | None
    headers: Headers | None


class Reader(Protocol):
    """Reads one topic. For one thread at a time."""

    def seek(self, offsets: Mapping[int, int]) -> None:
        """Read these partitions from these offsets on, beside any others that it reads."""

    def poll(self, limit: int, timeout: float) -> Records:
        """Up to `limit` records, as soon as there is one, or none after `timeout` s.

        A broker that is down only means no records. Raises OutOfRangeError rather than jump.
        """

    def positions(self) -> dict[int, int]:
        """Per partition, the offset after all that was polled and any gap behind it.

        Compare this with an end offset to tell "caught up". It passes a gap during a later poll,
        which may be an empty one. Never blocks.
        """

    def ends(self) -> dict[int, int]:
        """End offsets as last heard, for partitions that were fetched from. Never blocks."""

    def pause(self, partitions: Collection[int]) -> None:
        """Fetch from all but exactly these partitions."""

    def close(self) -> None: ...


class Member(Reader, Protocol):
    """A reader whose partitions come from a consumer group. It joins while it is polled."""

    def held(self) -> dict[int, int] | None:
        """Its partitions, each with a number that changes whenever it is given anew, or None
        before it has joined. A partition yields nothing until `seek` has placed it."""

    def commit(self, offsets: Mapping[int, int]) -> None:
        """Save the group's offsets in the background. A failure only means repeats later."""


class Writer(Protocol):
    """Writes one topic, with acks=all and in order. For one thread at a time."""

    def append(self, values: Sequence[bytes], timeout: float) -> list[int | KafkaError]:
        """Write to partition 0 and block for each record's offset, or its failure.

        UnreachableError stands for a record with no answer after `timeout` s. It may still land,
        even after a later one: close this writer and take a new one to make that unlikely.
        """

    def send(
        self,
        values: Sequence[bytes],
        keys: Sequence[bytes | None],
        headers: Sequence[Headers | None],
    ) -> None:
        """Queue records, which go where Java's client would put their keys. Never blocks for
        long, so the caller bounds the queue. They are retried for as long as it takes."""

    def flush(self, timeout: float) -> list[tuple[Outgoing, KafkaError]]:
        """Block until all that was sent is settled, and give the records that were refused.

        Raises UnreachableError after `timeout` s, losing nothing: call it again.
        """

    def close(self) -> None:
        """Give up on whatever is not yet acknowledged."""


class Cluster(Protocol):
    """One cluster, from `stream_nb.kafka.connect`. Safe to share between threads.

    Each question blocks for about REQUEST_SECONDS at most, and raises UnreachableError,
    MissingTopicError, or KafkaError for a refusal such as a missing ACL.
    """

    servers: str

    def describe(self, topic: str) -> TopicInfo: ...

    def settings(self, topic: str) -> dict[str, str]:
        """The settings in effect, such as "retention.ms", with the broker's defaults filled in."""

    def create(self, topic: str, partitions: int, settings: Mapping[str, str]) -> None:
        """Create a topic with the default replication, unless it exists.

        It may take a moment to be seen: `stream_nb.kafka.ensure_topic` waits for that.
        """

    def offsets(self, topic: str, partitions: Collection[int], at: int) -> dict[int, int]:
        """The first offset (EARLIEST), the end that a reader can reach (LATEST), or the first
        offset at or after a time in milliseconds since 1970, which is -1 if there is none."""

    def delete_below(self, topic: str, partition: int, offset: int) -> None: ...

    def group_offsets(self, group: str, topic: str, partitions: Collection[int]) -> dict[int, int]:
        """A group's committed offsets, for those of the partitions that have one."""

    def set_group_offsets(self, group: str, topic: str, offsets: Mapping[int, int]) -> None:
        """Set the offsets of a group that has no members."""

    def reader(self, topic: str) -> Reader: ...

    def member(self, topic: str, group: str) -> Member:
        """Partitions stay with the member that has them, as far as balance allows."""

    def writer(self, topic: str) -> Writer: ...

    def close(self) -> None:
        """Close its readers, members and writers first."""
