"""State on a topic: taking over, following and restoring."""

import json
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from benchmarks.cli import large_model, timed, warm_up
from benchmarks.cluster import Background, follow, length, load, new_topic, unmade_topic
from benchmarks.generated import generated
from benchmarks.harness import Bench, Figure, at_most, stream_nb, table
from benchmarks.loops import CLIENTS
from tests.broker import Broker
from tests.broker.topic import eventually


def run(bench: Bench) -> Iterator[str]:
    warm_up(bench)
    cases = [
        ("From killing the learner to a standby's first answer", _takeover, 15),
        ("From a lesson to a tagger's first answer that has it", _lesson_to_tagger, 2),
        (f"`explain`, restoring {large_model(bench)[1]:,} features first", _restore, 10),
    ]
    rows = []
    with Broker() as broker:
        for name, measure, limit in cases:
            for client in CLIENTS:
                figure = measure(bench, broker, client)
                rows.append([name, client, figure, at_most(max(figure.samples), limit, " s")])
    yield table(
        "State on a topic",
        "Default settings. The result goes by the slowest run.",
        ["What", "Client", "Time", "Result"],
        rows,
    )


def _takeover(bench: Bench, broker: Broker, client: str) -> Figure:
    source, sink, state = new_topic(broker), new_topic(broker), unmade_topic(broker)
    command = ["run", source.url, "--state", state.url, "--output", sink.url, "--client", client]
    with ExitStack() as stack:
        runs = [stack.enter_context(Background(bench, *command))]
        runs[0].wait_for("Learning")
        stack.enter_context(load(source, generated("short text", 10_000).records(), 1000))

        def kill() -> float:
            runs.append(stack.enter_context(Background(bench, *command)))
            runs[-1].wait_for("Standing by")
            runs[-2].kill()
            killed = time.time()
            runs[-2].wait()
            # The last writes of the dead may still land, so look for an event that it never saw.
            unseen = length(source)
            answers = ((at, json.loads(value)) for at, value in follow(sink, length(sink)))
            return next(at for at, tag in answers if tag["source"]["offset"] >= unseen) - killed

        return Figure(bench.repeat(kill, 18), " s")


def _lesson_to_tagger(bench: Bench, broker: Broker, client: str) -> Figure:
    lessons, questions, answers = (new_topic(broker) for _ in range(3))
    state, stream = unmade_topic(broker), generated("short text", 1000)
    records, pauses = stream.records(), random.Random(0)
    with ExitStack() as stack:
        learn = ["run", lessons.url, "--state", state.url]
        tag = ["predict", state.url, questions.url, "--output", answers.url]
        for command, ready in ((learn, "Learning"), (tag, "Tagging")):
            stack.enter_context(Background(bench, *command, "--client", client)).wait_for(ready)
        stack.enter_context(load(questions, stream.events, 100))
        eventually(lambda: length(answers))

        def teach() -> float:
            time.sleep(pauses.random())  # So that lessons fall anywhere between two commits.
            known, tags = length(lessons), follow(answers, length(answers))
            lessons.produce([next(records)])
            taught, _ = next(follow(lessons, known))
            return next(at for at, value in tags if json.loads(value)["model"] > known) - taught

        return Figure(bench.repeat(teach), " s")


def _restore(bench: Bench, broker: Broker, client: str) -> Figure:
    state, event = unmade_topic(broker), json.dumps(generated("short text", 1000).events[0])
    stream_nb("restore", large_model(bench)[0], "--state", state.url, "--client", client)
    return timed(bench, partial(stream_nb, "explain", state.url, event, "--client", client))
