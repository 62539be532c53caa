"""The constants of `auto`. One set serves every stream; benchmarks vary them to test each part."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np

from stream_nb.bundle import Array
from stream_nb.features import found

# A lesson counts against this many rivals. More would fill sparse rows and gain nothing.
RIVALS = 3
# Decay is looked up by age. Long decay goes in steps of 2**5 lessons, so that its table is small.
DECAY_STEPS, LONG_DECAY_SHIFT = 1024, 5


@dataclass(frozen=True)
class Tuning:
    """A weight or a count of 0, or False, switches that part off. Model files don't hold these."""

    # Features.
    bigrams: bool = True
    prefixes: bool = True  # a stemmer for every language
    shapes: bool = True  # length, capitals and digit runs
    bins: bool = True
    pairs: int = 32  # about this many combinations of fields; time grows with them
    triples: int = 32
    quadruples: int = 16

    # What each score weighs at first. The learned weights multiply these.
    slow_weight: float = 0.56
    plain_weight: float = 0.4
    recent_weight: float = 0.14
    gaussian_weight: float = 0.3
    trend_weight: float = 0.1

    plain_alpha: float = 0.2
    slow_alpha: float = 1.0
    slow_sharpness: float = 1.4  # of the slow score, when it alone decides the size of its lesson

    # Single values go out of date fast where they do at all; words and combinations recur rarely.
    short_half_life: float = 30.0
    long_half_life: float = 2000.0
    recent_damping: float = 0.5  # keeps a feature that is in every recent lesson from ruling

    # Learning rates of the weights.
    score_rate: float = 0.05
    band_rate: float = 0.1
    field_rate: float = 0.2
    text_rate: float = 0.02
    number_rate: float = 0.1
    rate_memory: float = 0.999  # of past gradients: rates recover, and so can follow drift

    # Lessons smaller than these change next to nothing, and most are. Skipping them saves time.
    least_lesson: float = 0.01
    least_error: float = 0.003
    doubt: float = 1.0  # how much a label that looks wrong is discounted
    # A run of one label less likely than this means sorted input, which teaches only counts.
    least_run_chance: float = 1e-6

    def kinds(self) -> list[int]:
        """The optional kinds of feature that are on."""
        switches = {
            found.BIGRAM: self.bigrams,
            found.PREFIX: self.prefixes,
            found.SHAPE: self.shapes,
            found.BIN: self.bins,
            found.MOMENTS: self.gaussian_weight or self.trend_weight,
        }
        return [kind for kind, on in switches.items() if on]

    def numbers(self) -> dict[str, float]:
        return {field.name: float(getattr(self, field.name)) for field in dataclasses.fields(self)}


@functools.cache
def decay_table(half_life: float) -> Array:
    """What is left after each number of steps. What would be too little to matter is 0."""
    left = 0.5 ** (np.arange(DECAY_STEPS) / half_life)
    left[(left < 1e-6) | (np.arange(DECAY_STEPS) == DECAY_STEPS - 1)] = 0
    return left
