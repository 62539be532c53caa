"""Repeats measurements, runs commands, and words the results as Markdown."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

STREAM_NB = [sys.executable, "-m", "stream_nb"]
MILLION = 1_000_000

# A child starts with its parent's peak memory as its own, so a small process stands between.
_REPORT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Bench:
    """How much effort to spend, and where files go."""

    folder: Path
    runs: int = 3
    shrink: int = 1
    peer_seconds: float = 0.4
    """How long one run of a slow contender may take. It gets as far as it gets."""

    @property
    def quick(self) -> bool:
        return self.shrink > 1

    def size(self, events: int) -> int:
        return max(events // self.shrink, min(events, 1000))

    def repeat(self, measure: Callable[[], T], seconds: float = 8) -> list[T]:
        """Measure `runs` times, but begin no further run after `seconds`."""
        deadline, results = time.monotonic() + seconds, [measure()]
        while len(results) < self.runs and time.monotonic() < deadline:
            results.append(measure())
        return results

    def new_path(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder)) / name

    def write(self, records: Iterable[Any]) -> Path:
        path = self.new_path("events.jsonl")
        path.write_bytes(msgspec.json.Encoder().encode_lines(records))
        return path


class Figure:
    """A median, with half the range of the runs as its spread."""

    def __init__(self, samples: Iterable[float], unit: str = "") -> None:
        self.samples, self.unit = list(samples), unit
        self.median = statistics.median(self.samples)

    def __str__(self) -> str:
        median = number(self.median) + self.unit
        if len(self.samples) == 1:
            return f"{median} (one run)"
        return f"{median} ±{(max(self.samples) - min(self.samples)) / 2 / (self.median or 1):.0%}"


def number(value: float) -> str:
    """To three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def at_least(ratio: float, target: float) -> str:
    return f"{number(ratio)}× (target {number(target)}×): {_verdict(ratio >= target)}"


def at_most(value: float, limit: float, unit: str) -> str:
    share = f"{value / limit:.0%} of the limit ({limit:g}{unit})"
    return f"{share}: {_verdict(value <= limit)}"


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def table(title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    return f"### {title}\n\n{note}\n\n{body}\n"


def seconds(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


@dataclass(frozen=True)
class Finished:
    seconds: float
    stdout: str
    stderr: str

    @property
    def compiled(self) -> bool:
        return "Compiling" in self.stderr


def execute(*command: object, env: dict[str, str] | None = None) -> Finished:
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} failed:\n{done.stderr[-2000:]}")
    return Finished(time.perf_counter() - started, done.stdout, done.stderr)


def stream_nb(*arguments: object, env: dict[str, str] | None = None) -> Finished:
    return execute(*STREAM_NB, *arguments, env=env)


def peak_memory(*arguments: object) -> tuple[float, dict[str, Any]]:
    """The most megabytes that a `stream-nb` command had resident, and its figures."""
    done = execute(sys.executable, "-c", _REPORT_PEAK, *STREAM_NB, *arguments, "--json")
    stats, peak = done.stdout.splitlines()
    return int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6, msgspec.json.decode(stats)
