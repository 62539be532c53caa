from tests.broker.topic import eventually
from tests.consumers.trial import Trial

BODIES = {
    "billing": "my invoice was charged twice",
    "access": "cannot reset the password",
    "shipping": "parcel never arrived here",
}


def team(number):
    return list(BODIES)[number % 3]


def tickets(numbers):
    return [{"id": n, "body": BODIES[team(n)]} for n in numbers]


def test_it_asks_when_unsure_learns_the_answers_and_loses_no_ticket_to_a_kill(
    broker, new_topic, tmp_path
):
    trial = Trial("ticket_tagger.py", broker, new_topic(None).name, tmp_path, ["tagged", "review"])
    trial.topic("tickets").create(2).produce(tickets(range(150)))
    trial.topic("answers").create()
    with trial.running() as process:
        assert {place for place, _ in trial.routed(150).values()} == {"review"}
        trial.topic("answers").produce([{"id": n, "team": team(n)} for n in range(150)])
        eventually(lambda: trial.committed("labelled") == 150)
        novel = {"id": "novel", "body": "something else entirely"}
        trial.kill_in_mid_stream(process, "tickets", [*tickets(range(150, 3000)), novel])
    with trial.running():
        routed = trial.routed(3001)
        eventually(lambda: trial.committed("events") == 3001)

    place, unsure = routed["novel"]
    assert (place, unsure["prediction"]) == ("review", None)
    assert unsure["probabilities"].keys() == BODIES.keys()
    for number in range(150, 3000):
        place, ticket = routed[number]
        assert (ticket["prediction"], ticket["body"]) == (team(number), BODIES[team(number)])
        assert place == ("review" if ticket.get("audit") else "tagged")
    assert 20 < sum("audit" in ticket for _, ticket in routed.values()) < 120
    assert trial.committed("class_counts") == dict.fromkeys(BODIES, 50)
