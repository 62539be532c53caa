"""The Python interface beside river, scikit-learn and Vowpal Wabbit."""

import gc
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from river import naive_bayes

import stream_nb
from benchmarks.datasets import public_streams
from benchmarks.generated import KINDS, Stream, generated
from benchmarks.harness import MILLION, Bench, Figure, at_least, table
from benchmarks.peers import (
    PEERS,
    RIVER,
    SCIKIT_LEARN,
    Contender,
    as_answers,
    bag_of_words,
    likeliest,
    one_at_a_time,
)

LARGE = dict.fromkeys(KINDS, 120_000) | {"short text": MILLION, "long mail": 20_000}
CELLS = (
    "Cells give events/s and the test-then-train error. One that names a prefix was stopped there"
    " for time, and gives stream-nb's error on that prefix in brackets."
)


@dataclass(frozen=True)
class Result:
    speed: Figure
    wrong: np.ndarray
    """For each event that was reached, whether its answer was wrong."""

    @classmethod
    def of(cls, runs: list[tuple[float, np.ndarray]]) -> "Result":
        return cls(Figure(speed for speed, _ in runs), min((wrong for _, wrong in runs), key=len))

    def cell(self, events: int, ours: "Result | None" = None) -> str:
        reached = len(self.wrong)
        cell = f"{self.speed}; {self.wrong.mean():.1%}"
        if reached < events:
            cell += f" on the first {reached:,}"
            cell += f" ({ours.wrong[:reached].mean():.1%})" if ours else ""
        return cell

    def over(self, other: "Result") -> float:
        return self.speed.median / other.speed.median


def batched(model: str) -> Contender:
    return Contender(model, lambda _: stream_nb.NaiveBayes(model=model).predict_learn_many, 4096)


def singly(kind: type) -> Contender:
    return Contender(kind.__name__, lambda _: one_at_a_time(kind()))


