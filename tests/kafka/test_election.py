import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from stream_nb.kafka import Election
from tests.broker.topic import eventually

CANDIDATE = """
import sys, time
from stream_nb.kafka import *
address = TopicAddress.parse(sys.argv[1])
election = Election(connect(address, KafkaOptions(sys.argv[2])), address.topic, address.topic)
while True:
    print(election.leading, flush=True)
    time.sleep(0.1)
"""


def stays(check, seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert check()
        time.sleep(0.01)


def test_a_leader_keeps_the_lead_until_it_leaves(cluster, new_topic):
    name = new_topic().name
    with closing(Election(cluster, name, name)) as first:
        eventually(lambda: first.leading)
        with closing(Election(cluster, name, name)) as second:
            stays(lambda: first.leading and not second.leading, 1.5)
            first.close()
            assert not first.leading
            eventually(lambda: second.leading)


@pytest.mark.soak
@pytest.mark.parametrize("other_client", ["kafka-python", "confluent"])
def test_a_frozen_leader_is_replaced_and_stays_replaced(cluster, new_topic, other_client):
    topic = new_topic()
    command = [sys.executable, "-c", CANDIDATE, topic.url, other_client]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as other:
        try:
            eventually(lambda: other.stdout.readline() == "True\n")
            with closing(Election(cluster, topic.name, topic.name)) as standby:
                stays(lambda: not standby.leading, 3)
                other.send_signal(signal.SIGSTOP)
                eventually(lambda: standby.leading, 15)
                other.send_signal(signal.SIGCONT)
                eventually(lambda: other.stdout.readline() == "False\n")
                stays(lambda: standby.leading and other.stdout.readline() == "False\n", 5)
            eventually(lambda: other.stdout.readline() == "True\n")
        finally:
            other.kill()
