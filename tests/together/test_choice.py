import json

import pytest

from counterpoint.graph import InputError, ModelError, ScriptedModel
from counterpoint.runs import Store, choose

BIDS = {
    "oak.md": "Oak\n600 mirrors at 520 each.",
    "ash.md": "Ash <b>\n600 mirrors at 640 each.",
    "elm.md": "Elm\nAsk us.",
}


def script(odds=(90, 10, 0), none=0, expression="600 * 520"):
    costs = [{"what": "Mirrors", "expression": expression}, {"what": "Rebate", "expression": "-1500.5"}]
    columns = [{"option": f"B{n}", "values": [f"<{n}> | days"], "costs": costs[: 3 - n]} for n in (1, 2, 3)]
    options = [{"option": f"B{n}", "odds": share} for n, share in enumerate(odds, 1)]
    return ScriptedModel(
        together={
            "tabulator": {"terms": ["Delivery"], "total": "Total cost", "options": columns},
            "chooser": {"reason": "Cheapest.", "would_change": "A discount.", "options": options, "none": none},
        }
    )


def test_code_works_out_the_totals_and_the_order_of_options_decides_nothing(tmp_path):
    first, second = script(), script()
    choice = choose(BIDS, brief="Buy 600 mirrors.", models=first)
    other = choose(dict(reversed(BIDS.items())), brief="Buy 600 mirrors.", models=second, home=tmp_path)
    totals = {column["name"]: column["total"] for column in choice["table"]["columns"]}
    assert (totals[choice["choice"]], totals[choice["runner_up"]], choice["needs_human"]) == (310499.5, 312000, False)
    assert "310499.5" in first.prompts[-1]
    assert first.prompts[-2:] == second.prompts[-2:]
    assert other["choice"] == choice["choice"]
    assert all("Buy 600 mirrors." in prompt for prompt in first.prompts)


def test_the_options_are_no_approvals_and_the_same_choice_costs_nothing():
    model = script()
    choice = choose(BIDS, models=model)
    model.prompts.clear()
    assert (choose(BIDS, models=model)["table"], model.prompts) == (choice["table"], [])
    with Store() as store:
        assert store.list() == []


def test_a_close_choice_asks_for_a_person_and_none_may_do(tmp_path):
    close = choose(BIDS, models=script((55, 45, 0)))
    assert (close["needs_human"], close["needs_human_reasons"]) == (True, ["close_call"])
    none = choose(BIDS, models=script((5, 0, 0), none=95), home=tmp_path)
    assert (none["choice"], none["runner_up"], none["needs_human"]) == (None, None, False)


def test_a_pick_that_its_own_review_refused_asks_for_a_person():
    model = script()
    model.judgements = [{"findings": [{"claim": "It breaks a rule.", "remedy": "fatal", "passages": [1]}]}]
    assert choose(BIDS, models=model)["needs_human_reasons"] == ["doubted"]


def test_a_failure_is_never_a_choice():
    with pytest.raises(ModelError, match="cannot be worked out"):
        choose(BIDS, models=script(expression="a lot"), context={"retries": 0})
    with pytest.raises(InputError, match="two options"):
        choose({"oak": "Oak"}, models=script())


def test_the_command_prints_a_table_and_writes_a_page(server, cli, tmp_path):
    server.script = script()
    for name, text in BIDS.items():
        (tmp_path / name).write_text(text)
    command = ("choose", *(tmp_path / name for name in BIDS), "--model", "gpt-4.1", "--as-of", "2026-10-17")
    printed = cli(*command, "--html", tmp_path / "choice.html").stdout
    choice = json.loads(cli(*command, "--json").stdout)
    assert all(words in printed for words in (f"The pick: {choice['choice']}", "310,499.50", "<1> | days"))
    assert "&lt;1&gt; | days" in (tmp_path / "choice.html").read_text()
    assert cli("show", choice["reviews"]["oak.md"]["id"]).exit_code == 0
    assert cli("delete", *(review["id"] for review in choice["reviews"].values())).exit_code == 0
    assert cli("show", choice["reviews"]["oak.md"]["id"]).exit_code == 2
    assert "Today is 2026-10-17" in server.received[-1].prompt
    assert cli(*command, "--fresh", "--max-cost", "0.000001").exit_code == 2
