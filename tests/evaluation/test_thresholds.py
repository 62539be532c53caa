import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from tests.evaluation.streams import noisy, report_of


@pytest.mark.parametrize("classes", [2, 5])
def test_each_row_is_what_that_threshold_would_have_done(classes):
    stream = noisy(20_000, classes, sharpness=5, threshold=0.95)
    thresholds = report_of(stream)["thresholds"]
    likeliest, confidence = stream.probabilities.argmax(axis=1), stream.probabilities.max(axis=1)
    assert min(len(thresholds["overall"]), len(thresholds["per_class"]["c1"])) >= 12
    for row in thresholds["overall"]:
        answered = confidence >= row["threshold"]
        assert row["answered"] == pytest.approx(answered.mean())
        assert row["accuracy"] == pytest.approx((likeliest == stream.labels)[answered].mean())
    for row in thresholds["per_class"]["c1"]:
        flagged, wanted = (likeliest == 1) & (confidence >= row["threshold"]), stream.labels == 1
        assert row["precision"] == pytest.approx(precision_score(wanted, flagged))
        assert row["recall"] == pytest.approx(recall_score(wanted, flagged))
        assert row["false_positives"] == flagged[~wanted].sum()
        assert row["false_positive_rate"] == pytest.approx(flagged[~wanted].mean())


@pytest.mark.parametrize("sharpness", [2, 8])
def test_one_good_mail_in_a_thousand_can_be_read_off_however_sure_the_model(sharpness):
    stream = noisy(50_000, 2, skill=3, sharpness=sharpness)
    rows = report_of(stream)["thresholds"]["per_class"]["c1"]
    [row] = [row for row in rows if row["at_most_one_in"] == 1_000]
    ham, spam = (stream.probabilities[stream.labels == label, 1] for label in (0, 1))
    assert np.mean(ham >= row["threshold"]) <= 0.001
    assert row["recall"] == pytest.approx(np.mean(spam > np.quantile(ham, 0.999)), abs=0.03)


def test_no_budget_is_promised_that_too_few_events_could_show():
    rows = report_of(noisy(600, 2, skill=8))["thresholds"]["per_class"]["c1"]
    assert {row["at_most_one_in"] for row in rows} == {None, 100}
