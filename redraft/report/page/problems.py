"""Every problem, packed so that a browser unpacks only the conversations that it shows.

The listing is small, and serves the list and its filters. The conversations lie in chunks, each
with one copy of its texts. Both are JSON, gzipped, in base64.
"""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

from redraft.python_source import same_program
from redraft.records import ANSWER, Attempt, Cell, Labels, SampleKey, StoredReply, data_url
from redraft.report.comparison import Comparison
from redraft.report.mode_calls import passages_of
from redraft.report.named_runs import NamedRun
from redraft.report.outcomes import OUTCOMES, SampleResult
from redraft.report.page.keywords import syntax_of
from redraft.report.results import TaskResults
from redraft.report.text import printable, printable_lines
from redraft.report.transcripts import (
    NO_FEEDBACK,
    NO_PROMPT,
    STOPPED,
    ModeCalls,
    Round,
    Transcripts,
    first_prompt,
    language_of,
    statement_of,
)
from redraft.report.verdicts import facts_of, notes_on

CHUNK_CHARACTERS = 400_000
COMPARED = ""  # the name of the round at which two runs are compared
Json = dict[str, Any]


class Packed(NamedTuple):
    listing: str
    chunks: list[str]


class Chunk:
    """The conversations about some problems, in which each text is given by its number."""

    def __init__(self) -> None:
        self.problems: list[list[Json | None]] = []  # for each, the conversations of each run
        self.size = 0
        self._texts: dict[str, int] = {}

    def number(self, text: str | None) -> int | None:
        """The text's number. A new text is added."""
        if text is None:
            return None
        if text not in self._texts:
            self.size += len(text)
            self._texts[text] = len(self._texts)
        return self._texts[text]

    def packed(self) -> str:
        texts = list(map(printable_lines, self._texts))
        return _compressed({"texts": texts, "problems": self.problems})


def pack(comparison: Comparison) -> Packed:
    """Packs the listing of all problems, and the chunks of their conversations."""
    runs = comparison.runs
    disputed = _disputed(comparison)
    transcripts = {run: Transcripts(run.run) for run in runs}
    programs: defaultdict[str, list[str]] = defaultdict(list)  # by language
    chunk = Chunk()
    full_chunks: list[str] = []
    problems = []
    for task, task_id in _problems(comparison):
        if chunk.size > CHUNK_CHARACTERS:
            full_chunks.append(chunk.packed())
            chunk = Chunk()
        samples = {run: _samples(run, task, task_id) for run in runs}
        results = [[run.results[key] for key in samples[run]] for run in runs]
        first_run = next(run.run for run in runs if samples[run])
        first_key = SampleKey(task, task_id, 0)
        language = language_of(first_run, first_key)
        for own in results:
            programs[language] += [attempt.code for result in own for attempt in result.attempts]
        if reply := first_run.replies.get((first_key, 0, ANSWER)):  # it may not have been checked
            programs[language].append(reply.text)
        checked = (result.attempts[0] for own in results for result in own if result.attempts)
        labels = next((attempt.labels for attempt in checked), Labels())
        problems.append(
            {
                "task": printable(task),
                "id": printable(task_id),
                "language": language,
                "groups": list(map(printable, labels.groups)),
                "month": (labels.date or "")[: len("2024-08")],
                "disputed": sorted(disputed[task, task_id]),
                "place": [len(full_chunks), len(chunk.problems)],
                "runs": [list(map(_listed, own)) for own in results],
            }
        )
        conversations = [_conversations(transcripts[run], samples[run], chunk) for run in runs]
        chunk.problems.append(conversations)
    listing = {
        "runs": [printable(run.label) for run in runs],
        "rounds": _rounds_to_dispute(comparison),
        "outcomes": OUTCOMES,
        "noPrompt": NO_PROMPT,
        "noFeedback": NO_FEEDBACK,
        "stopped": STOPPED,
        "syntax": {language: syntax_of(language, own) for language, own in programs.items()},
        "problems": problems,
    }
    return Packed(_compressed(listing), [*full_chunks, chunk.packed()])


