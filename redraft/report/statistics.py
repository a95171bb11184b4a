"""95% intervals and paired tests over problems. The samples of one problem are one cluster."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from math import sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 19_999
SIGNIFICANCE = 0.05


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
    variance = (problems * _variance(rates) + all_or_nothing) / (problems + 1)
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
    spread = Z * sqrt(_variance(padded) / len(padded))
    return _clamped(centre - spread, centre + spread, fmean(differences), minimum=-1)


def _variance(values: Sequence[float]) -> float:
    """Exactly `statistics.pvariance`, but quick where there are few distinct values."""
    counts = {Fraction(value): count for value, count in Counter(values).items()}
    mean = sum(value * count for value, count in counts.items()) / Fraction(len(values))
    return float(sum((value - mean) ** 2 * count for value, count in counts.items()) / len(values))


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
    changed = [difference for difference in differences if difference]
    sizes = Counter(round(abs(difference), 12) for difference in changed)
    if len(sizes) <= 1:
        wins = sum(difference > 0 for difference in changed)
        name = "exact sign-flip" if clustered else "exact McNemar"
        return PairedTest(name, _sign_test(wins, len(changed)))

    import numpy  # most commands need none

    observed = abs(sum(changed)) - 1e-9  # a tie counts, however it was rounded
    if 2 ** len(changed) <= RESAMPLES:
        totals = numpy.array(list(product((1, -1), repeat=len(changed)))) @ changed
        return PairedTest("exact sign-flip", float(numpy.mean(abs(totals) >= observed)))
    # Among differences of one size, all that matters is how many get a plus.
    random = numpy.random.default_rng(0)
    totals = numpy.zeros(RESAMPLES)
    for size, count in sorted(sizes.items()):
        totals += size * (2 * random.binomial(count, 0.5, RESAMPLES) - count)
    as_extreme = int(numpy.sum(abs(totals) >= observed))
    return PairedTest("sampled sign-flip", (as_extreme + 1) / (RESAMPLES + 1))


def _sign_test(wins: int, total: int) -> float:
    """The chance that fair coins fall at least as unevenly."""
    ways = tail = 1
    for heads in range(min(wins, total - wins)):
        ways = ways * (total - heads) // (heads + 1)
        tail += ways
    return min(1.0, 2 * tail / (1 << total))


def is_within_noise(p: float, interval: tuple[float, float]) -> bool:
    low, high = interval
    return p >= SIGNIFICANCE or low <= 0 <= high


def finding(difference: float, *, within_noise: bool) -> str:
    """What a tested difference amounts to, in the words of a table."""
    if within_noise:
        return "within noise"
    return f"{'ahead' if difference > 0 else 'behind'}, beyond noise"
