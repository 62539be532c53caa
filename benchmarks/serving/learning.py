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
from tests.broker.topic import Topic

EVENTS_PER_SECOND = 10_000
CONNECTIONS = 4
PAUSE_MS = 5

_WARM_UP_SECONDS = 5  # For the broker's own compiler, which would take a core from the learner.
_TICK_SECONDS = 0.005


def measure(seconds: int = 10, repeats: int = 3) -> list[dict[str, Any]]:
    """A row for each Kafka client, with each repeat's figures. Topic to topic, commits on."""
    count = EVENTS_PER_SECOND * (_WARM_UP_SECONDS + (seconds + 2) * repeats + 5)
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
    run = ["run", mail.url, "--output", f"{mail.url}-tags", "--client", client]
    with (
        tempfile.TemporaryDirectory() as state,
        server("stream_nb", *run, "--state", state, "--listen") as http,
        _producing(mail, values),
    ):
        time.sleep(_WARM_UP_SECONDS)
        runs = [_timed(http, seconds) for _ in range(repeats)]
    return {name: [figures[name] for figures in runs] for name in runs[0]}


def _timed(http: httpx.Client, seconds: int) -> dict[str, Any]:
    """The latency, and the rate of learning that was really kept up beside it."""

    def lessons() -> int:
        return int(http.post("/predict", json={}).json()["model"])

    before, started = lessons(), time.monotonic()
    figures = load(http.base_url.join("/predict"), seconds, CONNECTIONS, pause_ms=PAUSE_MS)
    return figures | {"events_per_second": (lessons() - before) / (time.monotonic() - started)}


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
