"""What holds for any stream."""

import math
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_nb import load
from tests.estimators.helpers import (
    assert_same_answers,
    every_exact_model,
    every_model,
    stream,
    taught,
)

seeds, sizes = st.integers(0, 2**32), st.integers(0, 30)
few = settings(max_examples=15)


@every_exact_model
@few
@given(seed=seeds, kept=sizes, extra=st.lists(st.sampled_from([0.1, 1, 2.5]), max_size=10))
def test_learning_then_forgetting_restores_the_model(make, seed, kept, extra):
    events, labels = stream(make, kept, seed)
    model = taught(make(), events, labels)
    lessons = list(zip(*stream(make, len(extra), seed + 1, (0, 1, 2, 3)), extra, strict=True))
    for lesson in lessons:
        model.learn_one(*lesson)
    for lesson in lessons:
        model.forget_one(*lesson)
    untouched = taught(make(), events, labels)
    assert model.class_counts == pytest.approx(untouched.class_counts)
    assert_same_answers(model, untouched, stream(make, 10, seed + 2, (0, 1, 2, 3))[0], 1e-7)


@every_exact_model
@few
@given(seed=seeds, first=sizes, second=sizes)
def test_merging_equals_learning_both_streams(make, seed, first, second):
    one, other = stream(make, first, seed), stream(make, second, seed + 1, (3, 2, 1))
    merged = taught(make(), *one).merge(taught(make(), *other))
    both = taught(taught(make(), *one), *other)
    assert merged.class_counts == both.class_counts
    assert_same_answers(merged, both, stream(make, 10, seed + 2)[0])


@every_model
@few
@given(seed=seeds, size=sizes)
def test_a_loaded_model_goes_on_as_the_saved_one_does(make, seed, size):
    classes = ("text", 7, (1, "pair"), False, 2.5)
    model = taught(make(), *stream(make, size, seed, classes))
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.snb"))
        loaded = load(Path(folder, "model.snb"))
    assert repr(loaded) == repr(model)
    assert repr(loaded.classes_) == repr(model.classes_)
    later = stream(make, 10, seed + 1, classes)
    assert loaded.predict_learn_many(*later) == model.predict_learn_many(*later)


@every_model
@few
@given(seed=seeds, cut=sizes)
def test_any_split_into_batches_gives_the_answers_of_one_at_a_time(make, seed, cut):
    events, labels = stream(make, 30, seed, (0, 1, None, 2))
    single, batched, expected = make(), make(), []
    for event, label in zip(events, labels, strict=True):
        expected.append(single.predict_proba_one(event))
        if label is not None:
            single.learn_one(event, label)
    head = batched.predict_learn_many(events[:cut], labels[:cut])
    assert head + batched.predict_learn_many(events[cut:], labels[cut:]) == expected


@every_model
@few
@given(seed=seeds, size=st.integers(1, 60))
def test_the_pieces_of_an_explanation_add_up_to_the_prediction(make, seed, size):
    model, (event,) = taught(make(), *stream(make, size, seed)), stream(make, 1, seed + 1)[0]
    working = model.explain_one(event)
    factors = [*working["features"], *filter(None, [working["rest"], working["absent"]])]
    logs = {
        label: each["log_prior"] + sum(factor["log_likelihood"][label] for factor in factors)
        for label, each in working["classes"].items()
    }
    posteriors = {label: math.exp(log - working["log_evidence"]) for label, log in logs.items()}
    assert posteriors == pytest.approx(model.predict_proba_one(event), abs=1e-6)
    assert working["probabilities"] == model.predict_proba_one(event)
