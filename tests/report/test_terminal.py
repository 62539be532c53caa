import io

import pytest
from rich.console import Console

from stream_nb.report.terminal import printable, summary, telling_features
from tests.evaluation.streams import joined, noisy
from tests.report.stats import stats_of


def shown(renderable):
    console = Console(file=io.StringIO(), width=80)
    console.print(renderable)
    return console.file.getvalue()


def test_two_classes_show_accuracy_baselines_and_a_safe_threshold():
    stats = stats_of(noisy(5_000, 2, skill=3, audit=0.1), ["ham", "spam"])
    text = shown(summary(stats))
    rows = stats["thresholds"]["per_class"]["spam"]
    [safe] = [row["threshold"] for row in rows if row["at_most_one_in"] == 1_000]
    assert "5,000 events, 5,000 labelled, 3 rejected" in text
    assert f"{stats['metrics']['accuracy']:.2%}" in text
    assert f"{stats['baselines']['majority']:.2%}" in text
    assert f"Audit of {stats['audit']['labelled']}" in text
    assert any(f"spam={safe} " in line and "1 in 1,000" in line for line in text.splitlines())


def test_77_classes_fit_one_screen_and_show_the_weakest():
    stats = stats_of(noisy(5_000, 77, skill=3))
    text, classes = shown(summary(stats)), stats["metrics"]["per_class"]
    assert len(text.splitlines()) <= 45
    assert f"\n{min(classes, key=lambda name: classes[name]['f1'])} " in text
    assert "The weakest 10 of 77 classes" in text
    assert "The largest 10 of 77 classes" in shown(telling_features(stats))


def test_no_labels_is_said_in_words():
    assert "No labelled event has been scored yet" in shown(summary(stats_of(noisy(0, 2))))


def test_drift_and_late_labels_are_reported():
    stats = stats_of(joined(noisy(3_000, 2, skill=4), noisy(500, 2, skill=0)))
    stats["labels"] |= {"matched": 1_200, "expired": 4}
    text = shown(summary(stats))
    assert "Late labels: 1,200 matched, 4 expired" in text
    assert "Drift: errors last rose by label 3," in text


@pytest.mark.parametrize("show", [summary, telling_features])
def test_names_act_as_neither_markup_nor_control_characters(show):
    text = shown(show(stats_of(noisy(500, 2, skill=0), ["[/red]\x1b[2J", ":smile:\u202e"])))
    assert r"[/red]\x1b[2J" in text
    assert r":smile:\u202e" in text
    assert not {"\x1b", "\u202e"} & set(text)


def test_printable_keeps_every_script():
    text = "垃圾 नमस्ते می\u200cروم 👩\u200d💻 é"
    assert printable(text) == text
