"""A whole debate on the smallest real model. It shows that the path works, not that the model judges well."""

from scripts import hold

from counterpoint.graph import Record


def test_the_embedded_model_carries_a_debate_with_no_illegal_move(monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_THREADS", "1")
    given = {"proposal": "Đề nghị mở cửa hàng trà.\nThe rent is $900 a month, and sales will be $500, so we gain $400."}
    model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    record = Record.model_validate(
        hold(None, given, model=model, turn_words=20, stop_early=False, temperature=0, language="vi")
    )

    assert (record.rounds, len(record.calls), record.usage.failed_calls) == (2, 5, 0)
    assert record.decision.verdict
    assert record.decision.needs_human
    assert ["--model" in record.warnings[0], "Vietnamese" in record.warnings[1]] == [True, True]
    assert sum(call.cached_tokens > 50 for call in record.calls) >= 4
    assert max(call.prompt_tokens for call in record.calls) < 1000
    assert record.usage.cost == 0
