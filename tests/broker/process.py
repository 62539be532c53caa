"""Starts, stops and restarts one broker."""

import base64
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from tests.broker.jars import find_jars, find_java

START_SECONDS = 120
QUICK_JVM = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
# Runs its arguments. If its input closes with no line sent, it kills them and removes their
# folder, so nothing outlives even a SIGKILL of the process that started it.
TETHER = 'exec 3<&0; (read _ <&3 || { kill -KILL $$; sleep 1; rm -rf "$0"; }) & exec "$@"'
LOGGING = """\
rootLogger = WARN, console
appender.console.type = Console
appender.console.name = console
logger.ready = INFO
logger.ready.name = kafka.server.KafkaRaftServer
"""
ONE_QUICK_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 4 * 2**20,
    "log.index.size.max.bytes": 2**20,
    # After a kill, the controller takes the node back only once its old session has run out.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Broker:
    """`with Broker() as broker:` gives a running broker at `broker.address`.

    `listeners` adds listeners by name and protocol, as in {"MUTUAL": "SSL"}, each at its
    `addresses[name]`. `settings` go to server.properties, and `scram` holds users such as
    "SCRAM-SHA-256=[name=ada,password=secret]".
    """

    def __init__(self, port=None, *, listeners=None, settings=None, scram=()):
        self._java, self._jars = find_java(), find_jars()
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in self._protocols}
        if port:
            self.addresses["PLAINTEXT"] = f"127.0.0.1:{port}"
        self.address = self.addresses["PLAINTEXT"]
        self._settings, self._scram = settings or {}, scram
        self._process = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="stream-nb-kafka-"))
        self._log = self._folder / "broker.log"
        try:
            self._format()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop(kill=True)
        shutil.rmtree(self._folder)

    def start(self):
        """Start with the data from before, and block until clients are served."""
        self._launch("kafka.Kafka", "server.properties")
        deadline = time.monotonic() + START_SECONDS
        while "Kafka Server started" not in self._log.read_text():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise self._failure("did not start")
            time.sleep(0.05)

    def stop(self, *, kill=False):
        """Shut down in good order, or as a crash would. The data stays."""
        if self._process:
            if kill:
                self._process.kill()
            else:
                self._process.terminate()
            self._reap()

    def restart(self):
        self.stop()
        self.start()

    def wait(self):
        """Block for as long as the broker runs."""
        self._process.wait()
        raise self._failure("stopped by itself")

    def _format(self):
        listeners = {name: f"{name}://{address}" for name, address in self.addresses.items()}
        protocols = (f"{name}:{protocol}" for name, protocol in self._protocols.items())
        settings = {
            **ONE_QUICK_NODE,
            "log.dirs": "data",
            "listeners": ",".join(listeners.values()),
            "advertised.listeners": ",".join(listeners.values()),
            "listener.security.protocol.map": ",".join(protocols),
            "controller.quorum.bootstrap.servers": self.addresses["CONTROLLER"],
            **self._settings,
        }
        lines = (f"{name}={value}\n" for name, value in settings.items())
        (self._folder / "server.properties").write_text("".join(lines))
        (self._folder / "log4j2.properties").write_text(LOGGING)
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = ["--standalone", "--config=server.properties", f"--cluster-id={cluster_id}"]
        options += [f"--add-scram={user}" for user in self._scram]
        self._launch("kafka.tools.StorageTool", "format", *options)
        if self._reap():
            raise self._failure("could not format its storage")

    def _launch(self, *arguments):
        java = [self._java, *QUICK_JVM, "-cp", f"{self._jars}/*"]
        java += ["-Dlog4j2.configurationFile=log4j2.properties", f"-Djava.io.tmpdir={self._folder}"]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", TETHER, self._folder, *java, *arguments],
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _reap(self):
        code = self._process.wait()
        self._process.communicate(b"\n")
        self._process = None
        return code

    def _failure(self, what):
        return RuntimeError(f"The Kafka broker {what}:\n{self._log.read_text()[-4000:]}")
