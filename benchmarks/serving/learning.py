"""The latency of /predict while the same process learns from a topic."""

import json
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import httpx
from confluent_kafka import Producer

from benchmarks.serving.load import load, server
from benchmarks.serving.messages import messages
from tests.broker import Broker
from tests.broker.topic import Topic, eventually

EVENTS_PER_SECOND = 10_000
CONNECTIONS = 4
PAUSE_MS = 5

# A model at its --max-memory is the harder case, as it also evicts, about every five seconds.
_BACKLOG = 160_000
_TICK_SECONDS = 0.005


def measure(seconds: int = 10, repeats: int = 3) -> list[dict[str, Any]]:
    """A row for each Kafka client, with each repeat's figures. Topic to topic, commits on."""
    count = _BACKLOG + EVENTS_PER_SECOND * ((seconds + 1) * repeats + 5)
    values = [json.dumps(event).encode() for event in islice(messages(seed=3), count)]
    with Broker() as broker:
        return [
            {"client": client} | _trial(broker, client, values, seconds, repeats)
            for client in ("kafka-python", "confluent")
        ]


def _trial(
    broker: Broker, client: str, values: list[bytes], seconds: int, repeats: int
) -> dict[str, Any]:
    mail = Topic(broker.address, f"mail-{client}").create()
    mail.produce(values[:_BACKLOG])
    run = ["run", mail.url, "--output", f"{mail.url}-tags", "--client", client]
    with (
        tempfile.TemporaryDirectory() as state,
        server("stream_nb", *run, "--state", state, "--listen") as http,
    ):
        eventually(lambda: _lessons(http) == _BACKLOG, seconds=180)
        with _producing(mail, values[_BACKLOG:]):
            runs = [_timed(http, seconds) for _ in range(repeats)]
    return {name: [figures[name] for figures in runs] for name in runs[0]}


def _timed(http: httpx.Client, seconds: int) -> dict[str, Any]:
    """The latency, and the rate of learning that was really kept up beside it."""
    before, started = _lessons(http), time.monotonic()
    figures = load(http.base_url.join("/predict"), seconds, CONNECTIONS, pause_ms=PAUSE_MS)
    return figures | {"events_per_second": (_lessons(http) - before) / (time.monotonic() - started)}


def _lessons(http: httpx.Client) -> int:
    return int(http.post("/predict", json={}).json()["model"])


@contextmanager
def _producing(topic: Topic, values: list[bytes]) -> Iterator[None]:
    producer, done = Producer(topic.config), threading.Event()

    def produce() -> None:
        started, sent = time.monotonic(), 0
        while not done.wait(_TICK_SECONDS):
            due = int((time.monotonic() - started) * EVENTS_PER_SECOND)
            for value in values[sent:due]:
                producer.produce(topic.name, value)
            producer.poll(0)
            sent = due

    thread = threading.Thread(target=produce)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        producer.flush(10)
