"""The labelled streams: public ones from a folder, and ones that need no download."""

import argparse
import gzip
import os
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.generated import Event, Stream, generated

_SUFFIX = ".jsonl.gz"


def data_folder() -> Path | None:
    return Path(folder) if (folder := os.environ.get("PUBLIC_DATA")) else None


def public_streams(folder: Path | None = None) -> dict[str, tuple[list[Event], list[str]]]:
    """The events and labels of each NAME.jsonl.gz in `folder` or PUBLIC_DATA. Texts come first."""
    folder, streams = folder or data_folder(), {}
    for path in sorted(folder.glob(f"*{_SUFFIX}")) if folder else []:
        events = msgspec.json.Decoder().decode_lines(gzip.decompress(path.read_bytes()))
        streams[path.name.removesuffix(_SUFFIX)] = events, [str(x.pop("label")) for x in events]
    return dict(sorted(streams.items(), key=lambda item: "text" not in item[1][0][0]))


def peer_errors(folder: Path | None) -> dict[str, tuple[float, float]]:
    """River's and Vowpal Wabbit's errors in percent, as recorded in the folder's peers.json."""
    if not folder or not (folder / "peers.json").exists():
        return {}
    recorded = msgspec.json.decode((folder / "peers.json").read_bytes())
    return {name: (peer["river_nb"], peer["vowpal_wabbit"]) for name, peer in recorded.items()}


def built_in_streams() -> list[Stream]:
    """Seeded texts, and the tables that river bundles or generates."""
    from river import datasets
    from river.datasets import synth

    tables = {
        "Phishing": datasets.Phishing(),
        "ImageSegments": datasets.ImageSegments(),
        "Bananas": datasets.Bananas(),
        "Agrawal": synth.Agrawal(classification_function=3, perturbation=0.05, seed=1),
        "Hyperplane": synth.Hyperplane(n_features=10, mag_change=0.001, seed=1),
        "Waveform": synth.Waveform(has_noise=True, seed=1),
    }
    return [
        _as_mail(generated("short text", 6000)),
        _as_mail(generated("long mail", 3000)),
        generated("77 classes", 6000),
        generated("Chinese", 6000),
        *(_from_river(name, rows) for name, rows in tables.items()),
    ]


def from_arguments(module: str, about: str | None) -> tuple[list[Stream], Path | None]:
    """The streams that a benchmark's command line asks for, and their folder."""
    parser = argparse.ArgumentParser(f"python -m benchmarks.{module}", description=about)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--data",
        type=Path,
        default=data_folder(),
        metavar="FOLDER",
        help=f"a folder of NAME{_SUFFIX} files (default: PUBLIC_DATA, else the built-in streams)",
    )
    choice.add_argument("--built-in", action="store_true", help="streams that need no download")
    options = parser.parse_args()
    if options.built_in or not options.data:
        return built_in_streams(), None
    if not (streams := public_streams(options.data)):
        parser.error(f"{options.data} holds no NAME{_SUFFIX} file. See docs/accuracy.md.")
    return [Stream(name, *stream) for name, stream in streams.items()], options.data


def _as_mail(stream: Stream) -> Stream:
    names = dict(zip(stream.classes, ["ham", "spam"], strict=True))
    return Stream(stream.name, stream.events, [names[label] for label in stream.labels])


def _from_river(name: str, rows: Any) -> Stream:
    events, labels = zip(*islice(rows, 6000), strict=True)
    named = [{str(field): value for field, value in event.items()} for event in events]
    return Stream(name, named, list(map(str, labels)))
