"""All that stream-nb asks of Kafka. Client types and client exceptions stop behind this file.

An offset is always that of a record or of the *next* record, never "the last one read". Only
committed records are seen: those of aborted transactions, and markers, leave gaps in the offsets.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from stream_nb.engine.records import Headers
from stream_nb.kafka.errors import KafkaError

EARLIEST = -2
LATEST = -1
REQUEST_SECONDS = 8
"""How long a question to the cluster may take before it counts as unreachable."""
SESSION_SECONDS = 8
"""How long a silent member keeps its partitions. Brokers allow no less than 6 by default."""
FETCH_BYTES = 16 * 2**20
FETCH_WAIT_MS = 100
"""Short, as a partition with a backlog can't be fetched while a fetch of idle ones waits."""
LINGER_MS = 1
LARGEST_WRITE = 64 * 2**20
"""The clients' own limit, set high so that the topic's is the one that counts."""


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


class Committed(NamedTuple):
    """A group's offset in one partition, and the text that was saved with it."""

    offset: int
    note: str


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

    def pause(self, partitions: Collection[int]) -> None:
        """Fetch from all but exactly these partitions."""

    def close(self) -> None: ...


class Member(Reader, Protocol):
    """A reader whose partitions come from a consumer group. It joins while it is polled."""

    def unplaced(self) -> set[int]:
        """Partitions that it was given, which yield nothing until `seek` has placed them.
        Those that it loses drop out of `positions`."""

    def commit(self, offsets: Mapping[int, int], note: str, *, wait: bool = False) -> None:
        """Save the group's offsets. A failure is not raised, as it only means repeats later."""


class Writer(Protocol):
    """Writes a log: partition 0 of one topic, with acks=all and in order."""

    def append(self, values: Sequence[bytes], timeout: float) -> list[int | KafkaError]:
        """Block for each record's offset, or its failure.

        UnreachableError stands for a record with no answer after `timeout` s. It may still land,
        even after a later one: close this writer and take a new one to make that unlikely.
        """

    def close(self) -> None:
        """Give up on whatever is not yet acknowledged."""


class Sender(Protocol):
    """Writes a stream to one topic, with acks=all. Keys go where Java's client would put them."""

    def send(
        self,
        values: Sequence[bytes],
        keys: Sequence[bytes | None],
        headers: Sequence[Headers | None],
    ) -> None:
        """Queue records without waiting for them, so the caller must bound the queue. While the
        broker is down they are retried, for as long as it takes.

        Raises UnreachableError if the topic's partitions can't be learned: call it again.
        """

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

    def group_offsets(
        self, group: str, topic: str, partitions: Collection[int]
    ) -> dict[int, Committed]:
        """A group's committed offsets, for those of the partitions that have one."""

    def set_group_offsets(
        self, group: str, topic: str, offsets: Mapping[int, int], note: str
    ) -> None:
        """Set the offsets of a group that has no members."""

    def reader(self, topic: str) -> Reader: ...

    def member(self, topic: str, group: str) -> Member:
        """Partitions stay with the member that has them, as far as balance allows."""

    def writer(self, topic: str) -> Writer: ...

    def sender(self, topic: str, batch_bytes: int) -> Sender:
        """The topic must take `batch_bytes` at once, or small records are refused together."""

    def close(self) -> None:
        """Close what it has made first."""
