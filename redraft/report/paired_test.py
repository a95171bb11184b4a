"""Whether two runs differ by more than chance, from each problem's difference in pass rate."""

from collections.abc import Sequence
from math import isclose
from typing import NamedTuple

RESAMPLES = 19_999


class PairedTest(NamedTuple):
    name: str
    p: float  # two-sided


def paired_test(differences: Sequence[float], *, clustered: bool) -> PairedTest:
    """If the runs are alike, each problem's difference is as likely to have the other sign."""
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
