"""A condition is open until a decider closes it, and the approval stands meanwhile."""

import json

import pytest

from counterpoint.graph import ScriptedModel
from counterpoint.runs import Store, run


def review(text="Sublet the first floor.", condition="Get the landlord's consent.", **given):
    point = {"claim": condition, "passages": [1], "remedy": "condition"}
    model = ScriptedModel(turns={"critic": [{"points": [point]}]}, rulings={"O1": "condition"})
    return run({"proposal": text, **given}, models=model if condition else ScriptedModel(), fresh=True)


@pytest.fixture
def listed(cli):
    return lambda *flags: json.loads(cli("conditions", "--json", *flags).stdout)


def test_the_judges_and_a_deciders_own_are_tracked_until_closed(cli, listed):
    record = review()
    assert [one["text"] for one in listed()] == record["decision"]["conditions"] != []
    assert cli("decide", record["id"], "conditions", "--condition", "Insure it.", "--by", "cfo").exit_code == 0
    judges, own = (one["id"] for one in listed())
    cli("conditions", own, "--owner", "Lan", "--due", "2020-01-31")
    assert [(one["id"], one["owner"], one["overdue"]) for one in listed()] == [
        (own, "Lan", True),
        (judges, None, False),
    ]
    assert "overdue" in cli("conditions").stdout
    assert "Insure it." in cli("show", record["id"]).stdout

    cli("conditions", own, "met", "--proof", "Policy 77", "--by", "cfo")
    cli("conditions", judges, "waived", "--by", "legal")
    assert listed() == []
    assert [(one["status"], one["by"], one["proof"], bool(one["at"]), one["overdue"]) for one in listed("--all")] == [
        ("met", "cfo", "Policy 77", True, False),
        ("waived", "legal", None, True, False),
    ]
    with Store() as store:
        assert [entry.final_verdict for entry in store.list()] == ["APPROVED_WITH_CONDITIONS"]
    assert "met already" in cli("conditions", own, "waived").stderr
    cli("conditions", own, "open")
    assert [one["id"] for one in listed()] == [own]


def test_approving_with_conditions_needs_one(cli, listed, tmp_path):
    debate = review(condition=None)["id"]
    (sheet := tmp_path / "results.csv").write_text(f"debate_id,human_verdict\n{debate},conditions")
    for refused in (cli("decide", debate, "conditions"), cli("decide", "--from", sheet)):
        assert (refused.exit_code, "at least one" in refused.stderr) == (2, True)
    assert cli("decide", debate, "reject", "--condition", "Insure it.").exit_code == 2
    cli("decide", debate, "conditions", "--note", "Insure it.")
    assert [one["text"] for one in listed()] == ["Insure it."]


@pytest.mark.parametrize("ending", ["approve", "reject", "delete", "revise"])
def test_conditions_end_with_their_approval(cli, listed, ending):
    record = review()
    cli("conditions", listed()[0]["id"], "--owner", "Lan")
    if ending == "revise":
        review("Sublet nothing.", None, revises=record)
    else:
        cli(*(["delete", record["id"]] if ending == "delete" else ["decide", record["id"], ending]))
    assert listed("--all") == []


def test_a_later_debate_does_not_reword_what_a_person_approved(cli, listed):
    cli("decide", review()["id"], "conditions")
    before = [(one["id"], one["text"]) for one in listed()]
    review(condition="Ask the owner.")
    assert [(one["id"], one["text"]) for one in listed()] == before != []


def test_a_next_version_is_checked_against_a_deciders_own_condition():
    with Store() as store:
        decided = store.decide(review(condition=None)["id"], "conditions", conditions=["Insure it."])
    assert "Insure it." in [point["claim"] for point in review("Sublet less.", None, revises=decided)["points"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([99, "met"], "lists them"),
        ([1, "done"], "met, waived"),
        ([1, "--due", "4/3"], "year, month"),
        (["--owner", "a"], "number"),
    ],
)
def test_a_mistake_is_named(cli, arguments, message):
    review()
    result = cli("conditions", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
