"""A decision at the desk binds what its maker saw, and the author gets none of the team's documents."""

import pytest
from bs4 import BeautifulSoup
from desk_forms import OWN, text_of

from counterpoint.debate.errors import StoreError
from counterpoint.graph import ScriptedModel
from counterpoint.runs import run

APPROVE = {"verdict": "APPROVED", "name": "cfo", "note": "The rights are ours."}


@pytest.fixture
def client(open_app):
    return open_app().test_client()


def approved(text):
    """The id of a debate, by another model than the desk's, that approves."""
    return run({"proposal": text}, models=ScriptedModel())["id"]


def test_a_contradicted_decision_returns_to_the_queue_and_stays_on_record(client, debated, store):
    store.decide(approved("A plan"), "APPROVED", note="Go ahead.", by="cfo")
    later = debated("A plan")
    row = text_of(client.get("/?show=waiting"), ".result")
    assert all(words in row for words in ("Needs revision", "Needs a person again", "Decided by cfo: Approved"))
    page = client.get(f"/debates/{later}")
    assert "Needs a person again A person's decision: Approved · cfo" in text_of(page, "#decision")
    assert "Your decision" in text_of(page, "#decide[open]")
    client.post(f"/debates/{later}", data=APPROVE | {"seen": 1}, headers=OWN)
    assert "again" not in text_of(client.get("/"), ".result") + text_of(client.get(f"/debates/{later}"), "#decision")


def test_a_decision_on_a_replaced_debate_is_not_saved_and_its_reason_is_shown(client, debated, store):
    shown, later = approved("A plan"), debated("A plan")
    response = client.post(f"/debates/{shown}", data=APPROVE, headers=OWN)
    assert store.get(later)["human_decisions"] == []
    assert (response.status_code, APPROVE["note"] in text_of(response, "#problem")) == (409, True)


def test_a_decision_on_an_earlier_version_is_not_saved(client, debated, store):
    first = debated("A plan")
    run({"proposal": "A better plan", "revises": store.get(first)}, models=ScriptedModel())
    assert client.post(f"/debates/{first}", data=APPROVE, headers=OWN).status_code == 409
    assert store.get(first)["human_decisions"] == []


def test_an_overruled_row_leads_with_the_persons_reason(client, debated):
    client.post(f"/debates/{debated('A plan')}", data=APPROVE, headers=OWN)
    assert text_of(client.get("/"), ".gist") == APPROVE["note"]


def test_a_name_with_an_underscore_is_served_and_nobody_signs_for_another(open_app, debated, store, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_TOKENS", f"finance:{'a' * 16},legal:{'b' * 16}")
    client, debate = open_app(other_names=["review_desk"]).test_client(), debated("A plan")
    site = {"base_url": "http://review_desk:8400", "headers": {"Origin": "http://review_desk:8400"}}
    assert client.post("/sign-in", data={"token": "a" * 16}, **site).status_code == 303
    form = BeautifulSoup(client.get(f"/debates/{debate}", **site).text, "html.parser").select("#decide [type=hidden]")
    client.post("/sign-in", data={"token": "b" * 16}, **site)
    response = client.post(f"/debates/{debate}", data=APPROVE | {one["name"]: one["value"] for one in form}, **site)
    assert store.get(debate)["human_decisions"] == []
    assert "Not saved" in text_of(response, "#problem")
    assert text_of(response, ".kept textarea") == APPROVE["note"]


def test_the_authors_draft_has_nothing_of_the_operators_background(client, store):
    secret = "Mai Tran earns 98,000 a year."
    objection = {"claim": f"It is too dear. {secret}", "passages": [1], "remedy": "rework"}
    model = ScriptedModel(turns={"critic": [{"points": [objection]}]}, rulings={"O1": "rework"})
    record = run({"proposal": "Hire a second analyst.", "background": secret}, models=model)
    store.decide(record["id"], "revise")
    copy = text_of(client.get(f"/debates/{record['id']}/note"), "textarea")
    assert ("It is too dear." in copy, "98,000" in copy, "Mai Tran" in copy) == (True, False, False)


def test_the_authors_draft_has_nothing_of_a_cited_payroll_row(client, store, tmp_path):
    (tmp_path / "payroll.csv").write_text("Name,Role,Salary\nMai Tran,analyst,98000\n")
    objection = {"claim": "An analyst costs 98,000.", "passages": [1, 2], "remedy": "rework"}
    critic = [{"searches": ["analyst salary"], "points": [objection]}]
    model = ScriptedModel(turns={"critic": critic}, rulings={"O1": "rework"})
    record = run({"proposal": "Hire a second analyst."}, models=model, context={"library": [tmp_path / "payroll.csv"]})
    assert "Mai Tran" in client.get(f"/debates/{record['id']}").text
    store.decide(record["id"], "revise")
    copy = text_of(client.get(f"/debates/{record['id']}/note"), "textarea")
    assert [secret for secret in ("Mai", "98", "payroll") if secret in copy] == []


def test_a_reason_that_the_store_could_not_save_is_kept(client, debated, store, monkeypatch):
    def fail(*_, **__):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(store, "decide", fail)
    response = client.post(f"/debates/{debated('A plan')}", data=APPROVE, headers=OWN)
    assert (response.status_code, text_of(response, ".kept textarea")) == (500, APPROVE["note"])
