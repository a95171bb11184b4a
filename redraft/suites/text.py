"""Answers that are measured against a reference text. Nothing is run."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from redraft.records import Answer, Measures, Verdict
from redraft.sandbox.base import Sandbox

ORDER = 4


@dataclass(frozen=True)
class Unscored:
    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        return Verdict(executed=False, sealed=True)


@dataclass(frozen=True)
class ExactMatch:
    reference: str

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        exact = answer.code.strip() == self.reference.strip()
        return Verdict(
            executed=False, sealed=True, measures=Measures(exact=exact, score=float(exact))
        )


@dataclass(frozen=True)
class CorpusBleu:
    """Counts an answer's n-grams for corpus BLEU. Only the sum over all answers has a score."""

    reference: str

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        return Verdict(executed=False, sealed=True, measures=_counts(answer.code, self.reference))


@dataclass(frozen=True)
class SentenceBleu:
    """Scores one answer by CodeXGLUE's smoothed BLEU.

    One is added to the counts of orders 2 to 4, and to both lengths.
    """

    reference: str

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        counts = _counts(_words_and_marks(answer.code), _words_and_marks(self.reference))
        bleu = _bleu().compute_bleu(
            list(counts.matches),
            list(counts.totals),
            counts.length + 1,
            counts.reference_length + 1,
            smooth_method="add-k",
            smooth_value=1,
        )
        measures = Measures(exact=counts.exact, score=min(bleu.score / 100, 1.0))
        return Verdict(executed=False, sealed=True, measures=measures)


def corpus_bleu(answers: list[Measures]) -> Any:
    """Computes BLEU over all the answers, smoothed as in the harness.

    The harness adds one to the counts of every order. sacreBLEU skips the first.
    """
    matches = [1 + sum(counts.matches[order] for counts in answers) for order in range(ORDER)]
    totals = [1 + sum(counts.totals[order] for counts in answers) for order in range(ORDER)]
    length = sum(counts.length for counts in answers)
    reference_length = sum(counts.reference_length for counts in answers)
    return _bleu().compute_bleu(matches, totals, length, reference_length)


@cache
def _bleu() -> Any:
    from sacrebleu import BLEU

    return BLEU(tokenize="13a", smooth_method="none", effective_order=True)


def _counts(text: str, reference: str) -> Measures:
    score = _bleu().sentence_score(text, [reference])
    return Measures(
        exact=text.strip() == reference.strip(),
        matches=score.counts,
        totals=score.totals,
        length=score.sys_len,
        reference_length=score.ref_len,
    )


def _words_and_marks(text: str) -> str:
    return " ".join(re.findall(r"\w+|[^\s\w]", text.strip().partition("\t")[0].lower()))
