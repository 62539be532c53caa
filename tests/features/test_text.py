import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.model import Model, Settings
from tests.model.streams import MODELS, predict, trained

every_model = pytest.mark.parametrize("name", MODELS)


def words(text):
    unseen = Model(Settings(model="textbook")).explain({"text": text})["unseen"]
    return [entry["feature"] for entry in unseen]


def likeliest(name, lessons, text):
    model = trained([({"text": text}, label) for text, label in lessons], name)
    answer = predict(model, {"text": text})
    return max(answer, key=answer.get) if max(answer.values()) > 0.51 else None


@every_model
def test_text_without_spaces_is_still_split(name):
    assert likeliest(name, [("这家店很好吃", "good"), ("这家店很难吃", "bad")], "好吃") == "good"


@every_model
@pytest.mark.parametrize(
    "spelling", ["prize", "PRIZE", "ｐｒｉｚｅ", "pri\u200bze", "𝐩𝐫𝐢𝐳𝐞", "pri\xadze"]
)
def test_case_width_and_invisible_characters_make_no_other_word(name, spelling):
    assert likeliest(name, [("lunch", "ham"), ("prize", "spam")], spelling) == "spam"


@every_model
def test_composed_and_decomposed_letters_are_one_word(name):
    assert likeliest(name, [("cafe", "plain"), ("caf\xe9", "acute")], "cafe\u0301") == "acute"


@every_model
def test_very_short_messages_and_emoji_count(name):
    assert likeliest(name, [("👍", "ham"), ("💰💰", "spam")], "💰") == "spam"


@every_model
def test_the_same_word_in_two_fields_is_two_features(name):
    model = trained([({"subject": "bob"}, "spam"), ({"sender": "bob"}, "ham")], name)
    features = model.explain({"subject": "bob"})["features"]
    assert [f["count"] for f in features if f["kind"] == "word"] == [{"spam": 1, "ham": 0}]


@every_model
def test_a_message_of_one_word_matches_that_word_in_a_sentence(name):
    assert (
        likeliest(name, [("see you at noon", "ham"), ("claim a big prize", "spam")], "prize")
        == "spam"
    )
    assert likeliest(name, [("noon", "ham"), ("prize", "spam")], "claim your prize") == "spam"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("Straße STRASSE", ["strasse"]),
        ("Việt Vie\u0302\u0323t", ["việt"]),
        ("안녕 하세요", ["안녕", "하세요"]),
        ("很好吃,好 iPhone手机", ["很好", "好吃", "好", "iphone", "手机"]),
        ("ｶﾞｽ ガス", ["ガス"]),
        ("น้ำดี", ["น้ํา", "าดี"]),
        ("win $5!!! ❤️ ❤", ["win", "$", "5", "❤"]),
        (" \n\0 ... ", []),
    ],
)
def test_words_are_split_by_script(text, expected):
    assert words(text) == expected


@given(st.text(), st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_every_normal_form_gives_the_same_features(text, form):
    model = trained([({"text": text}, "a")], "textbook")
    assert model.explain({"text": unicodedata.normalize(form, text)})["unseen"] == []


def test_curly_and_straight_apostrophes_are_alike():
    straight, curly = (trained([({"text": f"I don{mark}t"}, "a")]) for mark in "'’")
    assert straight.snapshot() == curly.snapshot()


@every_model
@pytest.mark.parametrize(
    "text", [" ".join(map(str, range(100_000))), "x" * 500_000, "\ufdfa" * 30_000], ids=len
)
def test_a_huge_text_gives_finite_probabilities(name, text):
    model = trained([({"text": text}, "long"), ({"text": "short"}, "short")], name)
    answer = predict(model, {"text": text})
    assert sum(answer.values()) == pytest.approx(1)
    assert answer["long"] > 0.5
