"""Kafka topics as sources and sinks."""

from stream_nb.streams.topics.group_source import GroupSource
from stream_nb.streams.topics.sink import TopicSink
from stream_nb.streams.topics.source import TopicSource

__all__ = ["GroupSource", "TopicSink", "TopicSource"]
