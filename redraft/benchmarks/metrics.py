"""The metrics that several tasks share."""

from collections.abc import Sequence
from functools import cache, partial
from statistics import fmean

from redraft.records import Attempt
from redraft.suites.text import corpus_bleu

Samples = Sequence[Sequence[Attempt]]  # for each problem, an attempt of each of its samples


def pass_at_each_k(samples: int, correct: int, most: int) -> list[float]:
    """The unbiased estimator of Chen et al. (2021), for k from 1 to `most`.

    The chance that k draws all fail follows from that of k - 1. It is held as a long integer, so
    that only the last division rounds.
    """
    certain = 1 << 256
    all_fail = certain
    rates = []
    for drawn in range(most):
        all_fail = all_fail * (samples - correct - drawn) // (samples - drawn)
        rates.append((certain - all_fail) / certain)
    return rates


def pass_rates(problems: Samples) -> dict[str, float]:
    """pass@k for every k that all the problems have samples for, and the same on base tests."""
    if not problems:
        return {}
    sizes = [len(samples) for samples in problems]
    passed = [sum(attempt.passed for attempt in samples) for samples in problems]
    rates = _mean_rates("pass", sizes, passed)
    if any(attempt.base_passed is not None for samples in problems for attempt in samples):
        passed = [sum(bool(attempt.base_passed) for attempt in samples) for samples in problems]
        rates |= _mean_rates("base_pass", sizes, passed)
    return rates


def _mean_rates(name: str, sizes: list[int], passed: list[int]) -> dict[str, float]:
    estimate = cache(partial(pass_at_each_k, most=min(sizes)))  # many problems have equal counts
    by_problem = map(estimate, sizes, passed)
    by_k = zip(*by_problem, strict=True)
    return {f"{name}@{k}": fmean(rates) for k, rates in enumerate(by_k, 1)}


def exact_match(problems: Samples) -> dict[str, float]:
    """The share of samples that equal their reference, averaged over the problems."""
    rates = [fmean(attempt.measures.score or 0.0 for attempt in samples) for samples in problems]
    return {"exact_match": fmean(rates)} if rates else {}


def sentence_bleu(problems: Samples) -> dict[str, float]:
    """The mean BLEU of each problem's first sample."""
    scores = [samples[0].measures.score or 0.0 for samples in problems]
    return {"sentence_bleu": fmean(scores)} if scores else {}


def bleu(problems: Samples) -> dict[str, float]:
    """The BLEU of all the problems' first samples, taken as one corpus."""
    counts = [samples[0].measures for samples in problems]
    return {"bleu": min(corpus_bleu(counts).score / 100, 1.0)} if counts else {}


def by_group(problems: Samples) -> dict[str, list[Sequence[Attempt]]]:
    """The problems of each group. A problem may be in several."""
    groups: dict[str, list[Sequence[Attempt]]] = {}
    for samples in problems:
        for name in samples[0].labels.groups:
            groups.setdefault(name, []).append(samples)
    return groups
