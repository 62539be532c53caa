import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.errors import StreamNBError
from stream_nb.model import Model, Settings
from tests.model.streams import (
    MODELS,
    TEXTBOOK_MODELS,
    answers,
    mixed_stream,
    trained,
    unlabelled,
)
from tests.model.test_auto import accuracy
from tests.model.test_undoing import assert_alike


@given(st.sampled_from(TEXTBOOK_MODELS), st.integers(0, 1000), st.integers(0, 60))
def test_merging_equals_learning_both_streams(name, seed, count):
    first = mixed_stream(count, seed, classes=3, new_words=1)
    second = [(e | {"extra": "x"}, y) for e, y in mixed_stream(60, seed + 1, classes=6)[::-1]]
    model, other = trained(first, name), trained(second, name)
    before = other.snapshot()
    model.merge(other)
    assert_alike(model, trained(first + second, name))
    assert other.snapshot() == before


@pytest.mark.parametrize("name", MODELS)
def test_merging_into_an_empty_model_copies(name):
    original, copy, more = (
        trained(mixed_stream(100), name),
        Model(Settings(model=name)),
        mixed_stream(50, 1),
    )
    copy.merge(original)
    assert copy.snapshot() == original.snapshot()
    assert answers(copy, more) == answers(original, more)


def test_a_model_can_be_merged_with_itself():
    model = trained(mixed_stream(50), "textbook")
    model.merge(model)
    assert_alike(model, trained(mixed_stream(50) * 2, "textbook"))


def test_merged_auto_models_know_what_each_knew():
    stream, test = mixed_stream(2000), mixed_stream(1000, seed=1)
    halves = [(e, y) for e, y in stream if "text" in e]
    in_words = trained([({"text": event["text"]}, y) for event, y in halves[::2]])
    in_numbers = trained([(event | {"text": None}, y) for event, y in halves[::-2]])
    alone = max(accuracy(answers(m, unlabelled(test)), test) for m in (in_words, in_numbers))
    in_numbers.merge(in_words)
    assert accuracy(answers(Model.load(in_numbers.snapshot()), unlabelled(test)), test) > alone


def test_a_merged_model_keeps_to_its_cap():
    model = trained(mixed_stream(50, new_words=5), "textbook", max_memory=50_000)
    model.merge(trained(mixed_stream(500, seed=1, new_words=5), "textbook"))
    assert model.describe()["memory"]["bytes"] <= 50_000


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "textbook"}, "--model is auto in one and textbook in the other"),
        ({"alpha": 2}, "--alpha is 1.0 in one and 2.0"),
        ({"category": "zip"}, "--category is not given in one and 'zip'"),
        ({"number": "size:1,2"}, r"'size' with edges \[1.0, 2.0\]"),
    ],
)
def test_differing_settings_are_refused_by_name(settings, message):
    with pytest.raises(StreamNBError, match=message):
        Model(Settings()).merge(Model(Settings(**settings)))


def test_alpha_can_change_afterwards_but_not_what_is_counted():
    model = trained(mixed_stream(50), "bernoulli")
    changed = model.with_settings(Settings(model="bernoulli", alpha=0.1))
    assert_alike(changed, trained(mixed_stream(50), "bernoulli", alpha=0.1))
    with pytest.raises(StreamNBError, match="would change what is counted: --text"):
        model.with_settings(Settings(model="bernoulli", text="size"))
