"""Every problem, packed so that a browser unpacks only the conversations that it shows.

The index is small, and serves the list and its filters. The conversations lie in parcels, each
with one copy of its texts. Both are JSON, gzipped, in base64.
"""

import base64
import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

from pygments.lexers import get_lexer_by_name
from pygments.token import Keyword, Name, Operator

from redraft.records import ANSWER, Attempt, SampleKey
from redraft.report.comparison import Comparison
from redraft.report.lineup import OUTCOMES, NamedRun, is_unchanged, tasks_of
from redraft.report.rounds import TaskResults
from redraft.report.text import printable
from redraft.report.transcripts import NO_PROMPT, first_prompt, language_of
from redraft.report.verdicts import facts_of, notes_on
from redraft.runtimes.languages import LANGUAGES

PARCEL_CHARACTERS = 400_000
PROGRAMS_READ = 2000
WORDS_ASKED = 1000
KINDS = {Keyword.Type: "builtin", Keyword: "keyword", Operator.Word: "keyword"}
KINDS |= {Name.Builtin: "builtin", Name.Exception: "builtin"}
Json = dict[str, Any]


class Packed(NamedTuple):
    listing: str
    parcels: list[str]


class Parcel:
    def __init__(self) -> None:
        self.problems: list[list[Json | None]] = []
        self.size = 0
        self._texts: dict[str, int] = {}

    def number(self, text: str | None) -> int | None:
        if text is None:
            return None
        if text not in self._texts:
            self.size += len(text)
        return self._texts.setdefault(text, len(self._texts))

    def packed(self) -> str:
        texts = [printable(text.replace("\r\n", "\n")) for text in self._texts]
        return _packed({"texts": texts, "problems": self.problems})


def pack(comparison: Comparison) -> Packed:
    arms, disputed = comparison.runs, set(_disputed(comparison))
    programs: defaultdict[str, list[str]] = defaultdict(list)
    parcel, parcels, listed = Parcel(), [], []
    for task, task_id in _problems(arms):
        if parcel.size > PARCEL_CHARACTERS:
            parcels.append(parcel.packed())
            parcel = Parcel()
        samples = [_samples(arm, task, task_id) for arm in arms]
        run, key = next((arm.run, keys[0]) for arm, keys in zip(arms, samples, strict=True) if keys)
        results = [[arm.results[k] for k in keys] for arm, keys in zip(arms, samples, strict=True)]
        language = language_of(run, key)
        programs[language] += (a.code for own in results for result in own for a in result.attempts)
        if first := run.replies.get((key, 0, ANSWER)):  # it may not have been checked
            programs[language].append(first.text)
        listed.append({
            "task": printable(task),
            "id": printable(task_id),
            "language": language,
            "disputed": (task, task_id) in disputed,
            "place": [len(parcels), len(parcel.problems)],
            "runs": [
                [{"outcome": f.outcome, "statuses": [a.status for a in f.attempts]} for f in own]
                for own in results
            ],
        })  # fmt: skip
        parcel.problems.append(
            [_conversations(arm, keys, parcel) for arm, keys in zip(arms, samples, strict=True)]
        )
    index = {
        "runs": [printable(arm.label) for arm in arms],
        "outcomes": OUTCOMES,
        "noPrompt": NO_PROMPT,
        "syntax": {language: syntax_of(language, own) for language, own in programs.items()},
        "problems": listed,
    }
    return Packed(_packed(index), [*parcels, parcel.packed()])


def _problems(arms: Sequence[NamedRun]) -> Iterator[tuple[str, str]]:
    for task in tasks_of(arms):
        plans = filter(None, (arm.run.manifest.tasks.get(task) for arm in arms))
        ids = (task_id for plan in plans for task_id, count in plan.samples.items() if count)
        yield from ((task, task_id) for task_id in dict.fromkeys(ids))


def _samples(arm: NamedRun, task: str, task_id: str) -> list[SampleKey]:
    plan = arm.run.manifest.tasks.get(task)
    return [SampleKey(task, task_id, n) for n in range(plan.samples.get(task_id, 0) if plan else 0)]


def _disputed(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """Problems on which some two runs differ, at the round at which they are compared."""

    @cache
    def rates(run: NamedRun, task: str, round: int) -> dict[str, float]:
        return TaskResults.of(run.run, task).finished_rates(round)

    for task in comparison.tasks:
        for pair in combinations(comparison.having(task), 2):
            left, right = (rates(run, task, comparison.round_of(task, pair)) for run in pair)
            yield from ((task, id) for id in left if right.get(id, left[id]) != left[id])


def _conversations(arm: NamedRun, keys: list[SampleKey], parcel: Parcel) -> Json | None:
    if not keys:
        return None
    return {
        "system": parcel.number(arm.transcripts.system_prompt),
        "prompts": [parcel.number(first_prompt(arm.run, key)) for key in keys],
        "samples": [list(_turns(arm, key, parcel)) for key in keys],
    }


def _turns(arm: NamedRun, key: SampleKey, parcel: Parcel) -> Iterator[Json]:
    before: Attempt | None = None
    for exchange in arm.transcripts.rounds(key):
        _, steps, reply, attempt = exchange
        reply = reply or exchange.first_reply.updated(text="", reasoning=None, usage=None)
        failure = attempt.failure if attempt else None
        facts = facts_of(failure) if failure else []
        yield {
            "feedback": parcel.number(arm.transcripts.told(exchange)),
            "hinted": reply.hint is not None,
            "steps": [
                {
                    "reasoning": parcel.number(step.reasoning or None),
                    "reply": parcel.number(step.text),
                    "cells": [
                        (c.status, parcel.number(c.code), parcel.number(c.output)) for c in cells
                    ],
                }
                for step, cells in steps
            ],
            "reasoning": parcel.number(reply.reasoning or None),
            "reply": parcel.number(reply.text),
            "completion": reply.continues_prompt,
            "tokens": reply.usage.completion_tokens if reply.usage else None,
            "status": attempt.status if attempt else "waiting",
            "code": parcel.number(attempt.code if attempt else None),
            "patch": bool(attempt and attempt.labels.edits),
            "unchanged": bool(before and attempt and is_unchanged(before, attempt)),
            "facts": [(label, parcel.number(text)) for label, text in facts],
            "blamed": [frame.line for frame in failure.traceback[-1:]] if failure else [],
            "notes": list(notes_on(arm.run, attempt)) if attempt else [],
        }
        before = attempt


def _packed(content: Json) -> str:
    text = json.dumps(content, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def syntax_of(language: str, programs: Sequence[str]) -> dict[str, Any] | None:
    """Which of the run's words are keywords. Lexing every attempt here would take minutes for a
    large run, so the page itself colours the few programs that are on show."""
    if language not in LANGUAGES:
        return None
    lexer = get_lexer_by_name(language, startinline=True)  # else PHP waits for its opening tag
    spread = programs[:: len(programs) // PROGRAMS_READ + 1]
    counts = Counter(re.findall(r"\b[A-Za-z_]{2,20}\b", "\n".join(spread)))
    words = []
    for word, _ in counts.most_common(WORDS_ASKED):
        # A Lisp knows a keyword only at the head of a list.
        _, (token, text), *_ = (found for found in lexer.get_tokens(f"({word} x") if found[1])
        if text.strip() == word and (
            kind := next((KINDS[t] for t in KINDS if t in token.split()), None)
        ):
            words.append((word, kind))
    return {"comment": LANGUAGES[language].comment, "words": words}
