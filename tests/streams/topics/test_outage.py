"""A broker that goes away."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from stream_nb.kafka import UnreachableError
from tests.broker.topic import eventually
from tests.streams.topics.events import numbered, read_numbers


@pytest.mark.parametrize("kill", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_a_restart_is_waited_for_and_loses_nothing(
    broker, new_topic, source_of, tagger_of, sink_of, caplog, capfd, kill
):
    topic = new_topic(2)
    source, tagger, sink = source_of(topic), tagger_of(topic), sink_of(topic)
    sink.write(numbered(300))
    sink.flush()
    learned, tagged = read_numbers(source, 100), read_numbers(tagger, 100)
    sink.write(numbered(300, 600))
    with ThreadPoolExecutor() as pool:
        broker.stop(kill=kill)
        try:
            sink.write(numbered(600, 900))
            flushed = pool.submit(sink.flush)
            eventually(lambda: "Waiting for the broker" in caplog.text)
            assert broker.address in caplog.text
            assert not flushed.done()
        finally:
            broker.start()
        flushed.result()
    assert sorted(learned + read_numbers(source, 800)) == list(range(900))
    while missing := 900 - len(set(tagged)):
        tagged += read_numbers(tagger, missing)
    assert len(topic.records()) == 900
    assert capfd.readouterr().err == ""


@pytest.mark.soak
def test_a_stop_ends_the_wait(broker, new_topic, source_of, sink_of):
    topic, stop = new_topic(), threading.Event()
    source, sink = source_of(topic, stop=stop), sink_of(topic, stop=stop)
    broker.stop()
    try:
        sink.write(numbered(1))
        stop.set()
        with pytest.raises(UnreachableError, match=broker.address):
            sink.flush()
        with pytest.raises(UnreachableError, match=broker.address):
            source.seek(None)
        sink.close()
        source.close()
    finally:
        broker.start()
