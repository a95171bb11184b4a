"""95% intervals for a mean over problems. The samples of one problem are one cluster."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean, pvariance

Z = NormalDist().inv_cdf(0.975)


def rate_interval(rates: Sequence[float], mean: float | None = None) -> tuple[float, float]:
    """Wilson's interval, on the number of independent trials that the problems are worth.

    With one sample a problem that is the number of problems. With more, it is Kish's effective
    size. One problem's worth of all-or-nothing variance is mixed in, so that a few problems whose
    rates happen to agree do not give an interval of no width. `mean` is the score, where the
    rates are those of clusters that do not weigh alike.
    """
    problems, mean = len(rates), fmean(rates) if mean is None else mean
    all_or_nothing = mean * (1 - mean)
    variance = (problems * pvariance(rates) + all_or_nothing) / (problems + 1)
    trials = problems * all_or_nothing / variance if all_or_nothing else problems
    centre = mean + Z**2 / (2 * trials)
    spread = Z * sqrt(all_or_nothing / trials + Z**2 / (4 * trials**2))
    scale = 1 + Z**2 / trials
    return _clamped((centre - spread) / scale, (centre + spread) / scale, mean, least=0)


def difference_interval(differences: Sequence[float]) -> tuple[float, float]:
    """Bonett and Price's (2012) interval for paired rates, on each problem's difference.

    It adds one problem won and one lost to Wald's. With several samples a problem those two count
    for as much as the largest difference seen.
    """
    weight = max(map(abs, differences)) or 1.0
    padded = [*differences, weight, -weight]
    centre, spread = fmean(padded), Z * sqrt(pvariance(padded) / len(padded))
    return _clamped(centre - spread, centre + spread, fmean(differences), least=-1)


def _clamped(low: float, high: float, mean: float, least: float) -> tuple[float, float]:
    return max(least, min(low, mean)), min(1.0, max(high, mean))
