import json

import pytest
from loopback import error

from counterpoint.debate.calibration import uncalibrated
from counterpoint.evals import Case, Target, calibrate
from counterpoint.evals.calibration import Observation, fit
from counterpoint.graph import InputError, Record, StoreError, build_graph
from counterpoint.models.config.calibrations import calibration_file, recalibrated, save_calibration
from counterpoint.runs import run

TERMS = {"max_rounds": 2}


def observed(confidence, agreed, cases, flagged=False):
    return [Observation(confidence, number < agreed, flagged) for number in range(cases)]


def fitted(observations, setup="s", failed=0):
    return fit(observations, failed, 0.95, 0.95, "verdict", setup=setup, models=[])


def reasons(record):
    return [reason["code"] for reason in record["decision"]["needs_human_reasons"]]


def test_ninety_agreeing_cases_are_the_fewest():
    enough, short = fitted(observed(100, 90, 90)), fitted(observed(100, 89, 89))
    assert (enough.threshold, enough.share, enough.cases_needed) == (0, 1, 90)
    assert (short.threshold, short.share) == (None, 0)


def test_cases_that_go_to_a_person_anyway_do_not_vouch_for_the_rest():
    calibration = fitted(observed(100, 5000, 5000, flagged=True) + observed(100, 80, 100))
    assert calibration.threshold is None


def test_the_lowest_sure_threshold_is_chosen_and_failures_count_in_the_share():
    calibration = fitted(observed(100, 200, 200) + observed(85, 199, 200) + observed(72, 40, 80), failed=20)
    assert (calibration.threshold, calibration.share) == (80, 0.8)
    assert [calibration.confidence(score) for score in (0, 36, 72, 85, 100)] == [0, 25, 50, 99, 99]


def test_confidence_never_falls_as_the_score_rises():
    calibration = fitted(observed(50, 9, 10) + observed(70, 5, 20) + observed(90, 30, 31) + observed(100, 1, 1))
    curve = list(map(calibration.confidence, range(101)))
    assert curve == sorted(curve) and curve[-1] < 100


@pytest.fixture
def in_force(dictated):
    """A calibration whose threshold is 90, and a way to debate under it."""
    setup = Target(context=TERMS, models=dictated).describe()["setup"]
    save_calibration(fitted(observed(90, 196, 198) + observed(85, 59, 98) + observed(50, 19, 98), setup))
    return lambda given, **more: build_graph(models=dictated).invoke(given, context=TERMS | more)


def test_a_calibration_sets_confidence_and_only_adds_a_reason(in_force):
    sure = in_force({"proposal": "Buy a van."})
    assert (sure["decision"]["confidence"], sure["decision"]["calibrated"], reasons(sure)) == (98, True, [])
    split = in_force({"proposal": "A van.\ndebate=condition second=fatal"})
    assert (split["decision"]["confidence"], reasons(split)) == (20, ["close_call", "judges_split", "below_threshold"])
    assert [uncalibrated(Record(**record)).confidence for record in (sure, split)] == [90, 50]
    assert recalibrated(split) == split


def test_it_applies_to_no_other_setup_and_to_no_motion(in_force):
    for record in (
        in_force({"proposal": "Buy a van."}, critic_prompt="Be harsh."),
        in_force({"proposal": "Buy a van."}, judges=1),
        in_force({"motion": "Vans are good."}),
    ):
        assert not record["decision"]["calibrated"] and "below_threshold" not in reasons(record)


@pytest.mark.parametrize("stored", ["{", "[]", '{"format_version": 2}', fitted([]).model_dump_json()])
def test_one_that_cannot_be_read_sends_the_decision_to_a_person(in_force, dictated, stored):
    calibration_file(Target(context=TERMS, models=dictated).describe()["setup"]).write_text(stored)
    record = in_force({"proposal": "Buy a van."})
    assert reasons(record) == ["degraded"] and "calibration could not be read" in record["warnings"][0]


def test_calibrating_end_to_end(cli, model, table):
    file = table(*[("APPROVED", "me")] * 3)
    few = cli("calibrate", file)
    assert "Too few cases, so nothing is automated" in few.stdout and "at least 90" in few.stdout
    assert reasons(run({"proposal": "Buy a van."})) == ["below_threshold"]

    # Debates held under the first calibration are as good for the second as any.
    file = table(*[("APPROVED", "me")] * 28, *[("APPROVED", "debate=condition second=fatal")] * 2)
    made = json.loads(cli("calibrate", file, "--agreement", "80%", "--json").stdout)
    assert (made["threshold"], made["share"], made["curve"]) == (0, 28 / 30, [[50, 25], [90, 97]])
    cli("calibrate", table(("APPROVED", "me")), "--dry-run")
    assert reasons(record := run({"proposal": "Buy a bike."})) == []
    assert record["decision"]["confidence"] == 97

    assert cli("calibrate", "--remove").exit_code == 0
    assert not run({"proposal": "Buy a bus."})["decision"]["calibrated"]
    assert cli("calibrate", "--remove").exit_code == 2


def test_a_calibration_is_renewed_beside_an_outdated_one(dictated):
    save_calibration(fitted([], "of another model"))
    cases = [Case(str(number), f"Buy van {number}.", "APPROVED") for number in range(7)]
    assert calibrate(cases, agreement=0.5, models=dictated, context=TERMS).threshold == 0


def test_a_damaged_calibration_is_named_before_any_call(in_force, dictated):
    calibration_file(Target(context=TERMS, models=dictated).describe()["setup"]).write_text("{")
    with pytest.raises(StoreError, match="damaged"):
        calibrate([Case("a", "Buy a van.", "APPROVED")], models=dictated, context=TERMS)
    assert not dictated.prompts


def test_a_calibration_of_ones_own_graph_applies_to_that_graph(dictated):
    graph = build_graph(models=dictated, settings={"preset": "solo", "criteria": ["Cheap"]})
    calibrate([Case("a", "Buy a van.", "APPROVED")], graph=graph)
    assert "below_threshold" in reasons(graph.invoke({"proposal": "Buy a bus."}))


def test_a_repeated_proposal_is_one_case(dictated):
    cases = [Case(str(number), "Buy a van.", "APPROVED") for number in range(100)]
    calibration = calibrate(cases, models=dictated, context=TERMS)
    assert (calibration.cases, calibration.threshold, calibration.curve) == (1, None, [])
    with pytest.raises(InputError, match="two verdicts"):
        calibrate([*cases, Case("x", "Buy a  van.", "REJECTED")], models=dictated)


def test_an_outage_leaves_the_calibration_alone(cli, model, table, own_environment):
    model.intercept = lambda _: error(500, "Down")
    assert cli("calibrate", table(("APPROVED", "me"))).exit_code == 3
    assert not (own_environment / "calibrations").exists()


@pytest.mark.parametrize("agreement", ["0", "1", "100%", "nan", "most"])
def test_an_agreement_that_cannot_be_shown_is_refused(cli, model, table, agreement):
    assert cli("calibrate", table(("APPROVED", "me")), "--agreement", agreement).exit_code == 2
    assert model.received == []
