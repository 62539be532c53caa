"""Picks a client and connects."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from stream_nb.errors import StreamNBError
from stream_nb.kafka.address import TopicAddress
from stream_nb.kafka.interface import Cluster
from stream_nb.kafka.properties import read_properties

CLIENTS = ("kafka-python", "confluent")


@dataclass(frozen=True)
class KafkaOptions:
    """Which client library to use, and its `client.properties` file.

    >>> KafkaOptions("confluent")
    KafkaOptions(client='confluent', config=None)
    """

    client: str = "kafka-python"
    config: Path | None = None

    def __post_init__(self) -> None:
        if self.client not in CLIENTS:
            raise StreamNBError(f"--client is {' or '.join(CLIENTS)}, not {self.client!r}.")

    @cached_property
    def properties(self) -> dict[str, str]:
        """Read once, as the file may be a pipe, and its warnings are worth giving only once."""
        return read_properties(Path(self.config)) if self.config else {}


def connect(address: TopicAddress, options: KafkaOptions) -> Cluster:
    """Blocks until a broker answers, or raises KafkaError with the cause after a few seconds."""
    if options.client == "kafka-python":
        from stream_nb.kafka.kafka_python.cluster import KafkaPythonCluster

        return KafkaPythonCluster(address.servers, options.properties)
    if not find_spec("confluent_kafka"):
        raise StreamNBError(
            "--client confluent needs confluent-kafka, which is not installed. "
            "Install it with: pip install 'stream-nb[fast]'"
        )
    from stream_nb.kafka.confluent.cluster import ConfluentCluster

    return ConfluentCluster(address.servers, options.properties)
