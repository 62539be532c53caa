"""What a source hands to the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

Headers = Sequence[tuple[str, bytes | None]]


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Stands in for a record that could not be decoded."""

    cause: str
    raw: bytes = b""


@dataclass(slots=True)
class Batch:
    """Records from one source, in order, as parallel columns. Only topics fill them all."""

    values: list[Any]
    """Decoded records: a dict for a good one. The engine may change the dicts."""
    offsets: Sequence[int]
    """Where each record is: its offset on a topic, or its line in a file. Rising, per partition."""
    origin: str
    """The topic's or the file's name, as predictions show it."""
    partitions: Sequence[int] | None = None
    timestamps: Sequence[int] | None = None
    """Milliseconds since 1970."""
    keys: Sequence[bytes | None] | None = None
    headers: Sequence[Headers | None] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> "Batch":
        columns = ("values", "offsets", "partitions", "timestamps", "keys", "headers")
        filled = {name: getattr(self, name) for name in columns if getattr(self, name) is not None}
        return replace(self, **{name: column[part] for name, column in filled.items()})

    def sources(self) -> list[dict[str, Any]]:
        """Each record's place, as predictions and rejects show it."""
        origin = self.origin
        if self.partitions is None:
            return [{"file": origin, "line": line} for line in self.offsets]
        places = zip(self.partitions, self.offsets, strict=True)
        return [{"topic": origin, "partition": part, "offset": offset} for part, offset in places]
