"""Learners, standbys and replicas, together and through crashes."""

import signal

import pytest

from stream_nb import Pipeline, Tagger, evaluate
from tests.broker.topic import eventually
from tests.commands import write_lines
from tests.server.serving import AUTHORIZED, HAM, SPAM, refusal, server_process, serving

pytestmark = pytest.mark.usefixtures("token")

BILL = {"text": "invoice", "label": "bill"}


@pytest.fixture(params=["folder", "topic"])
def state(request, tmp_path):
    if request.param == "folder":
        return tmp_path / "state"
    return request.getfixturevalue("new_topic")(None).url


def lessons(http):
    return http.post("/predict", json={}).json()["model"]


def test_an_acknowledged_lesson_survives_sigkill(state, tmp_path):
    source = write_lines(tmp_path / "mail.jsonl", [SPAM, HAM])
    with server_process("run", source, "--state", state) as (process, http):
        eventually(lambda: http.get("/readyz").json()["role"] == "learner" and lessons(http) == 2)
        for number in range(5):
            assert http.post("/learn", json=BILL | {"id": number}, headers=AUTHORIZED).is_success
        process.kill()
    with serving(Tagger(state)) as http:
        assert http.get("/stats").json()["class_counts"] == {"spam": 1, "ham": 1, "bill": 5}


def test_a_replica_follows_a_state_and_never_learns(state):
    with serving(Pipeline([SPAM, HAM], state=state)) as learner, serving(Tagger(state)) as replica:
        eventually(lambda: lessons(replica) == 2)
        assert learner.post("/learn", json=[BILL] * 3, headers=AUTHORIZED).is_success
        eventually(lambda: lessons(replica) == 5)
        answers = [http.post("/predict", json=BILL).json() for http in (learner, replica)]
        assert answers[0] == answers[1]
        assert "replica" in refusal(replica.post("/learn", json=BILL, headers=AUTHORIZED), 403)
        assert "stream_nb_leader 0.0" in replica.get("/metrics").text


def test_serve_follows_a_model_file_and_ends_cleanly(tmp_path):
    file = tmp_path / "model.snb"
    evaluate([SPAM, HAM], save=file)
    with server_process("serve", file) as (process, http):
        assert lessons(http) == 2
        evaluate([SPAM, HAM, BILL], save=file)
        eventually(lambda: lessons(http) == 3)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0


def test_a_standby_predicts_but_answers_learn_with_503_until_it_takes_over(new_topic):
    mail, state = new_topic(), new_topic(None).url
    mail.produce([SPAM, HAM])
    first = Pipeline(mail.url, state=state)
    with serving(first), serving(Pipeline(mail.url, state=state)) as standby:
        eventually(lambda: lessons(standby) == 2)
        response = standby.post("/learn", json=BILL, headers=AUTHORIZED)
        assert "standby" in refusal(response, 503)
        assert response.headers["retry-after"] == "1"
        first.stop()
        eventually(lambda: standby.post("/learn", json=BILL, headers=AUTHORIZED).is_success)
        assert lessons(standby) == 3
