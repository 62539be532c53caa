"""Whole commands on files, each timed from the start of its process to the end."""

import csv
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from benchmarks.generated import Stream, generated
from benchmarks.harness import (
    MILLION,
    Bench,
    Figure,
    Finished,
    at_least,
    at_most,
    execute,
    number,
    seconds,
    stream_nb,
    table,
)
from benchmarks.peers import HAS_VOWPAL_WABBIT, vowpal_wabbit_format, vowpal_wabbit_options

BESIDE_THE_DRIVER = [
    ("short text", 1000),
    ("short text", MILLION),
    ("77 classes", 120_000),
    ("long mail", 20_000),
]


@cache
def events_file(bench: Bench, kind: str, count: int) -> Path:
    return bench.write(generated(kind, count).records())


@cache
def large_model(bench: Bench) -> tuple[Path, int]:
    """A model file of over a million features in a full run, and how many it has."""
    path = bench.new_path("model.snb")
    events = events_file(bench, "short text", bench.size(250_000))
    done = stream_nb("evaluate", events, "--max-memory=2GB", "--save", path, "--json")
    return path, json.loads(done.stdout)["model"]["memory"]["features"]


@cache
def warm_up(bench: Bench) -> None:
    """Fill the compile cache, with enough events for the tables to grow and then evict."""
    events = events_file(bench, "short text", 30_000)
    stream_nb("evaluate", events, "--delay=10", "--max-memory=10MB")


def timed(bench: Bench, command: Callable[[], Finished]) -> Figure:
    runs = bench.repeat(lambda: command() if (done := command()).compiled else done, 5)
    return Figure((done.seconds for done in runs), " s")


def start(bench: Bench) -> Iterator[str]:
    warm_up(bench)
    events = bench.write(generated("short text", 1000).first(10).records())

    def tag(env: dict[str, str] | None = None) -> Finished:
        return stream_nb("run", events, "--state", bench.new_path("state"), "--output=-", env=env)

    usage, warm = timed(bench, lambda: stream_nb("--help")), timed(bench, tag)
    done = tag(os.environ | {"NUMBA_CACHE_DIR": str(bench.new_path("cache"))})
    cold, announced = Figure([done.seconds], " s"), done.compiled
    rows = [
        ["`--help`", usage, at_most(usage.median, 0.3, " s")],
        ["First predictions", warm, at_most(warm.median, 2, " s")],
        ["The same with the one-off compile", cold, at_most(cold.median, 30, " s")],
        ["The compile is announced", "", "met" if announced else "**missed**"],
    ]
    note = "First predictions are a whole `run` over ten events, into a new state."
    yield table("Start", note, ["What", "Time", "Result"], rows)


def evaluate(bench: Bench) -> Iterator[str]:
    warm_up(bench)
    rows = []
    for kind, full_size in BESIDE_THE_DRIVER:
        count = bench.size(full_size)
        ours, error = _evaluate(bench, events_file(bench, kind, count))
        row = [kind, f"{count:,}", f"{ours}; {error:.1%}", "not installed", ""]
        if HAS_VOWPAL_WABBIT:
            theirs, error = _native_driver(bench, generated(kind, count))
            ratio = theirs.median / ours.median
            verdict = at_least(ratio, 1) if full_size == MILLION else f"{number(ratio)}×"
            row[-2:] = f"{theirs}; {error:.1%}", verdict
        rows.append(row)
    yield table(
        "`stream-nb evaluate` beside Vowpal Wabbit's native driver",
        "Cells give the whole process's time and the test-then-train error. stream-nb reads raw"
        " JSON Lines. The driver is the wheel's `python -m vowpalwabbit --ngram 2`, on text"
        " prepared for it beforehand. Neither writes predictions. The target is for a million"
        " events, and the goal beyond it is 2×.",
        ["Stream", "Events", "stream-nb", "Vowpal Wabbit", "Ratio"],
        rows,
    )


