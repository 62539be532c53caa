"""The two examples of docs/mathematics.md, from Python and from the command line."""

import csv
import json
from pathlib import Path

import pytest
from pytest import approx  # noqa: PT013

from stream_nb import NaiveBayes, load
from tests.cli.conftest import cli  # noqa: F401

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
ENGLISH = "fruit.csv", ("colour", "diameter", "label"), "red", ("apple", "orange", "lemon")
CHINESE = "fruit-zh.csv", ("颜色", "直径", "类别"), "红色", ("苹果", "橘子", "柠檬")


@pytest.fixture(params=["python", "command line"])
def explain(request, cli):  # noqa: F811
    def in_python(file, event, **settings):
        rows = list(csv.DictReader((EXAMPLES / file).read_text("utf-8").splitlines()))
        model = NaiveBayes(model="textbook", **settings)
        model.learn_many(rows, [row[model.label] for row in rows])
        assert model.explain_one(event)["probabilities"] == model.predict_proba_one(event)
        return model.explain_one(event)

    def by_command(file, event, **settings):
        options = [f"--{name}={value}" for name, value in settings.items()]
        made = cli("evaluate", EXAMPLES / file, "--model=textbook", "--save=m.snb", *options)
        assert made.status == 0, made.stderr
        working = cli("explain", "m.snb", json.dumps(event), "--json").json
        assert load("m.snb").explain_one(event) == working
        assert "Likeliest class" in cli("explain", "m.snb", json.dumps(event)).stdout
        return working

    return in_python if request.param == "python" else by_command


def column(working, name, classes):
    return approx([working["classes"][label][name] for label in classes], abs=1e-12)


@pytest.mark.parametrize(("file", "fields", "red", "fruits"), [ENGLISH, CHINESE])
def test_a_red_fruit_of_diameter_four_and_a_half(explain, file, fields, red, fruits):
    colour, diameter, label = fields
    settings = {"category": colour, "number": f"{diameter}:3.5,4.5", "label": label}
    plain = explain(file, {colour: red, diameter: 4.5}, alpha=0, **settings)
    assert column(plain, "prior", fruits) == [0.4, 0.4, 0.2]
    assert column(plain, "joint", fruits) == [0, 0.1, 0]
    assert plain["probabilities"] == dict(zip(fruits, [0, 1, 0], strict=True))

    smoothed = explain(file, {colour: red, diameter: 4.5}, alpha=1, **settings)
    assert column(smoothed, "posterior", fruits) == [9 / 26, 6 / 13, 5 / 26]
    assert plain["prediction"] == smoothed["prediction"] == fruits[1]
    assert {(each["field"], each["feature"]) for each in smoothed["features"]} == {
        (colour, red),
        (diameter, "4.5 or more"),
    }


def test_a_pupil_in_trousers(explain):
    working = explain("school.csv", {"wears": "trousers"}, alpha=0, category="wears")
    assert working["evidence"] == approx(0.8, abs=1e-12)
    assert column(working, "standardized_likelihood", ["boy", "girl"]) == [1.25, 0.625]
    assert column(working, "posterior", ["boy", "girl"]) == [0.75, 0.25]
