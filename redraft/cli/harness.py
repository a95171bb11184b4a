import argparse
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from redraft.benchmarks.data import digest
from redraft.benchmarks.registry import HARNESS_ALL
from redraft.cli.harness_files import HarnessFiles
from redraft.cli.harness_flags import OWN_SETTINGS, add_harness_flags, settings_of
from redraft.cli.output import raise_if_stopped, wait_for, write_file
from redraft.cli.progress import ProgressDisplay
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.records import SampleKey
from redraft.report.rounds import TaskResults, by_problem
from redraft.runs.arms import folder_name
from redraft.runs.driving import Outcome
from redraft.runs.planning import within_plan
from redraft.runs.preparing import Arm
from redraft.runs.resuming import fingerprint
from redraft.runs.samples import read_samples
from redraft.runs.scoring import check, for_scoring, score_replies
from redraft.runs.selection import Selection, require_consent
from redraft.runs.settings import Settings

add_arguments = add_harness_flags
# What `accelerate launch` sets. A library that saw them would wait for the other processes.
LAUNCHER = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")


def main(flags: argparse.Namespace) -> int:
    launcher = {name: os.environ.pop(name, "") for name in LAUNCHER}
    if launcher["RANK"] not in ("", "0"):
        return 0  # the first process drives every GPU of its machine
    settings = settings_of(flags, int(launcher["LOCAL_WORLD_SIZE"] or 1))
    display = _Display(HarnessFiles(flags))
    if flags.check_references or flags.load_generations_path:
        outcome = _score(flags, for_scoring(settings), display)
    else:
        outcome = _generate(settings, display)
    gone = outcome.summary["tasks"].keys() - display.files.benchmarks.keys()
    left_out = outcome.summary["left_out"] | dict.fromkeys(sorted(gone), "it is no longer ready")
    for task, reason in left_out.items():
        display.tell(f"{task} was not run: {reason}")
    if not flags.generation_only and (results := _metrics(outcome, display.files)):
        for warning in outcome.summary["warnings"]:
            display.tell(f"Warning: {warning}")
        config = {k: v for k, v in vars(flags).items() if k not in (*OWN_SETTINGS, "json")}
        text = json.dumps(results | {"config": config}, indent=2)
        print(text)
        write_file(Path(flags.metric_output_path), text)
    elif flags.json:
        print("{}")
    raise_if_stopped(outcome.stop)
    return 0


def _generate(settings: Settings, display: "_Display") -> Outcome:
    from redraft.runs.running import run  # LangGraph is slow to import

    files, root = display.files, settings.out or Path("runs", "harness")

    def adjust(arm: Arm) -> Arm:
        """A script names no run folder, so each model and setting gets one, and resumes in it."""
        files.benchmarks = arm.benchmarks
        given = within_plan(files.read_intermediate(arm.settings, display.tell), arm.manifest.tasks)
        made_of = digest(repr((_identity(arm), given)).encode())[:12]
        out = root / f"{folder_name(str(settings.model))[-80:]}-{made_of}"
        moved = arm.settings.model_copy(update={"out": out})
        return replace(arm, settings=moved, first_attempts=given)

    [outcome] = wait_for(run(settings.model_copy(update={"out": root}), display, adjust))
    display.tell(f"The replies are in {outcome.path}.")
    files.write_generations(outcome.run)
    return outcome


def _identity(arm: Arm) -> object:
    """Slices are run side by side, and a folder takes one writer, so each start has its own."""
    settings, manifest = arm.settings, arm.manifest
    if HARNESS_ALL in settings.tasks:  # which of them are ready may change from one try to the next
        planned = settings.max_new_tokens, settings.descriptions
        return fingerprint(manifest.updated(tasks={})), settings.limit_start, planned
    return fingerprint(manifest), settings.limit_start


def _score(flags: argparse.Namespace, settings: Settings, display: "_Display") -> Outcome:
    selection = Selection(settings, display.tell)
    display.files.benchmarks = selection.benchmarks
    if flags.check_references:
        if outcome := wait_for(check(settings, display)):
            return outcome
        raise InputError("--check_references finds no reference solutions to run")
    if flags.generation_only:
        raise InputError("--generation_only leaves nothing to do with --load_generations_path")
    require_consent(settings)
    path = Path(flags.load_generations_path)
    replies = [
        reply
        for benchmark in selection.benchmarks.values()
        for reply in read_samples(path, [benchmark], display.tell, settings.limit_start)
    ]
    if (most := 1 + max(reply.sample for reply in replies)) > flags.n_samples:
        display.tell(
            f"Warning: {path} has {most} samples a problem; --n_samples keeps {flags.n_samples}."
        )
    kept = [reply for reply in replies if reply.sample < flags.n_samples]
    return wait_for(score_replies("score", settings, selection, kept, display))


def _metrics(outcome: Outcome, files: HarnessFiles) -> dict[str, Any]:
    """Its file has no place to say that a score is unfinished, so such a one is not written."""
    return {
        name: files.benchmarks[name].harness_metrics(
            by_problem(TaskResults.of(outcome.run, name).latest(0))
        )
        for name, task in outcome.summary["tasks"].items()
        if name in files.benchmarks and not task["unfinished"]
    }


class _Display(ProgressDisplay):
    def __init__(self, files: HarnessFiles) -> None:
        super().__init__()
        self.files = files

    def begin(self, run: Run, keys: Sequence[SampleKey]) -> None:
        super().begin(run, keys)
        self.files.begin(run)

    def replied(self, key: SampleKey) -> None:
        self.files.note_reply(key)
