"""Seeded streams that anyone can make, with a vocabulary that never stops growing."""

import gc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np

Event = dict[str, Any]

_SYLLABLES = [consonant + vowel for consonant in "tnsrhldcmfpgwbvk" for vowel in "eaoiu"]
_CHARACTERS = [chr(0x4E00 + 5 * index) for index in range(3500)]
_COMMON_WORDS = 200


@dataclass(frozen=True)
class Stream:
    name: str
    events: list[Event]
    labels: list[str]

    def __len__(self) -> int:
        return len(self.labels)

    def first(self, count: int) -> "Stream":
        return Stream(self.name, self.events[:count], self.labels[:count])

    def records(self) -> Iterator[Event]:
        """The events with their labels inline."""
        return (x | {"label": y} for x, y in zip(self.events, self.labels, strict=True))

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(self.labels))

    @property
    def is_text(self) -> bool:
        return "text" in self.events[0]

    @property
    def is_chinese(self) -> bool:
        text = "".join(event.get("text", "") for event in self.events[:100])
        return sum("\u4e00" <= character <= "\u9fff" for character in text) > len(text) / 2

    def fields(self, kind: Any) -> list[str]:
        return [name for name, value in self.events[0].items() if isinstance(value, kind)]


def text(count: int, classes: int, words: int, topical: float, chinese: bool = False) -> Stream:
    """Messages of about `words` words, of which a share of `topical` hint at a class."""
    random = np.random.default_rng([classes, words])
    labels = _classes(random, count, classes)
    lengths = 1 + random.negative_binomial(3, 3 / (words + 2), count)
    ranks = _zipf(random, lengths.sum())
    hints = np.flatnonzero(random.random(len(ranks)) < topical)
    misleading = random.random(len(hints)) < 0.2
    topics = np.repeat(labels, lengths)[hints]
    topics[misleading] = _classes(random, misleading.sum(), classes)
    ranks[hints] = _COMMON_WORDS + ranks[hints] * classes + topics
    vocabulary, places = np.unique(ranks, return_inverse=True)
    spell, space = (_chinese_word, "") if chinese else (_word, " ")
    tokens = np.array([spell(rank) for rank in vocabulary.tolist()], object)[places].tolist()
    bounds = pairwise([0, *lengths.cumsum().tolist()])
    events = [{"text": space.join(tokens[start:end]).capitalize()} for start, end in bounds]
    return Stream(f"{classes} classes", events, _names(labels))


def table(count: int) -> Stream:
    """Six numbers and four categories, one of which keeps taking new values."""
    random = np.random.default_rng(0)
    labels = _classes(random, count, 2)
    columns = {}
    for index in range(6):
        values = random.normal(labels * (index + 1) / 8, 1)
        columns[f"number{index}"] = (np.exp(values) if index % 2 else values).round(3).tolist()
    for index, size in enumerate([3, 8, 40, 2**40]):
        values = (_zipf(random, count) + labels * random.integers(0, 2, count)) % size
        columns[f"category{index}"] = [f"v{value}" for value in values.tolist()]
    events = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return Stream("table", events, _names(labels))


KINDS: dict[str, Callable[[int], Stream]] = {
    "short text": lambda count: text(count, classes=2, words=15, topical=0.3),
    "long mail": lambda count: text(count, classes=2, words=300, topical=0.03),
    "77 classes": lambda count: text(count, classes=77, words=12, topical=0.4),
    "Chinese": lambda count: text(count, classes=10, words=12, topical=0.4, chinese=True),
    "table": table,
}


@cache
def generated(kind: str, count: int) -> Stream:
    stream = KINDS[kind](count)
    gc.freeze()  # Or whoever is timed next pays for collections that walk these events.
    return Stream(kind, stream.events, stream.labels)


def _zipf(random: np.random.Generator, count: int) -> Any:
    """Ranks by the Zipf-Mandelbrot law, with no last rank: n words hold about n^(2/3) kinds."""
    return np.minimum(10 * random.pareto(0.5, count), 2**40).astype(np.int64)


def _classes(random: np.random.Generator, count: int, classes: int) -> Any:
    shares = np.linspace(2, 1, classes)
    return random.choice(classes, count, p=shares / shares.sum())


def _names(labels: Any) -> list[str]:
    return np.array([f"class{index}" for index in range(labels.max() + 1)], object)[labels].tolist()


def _word(rank: int) -> str:
    """Rare words are longer. Some are numbers, and some end a clause."""
    if rank % 41 == 40:
        return str(rank)
    return _spell(rank, _SYLLABLES) + "nsr"[: rank % 3] + {7: ",", 12: "."}.get(rank % 19, "")


def _chinese_word(rank: int) -> str:
    return "，" if rank == 0 else _spell(rank if rank < 20 else rank * 3571, _CHARACTERS)


def _spell(rank: int, alphabet: list[str]) -> str:
    rest, letter = divmod(rank, len(alphabet))
    return alphabet[letter] + (_spell(rest, alphabet) if rest else "")