def _evaluate(bench: Bench, events: Path) -> tuple[Figure, float]:
    runs = bench.repeat(lambda: stream_nb("evaluate", events, "--json"), 12)
    accuracy = json.loads(runs[0].stdout)["metrics"]["accuracy"]
    return Figure((done.seconds for done in runs), " s"), 1 - accuracy


def _native_driver(bench: Bench, stream: Stream) -> tuple[Figure, float]:
    path = bench.new_path("events.vw")
    lines = map(vowpal_wabbit_format(stream), stream.events, stream.labels)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    # With --binary or --oaa, the average loss that it prints is the error.
    options = [*vowpal_wabbit_options(stream), *(["--binary"] if len(stream.classes) == 2 else [])]
    command = [sys.executable, "-m", "vowpalwabbit", "--data", path, "--ngram=2", *options]
    runs = bench.repeat(lambda: execute(*command), 12)
    (error,) = re.findall(r"average loss = (\S+)", runs[0].stderr)
    return Figure((done.seconds for done in runs), " s"), float(error)


def others(bench: Bench) -> Iterator[str]:
    warm_up(bench)
    yield _over_events(bench)
    yield _over_a_model(bench)


def _over_events(bench: Bench) -> str:
    count, (model, _) = bench.size(120_000), large_model(bench)
    text, rows = (events_file(bench, kind, count) for kind in ("short text", "table"))
    text_csv, rows_csv = (_csv(bench, generated(kind, count)) for kind in ("short text", "table"))
    new = bench.new_path
    commands = {
        "`evaluate`, short text in JSON Lines": lambda: stream_nb("evaluate", text),
        "`evaluate`, short text in CSV": lambda: stream_nb("evaluate", text_csv),
        "`evaluate`, table in JSON Lines": lambda: stream_nb("evaluate", rows),
        "`evaluate`, table in CSV": lambda: stream_nb("evaluate", rows_csv),
        "`run`, short text, with a state and an output": lambda: stream_nb(
            "run", text, "--state", new("state"), "--output", new("tags.jsonl")
        ),
        "`predict`, short text": lambda: stream_nb("predict", model, text, "--output", new("tags")),
        "`send`, short text, CSV to JSON Lines": lambda: stream_nb("send", text_csv, new("copy")),
    }
    times = {name: timed(bench, command) for name, command in commands.items()}
    return table(
        "Commands on files",
        f"Whole processes, start included, on {count:,} events.",
        ["Command", "Time", "Events/s"],
        ([name, time, number(count / time.median)] for name, time in times.items()),
    )


def _over_a_model(bench: Bench) -> str:
    from stream_nb import load

    (path, features), new = large_model(bench), bench.new_path
    event = generated("short text", 1000).events[0]
    commands = {
        "`explain`": lambda: stream_nb("explain", path, json.dumps(event)),
        "`inspect`": lambda: stream_nb("inspect", path),
        "`merge` of two": lambda: stream_nb("merge", path, path, "--save", new("sum.snb")),
        "`restore` to a folder": lambda: stream_nb("restore", path, "--state", new("state")),
    }
    rows = [[name, timed(bench, command)] for name, command in commands.items()]
    model = load(path)
    calls = {
        "load": lambda: load(path),
        "save": lambda: model.save(new("copy.snb")),
        "explain_one": lambda: model.explain_one(event),
    }
    for name, call in calls.items():
        call()
        times = bench.repeat(lambda call=call: 1000 * seconds(call))
        rows.append([f"`{name}` in Python", Figure(times, " ms")])
    megabytes = number(path.stat().st_size / 1e6)
    note = f"The model has {features:,} features, in a file of {megabytes} MB."
    return table("Work on a large model", note, ["What", "Time"], rows)


def _csv(bench: Bench, stream: Stream) -> Path:
    path = bench.new_path("events.csv")
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*stream.events[0], "label"])
        writer.writeheader()
        writer.writerows(stream.records())
    return path
