"""Waiting for Kafka."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from stream_nb.kafka.errors import MissingTopicError, UnreachableError
from stream_nb.kafka.interface import LATEST, REQUEST_SECONDS, Cluster, TopicInfo

log = logging.getLogger(__name__)
T = TypeVar("T")

RETRY_SECONDS = 0.25
REMINDER_SECONDS = 60


class Outage:
    """Logs that Kafka is away, once a minute, and that it is back."""

    def __init__(self) -> None:
        self._logged_at: float | None = None

    def goes_on(self, error: Exception) -> None:
        if self._logged_at is None or time.monotonic() - self._logged_at > REMINDER_SECONDS:
            log.warning("Waiting for the broker. %s", error)
            self._logged_at = time.monotonic()

    def is_over(self) -> None:
        if self._logged_at is not None:
            log.info("Kafka answers again.")
            self._logged_at = None


def patiently(call: Callable[[], T], stop: threading.Event | None = None) -> T:
    """Repeat `call` for as long as Kafka is unreachable, or until `stop` is set."""
    outage, stop = Outage(), stop or threading.Event()
    while True:
        try:
            result = call()
        except UnreachableError as error:
            outage.goes_on(error)
            if stop.wait(RETRY_SECONDS):
                raise
        else:
            outage.is_over()
            return result


def briefly(
    call: Callable[[], T],
    seconds: float = 2,
    passing: tuple[type[Exception], ...] = (UnreachableError,),
) -> T:
    """Repeat `call` for a moment: clients fail at once while, say, a leader is being chosen."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return call()
        except passing:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def ensure_topic(
    cluster: Cluster, topic: str, partitions: int, settings: Mapping[str, str]
) -> TopicInfo:
    """Create a topic if it is missing, and block until each of its partitions has a leader."""
    try:
        cluster.describe(topic)  # Asking first spares an existing topic the right to create it.
    except MissingTopicError:
        cluster.create(topic, partitions, settings)
        log.info("Created topic %r with %d partition(s).", topic, partitions)

    def usable() -> TopicInfo:
        info = cluster.describe(topic)
        cluster.offsets(topic, range(info.partitions), LATEST)
        return info

    return briefly(usable, REQUEST_SECONDS / 2, (MissingTopicError, UnreachableError))
