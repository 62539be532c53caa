"""The HTTP benchmarks of `serving/`, beside their targets."""

import shutil
from collections.abc import Iterator

from benchmarks.harness import Bench, Figure, at_least, at_most, table
from benchmarks.serving import idle, learning


def run(bench: Bench) -> Iterator[str]:
    if not shutil.which("wrk"):
        yield "The part `http` was skipped. Install wrk, which makes the load.\n"
        return
    yield table(
        "An idle `serve`",
        "Requests/s to `/predict`. river's `MultinomialNB` is behind FastAPI on the same uvicorn.",
        ["Connections", "Events a request", "stream-nb", "river", "Ratio"],
        (
            [
                *(row["connections"], row["batch"]),
                *(Figure(row["stream-nb"]), Figure(row["peer"]), at_least(row["ratio"], 2)),
            ]
            for row in idle.measure(seconds=1, repeats=bench.runs)
        ),
    )
    rows = []
    for row in learning.measure(seconds=5, repeats=bench.runs):
        rates = Figure(row["events_per_second"]), Figure(row["requests_per_second"])
        p50, p99 = Figure(row["p50_ms"], " ms"), Figure(row["p99_ms"], " ms")
        kept_up = rates[0].median >= 0.9 * learning.EVENTS_PER_SECOND
        result = at_most(p99.median, 20, " ms") if kept_up else "learning fell behind: **missed**"
        rows.append([row["client"], *rates, p50, p99, result])
    yield table(
        "`/predict` while learning",
        f"`run --listen` from topic to topic, offered {learning.EVENTS_PER_SECOND:,} events/s,"
        " with the model at its memory cap, so that it also evicts.",
        ["Client", "Events/s learned", "Requests/s", "p50", "p99", "Result"],
        rows,
    )
