"""What ten times the events, features or classes costs."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cli import events_file, warm_up
from benchmarks.generated import Stream, generated, text
from benchmarks.harness import MILLION, Bench, Figure, at_most, peak_memory, seconds, table
from stream_nb.features import pack
from stream_nb.model import Model, Settings

_BATCH = 500
_CAP = "10MB"


def run(bench: Bench) -> Iterator[str]:
    warm_up(bench)
    stream = generated("short text", bench.size(MILLION))
    _trace(stream.first(30_000))  # Loads the kernels.
    traces = bench.repeat(lambda: _trace(stream))

    tenth = len(traces[0]) // 10
    few, many = ([trace[:end, 0].mean() for trace in traces] for end in (tenth, None))
    rows = [_row(f"Events: {tenth * _BATCH:,} to {len(stream):,}", few, many, 1.5)]

    # Each size is a band of batches. Both lie below the model's cap, where it stops growing.
    top = min(MILLION, int(traces[0][:, 1].max() / 1.4))
    few, many = ([_time_near(trace, size) for trace in traces] for size in (top // 10, top))
    rows.append(_row(f"Features in the model: {top // 10:,} to {top:,}", few, many, 1.5))

    for classes in (8, 77):
        pair = (text(bench.size(30_000), n, words=12, topical=0.4) for n in (classes, 10 * classes))
        few, many = (bench.repeat(lambda s=s: _trace(s)[:, 0].mean(), 3) for s in pair)
        rows.append(_row(f"Classes: {classes} to {10 * classes}", few, many, 10))

    rows.append(_memory(bench, len(stream)))
    yield table(
        "Ten times as much",
        "The default model on short text: time per event in its tables, and the peak resident"
        f" memory of `evaluate --max-memory {_CAP}`, which counts as flat within a tenth.",
        ["What grows", "Before", "After", "Growth"],
        rows,
    )


def _trace(stream: Stream) -> np.ndarray:
    """For each batch, its microseconds per event and the features that the model then holds."""
    model, trace = Model(Settings()), []
    labels = np.array([model.class_index(label) for label in stream.labels], np.int32)

    def step(batch: slice) -> None:
        model.step(pack(stream.events[batch]), labels[batch])

    for start in range(0, len(stream), _BATCH):
        spent = seconds(step, slice(start, start + _BATCH))
        trace.append((1e6 * spent / _BATCH, model.describe()["memory"]["features"]))
    return np.array(trace)


def _time_near(trace: np.ndarray, features: int) -> float:
    reached = np.maximum.accumulate(trace[:, 1])
    first, last = np.searchsorted(reached, [0.7 * features, 1.3 * features])
    return float(trace[first : last + 1, 0].mean())


def _memory(bench: Bench, count: int) -> list[object]:
    peaks = []
    for events in (count // 10, count):
        file = events_file(bench, "short text", events)
        peak, stats = peak_memory("evaluate", file, "--max-memory", _CAP)
        if not (bench.quick or stats["model"]["memory"]["dropped"]):
            raise RuntimeError(f"{events:,} events did not fill a model of {_CAP}.")
        peaks.append([peak])
    return _row(f"Events at the memory cap: {count // 10:,} to {count:,}", *peaks, 1.1, " MB")


def _row(
    name: str, few: list[float], many: list[float], limit: float, unit: str = " µs"
) -> list[object]:
    before, after = Figure(few, unit), Figure(many, unit)
    growth = after.median / before.median
    return [name, before, after, f"{growth:.2f}×, {at_most(growth, limit, '×')}"]
