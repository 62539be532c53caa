"""Seeded streams, and short ways to put them to a model."""

import random

import numpy as np

from stream_nb.features import pack
from stream_nb.model import Model, Settings

TEXTBOOK_MODELS = ("textbook", "complement", "bernoulli")
MODELS = ("auto", *TEXTBOOK_MODELS)

_WORDS = [f"{stem}{n}" for n in range(12) for stem in ("w", "Long", "other")] + ["7", "123", "!"]


def mixed_stream(count, seed=0, classes=4, new_words=0):
    """(event, label) pairs with every kind of field, some missing, and classes that come late."""
    rng, stream = random.Random(seed), []
    for index in range(count):
        label = rng.randrange(min(classes, 2 + index // 10))
        words = rng.choices(_WORDS[3 * label :][:20], k=rng.choice((2, 5, 25)))
        words += [f"new{seed}x{index}x{n}" for n in range(new_words)]
        event = {
            "text": " ".join(words),
            "colour": rng.choice(("red", "green", "blue", "grey")[label % 3 :]),
            "urgent": rng.random() < 0.2 + 0.2 * (label % 3),
            "size": rng.gauss(label, 1.5),
            "links": rng.randrange(3 + label),
        }
        kept = 0 if index % 37 == 5 else 0.85
        stream.append(({k: v for k, v in event.items() if rng.random() < kept}, f"class {label}"))
    return stream


def step(model, stream, **options):
    labels = [-1 if label is None else model.class_index(label) for _, label in stream]
    return model.step(pack([event for event, _ in stream]), np.array(labels, np.int32), **options)


def trained(stream, model="auto", **settings):
    learner = Model(Settings(model=model, **settings))
    step(learner, stream)
    return learner


def by_label(model, line):
    return {label: p for label, p in zip(model.classes, line, strict=False) if not np.isnan(p)}


def predict(model, event):
    return by_label(model, model.score_one(event))


def answers(model, stream, **options):
    return [by_label(model, line) for line in step(model, stream, **options).probabilities.tolist()]


def unlabelled(stream):
    return [(event, None) for event, _ in stream]
