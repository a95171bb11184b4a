"""`redraft harness`: takes the BigCode harness's flags, and writes its files."""

import argparse
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from redraft.benchmarks.base import Benchmark
from redraft.cli.flags import add_flag
from redraft.cli.harness_files import GenerationFiles, intermediate_paths
from redraft.cli.harness_flags import OWN_SETTINGS, add_harness_flags, settings_of
from redraft.cli.harness_folder import folder_for
from redraft.cli.output import raise_if_stopped, wait_for
from redraft.errors import InputError
from redraft.judge.checker import read_answer
from redraft.manifest import Run
from redraft.paths import write_file
from redraft.records import ANSWER, SampleKey, StoredReply
from redraft.report.results import TaskResults, by_problem
from redraft.runs.planning import Selection, require_consent, within_plan
from redraft.runs.preparing import Arm
from redraft.runs.progress import ProgressDisplay, tell
from redraft.runs.samples import read_samples
from redraft.runs.scheduler import RunOutcome
from redraft.runs.scoring import check, for_scoring, score_replies
from redraft.runs.settings import Settings, validated

# What `accelerate launch` sets. A library that saw them would wait for the other processes.
LAUNCHER_VARIABLES = (
    "RANK",
    "LOCAL_RANK",
    "WORLD_SIZE",
    "LOCAL_WORLD_SIZE",
    "MASTER_ADDR",
    "MASTER_PORT",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_harness_flags(parser)
    own = parser.add_argument_group("redraft's own options")
    for name in OWN_SETTINGS:
        add_flag(own, name)


def main(flags: argparse.Namespace) -> int:
    launcher = {name: os.environ.pop(name, "") for name in LAUNCHER_VARIABLES}
    if launcher["RANK"] not in ("", "0"):
        return 0  # the first process drives every GPU of its machine
    processes = int(launcher["LOCAL_WORLD_SIZE"] or 1)
    settings = validated(settings_of(flags, processes))
    # Scripts for the harness pass it flags that only some tasks or back ends use.
    settings = replace(settings, tolerated=settings.named.difference(OWN_SETTINGS))
    progress = _HarnessProgress(flags)
    if flags.check_references or flags.load_generations_path:
        outcome = _score(flags, for_scoring(settings), progress)
    else:
        outcome = _generate(flags, settings, progress)
    _tell_left_out(outcome, progress.benchmarks)
    metrics = {} if flags.generation_only else _metrics(outcome, progress.benchmarks)
    if metrics:
        for warning in outcome.summary.warnings:
            tell(f"Warning: {warning}")
        _write_results(flags, metrics)
    elif flags.json:
        print("{}")
    raise_if_stopped(outcome.stop)
    return 0


def _tell_left_out(outcome: RunOutcome, benchmarks: Mapping[str, Benchmark]) -> None:
    reasons = dict(outcome.summary.left_out)
    for task in sorted(outcome.summary.tasks):
        if task not in benchmarks:  # an earlier command began it in this folder
            reasons[task] = "it is no longer ready"
    for task, reason in reasons.items():
        tell(f"{task} was not run: {reason}")


def _write_results(flags: argparse.Namespace, metrics: dict[str, object]) -> None:
    """Prints and saves the metrics, with the harness's own flags under "config"."""
    ours = (*OWN_SETTINGS, "json")
    config = {name: value for name, value in vars(flags).items() if name not in ours}
    text = json.dumps(metrics | {"config": config}, indent=2)
    print(text)
    write_file(Path(flags.metric_output_path), text)


def _generate(
    flags: argparse.Namespace, settings: Settings, progress: "_HarnessProgress"
) -> RunOutcome:
    """Asks the model, and writes the files of generations."""
    from redraft.runs.running import run  # LangGraph is slow to import

    root = settings.run.out or Path("runs", "harness")

    def adjust(arm: Arm) -> Arm:
        """Gives the run its intermediate generations, and its folder."""
        progress.benchmarks = arm.benchmarks
        given = _intermediate_generations(flags, arm)
        moved = arm.settings.updated(
            out=folder_for(root, arm.manifest, given, arm.benchmarks.values())
        )
        return replace(arm, settings=moved, first_attempts=given)

    [outcome] = wait_for(run(settings.updated(out=root), progress, adjust))
    tell(f"The replies are in {outcome.path}.")
    progress.files.write_finished(progress.benchmarks)
    return outcome


def _intermediate_generations(flags: argparse.Namespace, arm: Arm) -> list[StoredReply]:
    """The planned replies that the files of an interrupted run already hold."""
    replies = []
    for task, path in intermediate_paths(flags, list(arm.benchmarks)).items():
        replies += read_samples(path, [arm.benchmarks[task]], tell, flags.limit_start)
    wanted = [reply for reply in replies if reply.sample < flags.n_samples]
    return within_plan(wanted, arm.manifest.tasks)


def _score(
    flags: argparse.Namespace, settings: Settings, progress: "_HarnessProgress"
) -> RunOutcome:
    """Judges the references, or a file of generations."""
    selection = Selection(settings)
    progress.benchmarks = selection.benchmarks
    if flags.check_references:
        if outcome := wait_for(check(settings, progress)).outcome:
            return outcome
        raise InputError("--check_references finds no reference solutions to run")
    if flags.generation_only:
        raise InputError("--generation_only leaves nothing to do with --load_generations_path")
    require_consent(settings)
    path = Path(flags.load_generations_path)
    replies = [
        reply
        for benchmark in selection.benchmarks.values()
        for reply in read_samples(path, [benchmark], tell, settings.problems.limit_start)
    ]
    most = 1 + max(reply.sample for reply in replies)
    if most > flags.n_samples:
        tell(f"Warning: {path} has {most} samples a problem; --n_samples keeps {flags.n_samples}.")
    kept = [reply for reply in replies if reply.sample < flags.n_samples]
    return wait_for(score_replies("score", settings, selection, kept, progress))


def _metrics(outcome: RunOutcome, benchmarks: Mapping[str, Benchmark]) -> dict[str, object]:
    """The metrics of each finished task. The harness's file cannot mark a score as unfinished."""
    metrics = {}
    for name, task in outcome.summary.tasks.items():
        if name in benchmarks and not task.unfinished:
            attempts = TaskResults.of(outcome.run, name).latest(0)
            metrics[name] = benchmarks[name].harness_format.metrics(by_problem(attempts))
    return metrics


class _HarnessProgress(ProgressDisplay):
    """Shows the progress, and saves the generations as they come."""

    def __init__(self, flags: argparse.Namespace) -> None:
        super().__init__()
        self._flags = flags
        self.benchmarks: Mapping[str, Benchmark] = {}

    def begin(self, run: Run, keys: Sequence[SampleKey]) -> None:
        def generation(key: SampleKey) -> str:
            reply = run.replies[key, 0, ANSWER]
            method = run.manifest.settings["extract"]
            return read_answer(self.benchmarks[key.task], reply, method).code

        super().begin(run, keys)
        self.files = GenerationFiles(self._flags, run, generation)

    def replied(self, key: SampleKey) -> None:
        self.files.note_reply(key.task)
