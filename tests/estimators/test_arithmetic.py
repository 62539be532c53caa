"""Small inputs whose answers can be worked out by hand."""

import math

import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from stream_nb import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MultinomialNB,
    NaiveBayes,
    StreamNBError,
)
from tests.estimators.helpers import every_model, saved, stream, taught

every_word_model = pytest.mark.parametrize("kind", [MultinomialNB, ComplementNB, BernoulliNB])


def two_messages(kind, spam_weight=1, alpha=1):
    model = kind(alpha=alpha)
    model.learn_one({"a": 3, "b": 1}, "ham")
    model.learn_one({"c": 1}, "spam", w=spam_weight)
    return model


def gaussian(**values):
    model = GaussianNB()
    for label, numbers in values.items():
        for number in numbers:
            model.learn_one({"x": number}, label)
    return model


@pytest.mark.parametrize(
    ("kind", "event", "ham"),
    [
        (MultinomialNB, {"a": 1}, 16 / 23),
        (ComplementNB, {"a": 1}, 16 / 23),
        (MultinomialNB, {"a": 1, "x": 1, "y": 1, "z": 1}, 16 / 23),
        (BernoulliNB, {"a": 1}, 2 / 3),
        (BernoulliNB, {}, 1 / 3),
    ],
)
def test_words_are_smoothed_frequencies_and_unseen_ones_are_skipped(kind, event, ham):
    expected = {"ham": ham, "spam": 1 - ham}
    assert two_messages(kind).predict_proba_one(event) == approx(expected, abs=1e-12)


def test_a_weight_counts_as_that_many_lessons():
    model = two_messages(MultinomialNB, spam_weight=3)
    assert model.predict_proba_one({"a": 1})["ham"] == approx(8 / 15, abs=1e-12)


@every_word_model
@pytest.mark.parametrize("label", ["ham", "spam", "new"])
@pytest.mark.parametrize("event", [{}, {"a": 2}, {"c": 1, "fresh": 4}])
def test_forgetting_leaves_no_trace(kind, event, label, tmp_path):
    model = two_messages(kind)
    model.learn_one(event, label)
    model.forget_one(event, label)
    assert (model.n_terms, model.classes_) == (3, ["ham", "spam"])
    assert saved(model, tmp_path) == saved(two_messages(kind), tmp_path)


@pytest.mark.parametrize(
    ("event", "label", "weight"),
    [({"a": 1, "b": 2}, "ham", 1), ({"a": 1}, "spam", 1), ({"c": 1}, "spam", 2), ({}, "new", 1)],
)
def test_forgetting_what_was_not_learned_changes_nothing(event, label, weight, tmp_path):
    model = two_messages(MultinomialNB)
    before = saved(model, tmp_path)
    with pytest.raises(StreamNBError, match="a count would go negative"):
        model.forget_one(event, label, weight)
    assert saved(model, tmp_path) == before


@every_model
def test_predicting_new_words_changes_nothing(make, tmp_path):
    model = taught(make(), *stream(make, 20))
    before = saved(model, tmp_path)
    for number in range(1000):
        word = f"new{number}"
        model.predict_proba_one({"text": word} if isinstance(model, NaiveBayes) else {word: 1})
    assert saved(model, tmp_path) == before


def test_a_number_far_from_every_class_goes_to_the_widest():
    assert gaussian(A=[0, 2], B=[4, 8]).predict_proba_one({"x": 100}) == {"A": 0.0, "B": 1.0}


def test_gaussians_use_the_sample_variance():
    a, b = math.exp(-4 / 4) / math.sqrt(2), math.exp(-9 / 16) / math.sqrt(8)
    assert gaussian(A=[0, 2], B=[4, 8]).predict_proba_one({"x": 3})["A"] == approx(a / (a + b))


def test_a_variance_of_zero_does_not_rule_a_class_out():
    assert gaussian(A=[1, 1], B=[2, 4]).predict_one({"x": 1}) == "A"


@pytest.mark.parametrize(("x", "nearer"), [(2, "A"), (4, "B"), (-50, "A")])
def test_one_example_of_each_class_gives_the_nearer(x, nearer):
    answer = gaussian(A=[1], B=[5]).predict_proba_one({"x": x})
    assert sum(answer.values()) == approx(1)
    assert answer[nearer] > 0.5


@pytest.mark.parametrize("make", [GaussianNB, MultinomialNB, NaiveBayes])
@pytest.mark.parametrize("odd", [math.nan, math.inf, -math.inf, None])
def test_a_number_that_is_not_finite_is_missing(make, odd):
    events, labels = [{"x": 1, "y": 2}, {"x": 4, "y": 1}, {"x": 2, "y": 5}], "ABB"
    model = taught(make(), [*events, {"x": odd, "y": 3}], [*labels, "A"])
    plain = taught(make(), [*events, {"y": 3}], [*labels, "A"])
    assert model.predict_proba_one({"x": 3, "y": 2}) == plain.predict_proba_one({"x": 3, "y": 2})
    assert model.predict_proba_one({"x": odd, "y": 2}) == plain.predict_proba_one({"y": 2})


@every_model
def test_integer_labels_come_back_from_learn_many(make):
    model, frame = make(), pd.DataFrame({"a": [3, 0, 4, 1], "b": [0, 2, 1, 3]})
    model.learn_many(frame, pd.Series([0, 1, 0, 1]))
    assert [type(label) for label in model.predict_proba_one({"a": 1})] == [int, int]
    assert list(model.predict_proba_many(frame).columns) == [0, 1]
    assert model.predict_many(frame).dtype == "int64"


@pytest.mark.parametrize("make", [MultinomialNB, BernoulliNB, NaiveBayes])
def test_a_class_may_first_appear_late(make):
    model = make()
    model.learn_many(*stream(make, 9999, classes=("a", "b")))
    event = {"text": "quite new words"} if make is NaiveBayes else dict.fromkeys("klmnopq", 2)
    taught(model, [event] * 20, ["c"] * 20)
    assert model.predict_one(event) == "c"


@every_model
def test_no_class_gives_no_answer_and_one_class_is_certain(make):
    (first, second), _ = stream(make, 2)
    model = make()
    assert (model.predict_proba_one(first), model.predict_one(first)) == ({}, None)
    model.learn_one(first, "only")
    assert model.predict_proba_one(second) == {"only": 1.0}


def test_the_priors_stand_when_every_class_is_impossible():
    words = two_messages(MultinomialNB, spam_weight=3, alpha=0)
    assert words.predict_proba_one({"a": 1, "c": 1}) == approx({"ham": 0.25, "spam": 0.75})
    values = taught(CategoricalNB(alpha=0), [{"a": 1, "b": 1}] * 3 + [{"a": 2, "b": 2}], "xxxy")
    assert values.predict_proba_one({"a": 1, "b": 2}) == approx({"x": 0.75, "y": 0.25})


@pytest.mark.parametrize("name", ["auto", "textbook", "complement", "bernoulli"])
def test_a_very_long_text_does_not_underflow(name):
    words = [f"w{number}" for number in range(100_000)]
    halves = [{"text": " ".join(words[start::2])} for start in (0, 1)]
    answer = taught(NaiveBayes(name), halves, "ab").predict_proba_one({"text": " ".join(words)})
    assert set(answer) == {"a", "b"}
    assert sum(answer.values()) == approx(1)
