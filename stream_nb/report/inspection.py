"""What `inspect` prints: the model itself, then its figures."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from rich.console import Group, RenderableType
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from stream_nb.report.terminal import Stats, printable, summary, telling_features

_MOST_FIELDS = 40


def inspection(stats: Stats) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, text in _facts(stats):
        table.add_row(name, Text(printable(text)))
    features = [Text(), telling_features(stats)] if stats["model"]["lessons"] else []
    return Group(table, Text(), summary(stats), *features)


def _facts(stats: Stats) -> Iterator[tuple[str, str]]:
    model = stats["model"]
    memory, fields = model["memory"], model["fields"]
    yield "Settings", _pairs(model["settings"] | stats["rules"])
    shown = [f"{name} ({kind})" for name, kind in islice(fields.items(), _MOST_FIELDS)]
    more = f" and {len(fields) - len(shown):,} more" if len(fields) > len(shown) else ""
    yield "Fields", ", ".join(shown) + more or "none yet"
    yield (
        "Model",
        f"{model['lessons']:,} lessons, {memory['features']:,} features in"
        f" {decimal(memory['bytes'])}: {memory['full']:.1%} full, {memory['dropped']:,} dropped",
    )
    for source, position in stats["positions"].items():
        yield "Position", f"{source}: {_pairs(position)}"


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} {value}"
        for name, value in values.items()
        if value or (value == 0 and value is not False)
    )
