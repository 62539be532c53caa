"""Short labelled messages, from a vocabulary that keeps growing."""

import random
from collections.abc import Iterator
from itertools import islice


def messages(seed: int) -> Iterator[dict[str, str]]:
    """About 16 words each, with a long tail of rare ones. A fifth of the words tell the class."""
    chance = random.Random(seed)
    while True:
        label = "spam" if chance.random() < 0.3 else "ham"
        words = (
            f"{label if chance.random() < 0.2 else 'word'}{int(chance.paretovariate(0.25)) % 10**6}"
            for _ in range(chance.randint(8, 24))
        )
        yield {"text": " ".join(words), "label": label}


def lessons() -> list[dict[str, str]]:
    """What each server learns before it is timed."""
    return list(islice(messages(seed=1), 20_000))
