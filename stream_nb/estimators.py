"""The river-style classes."""

import math
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import msgspec
import numpy as np
from river import base

from stream_nb.errors import StreamNBError
from stream_nb.features import pack
from stream_nb.model import Settings, read_model_file, write_model_file
from stream_nb.model.model import Model
from stream_nb.model.settings import DEFAULT_MAX_MEMORY
from stream_nb.units import parse_size

Event = Mapping[Any, Any]


class NaiveBayes(base.Classifier):
    """Naive Bayes over whole events: text, categories and numbers together.

    >>> model = NaiveBayes(model="textbook")
    >>> model.learn_one({"text": "see you"}, "ham")
    >>> model.learn_one({"text": "win win"}, "spam")
    >>> {label: round(p, 2) for label, p in model.predict_proba_one({"text": "win"}).items()}
    {'ham': 0.25, 'spam': 0.75}
    """

    def __init__(
        self,
        model: str = "auto",
        alpha: float = 1.0,
        text: Sequence[str] = (),
        category: Sequence[str] = (),
        number: Sequence[str] = (),
        ignore: Sequence[str] = (),
        max_memory: int | str = DEFAULT_MAX_MEMORY,
    ) -> None:
        self.model, self.alpha, self.max_memory = model, alpha, max_memory
        self.text, self.category, self.number, self.ignore = text, category, number, ignore
        fields: Any = {"text": text, "category": category, "number": number, "ignore": ignore}
        size = parse_size(max_memory, "max_memory")
        self._model = Model(Settings(model=model, alpha=alpha, max_memory=size, **fields))

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Event, y: Any, w: float = 1.0) -> None:
        self._model.learn_one(x, y, w)

    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        return self._by_class(self._model.score_one(x))

    def predict_learn_many(
        self, events: Iterable[Event], labels: Iterable[Hashable | None]
    ) -> list[dict[Any, float]]:
        """Each event's probabilities before its lesson. A label of None only tests."""
        events, labels, model = list(events), list(labels), self._model
        if len(events) != len(labels):
            raise StreamNBError(f"There are {len(events)} events but {len(labels)} labels.")
        packed = pack(events)
        for index, problem in packed.problems.items():
            raise StreamNBError(f"Event {index} can't be read. {problem}")
        indexes = [-1 if label is None else model.class_index(label) for label in labels]
        probabilities = model.step(packed, np.array(indexes, np.int32)).probabilities
        return [self._by_class(line) for line in probabilities.tolist()]

    def explain_one(self, x: Event) -> dict[str, Any]:
        return self._model.explain(x)

    def merge(self, other: "NaiveBayes") -> Self:
        self._model.merge(other._model)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model_file(path, {"model": self._model.snapshot()})

    def _by_class(self, probabilities: list[float]) -> dict[Any, float]:
        pairs = zip(self._model.classes, probabilities, strict=True)
        return {label: probability for label, probability in pairs if not math.isnan(probability)}


def load(path: str | os.PathLike[str]) -> NaiveBayes:
    """The model in a file made by `NaiveBayes.save` or `--save`."""
    model = Model.load(read_model_file(path)["model"])
    settings = msgspec.structs.asdict(model.settings)
    del settings["values"], settings["true_threshold"]
    estimator = NaiveBayes(**settings)
    estimator._model = model
    return estimator
