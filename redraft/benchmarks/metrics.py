"""The metrics that several tasks share."""

from collections.abc import Sequence
from functools import cache, partial
from statistics import fmean

from redraft.records import Attempt
from redraft.suites.text import corpus_bleu


def pass_at_each_k(samples: int, correct: int, most: int) -> list[float]:
    """The unbiased estimator of Chen et al. (2021), for k from 1 to `most`.

    The chance that k draws all fail follows from that of k - 1. It is held as a long integer, so
    that only the last division rounds.
    """
    certain = all_fail = 1 << 256
    rates = []
    for drawn in range(most):
        all_fail = all_fail * (samples - correct - drawn) // (samples - drawn)
        rates.append((certain - all_fail) / certain)
    return rates


def pass_rates(problems: Sequence[Sequence[Attempt]]) -> dict[str, float]:
    """pass@k for every k that all the problems have samples for."""
    if not problems:
        return {}
    correct = {"pass": [sum(attempt.passed for attempt in samples) for samples in problems]}
    if any(attempt.base_passed is not None for samples in problems for attempt in samples):
        correct["base_pass"] = [sum(bool(a.base_passed) for a in samples) for samples in problems]
    sizes = [len(samples) for samples in problems]
    curve = cache(partial(pass_at_each_k, most=min(sizes)))
    return {
        f"{name}@{k}": fmean(rates)
        for name, counts in correct.items()
        for k, rates in enumerate(zip(*map(curve, sizes, counts), strict=True), 1)
    }


def exact_match(problems: Sequence[Sequence[Attempt]]) -> dict[str, float]:
    rates = [fmean(attempt.measures.score or 0.0 for attempt in samples) for samples in problems]
    return {"exact_match": fmean(rates)} if rates else {}


def sentence_bleu(problems: Sequence[Sequence[Attempt]]) -> dict[str, float]:
    """Of each problem's first sample, as is `bleu`."""
    scores = [samples[0].measures.score or 0.0 for samples in problems]
    return {"sentence_bleu": fmean(scores)} if scores else {}


def bleu(problems: Sequence[Sequence[Attempt]]) -> dict[str, float]:
    counts = [samples[0].measures for samples in problems]
    return {"bleu": min(corpus_bleu(counts).score / 100, 1.0)} if counts else {}


def by_group(problems: Sequence[Sequence[Attempt]]) -> dict[str, list[Sequence[Attempt]]]:
    groups: dict[str, list[Sequence[Attempt]]] = {}
    for samples in problems:
        for name in samples[0].labels.groups:
            groups.setdefault(name, []).append(samples)
    return groups
