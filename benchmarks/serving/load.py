"""Starts servers on loopback, and loads them with wrk."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import httpx

from benchmarks.serving.messages import messages
from tests.broker import free_port

_START_SECONDS = 180
_EVENTS_ASKED = 20_000


@contextmanager
def server(*arguments: object) -> Iterator[httpx.Client]:
    """Run `python -m ARGUMENTS PORT`, and give a client for it once it is ready."""
    port = free_port()
    command = [sys.executable, "-m", *map(str, arguments), str(port)]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(http):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{' '.join(command)} did not start:\n{log.read()}")
                time.sleep(0.1)
            yield http
        finally:
            process.kill()


def load(
    url: httpx.URL, seconds: int, connections: int, batch: int = 1, pause_ms: int = 0
) -> dict[str, Any]:
    """Post unseen messages, `batch` at a time. Each connection pauses between its requests."""
    events = _questions()
    lists = [events[start : start + batch] for start in range(0, len(events), batch)]
    with tempfile.NamedTemporaryFile("w") as bodies:
        bodies.writelines(f"{json.dumps(body)}\n" for body in (lists if batch > 1 else events))
        bodies.flush()
        script = Path(__file__).with_name("requests.lua")
        done = subprocess.run(
            [
                "wrk",
                "-t1",
                f"-c{connections}",
                f"-d{seconds}s",
                "--timeout=30s",
                "-s",
                script,
                str(url),
            ],
            env=os.environ | {"BODIES": bodies.name, "PAUSE_MS": str(pause_ms)},
            capture_output=True,
            check=True,
            timeout=seconds + 60,
        )
    figures: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    if errors := figures.pop("errors"):
        raise RuntimeError(f"{errors} requests to {url} failed, so the figures mean nothing.")
    return figures


@cache
def _questions() -> list[dict[str, str]]:
    return [{"text": event["text"]} for event in islice(messages(seed=2), _EVENTS_ASKED)]


def _is_ready(http: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return http.get("/readyz").is_success
    return False
