"""Times stream-nb beside its peers, and prints Markdown tables.

Set PUBLIC_DATA to the folder of public streams to time those too.
"""

import argparse
import os
import platform
import sys
import tempfile
import time
import traceback
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.harness import Bench
from benchmarks.peers import HAS_VOWPAL_WABBIT
from tests.broker import BrokerUnavailableError

# Each is a function that takes a Bench and yields tables.
PARTS = {
    "python": "library:run",
    "cli": "cli:evaluate",
    "start": "cli:start",
    "commands": "cli:others",
    "scale": "scale:run",
    "labels": "labels:run",
    "kafka": "topics:run",
    "failover": "failover:run",
    "http": "api:run",
}
PACKAGES = "stream-nb numba numpy river scikit-learn kafka-python confluent-kafka"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="one rough run on small inputs")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"There is no part {min(unknown)!r}. Use: {', '.join(PARTS)}.")

    # An installed package has its bytecode. Without it, every start would time Python's compiler.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    effort = {"runs": 1, "shrink": 20, "peer_seconds": 0.1} if options.quick else {}
    with tempfile.TemporaryDirectory(prefix="stream-nb-bench-") as folder:
        bench = Bench(Path(folder), **effort)
        print(preamble(bench), flush=True)
        failed = [name for name in options.parts or PARTS if not run_part(name, bench)]
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}.")


def run_part(name: str, bench: Bench) -> bool:
    """Print a part's tables. Its failure must not cost the figures of the parts after it."""
    started = time.monotonic()
    try:
        for table in resolve_name(f"benchmarks.{PARTS[name]}")(bench):
            print(table, flush=True)
    except BrokerUnavailableError as error:
        print(f"The part `{name}` was skipped. {error}\n", flush=True)
    except Exception:
        traceback.print_exc()
        return False
    print(f"[{name} took {time.monotonic() - started:.0f} s]", file=sys.stderr)
    return True


def preamble(bench: Bench) -> str:
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES.split())
    wabbit = version("vowpalwabbit") if HAS_VOWPAL_WABBIT else "not installed, so left out"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    method = (
        "This is a quick run on small inputs: its figures and verdicts are rough."
        if bench.quick
        else f"Each figure is the median of up to {bench.runs} runs, ± half their range."
    )
    return (
        f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}."
        f" Python {platform.python_version()}, {versions}, Vowpal Wabbit {wabbit}.\n\n"
        f"{method} Compile caches are warm. Streams with names in `code` are public, and the"
        " others are generated.\n"
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


if __name__ == "__main__":
    main()
