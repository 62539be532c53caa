"""The speed benchmarks' harness works. What it measures is for `make bench` to say."""

import re

import pytest

from benchmarks import library
from benchmarks.__main__ import main
from benchmarks.generated import KINDS, generated
from benchmarks.harness import Bench, Figure, at_least, at_most
from benchmarks.peers import PEERS, Contender


@pytest.mark.parametrize("kind", KINDS)
def test_generated_streams_repeat(kind):
    assert KINDS[kind](50) == KINDS[kind](50)


def test_the_vocabulary_keeps_growing():
    events = generated("short text", 10_000).events
    few, many = ({w for event in events[:n] for w in event["text"].split()} for n in (1000, 10_000))
    assert 3 < len(many) / len(few) < 7


@pytest.mark.parametrize("peer", PEERS, ids=lambda peer: peer.name)
@pytest.mark.parametrize("kind", ["short text", "table"])
def test_each_peer_learns_but_never_sees_a_label_early(peer, kind):
    _, wrong = library.race(peer, generated(kind, 1000))
    assert len(wrong) == 1000
    assert 0.05 < wrong[500:].mean() < 0.38


def test_a_contender_that_is_stopped_for_time_says_so(tmp_path):
    stream = generated("short text", 1000)
    knows = Contender("knows", lambda _: lambda _, labels: [{label: 1.0} for label in labels])
    mute = Contender("mute", lambda _: lambda _, labels: [{} for _ in labels])
    whole = library.measure(Bench(tmp_path), knows, stream)
    stopped = library.measure(Bench(tmp_path), mute, stream, limit=0)
    assert whole.cell(1000).endswith("; 0.0%")
    assert stopped.cell(1000, whole).endswith("; 100.0% on the first 40 (0.0%)")


def test_a_figure_is_a_median_with_its_spread():
    assert str(Figure([900, 1300, 1000])) == "1,000 ±20%"
    assert str(Figure([0.25], " s")) == "0.25 s (one run)"


def test_a_miss_is_called_a_miss():
    assert at_least(1.9, 2) == "1.9× (target 2×): **missed**"
    assert at_least(2, 2) == "2× (target 2×): met"
    assert at_most(0.6, 0.3, " s") == "200% of the limit (0.3 s): **missed**"
    assert at_most(0.15, 0.3, " s") == "50% of the limit (0.3 s): met"


def test_tables_have_a_full_row_for_each_stream(tmp_path):
    bench = Bench(tmp_path, runs=1, peer_seconds=0)
    streams = [generated(kind, 1000).first(200) for kind in ("short text", "table")]
    auto, textbook, single = library.whole_events(bench, streams)
    for table, count in [(auto, 2), (textbook, 2), (single, 1)]:
        header, _, *rows = (line for line in table.splitlines() if line.startswith("|"))
        assert [row.count("|") for row in rows] == [header.count("|")] * count
        assert all(re.search(r"%.*×.*(met|missed)", row) for row in rows)


def test_an_unknown_part_is_named(capsys):
    with pytest.raises(SystemExit):
        main(["pyhton"])
    assert "There is no part 'pyhton'. Use: python, " in capsys.readouterr().err
