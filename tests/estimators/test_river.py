"""The estimators in river's programs, and beside river's own classes."""

import copy
import pickle

import pandas as pd
import pytest
from river import checks, datasets, evaluate, feature_extraction, metrics, naive_bayes

import stream_nb
from stream_nb import MultinomialNB, NaiveBayes, StreamNBError
from tests.estimators.helpers import FAMILY, assert_same_answers, every_model, stream, taught

TEXTS = ["cheap pills cheap", "lunch at noon", "cheap lunch today", "pills by post", "see you"]
LABELS = ["spam", "ham", "ham", "spam", "ham"]


@pytest.mark.parametrize("kind", [NaiveBayes, *FAMILY])
def test_rivers_checks_pass(kind):
    assert kind()._unit_test_skips() == set()
    checks.check_estimator(kind())


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
@pytest.mark.parametrize(
    "words",
    [feature_extraction.BagOfWords(ngram_range=(1, 2)), feature_extraction.TFIDF()],
    ids=str,
)
def test_a_pipeline_answers_as_rivers_does_for_known_words(name, words):
    ours, theirs = (
        taught(words.clone() | getattr(library, name)(alpha=0.5), TEXTS, LABELS)
        for library in (stream_nb, naive_bayes)
    )
    # river adds 1e-9 to each of Bernoulli's likelihoods.
    assert_same_answers(ours, theirs, TEXTS, 1e-7)


@pytest.mark.parametrize("kind", FAMILY[:3])
@pytest.mark.parametrize("words", [feature_extraction.BagOfWords, feature_extraction.TFIDF])
def test_a_pipeline_takes_batches(kind, words):
    texts = pd.Series(TEXTS, index=list("vwxyz"))
    model = words(ngram_range=(1, 2)) | kind()
    model.learn_many(texts, pd.Series(LABELS, index=texts.index))
    answers = model.predict_proba_many(texts)
    for row, text in texts.items():
        assert answers.loc[row].to_dict() == pytest.approx(model.predict_proba_one(text))
    assert model.predict_many(texts).to_dict() == dict(zip("vwxyz", LABELS, strict=True))


@pytest.mark.parametrize("kind", FAMILY)
def test_a_frames_columns_are_in_rivers_order(kind):
    frame, labels = pd.DataFrame({"a": [1, 0, 2], "b": [0, 3, 1]}), pd.Series(["y", "z", "x"])
    models = [kind(), getattr(naive_bayes, kind.__name__)()]
    for model in models:
        model.learn_many(frame.astype(pd.SparseDtype(int, 0)), labels)
    ours, theirs = (list(model.predict_proba_many(frame).columns) for model in models)
    assert ours == theirs


def test_unseen_words_are_the_only_difference_along_a_stream():
    ours, theirs = MultinomialNB(), naive_bayes.MultinomialNB()
    for event, label in zip(*stream(MultinomialNB, 100), strict=True):
        known = {word: count for word, count in event.items() if word in theirs.feature_counts}
        assert ours.predict_proba_one(event) == pytest.approx(theirs.predict_proba_one(known))
        ours.learn_one(event, label)
        theirs.learn_one(event, label)


def test_progressive_validation_passes_weights_on():
    model = stream_nb.GaussianNB()
    weighted = ((x, y, {"w": 2}) for x, y in datasets.Phishing())
    assert evaluate.progressive_val_score(weighted, model, metrics.Accuracy()).get() > 0.85
    assert model.class_counts.total() == 2 * 1250


@pytest.mark.parametrize("kind", FAMILY)
def test_every_public_name_of_rivers_class_is_there(kind):
    theirs = getattr(naive_bayes, kind.__name__)()
    assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(kind()))
    assert kind()._get_params() == theirs._get_params()


@pytest.mark.parametrize("kind", FAMILY[:4])
def test_counts_and_likelihoods_are_rivers(kind):
    events, labels = stream(kind, 60)
    ours = taught(kind(), events, labels)
    theirs = taught(getattr(naive_bayes, kind.__name__)(), events, labels)
    for name in ("class_counts", "feature_counts", "class_totals", "feature_totals", "n_terms"):
        assert not hasattr(theirs, name) or getattr(ours, name) == getattr(theirs, name)
    assert ours.p_class(1) == theirs.p_class(1)
    assert ours.p_class_many().to_dict("records") == [{c: theirs.p_class(c) for c in range(3)}]
    for word in ("w4", "w17", "unseen") if kind is not stream_nb.ComplementNB else ():
        asked = ("a", word, 1) if kind is stream_nb.CategoricalNB else (word, 1)
        assert ours.p_feature_given_class(*asked) == theirs.p_feature_given_class(*asked)
    expected = [pytest.approx(theirs.joint_log_likelihood(event)) for event in events[:5]]
    assert list(map(ours.joint_log_likelihood, events[:5])) == expected
    assert ours.joint_log_likelihood_many(pd.DataFrame(events[:5])).to_dict("records") == expected


def test_gaussians_are_rivers_distributions():
    model = taught(stream_nb.GaussianNB(), [{"x": 4}, {"x": 8}, {"x": 1}], "BBA")
    gaussian = model.gaussians["B"]["x"]
    assert (gaussian.n_samples, gaussian.mu, gaussian.sigma**2) == pytest.approx((2, 6, 8))


@every_model
@pytest.mark.parametrize(
    "duplicate",
    [
        copy.deepcopy,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: model.clone(include_attributes=True),
    ],
    ids=["deepcopy", "pickle", "clone"],
)
def test_a_copy_goes_on_alike_but_apart(make, duplicate):
    model, later = taught(make(), *stream(make, 30)), stream(make, 10, seed=1)
    answers = duplicate(model).predict_learn_many(*later)
    assert model.class_counts.total() == 30
    assert model.predict_learn_many(*later) == answers


def test_a_clone_has_the_parameters_and_no_lessons():
    model = NaiveBayes("textbook", text="a", ignore=["b", "c"], max_memory="1MB", id=None)
    model.learn_one({"a": "hello"}, "x")
    clone = model.clone({"alpha": 0.5})
    assert (clone.text, clone.ignore, clone.max_memory) == (["a"], ["b", "c"], 2**20)
    assert (clone.alpha, clone.id, clone.classes_) == (0.5, None, [])


def test_a_changed_alpha_takes_effect():
    events, labels = stream(MultinomialNB, 20)
    model, expected = (taught(MultinomialNB(alpha), events, labels) for alpha in (1, 0.1))
    assert_same_answers(model.clone({"alpha": 0.1}, include_attributes=True), expected, events)
    model.mutate({"alpha": 0.1})
    assert_same_answers(model, expected, events)


def test_a_parameter_that_changes_what_is_counted_is_fixed_by_the_first_lesson():
    model = stream_nb.BernoulliNB()
    model.true_threshold = 2
    model.learn_one({"a": 3, "b": 1}, "x")
    assert model.feature_counts == {"a": {"x": 1}, "b": {}}
    with pytest.raises(StreamNBError, match="would change what is counted"):
        model.true_threshold = 0
