import logging
import socket
import sys
import threading

import pytest

from stream_nb import StreamNBError
from stream_nb.server import listening
from tests.server.serving import client_for


@pytest.mark.parametrize("address", [0, "0", ":0", "localhost:0", "127.0.0.1:0"])
def test_a_bare_port_means_loopback_and_the_address_is_logged(learner, address, caplog):
    caplog.set_level(logging.INFO, "stream_nb")
    with listening(learner, address) as url, client_for(url) as http:
        assert http.get("/healthz").json() == {"status": "ok"}
        assert http.get("/healthz", headers={"Host": "site.test"}).status_code == 403
    assert url.startswith("http://127.0.0.1:")
    assert url in caplog.text


def test_leaving_frees_the_port_and_the_thread(learner):
    switch_seconds = sys.getswitchinterval()
    with listening(learner, "0") as url, client_for(url) as http:
        assert http.get("/healthz").is_success
    assert "http" not in [thread.name for thread in threading.enumerate()]
    assert sys.getswitchinterval() == switch_seconds
    with listening(learner, url.removeprefix("http://")) as again:
        assert again == url


def test_a_busy_port_is_named(learner):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(StreamNBError, match=f"Can't listen on {port}: .*in use"):
            listening(learner, port).__enter__()


def test_an_outside_address_is_refused_without_a_token(learner, monkeypatch):
    monkeypatch.delenv("STREAM_NB_TOKEN", raising=False)
    with pytest.raises(StreamNBError, match="Set STREAM_NB_TOKEN"):
        listening(learner, "0.0.0.0:0").__enter__()


@pytest.mark.parametrize("address", ["", "localhost", "65536", "-1", "http://localhost:8000"])
def test_what_is_no_address_is_refused(learner, address):
    with pytest.raises(StreamNBError, match="takes PORT or HOST:PORT"):
        listening(learner, address).__enter__()
