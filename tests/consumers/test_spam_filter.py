from tests.broker.topic import eventually
from tests.consumers.trial import Trial

BODIES = {"spam": "claim your cash prize now winner", "ham": "notes from the budget meeting today"}


def mail(numbers):
    return [{"id": f"m-{n}", "body": f"{BODIES[kind(n)]} {n}"} for n in numbers]


def kind(number):
    return "ham" if number % 3 else "spam"


def reports(numbers):
    return [{"id": f"m-{n}", "label": kind(n)} for n in numbers]


def test_it_learns_from_reports_and_loses_no_mail_to_a_kill(broker, new_topic, tmp_path):
    trial = Trial("spam_filter.py", broker, new_topic(None).name, tmp_path, ["inbox", "quarantine"])
    trial.topic("mail").create(2).produce([*mail(range(300)), b"not JSON"])
    trial.topic("reports").create()
    with trial.running() as process:
        assert {place for place, _ in trial.routed(300).values()} == {"inbox"}
        trial.topic("reports").produce(reports(range(300)))
        eventually(lambda: trial.committed("labelled") == 300)
        trial.kill_in_mid_stream(process, "mail", mail(range(300, 3000)))
    trial.topic("reports").produce(reports(range(300, 330)))
    with trial.running() as process:
        eventually(lambda: trial.committed("labelled") == 330)
        routed = trial.routed(3000)
        process.terminate()
        assert process.wait(60) == 0

    for number, sent in enumerate(mail(range(3000))):
        place, message = routed[sent["id"]]
        assert message["body"] == sent["body"]
        assert place == ("quarantine" if number >= 300 and kind(number) == "spam" else "inbox")
    assert trial.committed("events") == 3000
    assert trial.committed("class_counts") == {"spam": 110, "ham": 220}
    assert [reject["record"] for reject in trial.topic("mail-rejects").consume()] == ["not JSON"]