def race(contender: Contender, stream: Stream, limit: float = np.inf) -> tuple[float, np.ndarray]:
    """Events/s from an empty model until the stream ends or `limit` seconds are spent."""
    # scikit-learn answers a batch before it learns from it, so it needs several to do the job.
    size = min(contender.batch, len(stream) // 4) if contender is SCIKIT_LEARN else contender.batch
    step, spent = contender.start(stream), 0.0
    wrong: list[bool] = []
    for start in range(0, len(stream), size):
        events, labels = stream.events[start : start + size], stream.labels[start : start + size]
        started = time.perf_counter()
        result = step(events, labels)
        spent += time.perf_counter() - started
        answers = as_answers(result, stream.classes)
        wrong += [likeliest(answer) != label for answer, label in zip(answers, labels, strict=True)]
        if spent > limit and start:
            break
    return len(wrong) / spent, np.array(wrong)


def measure(bench: Bench, contender: Contender, stream: Stream, limit: float = np.inf) -> Result:
    return Result.of(bench.repeat(lambda: race(contender, stream, limit), 10))


def run(bench: Bench) -> Iterator[str]:
    sizes = [(kind, size) for kind in KINDS for size in (1000, bench.size(LARGE[kind]))]
    made = [generated(kind, size) for kind, size in dict.fromkeys(sizes)]
    public = [Stream(f"`{name}`", *columns) for name, columns in public_streams().items()]
    streams = [*(stream.first(bench.size(len(stream))) for stream in public), *made]
    gc.freeze()
    _warm_up()
    yield from whole_events(bench, streams)
    yield river_style(bench)


def _warm_up() -> None:
    """Load the kernels, with enough events for the tables to grow, and the peers' modules."""
    for stream in (generated("short text", 30_000), generated("table", 1000)):
        for model in ("auto", "textbook"):
            race(batched(model), stream)
        for contender in (singly(stream_nb.NaiveBayes), *PEERS):
            race(contender, stream.first(100))


def whole_events(bench: Bench, streams: list[Stream]) -> Iterator[str]:
    auto, textbook, single = [], [], {}
    for stream in streams:
        start, events = [stream.name, f"{len(stream):,}"], len(stream)
        peers = {peer: measure(bench, peer, stream, bench.peer_seconds) for peer in PEERS}
        river, scikit_learn = peers[RIVER], peers[SCIKIT_LEARN]

        ours = measure(bench, batched("auto"), stream)
        cells = [result.cell(events, ours) for result in (ours, *peers.values())]
        rivals, target = (peers.values(), 2) if stream.is_text else ([river], 10)
        auto.append([*start, *cells, at_least(min(map(ours.over, rivals)), target)])

        ours = measure(bench, batched("textbook"), stream)
        cells = [result.cell(events, ours) for result in (ours, river, scikit_learn)]
        ratios = [at_least(ours.over(river), 50), at_least(ours.over(scikit_learn), 10)]
        textbook.append([*start, *cells, *ratios])

        if stream.is_text:
            prefix = stream.first(len(river.wrong))
            ours = measure(bench, singly(stream_nb.NaiveBayes), prefix)
            cells = [result.cell(len(prefix)) for result in (ours, river)]
            ratio = at_least(ours.over(river), 5)
            single[stream.name] = [stream.name, f"{len(prefix):,}", *cells, ratio]

    start = ["Stream", "Events", "stream-nb"]
    yield table(
        "`predict_learn_many` with `auto`",
        f"{CELLS} The ratio is to the fastest peer on text, and to river on tables. river"
        " is `MultinomialNB` on a bag of words, and on tables `GaussianNB`, `CategoricalNB` or"
        " their product. scikit-learn hashes, and answers each batch of up to 1,000 before it"
        " learns from it. Vowpal Wabbit takes single words. Making a model is not timed.",
        [*start, *(peer.name for peer in PEERS), "Ratio"],
        auto,
    )
    yield table(
        "`predict_learn_many` with `textbook`",
        CELLS,
        [*start, RIVER.name, SCIKIT_LEARN.name, "Ratio to river", "Ratio to scikit-learn"],
        textbook,
    )
    yield table(
        "`predict_proba_one`, then `learn_one`",
        "`NaiveBayes` beside `BagOfWords | MultinomialNB`, on as many events as river had time"
        " for. Cells give events/s and the test-then-train error.",
        [*start, RIVER.name, "Ratio"],
        single.values(),
    )


def river_style(bench: Bench) -> str:
    rows = []
    for name, stream in _river_style_inputs(bench):
        ours, theirs = singly(getattr(stream_nb, name)), singly(getattr(naive_bayes, name))
        race(ours, stream.first(100))
        river = measure(bench, theirs, stream, bench.peer_seconds)
        reached = len(river.wrong)
        result = measure(bench, ours, stream.first(reached))
        cells = [result.cell(reached), river.cell(reached), at_least(result.over(river), 2)]
        rows.append([f"`{name}`", stream.name, f"{reached:,}", *cells])
    return table(
        "The river-style classes",
        "`predict_proba_one`, then `learn_one`, on ready-made dictionaries, for as many events as"
        " river had time for. Cells give events/s and the test-then-train error.",
        ["Class", "Stream", "Events", "stream-nb", RIVER.name, "Ratio"],
        rows,
    )


def _river_style_inputs(bench: Bench) -> Iterator[tuple[str, Stream]]:
    for kind in ("short text", "77 classes"):
        stream = generated(kind, bench.size(20_000))
        bags = replace(stream, events=list(map(bag_of_words(stream).transform_one, stream.events)))
        for name in ("MultinomialNB", "ComplementNB", "BernoulliNB"):
            yield name, bags
    stream = generated("table", bench.size(50_000))
    for name, kind in {"CategoricalNB": str, "GaussianNB": float}.items():
        fields = stream.fields(kind)
        yield name, replace(stream, events=[{f: x[f] for f in fields} for x in stream.events])
