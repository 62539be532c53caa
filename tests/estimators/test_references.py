"""Agreement with scikit-learn, and with figures that MOA's authors published."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import naive_bayes

import stream_nb
from tests.commands import stats


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"])
@pytest.mark.parametrize("alpha", [1.0, 0.01, 7.5])
@pytest.mark.parametrize("weighted", [False, True])
def test_probabilities_agree_with_scikit_learn(name, alpha, weighted):
    chance = np.random.default_rng(3)
    labels = chance.choice(4, 400, p=[0.5, 0.3, 0.15, 0.05])
    counts = chance.poisson(chance.uniform(0.1, 1.5, (4, 25))[labels]).clip(max=2)
    weights = chance.uniform(0.1, 3, 300) if weighted else np.ones(300)
    reference = getattr(naive_bayes, name)(alpha=alpha).fit(counts[:300], labels[:300], weights)
    expected = pytest.approx(reference.predict_proba(counts[300:]), abs=1e-9, rel=0)

    frame = pd.DataFrame(counts)
    batched, single = (getattr(stream_nb, name)(alpha=alpha) for _ in range(2))
    batched.learn_many(frame[:300], labels[:300], weights)
    assert batched.predict_proba_many(frame[300:])[[0, 1, 2, 3]].to_numpy() == expected

    events = frame.to_dict("records")
    for event, label, weight in zip(events, labels, weights, strict=False):
        single.learn_one(event, label, weight)
    answers = map(single.predict_proba_one, events[300:])
    assert np.array([[answer[label] for label in range(4)] for answer in answers]) == expected


@pytest.mark.parametrize("threshold", [0.5, -0.5])
def test_the_bernoulli_threshold_is_scikit_learns_binarize(threshold):
    chance = np.random.default_rng(4)
    frame, labels = pd.DataFrame(chance.integers(-1, 2, (80, 6))), np.arange(80) % 3
    model = stream_nb.BernoulliNB(true_threshold=threshold)
    model.learn_many(frame, labels)
    # scikit-learn takes no negative threshold, so all is shifted by 1.
    reference = naive_bayes.BernoulliNB(binarize=threshold + 1).fit(frame + 1, labels)
    expected = reference.predict_proba(frame + 1)
    assert model.predict_proba_many(frame).to_numpy() == pytest.approx(expected, abs=1e-9, rel=0)


def test_a_column_of_zeros_is_in_the_vocabulary_as_in_scikit_learn():
    frame, labels = pd.DataFrame({"a": [2, 0], "b": [1, 5], "never": [0, 0]}), ["x", "y"]
    model = stream_nb.MultinomialNB()
    model.learn_many(frame, labels)
    expected = naive_bayes.MultinomialNB().fit(frame, labels).predict_proba(frame)
    assert model.predict_proba_many(frame).to_numpy() == pytest.approx(expected, abs=1e-9, rel=0)


def test_moas_accuracy_on_electricity(public_data):
    with gzip.open(public_data / "electricity.jsonl.gz") as lines:
        events = list(map(json.loads, lines))
    labels = [event["label"] for event in events]
    model = stream_nb.NaiveBayes(model="textbook", category="day")
    right = np.array(model.predict_learn_many(events, labels).predictions()) == labels
    assert 100 * right.mean() == pytest.approx(73.36, abs=0.1)
    assert 100 * right[:20_000].mean() == pytest.approx(77.23, abs=0.1)


def test_moas_accuracy_on_electricity_from_moas_own_file(public_data):
    file = public_data / "as-saved" / "elecNormNew.arff"
    result = stats("evaluate", file, "--label", "class", "--model", "textbook")
    assert 100 * result["metrics"]["accuracy"] == pytest.approx(73.36, abs=0.1)
