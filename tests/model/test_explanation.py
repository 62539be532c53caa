import json
import math

import pytest

from stream_nb.model import Model, Settings, explanation
from tests.model.streams import MODELS, mixed_stream, predict, trained

FRUIT = [("red", 3, "apple"), ("red", 4, "apple"), ("red", 5, "orange")]
FRUIT += [("yellow", 4, "orange"), ("yellow", 5, "lemon")]


def fruit(alpha):
    stream = [({"colour": colour, "diameter": size}, name) for colour, size, name in FRUIT]
    return trained(stream, "textbook", alpha=alpha, number="diameter:3.5,4.5")


def assert_adds_up(working, probabilities):
    json.dumps(working, allow_nan=False)
    assert working["probabilities"] == probabilities
    pieces = working["features"] + [working[key] for key in ("rest", "absent") if working[key]]
    for label, line in working["classes"].items():
        logs = [piece["log_likelihood"][label] for piece in pieces]
        if None in logs:
            assert line["joint"] == 0
            continue
        log_joint = line["log_prior"] + sum(logs)
        assert math.exp(log_joint - working["log_evidence"]) == pytest.approx(probabilities[label])
        assert line["prior"] * line["standardized_likelihood"] == pytest.approx(line["posterior"])


@pytest.mark.parametrize("name", MODELS)
def test_the_pieces_add_up_to_the_very_probability(name):
    model = trained(mixed_stream(200), name)
    for event, _ in mixed_stream(12, seed=1, new_words=1):
        working = model.explain(event)
        assert_adds_up(working, predict(model, event))
        strengths = [feature["strength"] for feature in working["features"]]
        assert strengths == sorted(strengths, reverse=True)


@pytest.mark.parametrize("name", MODELS)
def test_a_long_text_lists_its_strongest_features_and_sums_the_rest(name, monkeypatch):
    monkeypatch.setattr(explanation, "_MOST_FIGURES", 0)
    monkeypatch.setattr(explanation, "_CHUNK_FIGURES", 40)
    stream = mixed_stream(100, new_words=1)
    model, event = trained(stream, name), {"text": " ".join(e.get("text", "") for e, _ in stream)}
    working = model.explain(event)
    assert len(working["features"]) == 20
    assert working["rest"]["features"] > 50
    assert_adds_up(working, predict(model, event))


@pytest.mark.parametrize("name", ["textbook", "bernoulli"])
def test_a_class_ruled_out_at_alpha_zero_shows_the_factor_that_did_it(name):
    model = trained(
        [({"text": "a b"}, "x"), ({"text": "a"}, "x"), ({"text": "c"}, "y")], name, alpha=0
    )
    working = model.explain({"text": "a"})
    assert working["features"][0]["likelihood"] == pytest.approx(
        {"x": 1 if name == "bernoulli" else 2 / 3, "y": 0}
    )
    assert_adds_up(working, {"x": 1, "y": 0})


def test_the_fruit_example_shows_its_counts():
    working = fruit(alpha=0).explain({"colour": "red", "diameter": 4.5})
    joints = {label: line["joint"] for label, line in working["classes"].items()}
    assert joints == pytest.approx({"apple": 0, "orange": 0.1, "lemon": 0})
    diameter = next(f for f in working["features"] if f["field"] == "diameter")
    assert diameter["feature"] == "4.5 or more"
    assert diameter["count"] == {"apple": 0, "orange": 1, "lemon": 1}
    assert diameter["total"] == {"apple": 2, "orange": 2, "lemon": 1}
    smoothed = fruit(alpha=1).explain({"colour": "red", "diameter": 4.5})["probabilities"]
    assert smoothed == pytest.approx({"apple": 9 / 26, "orange": 6 / 13, "lemon": 5 / 26})


def test_features_are_shown_in_the_users_own_words():
    event = {"user": {"bio": "Café crème 4 all"}, "vip": True, "age": 33}
    model = trained([(event, "a"), ({"age": 50}, "b")])
    working = model.explain(event | {"new": "unheard", "height": 2})
    shown = {(feature["field"], feature["feature"]) for feature in working["features"]}
    assert shown >= {
        ("user.bio", "café crème"),
        ("user.bio", "a number of 1 digit"),
        ("user.bio", "1 capital"),
        ("user.bio", "café (at the start)"),
        ("user.bio", "all (at the end)"),
        ("vip", "true"),
        ("age", "33"),
        ("age", "32 to 34"),
        ("vip & age", "true & 32 to 36"),
    }
    assert working["unseen"] == [
        {"field": "new", "feature": "unheard"},
        {"field": "height", "feature": "2"},
    ]


def test_an_empty_model_explains_that_it_knows_nothing():
    working = Model(Settings()).explain({"text": "hello"})
    assert (working["prediction"], working["classes"], working["unseen_count"]) == (None, {}, 1)


@pytest.mark.parametrize("name", MODELS)
def test_telling_features_are_frequent_in_one_class_only(name):
    stream = [({"text": f"the prize x{n}"}, "spam") for n in range(20)]
    stream += [({"text": f"the 午饭 y{n}"}, "ham") for n in range(40)]
    telling = trained(stream, name).telling_features(4)
    spam, ham = ({entry["feature"] for entry in telling[label]} for label in ("spam", "ham"))
    assert "prize" in spam
    assert "午饭" in ham
    assert "the" not in spam | ham


def test_telling_features_name_bins_and_means():
    assert fruit(1).telling_features(1)["apple"][0]["feature"] in ("under 3.5", "red")
    stream = [({"size": size}, size > 5) for size in (1, 2, 3, 8, 9, 10)]
    assert trained(stream, "textbook").telling_features()[True][0]["feature"] == "around 9"


def test_of_bins_inside_one_another_only_one_is_telling():
    telling = trained([({"size": size}, size) for size in (3, 50) * 10]).telling_features()
    assert [entry["feature"] for entry in telling[3]] == ["3 to 4"]
