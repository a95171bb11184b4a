"""`redraft show`: prints the conversation of one sample."""

import argparse
import difflib
import os
import re
from pathlib import Path
from typing import Any

from rich.console import Console

from redraft.cli.output import show
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.records import Cell, SampleKey, StoredReply
from redraft.report.terminal import paragraphs
from redraft.report.transcripts import ModeCalls, Round, Transcripts, first_prompt
from redraft.runs.reading import read_with_prompts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder, finished or not")
    parser.add_argument("task_id", metavar="TASK_ID", help="such as HumanEval/3, or just 3")
    parser.add_argument("--task", help="needed only where several of the run's tasks have that id")
    parser.add_argument("--sample", type=int, default=0, metavar="N", help="default: 0, the first")


def main(arguments: argparse.Namespace) -> int:
    run = read_with_prompts(arguments.run)
    task, task_id = _find_problem(run, arguments.task_id.strip(), arguments.task)
    count = run.manifest.tasks[task].samples[task_id]
    if arguments.sample not in range(count):
        raise InputError(f"{task_id} has no sample {arguments.sample}; its last is {count - 1}")
    key = SampleKey(task, task_id, arguments.sample)
    if arguments.json:
        show(_document(run, key), "", as_json=True)
        return 0
    # rich would keep bold and dim under NO_COLOR. Lines are not wrapped, so code can be copied.
    console = Console(color_system=None if os.environ.get("NO_COLOR") else "auto", soft_wrap=True)
    for paragraph in paragraphs(run, key):
        console.print(paragraph)
    return 0


def _find_problem(run: Run, wanted: str, task: str | None) -> tuple[str, str]:
    """The task and the whole id of the one problem that `wanted` names."""
    plans = run.manifest.tasks
    if task is not None and task not in plans:
        raise InputError(f"the run has no task {task}; it has {', '.join(plans)}")
    tasks = [task] if task else list(plans)
    problems = [(name, id) for name in tasks for id in plans[name].samples]
    found = [(name, id) for name, id in problems if id == wanted]
    if not found:
        found = [(name, id) for name, id in problems if wanted.lower() in _short_names(id)]
    if not found:
        near = difflib.get_close_matches(wanted, {id for _, id in problems})
        known = near or [id for _, id in problems[:3]]
        raise InputError(f"the run has no problem {wanted}; its ids are like {', '.join(known)}")
    if len(found) > 1:
        listed = ", ".join(f"{id} of {name}" for name, id in found[:5])
        raise InputError(f"{wanted} could be {listed}; give the whole id, and --task")
    return found[0]


def _short_names(task_id: str) -> list[str]:
    """Other ways to name a problem: HumanEval/3 and HumanEval_3_below_zero are both 3."""
    names = [task_id.lower(), task_id.lower().rpartition("/")[2]]
    if number := re.search(r"(?:^|[/_])(\d+)(?=_|$)", task_id):
        names.append(number[1])
    return names


def _document(run: Run, key: SampleKey) -> dict[str, Any]:
    transcripts = Transcripts(run)
    _, finished = run.history(key)
    return key._asdict() | {
        "system_prompt": transcripts.system_prompt,
        "few_shot": [
            {"role": turn.role, "content": turn.content} for turn in run.manifest.few_shot
        ],
        "prompt": first_prompt(run, key),
        "rounds": [_round_document(transcripts, round) for round in transcripts.rounds(key)],
        "finished": finished,
    }


def _round_document(transcripts: Transcripts, round: Round) -> dict[str, Any]:
    document: dict[str, Any] = {"feedback": round.first_reply.feedback}
    if transcripts.cells:
        document["steps"] = [_step_document(reply, cells) for reply, cells in round.steps]
    document |= {
        "reasoning": round.reply.reasoning if round.reply else None,
        "reply": round.reply.text if round.reply else None,
        "attempt": round.attempt.model_dump(mode="json") if round.attempt else None,
    }
    if round.attempt and any(calls := transcripts.calls_after(round.attempt)):
        document["calls"] = _calls_document(calls)
    return document


def _calls_document(calls: ModeCalls) -> dict[str, Any]:
    shown = {"code", "tests", "result"}
    return {
        "asks": [{"prompt": reply.prompt, "reply": reply.text} for reply in calls.asks],
        "executions": [one.model_dump(mode="json", include=shown) for one in calls.executions],
        "stopped": calls.stopped,
    }


def _step_document(reply: StoredReply, cells: list[Cell]) -> dict[str, Any]:
    ran = [cell.model_dump(include={"cell", "code", "output", "status"}) for cell in cells]
    return {"reasoning": reply.reasoning, "reply": reply.text, "cells": ran}
