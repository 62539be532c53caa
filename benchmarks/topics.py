"""`stream-nb run` from topic to topic, beside hand-written loops on the same client."""

import multiprocessing
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice

import msgspec
import numpy as np

from benchmarks.cli import events_file, timed, warm_up
from benchmarks.cluster import Background, follow, length, load, new_topic
from benchmarks.generated import Stream, generated
from benchmarks.harness import MILLION, Bench, Figure, at_least, at_most, number, stream_nb, table
from benchmarks.library import CELLS, Result
from benchmarks.loops import CLIENTS, loop, tagger
from benchmarks.peers import PEERS, RIVER, Contender
from tests.broker import Broker
from tests.broker.topic import Topic, eventually

EVENTS = {"kafka-python": 50_000, "confluent": 120_000}
RATE = 1000


def run(bench: Bench) -> Iterator[str]:
    warm_up(bench)
    with Broker() as broker:
        yield _send(bench, broker)  # First, since it also warms the broker up.
        for client in CLIENTS:
            yield _throughput(bench, broker, client)
        yield _latency(bench, broker)


def _send(bench: Bench, broker: Broker) -> str:
    rows, sink = [], new_topic(broker)
    for client in CLIENTS:
        count = bench.size(EVENTS[client])
        file = events_file(bench, "short text", count)
        spent = timed(bench, partial(stream_nb, "send", file, sink.url, "--client", client))
        rows.append([client, f"{count:,}", spent, number(count / spent.median)])
    note = "Short text from JSON Lines: the whole process, start included."
    return table("`send` to a topic", note, ["Client", "Events", "Time", "Events/s"], rows)


def _throughput(bench: Bench, broker: Broker, client: str) -> str:
    slow = client == "kafka-python"
    peers, rows = [RIVER] if slow else PEERS, []
    for kind in ("short text", "77 classes"):
        # A run must be much longer than its producer takes to connect, or it seems too fast.
        count = MILLION if (client, kind) == ("confluent", "short text") else EVENTS[client]
        stream = generated(kind, max(bench.size(count), count // 3))
        source = new_topic(broker)
        source.produce(map(msgspec.json.encode, stream.records()))
        measure = partial(_measure, bench, broker, stream)
        ours = measure(partial(_run, bench, client, source))
        copy = measure(partial(_copy, broker, client, source, stream))
        others = [measure(partial(_peer, bench, broker, client, source, stream, p)) for p in peers]
        cells = [result.cell(len(stream), ours) for result in (ours, *others)]
        to_copy = at_least(ours.over(copy), 0.75) if slow else f"{number(ours.over(copy))}×"
        to_peer = at_least(min(map(ours.over, others)), 3 if slow else 2)
        rows.append([kind, f"{len(stream):,}", *cells, copy.speed, to_copy, to_peer])
    rival = RIVER.name if slow else "the fastest peer"
    names = ["stream-nb", *(peer.name for peer in peers), "Copy loop"]
    return table(
        f"`run` from topic to topic with {client}",
        f"{CELLS} Speed is by the broker's clock, past the first tenth of the output, with commits"
        " on. The copy loop reads and writes, and does nothing else; the peers sit in that loop.",
        ["Stream", "Events", *names, "Ratio to the copy loop", f"Ratio to {rival}"],
        rows,
    )


def _run_arguments(bench: Bench, client: str, source: Topic, sink: Topic) -> list[object]:
    state = bench.new_path("state")
    return ["run", source.url, "--state", state, "--output", sink.url, "--client", client]


def _run(bench: Bench, client: str, source: Topic, sink: Topic) -> None:
    stream_nb(*_run_arguments(bench, client, source, sink), "--until-end")


def _copy(broker: Broker, client: str, source: Topic, stream: Stream, sink: Topic) -> None:
    loop(client, broker.address, source.name, sink.name, events=len(stream))


def _peer(
    bench: Bench,
    broker: Broker,
    client: str,
    source: Topic,
    stream: Stream,
    peer: Contender,
    sink: Topic,
) -> None:
    options = {"handle": tagger(peer, stream), "batch": max(peer.batch, 200)}
    limits = {"events": len(stream), "seconds": 2 * bench.peer_seconds}
    loop(client, broker.address, source.name, sink.name, **options, **limits)


def _measure(bench: Bench, broker: Broker, stream: Stream, fill: Callable[[Topic], None]) -> Result:
    def once() -> tuple[float, np.ndarray]:
        sink = new_topic(broker)
        fill(sink)
        times, values = zip(*islice(follow(sink), length(sink)), strict=True)
        # Records pile up while a producer connects, and then seem to come in no time.
        started = times[len(times) // 10]
        speed = (len(times) - bisect_right(times, started)) / (times[-1] - started)
        predictions = (msgspec.json.decode(value).get("prediction") for value in values)
        return speed, np.array([p != y for p, y in zip(predictions, stream.labels, strict=False)])

    return Result.of(bench.repeat(once, 6 if len(stream) < MILLION else 30))


def _latency(bench: Bench, broker: Broker) -> str:
    rows = []
    for client in CLIENTS:
        ours = _p99(bench, broker, partial(_live_run, bench, client))
        copy = _p99(bench, broker, partial(_live_copy, broker, client))
        added = ours.median - copy.median
        rows.append([client, ours, copy, f"{added:.0f} ms more, {at_most(added, 10, ' ms')}"])
    return table(
        f"Event in to prediction out at {RATE:,} events/s",
        "The 99th percentile of the time from the broker taking an event to its taking the answer,"
        " in spells of 2 s. The broker's clock counts whole milliseconds.",
        ["Client", "stream-nb", "Copy loop", "Result"],
        rows,
    )


def _live_run(bench: Bench, client: str, source: Topic, sink: Topic) -> Background:
    return Background(bench, *_run_arguments(bench, client, source, sink))


@contextmanager
def _live_copy(broker: Broker, client: str, source: Topic, sink: Topic) -> Iterator[None]:
    copy = partial(loop, client, broker.address, source.name, sink.name, linger_ms=0)
    process = multiprocessing.get_context("spawn").Process(target=copy)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def _p99(
    bench: Bench, broker: Broker, worker: Callable[[Topic, Topic], AbstractContextManager[object]]
) -> Figure:
    source, sink = new_topic(broker), new_topic(broker)
    stream, warming, spell = generated("short text", 10_000), RATE, 2 * RATE
    count = warming + bench.runs * spell
    with worker(source, sink):
        source.produce(stream.first(10).records())
        eventually(lambda: length(sink))
        with load(source, stream.records(), RATE):
            time.sleep(count / RATE)
            eventually(lambda: length(sink) >= count)
    came, went = ([at for at, _ in islice(follow(t), warming, count)] for t in (source, sink))
    delays = 1000 * np.subtract(went, came).reshape(-1, spell)
    return Figure(np.percentile(delays, 99, axis=1).round(), " ms")
