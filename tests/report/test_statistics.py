import itertools
import random
from math import comb
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from redraft.benchmarks.metrics import pass_at_each_k, pass_rates
from redraft.records import Attempt, Status
from redraft.report.statistics import difference_interval, paired_test, rate_interval

TRIALS = 1500


def outcomes(passed, problems):
    return [1.0] * passed + [0.0] * (problems - passed)


@pytest.mark.parametrize(("passed", "problems"), [(131, 164), (0, 20), (20, 20), (1, 29), (1, 1)])
def test_one_sample_a_problem_gives_wilsons_interval(passed, problems):
    wilson = binomtest(passed, problems).proportion_ci(method="wilson")
    assert rate_interval(outcomes(passed, problems)) == pytest.approx(tuple(wilson), abs=1e-9)


def test_the_paired_interval_is_bonett_and_prices():
    # Their formula, in counts: p = (n + 1) / (N + 2) for each kind of discordant pair.
    better, worse = (28 + 1) / 166, (8 + 1) / 166
    spread = 1.959964 * ((better + worse - (better - worse) ** 2) / 166) ** 0.5
    expected = (better - worse - spread, better - worse + spread)
    assert difference_interval([1] * 28 + [-1] * 8 + [0] * 128) == pytest.approx(expected)


@pytest.mark.parametrize(("better", "worse"), [(28, 8), (5, 0), (3, 3), (0, 0), (0, 1)])
def test_one_sample_a_problem_gives_the_exact_mcnemar_test(better, worse):
    tail = sum(comb(better + worse, k) for k in range(min(better, worse) + 1))
    test = paired_test([1] * better + [-1] * worse + [0] * 50, clustered=False)
    assert test == ("exact McNemar", pytest.approx(min(1, 2 * tail / 2 ** (better + worse))))


def test_several_samples_a_problem_flip_whole_problems():
    fifths = [3, 1, -1, 2, 5, 2, -2, 4]
    totals = [sum(flipped) for flipped in itertools.product(*((n, -n) for n in fifths))]
    expected = fmean(abs(total) >= sum(fifths) for total in totals)
    test = paired_test([n / 5 for n in [*fifths, 0]], clustered=True)
    assert test == ("exact sign-flip", pytest.approx(expected))


def test_many_clustered_problems_come_near_the_exact_value():
    halves = [2] * 9 + [-2] * 4 + [1] * 12 + [-1] * 8
    exact = sum(
        comb(13, large) * comb(20, small)
        for large, small in itertools.product(range(14), range(21))
        if abs(2 * (2 * large - 13) + 2 * small - 20) >= sum(halves)
    )
    test = paired_test([n / 2 for n in halves], clustered=True)
    assert test.p == pytest.approx(exact / 2**33, abs=0.01)


def rate(chance, samples, luck):
    return sum(luck.random() < chance for _ in range(samples)) / samples


@pytest.mark.parametrize(("problems", "samples"), [(164, 1), (164, 5), (40, 10)])
def test_intervals_cover_the_truth_about_95_times_in_100(problems, samples):
    luck = random.Random(0)
    rate_covered = difference_covered = 0
    for _ in range(TRIALS):
        # Most problems are either easy or hard. The mean is 0.7, and B mends a fifth of the rest.
        chances = [luck.betavariate(0.7, 0.3) for _ in range(problems)]
        a = [rate(chance, samples, luck) for chance in chances]
        b = [rate(chance + (1 - chance) / 5, samples, luck) for chance in chances]
        low, high = rate_interval(a)
        rate_covered += low <= 0.7 <= high
        low, high = difference_interval([right - left for left, right in zip(a, b, strict=True)])
        difference_covered += low <= 0.06 <= high
    assert 0.93 <= rate_covered / TRIALS <= 0.97
    assert 0.93 <= difference_covered / TRIALS <= 0.97


@given(st.lists(st.booleans(), min_size=1, max_size=9), st.data())
def test_pass_at_k_is_the_share_of_draws_that_hold_a_pass(passes, data):
    k = data.draw(st.integers(1, len(passes)))
    expected = fmean(map(any, itertools.combinations(passes, k)))
    assert pass_at_each_k(len(passes), sum(passes), k)[-1] == pytest.approx(expected)


@pytest.mark.parametrize("correct", [0, 1, 37, 5000, 10_000])
def test_pass_at_k_stays_exact_for_many_samples(correct):
    attempt = Attempt(task="t", task_id="0", sample=0, round=0, reply="", code="", status="passed")
    failed = attempt.updated(status=Status.TIMEOUT)
    rates = pass_rates([[attempt] * correct + [failed] * (10_000 - correct)])
    assert list(rates) == [f"pass@{k}" for k in range(1, 10_001)]
    for k in (1, 2, 10, 100, 999, 5000, 9999, 10_000):
        draws = comb(10_000, k)
        assert rates[f"pass@{k}"] == (draws - comb(10_000 - correct, k)) / draws
