"""Each contender doing the same job from raw events: probabilities for each, then its lesson."""

import math
import string
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from benchmarks.generated import Event, Stream

Answer = dict[str, float]
Step = Callable[[list[Event], list[str]], Any]
"""Gives an answer for each event, or a row of probabilities in the order of `Stream.classes`."""

HAS_VOWPAL_WABBIT = find_spec("vowpalwabbit") is not None

_SEPARATORS = (string.punctuation + string.whitespace).encode()
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


@dataclass(frozen=True)
class Contender:
    name: str
    start: Callable[[Stream], Step]
    """Makes an empty model. It may look up the stream's classes and the kinds of its fields."""
    batch: int = 20
    """Events to a step. Where it goes one event at a time, this only says how often to look up."""


def one_at_a_time(model: Any) -> Step:
    def step(events: list[Event], labels: list[str]) -> list[Answer]:
        answers = []
        for event, label in zip(events, labels, strict=True):
            answers.append(model.predict_proba_one(event))
            model.learn_one(event, label)
        return answers

    return step


def as_answers(result: Any, classes: list[str]) -> list[Answer]:
    rows = result.tolist() if isinstance(result, np.ndarray) else result
    return [row if isinstance(row, dict) else dict(zip(classes, row, strict=False)) for row in rows]


def likeliest(answer: Answer) -> str | None:
    return max(answer, key=answer.__getitem__, default=None)


def bag_of_words(stream: Stream) -> Any:
    from river.feature_extraction import BagOfWords

    characters = {"tokenizer": list, "strip_accents": False} if stream.is_chinese else {}
    return BagOfWords(on="text", **characters)


class _RiverTable:
    """river has no naive Bayes for mixed fields, so this multiplies its two."""

    def __init__(self, numbers: list[str], categories: list[str]) -> None:
        from river.naive_bayes import CategoricalNB, GaussianNB

        self._parts = [(GaussianNB(), numbers), (CategoricalNB(), categories)]

    def predict_proba_one(self, event: Event) -> Answer:
        first, second = (
            model.joint_log_likelihood({name: event[name] for name in fields})
            for model, fields in self._parts
        )
        prior = self._parts[0][0].p_class
        scores = {label: first[label] + second[label] - math.log(prior(label)) for label in first}
        best = max(scores.values(), default=0)
        odds = {label: math.exp(score - best) for label, score in scores.items()}
        total = sum(odds.values())
        return {label: value / total for label, value in odds.items()}

    def learn_one(self, event: Event, label: str) -> None:
        for model, fields in self._parts:
            model.learn_one({name: event[name] for name in fields}, label)


def _river(stream: Stream) -> Step:
    from river.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

    if stream.is_text:
        return one_at_a_time(bag_of_words(stream) | MultinomialNB())
    numbers, categories = stream.fields(int | float), stream.fields(str)
    if numbers and categories:
        return one_at_a_time(_RiverTable(numbers, categories))
    return one_at_a_time(GaussianNB() if numbers else CategoricalNB())


def _scikit_learn_parts(stream: Stream) -> list[tuple[Any, Callable[[list[Event]], Any]]]:
    """Models, each with its way to a matrix. The settings are the out-of-core example's."""
    from sklearn.feature_extraction import FeatureHasher
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.naive_bayes import GaussianNB, MultinomialNB

    if stream.is_text:
        analyzer = "char" if stream.is_chinese else "word"
        words = HashingVectorizer(analyzer=analyzer, n_features=2**18, alternate_sign=False)
        return [(MultinomialNB(alpha=0.01), lambda xs: words.transform([x["text"] for x in xs]))]
    values = FeatureHasher(n_features=2**14, alternate_sign=False)
    numbers, categories = stream.fields(int | float), stream.fields(str)

    def dense(events: list[Event]) -> Any:
        return np.array([[event[name] for name in numbers] for event in events], float)

    def hashed(events: list[Event]) -> Any:
        return values.transform({name: x[name] or "" for name in categories} for x in events)

    parts = [(GaussianNB(), dense, numbers), (MultinomialNB(alpha=0.01), hashed, categories)]
    return [(model, to_matrix) for model, to_matrix, fields in parts if fields]


def _scikit_learn(stream: Stream) -> Step:
    from scipy.special import softmax

    parts, classes = _scikit_learn_parts(stream), stream.classes

    @np.errstate(divide="ignore", invalid="ignore")  # Of a class that has had no lesson yet.
    def step(events: list[Event], labels: list[str]) -> Any:
        scores = np.zeros((len(events), len(classes)))
        for index, (model, to_matrix) in enumerate(parts):
            matrix = to_matrix(events)
            if hasattr(model, "classes_"):
                scores += model.predict_joint_log_proba(matrix)
                if index:  # The prior counts once.
                    scores -= model.class_log_prior_
            model.partial_fit(matrix, labels, classes)
        return softmax(np.nan_to_num(scores, nan=-np.inf), axis=1)

    return step


def vowpal_wabbit_options(stream: Stream) -> list[str]:
    classes = len(stream.classes)
    many = ["--oaa", str(classes), "--probabilities", "-b", "22"]
    # The link glf1 gives the probability of the second class, stretched over -1 to 1.
    return ["--loss_function", "logistic", *(many if classes > 2 else ["--link", "glf1"])]


def vowpal_wabbit_format(stream: Stream) -> Callable[[Event, str], str]:
    """Gives the function that writes an event as a line of Vowpal Wabbit's input."""
    targets = [-1, 1] if len(stream.classes) == 2 else range(1, len(stream.classes) + 1)
    codes = dict(zip(stream.classes, targets, strict=True))
    numbers = set(stream.fields(int | float))
    is_text, is_chinese = stream.is_text, stream.is_chinese

    def line(event: Event, label: str) -> str:
        if is_text:
            text = " ".join(event["text"]) if is_chinese else event["text"]
            return f"{codes[label]} | {text.lower().encode().translate(_TO_SPACES).decode()}"
        cells = (f"{k}:{v}" if k in numbers else f"{k}={v}" for k, v in event.items())
        return f"{codes[label]} | {' '.join(cells)}"

    return line


def _vowpal_wabbit(stream: Stream) -> Step:
    from vowpalwabbit import Workspace

    model = Workspace(arg_list=["--quiet", *vowpal_wabbit_options(stream)])
    line, binary = vowpal_wabbit_format(stream), len(stream.classes) == 2
    kind = model.get_prediction_type()

    def step(events: list[Event], labels: list[str]) -> Any:
        rows = []
        for event, label in zip(events, labels, strict=True):
            example = model.parse(line(event, label))
            model.learn(example)  # It predicts before it learns, so one call does both.
            answer = example.get_prediction(kind)
            rows.append((0.5 - answer / 2, 0.5 + answer / 2) if binary else answer)
            model.finish_example(example)
        return rows

    return step


RIVER = Contender("river", _river)
SCIKIT_LEARN = Contender("scikit-learn", _scikit_learn, batch=1000)
VOWPAL_WABBIT = Contender("Vowpal Wabbit", _vowpal_wabbit)
PEERS = [RIVER, SCIKIT_LEARN, *([VOWPAL_WABBIT] if HAS_VOWPAL_WABBIT else [])]
