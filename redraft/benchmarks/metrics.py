"""pass@k."""

from collections.abc import Sequence
from math import comb
from statistics import fmean

from redraft.records import Attempt


def pass_at_k(samples: int, correct: int, k: int) -> float:
    """The unbiased estimator of Chen et al. (2021), in exact integers up to the one division."""
    draws = comb(samples, k)
    return (draws - comb(samples - correct, k)) / draws


def pass_rates(problems: Sequence[Sequence[Attempt]]) -> dict[str, float]:
    """pass@k for every k that all the problems have samples for."""
    if not problems:
        return {}
    correct = {"pass": [sum(attempt.passed for attempt in samples) for samples in problems]}
    if any(attempt.base_passed is not None for samples in problems for attempt in samples):
        correct["base_pass"] = [sum(bool(a.base_passed) for a in samples) for samples in problems]
    sizes = [len(samples) for samples in problems]
    return {
        f"{name}@{k}": fmean(pass_at_k(n, c, k) for n, c in zip(sizes, counts, strict=True))
        for name, counts in correct.items()
        for k in range(1, min(sizes) + 1)
    }
