"""No Docker engine is needed: Compose reads the file, and its commands run here as processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.broker import free_port
from tests.broker.topic import Topic, eventually
from tests.commands import running
from tests.server.serving import AUTHORIZED, TOKEN, client_for

DOCKER = Path(__file__).parents[2] / "docker"
OURS = ("learner", "standby", "tagger", "producer")


def read_compose_file(token):
    for command in (["docker", "compose"], ["docker-compose"]):
        if not shutil.which(command[0]):
            continue
        if subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            return subprocess.run(
                [*command, "--file", DOCKER / "compose.yaml", "config", "--format", "json"],
                env=os.environ | {"STREAM_NB_TOKEN": token},
                capture_output=True,
                text=True,
            )
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up("install Docker Compose 2 or later; it needs no engine for this")


@pytest.fixture(scope="module")
def services():
    done = read_compose_file(TOKEN)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def test_ports_are_published_on_loopback_only(services):
    assert services.keys() == {"kafka", *OURS}
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_there_is_no_default_token():
    done = read_compose_file("")
    assert done.returncode
    assert "long random secret" in done.stderr


class Container:
    """A service's own command and health check, but for the addresses in them."""

    def __init__(self, service, topics):
        self._service, self._topics, self.port = service, topics, free_port()

    def running(self):
        environment = os.environ | self._service.get("environment", {})
        return running(*map(self._here, self._service["command"]), env=environment)

    def is_healthy(self):
        image_check = json.loads(
            re.search(r"^ +CMD (.*)", (DOCKER / "Dockerfile").read_text(), re.M)[1]
        )
        *_, code = self._service.get("healthcheck", {}).get("test", image_check)
        check = [sys.executable, "-c", self._here(code)]
        return subprocess.run(check, capture_output=True).returncode == 0

    def _here(self, text):
        text = text.replace("0.0.0.0", "127.0.0.1").replace("8000", str(self.port))
        return text.replace("kafka://kafka:19092/", self._topics)


def test_the_commands_learn_tag_and_fail_over(services, broker, new_topic):
    prefix = new_topic(None)
    made = dict(re.findall(r"--(\w+)=(\S+)", " ".join(services["kafka"]["healthcheck"]["test"])))
    Topic(broker.address, prefix.name + made["topic"]).create(int(made["partitions"]))
    learner, standby, tagger, producer = (Container(services[name], prefix.url) for name in OURS)

    with ExitStack() as stack:
        assert not learner.is_healthy()
        learning = stack.enter_context(learner.running())
        eventually(learner.is_healthy)
        for container in (standby, tagger, producer):
            stack.enter_context(container.running())
        eventually(lambda: standby.is_healthy() and tagger.is_healthy())
        http = stack.enter_context(client_for(f"http://127.0.0.1:{standby.port}"))

        def stats():
            return http.get("/stats", headers=AUTHORIZED).json()

        eventually(lambda: stats().get("labelled", 0) > 100)
        assert stats()["live"]["role"] == "standby"
        tags = Topic(broker.address, f"{prefix.name}tags")
        eventually(lambda: {"spam", "ham"} <= {tag["prediction"] for tag in tags.consume()})

        learning.terminate()
        assert learning.wait(60) == 0
        eventually(lambda: stats()["live"]["role"] == "learner")
        events = stats()["events"]
        eventually(lambda: stats()["events"] > events)
