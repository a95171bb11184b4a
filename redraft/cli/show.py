import argparse
import difflib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from redraft.cli.output import show
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.records import DESCRIPTION, Attempt, Cell, SampleKey, Status, StoredReply
from redraft.report.text import printable
from redraft.report.transcripts import (
    NO_PROMPT,
    exchanges,
    facts_of,
    first_prompt,
    language_of,
    notes_on,
    system_prompt,
)
from redraft.runs.exporting import read_with_prompts

STATUS_STYLES = {Status.PASSED: "bold green", Status.NOT_EXECUTED: "bold"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder, finished or not")
    parser.add_argument("task_id", metavar="TASK_ID", help="such as HumanEval/3, or just 3")
    parser.add_argument("--task", help="needed only where several of the run's tasks have that id")
    parser.add_argument("--sample", type=int, default=0, metavar="N", help="default: 0, the first")


def main(arguments: argparse.Namespace) -> int:
    run = read_with_prompts(arguments.run)
    task, task_id = _find(run, arguments.task_id.strip(), arguments.task)
    count = run.manifest.tasks[task].samples[task_id]
    if arguments.sample not in range(count):
        raise InputError(f"{task_id} has no sample {arguments.sample}; its last is {count - 1}")
    key = SampleKey(task, task_id, arguments.sample)
    if arguments.json:
        show(_as_document(run, key), "", as_json=True)
        return 0
    # rich would keep bold and dim under NO_COLOR. Lines are not wrapped, so code can be copied.
    console = Console(color_system=None if os.environ.get("NO_COLOR") else "auto", soft_wrap=True)
    for paragraph in _paragraphs(run, key):
        console.print(paragraph)
    return 0


def _find(run: Run, wanted: str, task: str | None) -> tuple[str, str]:
    plans = run.manifest.tasks
    if task is not None and task not in plans:
        raise InputError(f"the run has no task {task}; it has {', '.join(plans)}")
    problems = [(name, id) for name in ([task] if task else plans) for id in plans[name].samples]
    found = [problem for problem in problems if problem[1] == wanted] or [
        (name, id) for name, id in problems if wanted.lower() in _short_names(id)
    ]
    if not found:
        near = difflib.get_close_matches(wanted, {id for _, id in problems})
        known = near or [id for _, id in problems[:3]]
        raise InputError(f"the run has no problem {wanted}; its ids are like {', '.join(known)}")
    if len(found) > 1:
        listed = ", ".join(f"{id} of {name}" for name, id in found[:5])
        raise InputError(f"{wanted} could be {listed}; give the whole id, and --task")
    return found[0]


def _short_names(task_id: str) -> tuple[str, ...]:
    """HumanEval/3 and HumanEval_3_below_zero are both 3."""
    numbers = re.findall(r"(?:^|[/_])(\d+)(?=_|$)", task_id)
    return (task_id.lower(), task_id.lower().rpartition("/")[2], *numbers[:1])


def _as_document(run: Run, key: SampleKey) -> dict[str, Any]:
    return key._asdict() | {
        "system_prompt": system_prompt(run),
        "prompt": first_prompt(run, key),
        "rounds": [
            {
                "feedback": one.opening.feedback,
                **({"steps": list(map(_step_document, one.steps))} if run.manifest.cells else {}),
                "reasoning": one.reply and one.reply.reasoning,
                "reply": one.reply and one.reply.text,
                "attempt": one.attempt and one.attempt.model_dump(mode="json"),
            }
            for one in exchanges(run, key)
        ],
        "finished": run.history(key)[1],
    }


def _step_document(step: tuple[StoredReply, list[Cell]]) -> dict[str, Any]:
    reply, cells = step
    ran = [cell.model_dump(include={"cell", "code", "output", "status"}) for cell in cells]
    return {"reasoning": reply.reasoning, "reply": reply.text, "cells": ran}


def _paragraphs(run: Run, key: SampleKey) -> Iterator[Text]:
    count, language = run.manifest.tasks[key.task].samples[key.task_id], language_of(run, key)
    which = f", sample {key.sample} of 0 to {count - 1}" if count > 1 else ""
    yield _text(f"{key.task_id} of {key.task}{which}", "bold")
    if system := system_prompt(run):
        yield from (_heading("System prompt"), _text(system))
    prompt, turns = first_prompt(run, key), exchanges(run, key)
    if prompt is not None:
        yield from (_heading("Prompt"), _coloured(prompt, "markdown"))
    elif turns:
        yield from (_heading("Prompt"), _text(NO_PROMPT, "dim"))
        if description := run.replies.get((key, 0, DESCRIPTION)):
            yield from (_heading("Its own description, uncut"), _text(description.text))
    before = None
    for round, exchange in enumerate(turns):
        if round:
            told = exchange.opening
            yield _heading("Feedback, with a model-written hint" if told.hint else "Feedback")
            yield _text(told.feedback or "None: the first prompt was asked again.", "cyan")
        for step, cells in exchange.steps:
            yield from _reply(step, "Reply", language)
            for cell in cells:
                yield from (_heading(f"Cell {cell.cell}"), _coloured(cell.code, "python"))
                yield from (_heading(f"Output: {cell.status}"), _text(cell.output, "cyan"))
        if exchange.reply:
            first = "First attempt" if exchange.steps else "First reply"
            yield from _reply(
                exchange.reply, f"Reply in round {round}" if round else first, language
            )
        attempt = exchange.attempt
        if attempt and attempt.labels.edits:
            before = None
            patch = _coloured(attempt.code, "diff") if attempt.code else _text("None.", "dim")
            yield from (_heading("Changes to the files, in all rounds so far"), patch)
        elif attempt and run.manifest.cells:  # it may come from the cells, and not from the reply
            yield from (_heading("The code that was judged"), _coloured(attempt.code, language))
        if before and attempt:
            yield from (_heading("Changes to the code"), _changes(before, attempt))
        if before := attempt:
            yield from _verdict(run, attempt)
    if not run.history(key)[1]:
        yield _heading("Unfinished: it waits for a reply or a check", "bold yellow")


def _reply(reply: StoredReply, title: str, language: str) -> Iterator[Text]:
    if reply.reasoning:
        yield from (_heading("Reasoning"), _text(reply.reasoning, "dim"))
    if reply.text or not reply.tool_calls:
        yield _heading(title)
        yield _coloured(reply.text, language if reply.continues_prompt else "markdown")


def _changes(before: Attempt, after: Attempt) -> Text:
    old, new = (attempt.code.splitlines() for attempt in (before, after))
    lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]  # the first two name files
    return _coloured("\n".join(lines), "diff") if lines else _text("None.", "dim")


def _verdict(run: Run, attempt: Attempt) -> Iterator[Text]:
    yield _heading(f"Verdict: {attempt.status}", STATUS_STYLES.get(attempt.status, "bold red"))
    for label, fact in facts_of(attempt.failure) if attempt.failure else ():
        yield _text(f"{label:<11}", "dim") + _text(fact.rstrip("\n").replace("\n", "\n" + " " * 11))
    yield from map(_text, notes_on(run, attempt))


def _heading(title: str, style: str = "bold blue") -> Text:
    return _text(f"\n== {title}", style)


def _text(text: str, style: str = "") -> Text:
    """A Text is never read as markup."""
    return Text().append(printable(text.replace("\r\n", "\n")), style)


def _coloured(text: str, lexer: str) -> Text:
    coloured = Syntax("", lexer, theme="ansi_dark").highlight(_text(text).plain)
    coloured.rstrip()
    return coloured
