"""The main job on a real broker, with each client."""

import json
import time

import pytest

from stream_nb import Pipeline, StreamNBError, evaluate
from stream_nb.pipeline.options import Options
from stream_nb.pipeline.upkeep import seek
from tests.broker.topic import eventually
from tests.commands import mail, read_lines, stats, stream_nb


def test_real_spam_is_tagged_from_a_topic_as_from_its_file(
    tmp_path, public_data, new_topic, client
):
    file, source, output = public_data / "sms_spam.jsonl.gz", new_topic(None), new_topic(None)
    stream_nb("send", file, source.url, "--client", client)
    arguments = ["--state", tmp_path / "state", "--output", output.url, "--client", client]
    figures = stats("run", source.url, "--until-end", *arguments)
    assert figures["events"] == 5574
    assert figures["metrics"]["accuracy"] >= 0.985

    evaluate(file, output=tmp_path / "file.jsonl")
    from_file, from_topic = read_lines(tmp_path / "file.jsonl"), output.consume()
    assert [p | {"source": None} for p in from_topic] == [p | {"source": None} for p in from_file]


def test_predictions_keep_keys_and_headers_and_bad_records_are_named(tmp_path, new_topic, client):
    source, output, rejects = new_topic(), new_topic(None), new_topic(None)
    first, second = mail(2)
    values = [first, b"{oops", None, b"\x00\x00\x00\x00\x07\x02a", second]
    source.produce(values, keys=[b"k1", None, None, None, b"k2"], headers=[("trace", b"t")])
    places = {"state": tmp_path / "state", "output": output.url, "rejects": rejects.url}
    figures = Pipeline(source.url, client=client, until_end=True, **places).run()
    assert (figures["events"], figures["rejected"]) == (2, 3)
    sent = [(record.key, record.headers) for record in output.records()]
    assert sent == [(b"k1", [("trace", b"t")]), (b"k2", [("trace", b"t")])]
    causes = {reject["source"]["offset"]: reject["cause"] for reject in rejects.consume()}
    assert list(causes) == [1, 2, 3]
    assert "Schema Registry" in causes[3]


def test_records_are_decoded_by_the_users_function(new_topic):
    source = new_topic()
    source.produce([b"spam|win a prize", b"no bar", b"ham|see you"])

    def decode(value):
        return dict(zip(["label", "text"], value.decode().split("|"), strict=True))

    figures = evaluate(source.url, decode=decode, until_end=True)
    assert (figures["class_counts"], figures["rejected"]) == ({"spam": 1, "ham": 1}, 1)


def test_records_lost_to_retention_stop_the_run_until_a_seek(tmp_path, new_topic, client):
    source, state = new_topic(), tmp_path / "state"

    def run():
        return Pipeline(source.url, state=state, client=client, until_end=True, group="lag").run()

    source.produce(mail(10))
    run()
    eventually(lambda: source.group_offsets("lag") == {0: 10})
    source.produce(mail(10))
    source.delete_below(17)
    with pytest.raises(StreamNBError, match=r"\b7 records.*stream-nb seek"):
        run()
    assert seek(state, source.url, "earliest", Options(client=client)) == (7, 0)
    assert run()["events"] == 13


def test_a_state_that_starts_at_the_latest_misses_nothing_after_that(tmp_path, new_topic):
    source = new_topic(2)
    counts = []
    for _ in range(2):
        source.produce(mail(6))
        pipeline = Pipeline(source.url, state=tmp_path / "state", start="latest", until_end=True)
        counts.append(pipeline.run()["events"])
    assert counts == [0, 6]


def test_one_stamp_from_a_wrong_clock_loses_no_label(new_topic):
    source, reports, now, hour = new_topic(), new_topic(2), int(time.time() * 1000), 3_600_000
    times = [now - hour * (100 - n) for n in range(90)]
    source.produce([{"id": n, "text": "a"} for n in range(90)], timestamps=times)
    stamps = [now if n == 5 else stamp + 1000 for n, stamp in enumerate(times)]
    reports.produce([{"id": n, "label": "spam"} for n in range(90)], timestamps=stamps)
    figures = evaluate(source.url, labels=reports.url, label_wait="4h", until_end=True)
    assert figures["labels"]["matched"] == 90


def test_a_missing_input_topic_is_named(tmp_path, new_topic):
    missing = new_topic(None)
    assert missing.name in stream_nb("run", missing.url, "--state", tmp_path / "s", status=1).stderr


def test_a_topic_can_be_printed(new_topic):
    source = new_topic()
    source.produce(mail(3))
    printed = stream_nb("send", source.url, "-", "--until-end").stdout
    assert list(map(json.loads, printed.splitlines())) == list(mail(3))
