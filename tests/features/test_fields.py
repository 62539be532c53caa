import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.model import Model, Settings
from tests.model.streams import predict, trained


def features(event, **settings):
    unseen = Model(Settings(model="textbook", **settings)).explain(event)["unseen"]
    return [(entry["field"], entry["feature"]) for entry in unseen]


def test_a_values_type_decides_its_kind():
    event = {"a": "x", "b": 2, "c": False, "d": None, "e": {"f": [{"g": 1.5}], "": []}}
    kinds = {"a": "text", "b": "number", "c": "category", "e.f.g": "number"}
    assert trained([(event, "y")]).fields() == kinds


def test_a_list_is_several_values_and_dotted_names_are_nested_ones():
    expected = [("a.b", "x"), ("a.b", "y"), ("a.b", "3")]
    assert features({"a": {"b": ["x", ["y"], 3]}}) == features({"a.b": ["x y", 3]}) == expected
    assert trained([({"a": {"b": "x"}}, "y")]).explain({"a.b": "x"})["unseen"] == []


@pytest.mark.parametrize("number", [float("nan"), float("inf"), -float("inf"), 10**400])
@pytest.mark.parametrize("settings", [{}, {"category": "x"}, {"number": "x:1"}])
def test_a_number_that_is_not_finite_is_missing(number, settings):
    assert features({"x": number}, **settings) == []


def test_a_stray_string_does_not_retype_a_number():
    stream = [({"size": "N/A"}, "small")] + [
        ({"size": n}, "small" if n < 5 else "big") for n in range(10)
    ]
    model = trained(stream, "textbook")
    assert model.fields() == {"size": "number"}
    assert predict(model, {"size": 8.5})["big"] > 0.9


@pytest.mark.parametrize("kind", ["category", "text"])
@pytest.mark.parametrize(
    ("value", "text"),
    [(1, "1"), (1.0, "1"), (-7, "-7"), (0.05, "0.05"), (True, "true"), (-(2**63), str(-(2**63)))],
)
def test_a_number_read_as_text_agrees_with_that_text(kind, value, text):
    by_value, by_text = (trained([({"x": x}, "y")], **{kind: "x"}) for x in (value, text))
    assert by_value.snapshot() == by_text.snapshot()
    assert by_value.fields() == {"x": kind}


@given(st.floats(-1e308, 1e308))
def test_any_float_is_spelt_as_a_number_that_reads_back(number):
    ((_, spelt),) = features({"x": number}, category="x")
    assert float(spelt) == pytest.approx(number, rel=1e-13, abs=1e-307)
    ((_, parsed),) = features({"x": spelt}, number="x")
    assert float(parsed) == pytest.approx(min(max(number, -1e130), 1e130), rel=1e-13, abs=1e-290)


@pytest.mark.parametrize(
    ("text", "number"),
    [(" 12 ", "12"), ("-.5", "-0.5"), ("+1E3", "1000"), ("3.", "3"), ("2e-2", "0.02")]
    + [(text, None) for text in ("", "N/A", "1x", "-", ".", "1e", "1e+", "1 2", "1e999", "nan")],
)
def test_a_number_field_reads_numeric_strings_and_misses_others(text, number):
    assert features({"x": text}, number="x") == ([("x", number)] if number else [])


@pytest.mark.parametrize(
    ("number", "name"), [(3.4, "under 3.5"), (3.5, "3.5 to 4.5"), ("4.5", "4.5 or more")]
)
def test_an_edge_belongs_to_the_bin_above(number, name):
    assert features({"geo:x": number}, number="geo:x:3.5,4.5") == [("geo:x", name)]


def test_a_category_is_taken_whole_and_as_it_stands():
    assert features({"x": ["New York", "new york", ""]}, category="x") == [
        ("x", "New York"),
        ("x", "new york"),
        ("x", ""),
    ]


def test_ignoring_an_object_ignores_its_fields_unless_they_are_named():
    event = {"meta": {"host": "a", "zip": 1}, "metal": "b"}
    assert features(event, ignore="meta", category="meta.zip") == [
        ("meta.zip", "1"),
        ("metal", "b"),
    ]


def test_word_counts_are_one_multinomial_over_the_keys():
    stream = [({"a": 3, ("b", "c"): 1}, "ham"), ({"A": 1}, "spam")]
    model = trained(stream, "textbook", values="word counts")
    assert predict(model, {"a": 1, "unseen": 5})["ham"] == pytest.approx(16 / 23)
    assert model.explain({("b", "c"): 1})["features"][0]["feature"] == "b c"


def test_a_long_field_name_is_cut_for_show_but_still_told_apart():
    first, second = ({"é" * 200: {name: "x"}} for name in "ab")
    model = trained([(first, "y")])
    assert list(model.fields()) == ["é" * 127]
    assert model.explain(second)["features"] == []