def _problems(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """The task and id of each problem that any run has a sample of."""
    for task in comparison.tasks:
        plans = [run.run.manifest.tasks[task] for run in comparison.having(task)]
        ids = (task_id for plan in plans for task_id, count in plan.samples.items() if count)
        for task_id in dict.fromkeys(ids):
            yield task, task_id


def _samples(run: NamedRun, task: str, task_id: str) -> list[SampleKey]:
    plan = run.run.manifest.tasks.get(task)
    count = plan.samples.get(task_id, 0) if plan else 0
    return [SampleKey(task, task_id, number) for number in range(count)]


def _listed(result: SampleResult) -> Json:
    return {"outcome": result.outcome, "statuses": [attempt.status for attempt in result.attempts]}


def _rounds_to_dispute(comparison: Comparison) -> list[tuple[str, str]]:
    """Each round in which two runs can differ, by its name in the address and its words."""
    last = max((max(rounds) for *_, rounds in _pairs(comparison)), default=0)
    if last == 0:
        return [(COMPARED, "as compared")]
    numbered = [(str(round), comparison.headings[round]) for round in range(last + 1)]
    return [(COMPARED, "as compared"), *numbered]


def _pairs(comparison: Comparison) -> Iterator[tuple[str, NamedRun, NamedRun, range]]:
    """Each two runs of each task, with the rounds that both have."""
    for task in comparison.tasks:
        for a, b in combinations(comparison.having(task), 2):
            yield task, a, b, range(min(a.last_round(task), b.last_round(task)) + 1)


def _disputed(comparison: Comparison) -> defaultdict[tuple[str, str], set[str]]:
    """For each problem, the names of the rounds in which some two runs differ on it."""

    @cache
    def rates(run: NamedRun, task: str, round: int) -> dict[str, float]:
        return TaskResults.of(run.run, task).finished_rates(round)

    disputed: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for task, a, b, rounds in _pairs(comparison):
        compared = comparison.round_of(task, [a, b])
        for round in rounds:
            names = [str(round), COMPARED] if round == compared else [str(round)]
            rates_b = rates(b, task, round)
            for task_id, rate in rates(a, task, round).items():
                if rate != rates_b.get(task_id, rate):
                    disputed[task, task_id].update(names)
    return disputed


def _conversations(transcripts: Transcripts, keys: list[SampleKey], chunk: Chunk) -> Json | None:
    """One run's conversations about one problem."""
    if not keys:
        return None
    few_shot = transcripts.run.manifest.few_shot
    return {
        "system": chunk.number(transcripts.system_prompt),
        "shots": [(turn.role, chunk.number(turn.content)) for turn in few_shot],
        "prompts": [chunk.number(first_prompt(transcripts.run, key)) for key in keys],
        "statement": chunk.number(statement_of(transcripts.run, keys[0])),
        "samples": [list(_rounds(transcripts, key, chunk)) for key in keys],
    }


def _rounds(transcripts: Transcripts, key: SampleKey, chunk: Chunk) -> Iterator[Json]:
    before: Attempt | None = None
    for round in transcripts.rounds(key):
        yield _round(transcripts, round, before, chunk)
        before = round.attempt


def _round(transcripts: Transcripts, round: Round, before: Attempt | None, chunk: Chunk) -> Json:
    attempt = round.attempt
    # While its cells still run, a round's attempt is shown as an empty reply.
    reply = round.reply or round.first_reply.updated(text="", reasoning=None, usage=None)
    failure = attempt.failure if attempt else None
    facts = facts_of(failure) if failure else []
    return {
        "feedback": chunk.number(transcripts.told(round)),
        "recorded": transcripts.run.manifest.command == "score",
        "hinted": reply.hint is not None,
        "steps": [_step(step, cells, chunk) for step, cells in round.steps],
        "reasoning": chunk.number(reply.reasoning or None),
        "reply": chunk.number(reply.text),
        "completion": reply.continues_prompt,
        "tokens": reply.usage.completion_tokens if reply.usage else None,
        "status": attempt.status if attempt else "waiting",
        "code": chunk.number(attempt.code if attempt else None),
        "patch": bool(attempt and attempt.labels.edits),
        "unchanged": bool(before and attempt and same_program(before.code, attempt.code)),
        "facts": [(label, chunk.number(text)) for label, text in facts],
        "blamed": [failure.traceback[-1].line] if failure and failure.traceback else [],
        "notes": list(notes_on(transcripts.run, attempt)) if attempt else [],
        "calls": _calls(transcripts.calls_after(attempt), chunk) if attempt else None,
    }


def _calls(calls: ModeCalls, chunk: Chunk) -> Json | None:
    if not any(calls):
        return None
    passages = [(one.title, chunk.number(one.text), one.syntax) for one in passages_of(calls)]
    return {"passages": passages, "stopped": calls.stopped}


def _step(reply: StoredReply, cells: list[Cell], chunk: Chunk) -> Json:
    pictures = [list(map(data_url, cell.pngs)) for cell in cells]
    chunk.size += sum(len(url) for own in pictures for url in own)
    return {
        "pictures": pictures,
        "reasoning": chunk.number(reply.reasoning or None),
        "reply": chunk.number(reply.text),
        "cells": [(one.status, chunk.number(one.code), chunk.number(one.output)) for one in cells],
        "asked": reply.lacked_answer,
    }


def _compressed(content: Json) -> str:
    text = json.dumps(content, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
