"""The metrics that several tasks share."""

from collections.abc import Sequence
from math import comb
from statistics import fmean

from redraft.records import Attempt
from redraft.suites.text import corpus_bleu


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


def exact_match(problems: Sequence[Sequence[Attempt]]) -> dict[str, float]:
    rates = [fmean(attempt.measures["score"] for attempt in samples) for samples in problems]
    return {"exact_match": fmean(rates)} if rates else {}


def sentence_bleu(problems: Sequence[Sequence[Attempt]]) -> dict[str, float]:
    """Of each problem's first sample, as is `bleu`."""
    scores = [samples[0].measures["score"] for samples in problems]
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
