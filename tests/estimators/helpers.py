"""Seeded streams for each estimator, and ways to compare models."""

import random
from functools import partial

import pytest

from stream_nb import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MultinomialNB,
    NaiveBayes,
)

FAMILY = [MultinomialNB, ComplementNB, BernoulliNB, CategoricalNB, GaussianNB]
EXACT = {kind.__name__: kind for kind in FAMILY} | {
    name: partial(NaiveBayes, model=name) for name in ("textbook", "complement", "bernoulli")
}

every_exact_model = pytest.mark.parametrize("make", EXACT.values(), ids=EXACT)
every_model = pytest.mark.parametrize("make", [*EXACT.values(), NaiveBayes], ids=[*EXACT, "auto"])


def stream(make, count, seed=0, classes=(0, 1, 2)):
    """Events that suit the estimator, and their labels."""
    chance, kind = random.Random(seed), type(make())
    labels = [chance.choice(classes) for _ in range(count)]
    return [_event(kind, chance, classes.index(label)) for label in labels], labels


def _event(kind, chance, shift):
    words = [f"w{chance.randrange(12) + 3 * shift}" for _ in range(chance.randrange(6))]
    if kind is NaiveBayes:
        return {"text": " ".join(words), "size": chance.gauss(shift), "new": chance.random() < 0.4}
    if kind is CategoricalNB:
        return dict(zip("abcde", words, strict=False))
    if kind is GaussianNB:
        return {field: chance.gauss(shift) for field in "abc" if chance.random() < 0.9}
    return {word: words.count(word) for word in words}


def taught(model, events, labels):
    for event, label in zip(events, labels, strict=True):
        model.learn_one(event, label)
    return model


def saved(model, folder):
    model.save(folder / "model.snb")
    return (folder / "model.snb").read_bytes()


def assert_same_answers(first, second, events, tolerance=1e-9):
    for event in events:
        expected = pytest.approx(second.predict_proba_one(event), abs=tolerance, rel=0)
        assert first.predict_proba_one(event) == expected
