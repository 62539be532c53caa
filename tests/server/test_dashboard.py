"""The dashboard in a real browser, against real servers."""

import json

import pytest
from playwright.sync_api import expect

from stream_nb import Pipeline, Tagger, evaluate
from tests.broker.topic import eventually
from tests.commands import write_lines
from tests.report.stats import MARKUP
from tests.server.serving import AUTHORIZED, HAM, SPAM, TOKEN, server_process, serving


def figure(page, title):
    return page.get_by_role("group", name=title, exact=True).locator("strong")


def explain(page, typed):
    page.get_by_label("Event to explain").fill(typed)


def test_numbers_move_an_event_is_explained_and_markup_stays_text(page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    source = write_lines(tmp_path / "mail.jsonl", [])
    with server_process("run", source, "--state", tmp_path / "state") as (_, http):

        def send(events):
            http.post("/learn", json=events, headers=AUTHORIZED).raise_for_status()

        page.goto(url := str(http.base_url))
        expect(figure(page, "Events")).to_have_text("0")
        expect(page.locator("#curve")).to_contain_text("No labelled event has been scored yet")
        explain(page, "anything")
        expect(page.locator("#explain")).to_contain_text("needs lessons of two classes")

        send([SPAM, HAM] * 50)
        expect(figure(page, "Events")).to_have_text("100")
        expect(page.locator("#curve .js-line")).to_have_count(3)
        send([{"text": "broken picture", MARKUP: MARKUP, "label": MARKUP}] * 25)
        expect(figure(page, "Events")).to_have_text("125")
        accuracy = http.get("/stats").json()["recent"]["accuracy"]
        expect(figure(page, "Recent accuracy")).to_have_text(f"{accuracy:.1%}")

        explain(page, "WIN a cash prize at zebra")
        expect(page.locator(".verdict strong")).to_have_text("spam")
        expect(page.locator(".event mark.for")).to_contain_text(["WIN", "cash", "prize"])
        expect(page.locator(".event .unseen")).to_have_text(["zebra"])

        explain(page, json.dumps({"text": "broken picture", MARKUP: MARKUP}))
        expect(page.locator(".verdict strong")).to_have_text(MARKUP)
        expect(page.locator(".event dt")).to_have_text(["text", MARKUP])
        expect(page.locator(".event dd")).to_have_text(["broken picture", MARKUP])
        for part in ("#confusion", "#classes", "#features", "#thresholds"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        assert (page.locator("img, a").count(), page.title()) == (0, "stream-nb")

        page.set_viewport_size({"width": 375, "height": 700})
        eventually(lambda: page.evaluate("document.documentElement.scrollWidth") == 375)
    assert all(request.startswith(url) for request in requests)


def test_bayes_rule_comes_out_as_in_the_textbook_and_bad_json_is_named(page, tmp_path):
    pupils = [{"wears": "trousers", "label": "boy"}] * 6
    pupils += [{"wears": wears, "label": "girl"} for wears in ("trousers", "skirt")] * 2
    with serving(Pipeline(pupils, state=tmp_path / "state", model="textbook", alpha=0)) as http:
        page.goto(str(http.base_url))
        expect(figure(page, "Events")).to_have_text("10")
        explain(page, '{"wears": "trousers"}')
        boy = page.locator(".bayes tbody tr").first.locator("> *")
        expect(boy).to_have_text(["boy", "0.6", "1", "0.6", "1.25", "75.00%"])
        expect(page.locator("#explain")).to_contain_text("P(x) = 0.8")
        expect(page.locator(".working td")).to_have_text(["6 of 6", "2 of 4", "×2.00"])
        explain(page, "skirt")
        expect(page.locator(".working td")).to_have_text(["2 of 4", "0 of 6", "decisive"])
        explain(page, '{"wears": NaN}')
        expect(page.locator("#explain .problem")).to_contain_text("JSON")
        expect(page.locator(".verdict")).to_have_count(0)


def test_a_replica_shows_a_table_s_odds_and_what_a_threshold_does(page, tmp_path):
    fields = ("marital-status", "kind-of-occupation", "highest-education")
    rows = [{field: f"{field} of kind {n % 2}" for field in fields} for n in range(40)]
    evaluate([row | {"label": n % 2} for n, row in enumerate(rows)], save=tmp_path / "model.snb")
    with serving(Tagger(tmp_path / "model.snb", threshold=1)) as http:
        page.goto(str(http.base_url))
        expect(page.get_by_role("group", name="Events a second")).to_contain_text("this replica")
        explain(page, json.dumps(rows[0] | {fields[0]: rows[1][fields[0]]}))
        expect(page.locator(".words")).to_contain_text("so there is no prediction")
        for width in (1024, 375):
            page.set_viewport_size({"width": width, "height": 900})
            working = page.locator(".working .scroll")
            assert working.evaluate("box => box.scrollWidth - box.clientWidth") == 0


@pytest.mark.usefixtures("token")
def test_the_page_asks_for_the_token_and_outlives_the_server(page, tmp_path, monkeypatch):
    # The rules for an address that others can reach, on one that they can't.
    monkeypatch.setattr("stream_nb.server.listener.is_loopback", lambda host: False)
    with serving(Pipeline([SPAM, HAM], state=tmp_path / "first")) as http:
        page.goto(str(http.base_url))
        page.locator("#token").fill("a slip")
        page.keyboard.press("Enter")
        expect(page.locator("#refusal")).to_have_text("The server refused that token.")
        page.locator("#token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(figure(page, "Events")).to_have_text("2")
    expect(page.locator("#status")).to_have_text("Offline")
    expect(page.locator("#trouble")).to_contain_text("These figures are from")
    with serving(Pipeline([SPAM] * 3, state=tmp_path / "second"), http.base_url.port):
        expect(figure(page, "Events")).to_have_text("3")
        expect(page.locator("#trouble")).to_be_hidden()
