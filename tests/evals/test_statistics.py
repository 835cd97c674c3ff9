"""The bound and the intervals, against teams whose true agreement is known. Run with -s to see the figures."""

import random

import pytest
from scipy.stats import binomtest

from counterpoint.evals.calibration import Observation, fit
from counterpoint.evals.intervals import difference, share

LEVELS = (60, 72, 85, 90, 100)
TEAMS = 500


def simulate(truth, cases):
    """How often a threshold is chosen, how often its true agreement is under 95%, and the same with no bound."""
    rng, chosen, broken, naive = random.Random(0), 0, 0, 0

    def falls_short(threshold):
        kept = [agreement for level, agreement in zip(LEVELS, truth, strict=True) if level >= threshold]
        return sum(kept) / len(kept) < 0.95

    for _ in range(TEAMS):
        draws = rng.choices(list(zip(LEVELS, truth, strict=True)), k=cases)
        # A fifth are flagged and always agree, which would flatter a bound that counted them.
        seen = [Observation(level, (flag := rng.random() < 0.2) or rng.random() < p, flag) for level, p in draws]
        calibration = fit(seen, 0, 0.95, 0.95, "verdict", setup="", models=[])
        if calibration.threshold is not None:
            chosen, broken = chosen + 1, broken + falls_short(calibration.threshold)
        looks_good = [trial for trial in calibration.trials if trial.agreed >= 0.95 * trial.cases]
        naive += bool(looks_good) and falls_short(looks_good[0].threshold)
    print(f"\n{truth}, {cases} cases: automates {chosen / TEAMS:.1%}, wrongly {broken / TEAMS:.1%}", end="")
    print(f"; with no bound, wrongly {naive / TEAMS:.1%}")
    return chosen / TEAMS, broken / TEAMS, naive / TEAMS


@pytest.mark.parametrize(("truth", "cases"), [((0.949,) * 5, 600), ((0.8, 0.9, 0.93, 0.95, 0.96), 600)])
def test_the_bound_holds_where_the_truth_falls_just_short(truth, cases):
    _, broken, naive = simulate(truth, cases)
    assert broken <= 0.05 < naive


def test_a_good_model_is_automated():
    chosen, broken, _ = simulate((0.7, 0.9, 0.99, 0.99, 0.995), 600)
    assert chosen > 0.9 and broken <= 0.05


@pytest.mark.parametrize(("count", "total"), [(0, 16), (5, 16), (16, 16), (87, 100)])
def test_a_share_has_wilsons_interval(count, total):
    found = share([True] * count + [False] * (total - count) + [None])
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("ours", "theirs", "cases"), [(0.2, 0.1, 16), (0.05, 0, 16), (0.3, 0.2, 100)])
def test_a_paired_interval_covers_the_true_difference(ours, theirs, cases):
    rng, pairs = random.Random(0), [(True, False), (False, True), (True, True)]
    found = [difference(rng.choices(pairs, [ours, theirs, 1 - ours - theirs], k=cases)) for _ in range(2000)]
    assert sum(one.low <= ours - theirs <= one.high for one in found) >= 0.94 * len(found)
    assert all(one.high - one.low < 4 / cases**0.5 for one in found)


def test_odds_that_are_all_high_are_still_told_apart():
    sure = [Observation(97, True, False)] * 100
    less_sure = [Observation(92, number % 2 == 0, False) for number in range(40)]
    close_calls = [Observation(55, False, True)] * 10
    assert fit(sure + less_sure + close_calls, 0, 0.95, 0.95, "verdict", setup="", models=[]).threshold == 95
