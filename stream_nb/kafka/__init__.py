"""Kafka behind one narrow interface. A client library is imported only by `connect`."""

from stream_nb.kafka.address import TopicAddress, is_topic
from stream_nb.kafka.connection import KafkaOptions, connect
from stream_nb.kafka.election import Election
from stream_nb.kafka.errors import (
    DeniedError,
    KafkaError,
    MissingTopicError,
    OutOfRangeError,
    TooLargeError,
    UnreachableError,
)
from stream_nb.kafka.interface import (
    EARLIEST,
    LATEST,
    Cluster,
    Member,
    Outgoing,
    Reader,
    Records,
    Sender,
    TopicInfo,
    Writer,
)
from stream_nb.kafka.patience import ensure_topic, patiently

__all__ = [
    "EARLIEST",
    "LATEST",
    "Cluster",
    "DeniedError",
    "Election",
    "KafkaError",
    "KafkaOptions",
    "Member",
    "MissingTopicError",
    "OutOfRangeError",
    "Outgoing",
    "Reader",
    "Records",
    "Sender",
    "TooLargeError",
    "TopicAddress",
    "TopicInfo",
    "UnreachableError",
    "Writer",
    "connect",
    "ensure_topic",
    "is_topic",
    "patiently",
]
