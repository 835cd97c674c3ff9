from counterpoint.evals import Case, evaluate_decisions
from counterpoint.graph import ScriptedModel
from counterpoint.reports.evaluation import _conclusion, evaluation_to_html, evaluation_to_text


def system(agreement, tokens, cost=None):
    share = {"value": agreement, "count": 1, "total": 1, "low": 0, "high": 1}
    return {"approval_agreement": share, "means": {"tokens": tokens, "cost": cost}}


def test_one_sentence_compares_the_debate_with_each_baseline():
    gaps = {"single": (0.1, 0.5), "vote": (-0.1, 0.2), "full": (-0.2, -0.01), "title": (0.2, 0.6)}
    evaluation = {
        "match": "approval",
        "votes": 3,
        "systems": {
            "debate": system(0.8, 300, 0.3),
            "single": system(0.5, 100, 0.05),
            "vote": system(0.75, 300),
            "full": system(0.9, 600),
            "title": system(0.4, 30),
        },
        "differences": {name: {"approval_agreement": {"low": low, "high": high}} for name, (low, high) in gaps.items()},
    }
    assert _conclusion(evaluation) == (
        "On approving or not, the debate agreed with 80% of the labels, which is better than one call and the title "
        "alone; not clearly different from a vote of 3; worse than a full-length debate; the debate used from 0.5 "
        "times as many tokens as a full-length debate to 10.0 times as many tokens as the title alone."
    )
    assert _conclusion(evaluation | {"differences": {"single": evaluation["differences"]["single"]}}).endswith(
        "80% of the labels, which is better than one call (50%); the debate cost 6.0 times as much as one call."
    )
    assert _conclusion(evaluation | {"differences": {}}).endswith("80% of the labels, and no baseline was run.")


def test_yes_or_no_labels_are_not_judged_on_four_verdicts():
    cases = [Case(id="a", proposal="Buy a van.", verdict="APPROVED")]
    found = evaluate_decisions(cases, models=ScriptedModel(), baselines=["single"], match="approval")
    for render in (evaluation_to_text, evaluation_to_html):
        shown = render(found.model_dump(mode="json"))
        assert all(words in shown for words in ("Agreement, approve or not", "False among those", "both decided"))
        assert "four verdicts" not in shown
