import io
import math
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from stream_nb import NaiveBayes
from stream_nb.report.explanation import worked_example

MODELS = ["auto", "textbook", "complement", "bernoulli"]


def shown(lessons, event, width=80, **settings):
    model = NaiveBayes(**settings)
    for lesson in lessons:
        model.learn_one(*lesson)
    console = Console(file=io.StringIO(), width=width, color_system=None)
    console.print(worked_example(model.explain_one(event)))
    return console.file.getvalue()


def figures(page, title, count):
    """The first figures after `title`, on its line."""
    return re.search(re.escape(title) + r"(.*)", page)[1].split()[:count]


def log_of(figure):
    mantissa, _, exponent = figure.partition("e")
    return math.log(float(mantissa)) + int(exponent or 0) * math.log(10)


def test_the_school_example_reads_from_prior_to_posterior():
    lessons = [({"wears": "trousers"}, "boy", 6)]
    lessons += [({"wears": wear}, "girl", 2) for wear in ("trousers", "skirt")]
    settings = {"model": "textbook", "alpha": 0, "category": "wears"}
    page = shown(lessons, {"wears": "trousers", "hair": "long"}, **settings)
    assert page.startswith("Likeliest class: boy, 75.00%")
    assert figures(page, "Prior P(y)", 2) == ["0.6", "0.4"]
    assert figures(page, "× wears = trousers", 3) == ["1", "0.5", "boy"]
    assert re.search("6 of 6 +2 of 4 +━", page)
    assert "P(wears = trousers | boy) = (6 + 0) / (6 + 0 × 2) = 1." in page
    assert "P(x) = 0.6 + 0.2 = 0.8" in page
    assert figures(page, "\nboy", 3) == ["0.6", "1.25", "75.00%"]
    assert "Never seen before, so skipped: long." in page


@pytest.mark.parametrize("model", MODELS)
def test_a_long_text_is_summed_and_its_factors_multiply_to_the_joint(model):
    words = [f"w{number}" for number in range(3000)]
    lessons = [({"text": " ".join(words[::step])}, step) for step in (1, 2, 2)]
    page = shown(lessons, {"text": " ".join(words[:2000])}, width=200, model=model)
    assert len(page.splitlines()) < 60
    assert re.search(r"× [\d,]+ weaker features", page)
    firsts = re.findall(r"^(?:  Prior|×|= Joint).*?  +(\d\S*)", page, re.MULTILINE)
    *factors, joint = map(log_of, firsts)
    assert sum(factors) == pytest.approx(joint, abs=0.02)


@pytest.mark.parametrize("model", MODELS)
def test_many_classes_fit_a_screen(model):
    lessons = [({"text": f"about t{n}"}, f"a_rather_long_name_for_class_{n}") for n in range(77)]
    page = shown(lessons, {"text": "about t5"}, model=model)
    assert "The 3 likeliest of 77 classes" in page
    assert "72 others" in page
    assert len(page.splitlines()) < 60


def test_chinese_columns_line_up():
    lessons = [({"评论": "这家店很好吃"}, "好评"), ({"评论": "这家店很难吃"}, "差评")]
    page = shown(lessons, {"评论": "好吃"}, model="textbook")
    table = page.split("\n\n")[2].splitlines()
    assert '× 评论: "好吃"' in page
    assert len(set(map(cell_len, table))) == 1


def test_bins_that_read_the_same_share_a_line():
    page = shown([({"gain": 0}, "a"), ({"gain": 9}, "b")] * 5, {"gain": 0})
    assert len(re.findall(r"5 of 5 +0 of 5", page)) == 1


def test_a_number_shows_each_class_mean_and_deviation():
    lessons = [({"x": x}, label) for x, label in zip([0, 2, 4, 8], "AABB", strict=True)]
    assert re.search("1 ± 1.41 +6 ± 2.83", shown(lessons, {"x": 3}, model="textbook"))


@pytest.mark.parametrize("model", MODELS[1:])
def test_factors_of_zero_are_shown_without_nan(model):
    lessons = [({"text": "a"}, "x"), ({"text": "b"}, "y")]
    page = shown(lessons, {"text": "a b"}, model=model, alpha=0)
    assert "nan" not in page
    assert "so the priors stand" in page or model == "complement"


def test_users_text_stays_text():
    odd = "[red]\x1b[2J"
    page = shown(
        [({odd: odd}, odd), ({odd: "b"}, "y")], {odd: odd}, 200, model="textbook", category=odd
    )
    assert "\x1b" not in page
    assert r"× [red]\x1b[2J = [red]\x1b[2J" in page


def test_models_with_no_class_or_one():
    assert "has learned nothing yet" in shown([], {"text": "hello"})
    assert "only, 100.00%" in shown([({"text": "hello"}, "only")], {"text": "hello"})


def test_a_combination_puts_each_value_beside_its_field():
    lessons = [({"shop": "Acme", "paid": True}, "a"), ({"shop": "B & Q", "paid": False}, "b")]
    assert "shop = acme & paid = true" in shown(lessons, lessons[0][0], width=120)
    assert "shop & paid = B & Q & false" in shown(lessons, lessons[1][0], 120, category="shop")


def test_it_says_what_stands_under_a_number_and_when_nothing_is_known():
    lessons = [({"size": 1}, "a"), ({"size": 5}, "b")]
    known, unknown = shown(lessons, {"size": 2}), shown(lessons, {"weight": 2})
    assert "mean ± standard deviation" in known
    assert "knows none" not in known
    assert "knows none" in unknown
    assert "standard deviation" not in unknown
