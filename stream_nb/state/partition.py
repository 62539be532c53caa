"""A topic of one partition, used as a log that must lose nothing."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

from stream_nb.errors import StreamNBError
from stream_nb.kafka import (
    EARLIEST,
    LATEST,
    Cluster,
    KafkaError,
    MissingTopicError,
    OutOfRangeError,
    Reader,
    UnreachableError,
    Writer,
    patiently,
)
from stream_nb.state.log import Fetched

FIRST_RECORDS = 20
RECORDS_PER_WRITE = 8
RECORDS_PER_POLL = 64
WRITE_SECONDS = 10
POLL_SECONDS = 0.5
IDENTITY_SECONDS = 1
"""How long a topic is trusted to be the one that was opened."""

Result = TypeVar("Result")


class Partition:
    """The `Medium` of a topic state. Every call waits out a broker that is down.

    `lost` words the error for a topic that no longer has what it once had.
    """

    def __init__(
        self,
        cluster: Cluster,
        topic: str,
        topic_id: str,
        stop: threading.Event | None,
        lost: Callable[[str], StreamNBError],
    ) -> None:
        self.topic = topic
        self._cluster = cluster
        self._stop = stop
        self._lost = lost
        self._id = topic_id
        self._identified = time.monotonic()
        self._reader: Reader | None = None
        self._position: int | None = None
        self._writer: Writer | None = None
        self.known_end = 0
        """The highest end seen so far."""

    def start(self) -> int:
        return self._offset(EARLIEST)

    def end(self) -> int:
        end = self._offset(LATEST)
        if end < self.known_end:
            self._ask(self._identify)
            raise self._lost(f"{self.topic} ended at offset {self.known_end}, and now at {end}")
        self.known_end = end
        return end

    def first_records(self) -> list[bytes]:
        """A few of the oldest records, unless there are none."""
        while True:
            try:
                start = self.start()
                return [raw for _, raw in islice(self.scan(start, self.end()), FIRST_RECORDS)]
            except OutOfRangeError:
                continue

    def scan(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """The records from `start` to `end`. Raises OutOfRangeError if the first are deleted."""
        while start < end:
            records, position = self._poll(start, POLL_SECONDS)
            if position == start:
                # Silence may mean a broker that is down, or a topic that is gone.
                self.end()
            yield from (record for record in records if record[0] < end)
            start = position

    def fetch(self, offset: int, timeout: float) -> Fetched:
        # The start is asked before the end, so the snapshot that let it move is within reach.
        start = offset or self.start()
        while True:
            try:
                return self._fetch_from(start, timeout)
            except OutOfRangeError:
                start = max(start, self.start())

    def append(self, records: list[bytes]) -> list[int]:
        """The offsets rise: after a failure, every record from the failed one on is sent again."""
        offsets: list[int] = []
        while len(offsets) < len(records):
            offsets += self._ask(partial(self._write, records[len(offsets) :][:RECORDS_PER_WRITE]))
        return offsets

    def delete_before(self, offset: int) -> None:
        self._ask(self._identify)
        self._ask(partial(self._cluster.delete_below, self.topic, 0, offset))

    def close(self) -> None:
        self._close_writer()
        if self._reader:
            self._reader.close()
            self._reader = self._position = None

    def _fetch_from(self, start: int, timeout: float) -> Fetched:
        end = self.end()
        if start < end or timeout <= 0:
            return Fetched(start, end, list(self.scan(start, end)))
        records, end = self._poll(start, timeout)
        return Fetched(start, end, records)

    def _poll(self, offset: int, timeout: float) -> tuple[list[tuple[int, bytes]], int]:
        """Some records from `offset` on, and the offset that follows them."""
        reader = self._reader = self._reader or self._ask(partial(self._cluster.reader, self.topic))
        if self._position != offset:
            reader.seek({0: offset})
            reader.pause(())
        self._position = None
        try:
            polled = reader.poll(RECORDS_PER_POLL, timeout)
        except MissingTopicError:
            self._ask(self._identify)
            return [], offset
        self._position = reader.positions()[0]
        self.known_end = max(self.known_end, self._position)
        values = (value or b"" for value in polled.values)
        return list(zip(polled.offsets, values, strict=True)), self._position

    def _write(self, records: list[bytes]) -> list[int]:
        if self._reader and self._position is not None:
            # Or the client would fetch, in the background, all that this process writes.
            self._reader.pause({0})
            self._position = None
        self._writer = self._writer or self._cluster.writer(self.topic)
        offsets: list[int] = []
        for outcome in self._writer.append(records, WRITE_SECONDS):
            if isinstance(outcome, KafkaError):
                self._close_writer()
                self._identify()
                if offsets:
                    break
                # A broker that has just started may not yet know a topic that exists.
                is_passing = isinstance(outcome, MissingTopicError)
                raise UnreachableError(str(outcome)) if is_passing else outcome
            offsets.append(outcome)
        if offsets[0] < self.known_end:
            self._identify()
            raise self._lost(f"{self.topic} has lost its records from offset {offsets[0]} on")
        self.known_end = offsets[-1] + 1
        return offsets

    def _offset(self, at: int) -> int:
        return self._ask(partial(self._cluster.offsets, self.topic, [0], at))[0]

    def _ask(self, question: Callable[[], Result]) -> Result:
        def attempt() -> Result:
            try:
                if time.monotonic() - self._identified > IDENTITY_SECONDS:
                    self._identify()
                return question()
            except MissingTopicError as error:
                self._identify()
                raise UnreachableError(str(error)) from error

        return patiently(attempt, self._stop)

    def _identify(self) -> None:
        found = self._present_id()
        if found is None:
            # A broker may be a moment behind the one that created the topic.
            time.sleep(POLL_SECONDS)
            found = self._present_id()
        if found is None:
            raise self._lost(f"the topic {self.topic} was deleted")
        if found != self._id:
            raise self._lost(f"the topic {self.topic} was deleted and created again")
        self._identified = time.monotonic()

    def _present_id(self) -> str | None:
        try:
            return self._cluster.describe(self.topic).id
        except MissingTopicError:
            return None

    def _close_writer(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None
