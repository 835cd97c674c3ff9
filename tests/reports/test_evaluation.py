from bs4 import BeautifulSoup

from counterpoint.evals import Case, evaluate_decisions
from counterpoint.graph import ScriptedModel
from counterpoint.reports.evaluation import _conclusion, evaluation_to_html, evaluation_to_text


def test_one_sentence_compares_the_debate_with_each_baseline():
    gaps = {"single": (0.1, 0.5), "vote": (-0.1, 0.2), "full": (-0.2, -0.01), "title": (0.2, 0.6)}
    share = {"value": 0.8, "count": 4, "total": 5, "low": 0, "high": 1}
    evaluation = {
        "match": "approval",
        "votes": 3,
        "systems": {name: {"approval_agreement": share} for name in ["debate", *gaps]},
        "differences": {name: {"approval_agreement": {"low": low, "high": high}} for name, (low, high) in gaps.items()},
    }
    assert _conclusion(evaluation) == (
        "On approving or not, the debate agreed with 80% of the labels, which is better than “One call”, “Title only”; "
        "not clearly different from “Vote of 3”; worse than “No early stop”."
    )
    assert _conclusion(evaluation | {"differences": {}}).endswith("80% of the labels, and no baseline was run.")


def test_yes_or_no_labels_are_not_judged_on_four_verdicts():
    cases = [Case(id="a", proposal="Buy a van.", verdict="APPROVED")]
    found = evaluate_decisions(cases, models=ScriptedModel(), baselines=["single"], match="approval")
    for render in (evaluation_to_text, evaluation_to_html):
        shown = render(found.model_dump(mode="json"))
        assert all(words in shown for words in ("Agreement, approve or not", "False among those", "both decided"))
        assert "four verdicts" not in shown


def test_with_yes_or_no_labels_green_is_agreement_and_never_a_failure():
    cases = [Case(id="a", proposal="Buy a van.", verdict="REJECTED")]
    found = evaluate_decisions(cases, models=ScriptedModel(), baselines=[], match="approval")
    page = BeautifulSoup(evaluation_to_html(found.model_dump(mode="json")), "html.parser")
    approved, *_, rejected = ([cell["class"][0] for cell in row("td")] for row in page.select(".matrix tbody tr"))
    assert approved == ["holds", "holds", "plain", "plain", "plain"]
    assert rejected == ["fails", "fails", "holds", "holds", "plain"]
    assert "counterpoint calibrate" in page.text
