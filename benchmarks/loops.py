"""The loop that a team would write by hand on each Kafka client, tuned, with commits on.

Like `stream-nb run`, it waits each second for every replica's acknowledgement, then commits.
"""

import math
import time
from collections.abc import Callable
from contextlib import closing

import confluent_kafka
import kafka
import msgspec

from benchmarks.generated import Stream
from benchmarks.peers import Contender, as_answers, likeliest

Handler = Callable[[list[bytes]], list[bytes]]

COMMIT_SECONDS = 1.0


class KafkaPython:
    def __init__(self, servers: str, source: str, sink: str, linger_ms: int) -> None:
        common = {"bootstrap_servers": servers, "metrics_enabled": False}
        self._sink = sink
        self._producer = kafka.KafkaProducer(
            **common, acks="all", enable_idempotence=True, linger_ms=linger_ms, batch_size=2**18
        )
        self._consumer = kafka.KafkaConsumer(
            **common, group_id=sink, enable_auto_commit=False, fetch_max_wait_ms=100
        )
        partition = kafka.TopicPartition(source, 0)
        self._consumer.assign([partition])
        self._consumer.seek(partition, 0)

    def read(self, limit: int) -> list[bytes]:
        polled = self._consumer.poll(timeout_ms=100, max_records=limit)
        return [record.value for records in polled.values() for record in records]

    def write(self, values: list[bytes]) -> None:
        for value in values:
            self._producer.send(self._sink, value)

    def commit(self) -> None:
        self._producer.flush()
        self._consumer.commit()

    def close(self) -> None:
        self._producer.close()
        self._consumer.close()


class Confluent:
    def __init__(self, servers: str, source: str, sink: str, linger_ms: int) -> None:
        common = {"bootstrap.servers": servers, "socket.nagle.disable": True, "log_level": 0}
        writing = {"linger.ms": linger_ms, "queue.buffering.max.messages": 0}
        reading = {"enable.auto.commit": False, "fetch.queue.backoff.ms": 5}
        self._sink = sink
        self._producer = confluent_kafka.Producer(common | writing | {"enable.idempotence": True})
        self._producer.list_topics(sink)
        self._consumer = confluent_kafka.Consumer(common | reading | {"group.id": sink})
        self._consumer.assign([confluent_kafka.TopicPartition(source, 0, 0)])

    def read(self, limit: int) -> list[bytes]:
        # `consume` alone would wait for a full batch.
        if (first := self._consumer.poll(0.1)) is None:
            return []
        return [message.value() for message in (first, *self._consumer.consume(limit - 1, 0))]

    def write(self, values: list[bytes]) -> None:
        for value in values:
            self._producer.produce(self._sink, value)
        self._producer.poll(0)

    def commit(self) -> None:
        self._producer.flush()
        self._consumer.commit(asynchronous=False)

    def close(self) -> None:
        self._consumer.close()


CLIENTS = {"kafka-python": KafkaPython, "confluent": Confluent}


def loop(
    client: str,
    servers: str,
    source: str,
    sink: str,
    *,
    handle: Handler = list,
    batch: int = 5000,
    linger_ms: int = 20,
    events: float = math.inf,
    seconds: float = math.inf,
) -> None:
    """Write what `handle` makes of each record, until `events` are done or `seconds` are up.

    The first batch is committed at once, and the seconds count from then: connecting is not timed.
    """
    with closing(CLIENTS[client](servers, source, sink, linger_ms)) as ends:
        done = committed = 0
        committed_at, deadline = -math.inf, math.inf
        while done < events and (time.monotonic() < deadline or done < 3 * batch):
            if values := ends.read(batch):
                ends.write(handle(values))
                done += len(values)
            if done > committed and time.monotonic() - committed_at >= COMMIT_SECONDS:
                ends.commit()
                committed, committed_at = done, time.monotonic()
                deadline = min(deadline, committed_at + seconds)
        if done > committed:
            ends.commit()


def tagger(peer: Contender, stream: Stream) -> Handler:
    """A peer's handler. Its predictions are smaller than stream-nb's, which is to its advantage."""
    step, decode, encode = peer.start(stream), msgspec.json.decode, msgspec.json.encode

    def handle(values: list[bytes]) -> list[bytes]:
        events = [decode(value) for value in values]
        answers = as_answers(step(events, [event.pop("label") for event in events]), stream.classes)
        return [
            encode({"prediction": (best := likeliest(answer)), "confidence": answer.get(best)})
            for answer in answers
        ]

    return handle
