"""95% intervals and paired tests over problems. The samples of one problem are one cluster."""

from collections.abc import Sequence
from math import isclose, sqrt
from statistics import NormalDist, fmean, pvariance
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 19_999


def rate_interval(rates: Sequence[float], mean: float | None = None) -> tuple[float, float]:
    """Wilson's interval, on the number of independent trials that the problems are worth.

    With one sample a problem that is the number of problems. With more, it is Kish's effective
    size. One problem's worth of all-or-nothing variance is mixed in, so that a few problems whose
    rates happen to agree do not give an interval of no width. `mean` is the score, where the
    rates are those of clusters that do not weigh alike.
    """
    problems = len(rates)
    if mean is None:
        mean = fmean(rates)
    all_or_nothing = mean * (1 - mean)
    variance = (problems * pvariance(rates) + all_or_nothing) / (problems + 1)
    trials = problems * all_or_nothing / variance if all_or_nothing else problems
    centre = mean + Z**2 / (2 * trials)
    spread = Z * sqrt(all_or_nothing / trials + Z**2 / (4 * trials**2))
    scale = 1 + Z**2 / trials
    return _clamped((centre - spread) / scale, (centre + spread) / scale, mean, minimum=0)


def difference_interval(differences: Sequence[float]) -> tuple[float, float]:
    """Bonett and Price's (2012) interval for paired rates, on each problem's difference.

    It adds one problem won and one lost to Wald's. With several samples a problem those two count
    for as much as the largest difference seen.
    """
    weight = max(map(abs, differences)) or 1.0
    padded = [*differences, weight, -weight]
    centre = fmean(padded)
    spread = Z * sqrt(pvariance(padded) / len(padded))
    return _clamped(centre - spread, centre + spread, fmean(differences), minimum=-1)


def _clamped(low: float, high: float, mean: float, minimum: float) -> tuple[float, float]:
    """The interval, widened to hold the mean, and cut to the values that are possible."""
    return max(minimum, min(low, mean)), min(1.0, max(high, mean))


class PairedTest(NamedTuple):
    name: str
    p: float  # two-sided


def paired_test(differences: Sequence[float], *, clustered: bool) -> PairedTest:
    """Tests whether two runs differ, given each problem's difference.

    If they are alike, each difference is as likely to have the other sign.
    """
    from scipy import stats  # takes a second

    changed = [difference for difference in differences if difference]
    if all(isclose(abs(difference), abs(changed[0])) for difference in changed):
        wins = sum(difference > 0 for difference in changed)
        p = stats.binomtest(wins, len(changed)).pvalue if changed else 1
        return PairedTest("exact sign-flip" if clustered else "exact McNemar", float(p))
    result = stats.permutation_test(
        (changed,),
        lambda flipped, axis: abs(flipped.sum(axis)),
        permutation_type="samples",
        alternative="greater",
        n_resamples=RESAMPLES,
        batch=1000,
        rng=0,
    )
    exact = 2 ** len(changed) <= RESAMPLES
    return PairedTest("exact sign-flip" if exact else "sampled sign-flip", float(result.pvalue))
