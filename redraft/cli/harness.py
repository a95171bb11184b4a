import argparse
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.registry import HARNESS_ALL
from redraft.cli.flags import add_flag
from redraft.cli.harness_files import GenerationFiles, intermediate_paths
from redraft.cli.harness_flags import OWN_SETTINGS, add_harness_flags, settings_of
from redraft.cli.output import raise_if_stopped, wait_for
from redraft.data.files import digest
from redraft.errors import InputError
from redraft.judge.checker import read_answer
from redraft.manifest import Manifest, Run
from redraft.paths import write_file
from redraft.records import ANSWER, SampleKey, StoredReply
from redraft.report.results import TaskResults, by_problem
from redraft.runs.arms import folder_name
from redraft.runs.folder import has_replies, read_manifest, read_run
from redraft.runs.planning import Selection, require_consent, within_plan
from redraft.runs.preparing import Arm
from redraft.runs.progress import ProgressDisplay, tell
from redraft.runs.resuming import continues, fingerprint
from redraft.runs.samples import read_samples
from redraft.runs.scheduler import RunOutcome
from redraft.runs.scoring import check, for_scoring, score_replies
from redraft.runs.settings import Settings, validated

# What `accelerate launch` sets. A library that saw them would wait for the other processes.
LAUNCHER = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_harness_flags(parser)
    own = parser.add_argument_group("redraft's own options")
    for name in OWN_SETTINGS:
        add_flag(own, name)


def main(flags: argparse.Namespace) -> int:
    launcher = {name: os.environ.pop(name, "") for name in LAUNCHER}
    if launcher["RANK"] not in ("", "0"):
        return 0  # the first process drives every GPU of its machine
    settings = validated(settings_of(flags, int(launcher["LOCAL_WORLD_SIZE"] or 1)))
    # Scripts for the harness pass it flags that only some tasks or back ends use.
    settings = replace(settings, tolerated=settings.named.difference(OWN_SETTINGS))
    progress = _HarnessProgress(flags)
    if flags.check_references or flags.load_generations_path:
        outcome = _score(flags, for_scoring(settings), progress)
    else:
        outcome = _generate(flags, settings, progress)
    gone = outcome.summary.tasks.keys() - progress.benchmarks.keys()
    left_out = outcome.summary.left_out | dict.fromkeys(sorted(gone), "it is no longer ready")
    for task, reason in left_out.items():
        tell(f"{task} was not run: {reason}")
    if not flags.generation_only and (results := _metrics(outcome, progress.benchmarks)):
        for warning in outcome.summary.warnings:
            tell(f"Warning: {warning}")
        config = {k: v for k, v in vars(flags).items() if k not in (*OWN_SETTINGS, "json")}
        text = json.dumps(results | {"config": config}, indent=2)
        print(text)
        write_file(Path(flags.metric_output_path), text)
    elif flags.json:
        print("{}")
    raise_if_stopped(outcome.stop)
    return 0


def _generate(
    flags: argparse.Namespace, settings: Settings, progress: "_HarnessProgress"
) -> RunOutcome:
    from redraft.runs.running import run  # LangGraph is slow to import

    root = settings.run.out or Path("runs", "harness")

    def adjust(arm: Arm) -> Arm:
        """A script names no run folder, so each model and setting gets one, and resumes in it."""
        progress.benchmarks = arm.benchmarks
        given = [
            reply
            for task, path in intermediate_paths(flags, list(arm.benchmarks)).items()
            for reply in read_samples(
                path, [arm.benchmarks[task]], tell, settings.problems.limit_start
            )
            if reply.sample < settings.sampling.n_samples
        ]
        given = within_plan(given, arm.manifest.tasks)
        moved = arm.settings.updated(out=_folder(root, arm, given))
        return replace(arm, settings=moved, first_attempts=given)

    [outcome] = wait_for(run(settings.updated(out=root), progress, adjust))
    tell(f"The replies are in {outcome.path}.")
    progress.files.write_finished(progress.benchmarks)
    return outcome


def _folder(root: Path, arm: Arm, given: list[StoredReply]) -> Path:
    """The folder that holds this command's replies already, or else a new one.

    Slices are run side by side, and a folder takes one writer, so each start has its own.
    """
    model = folder_name(str(arm.manifest.settings["model"]))[-80:]
    wanted = _slice(arm.manifest, given)
    for path in sorted(root.glob(f"{model}-*")):
        with suppress(InputError):  # it is no run folder, or is damaged
            if has_replies(path) and continues(read_manifest(path), arm.manifest):
                run = read_run(path)
                if _slice(run.manifest, _given_to(run)) == wanted:
                    return path
    identity = json.dumps([fingerprint(arm.manifest), wanted])
    return root / f"{model}-{digest(identity.encode())[:12]}"


def _given_to(run: Run) -> list[StoredReply]:
    """The replies that a run took from a file, and not from another of its own tasks."""
    replies = run.replies.values()
    own = {(reply.task_id, reply.sample, reply.text) for reply in replies if not reply.imported}
    return [reply for reply in replies if (reply.task_id, reply.sample, reply.text) not in own]


def _slice(manifest: Manifest, given: list[StoredReply]) -> list[object]:
    """What sets a command's folder apart from others with the same model and settings."""
    settings = manifest.settings
    tasks: list[object] = [*sorted(manifest.tasks)]
    if HARNESS_ALL in settings["tasks"]:  # which are ready may change from one try to the next
        tasks = [HARNESS_ALL, settings["max_new_tokens"], settings["descriptions"]]
    answers = sorted((reply.key, reply.text) for reply in given)
    return [tasks, settings["limit_start"], answers]


def _score(
    flags: argparse.Namespace, settings: Settings, progress: "_HarnessProgress"
) -> RunOutcome:
    selection = Selection(settings)
    progress.benchmarks = selection.benchmarks
    if flags.check_references:
        if outcome := wait_for(check(settings, progress)):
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
    if (most := 1 + max(reply.sample for reply in replies)) > flags.n_samples:
        tell(f"Warning: {path} has {most} samples a problem; --n_samples keeps {flags.n_samples}.")
    kept = [reply for reply in replies if reply.sample < flags.n_samples]
    return wait_for(score_replies("score", settings, selection, kept, progress))


def _metrics(outcome: RunOutcome, benchmarks: Mapping[str, Benchmark]) -> dict[str, Any]:
    """Its file has no place to say that a score is unfinished, so such a one is not written."""
    return {
        name: benchmarks[name].harness_format.metrics(
            by_problem(TaskResults.of(outcome.run, name).latest(0))
        )
        for name, task in outcome.summary.tasks.items()
        if name in benchmarks and not task.unfinished
    }


class _HarnessProgress(ProgressDisplay):
    """Also saves the generations as they come."""

    def __init__(self, flags: argparse.Namespace) -> None:
        super().__init__()
        self._flags = flags
        self.benchmarks: Mapping[str, Benchmark] = {}

    def begin(self, run: Run, keys: Sequence[SampleKey]) -> None:
        def generation(key: SampleKey) -> str:
            reply, method = run.replies[key, 0, ANSWER], run.manifest.settings["extract"]
            return read_answer(self.benchmarks[key.task], reply, method).code

        super().begin(run, keys)
        self.files = GenerationFiles(self._flags, run, generation)

    def replied(self, key: SampleKey) -> None:
        self.files.note_reply(key.task)
