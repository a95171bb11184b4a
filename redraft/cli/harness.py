import argparse
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.registry import HARNESS_ALL
from redraft.cli.flags import add_flag
from redraft.cli.output import raise_if_stopped, wait_for
from redraft.compat.files import GenerationFiles, intermediate_paths
from redraft.compat.flags import OWN_SETTINGS, add_harness_flags, settings_of
from redraft.compat.results import harness_metrics
from redraft.data.files import digest
from redraft.errors import InputError
from redraft.judge.checker import read_answer
from redraft.manifest import Run
from redraft.paths import write_file
from redraft.records import ANSWER, SampleKey, StoredReply
from redraft.report.rounds import TaskResults, by_problem
from redraft.runs.arms import folder_name
from redraft.runs.folder import read_manifest, read_run
from redraft.runs.planning import Selection, require_consent, within_plan
from redraft.runs.preparing import Arm
from redraft.runs.progress import ProgressDisplay, tell
from redraft.runs.resuming import fingerprint
from redraft.runs.samples import read_samples
from redraft.runs.scheduler import RunOutcome
from redraft.runs.scoring import check, for_scoring, score_replies
from redraft.runs.settings import Settings, validated
from redraft.templates import released_hashes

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
    progress = _HarnessProgress(flags)
    if flags.check_references or flags.load_generations_path:
        outcome = _score(flags, for_scoring(settings), progress)
    else:
        outcome = _generate(flags, settings, progress)
    gone = outcome.summary["tasks"].keys() - progress.benchmarks.keys()
    left_out = outcome.summary["left_out"] | dict.fromkeys(sorted(gone), "it is no longer ready")
    for task, reason in left_out.items():
        tell(f"{task} was not run: {reason}")
    if not flags.generation_only and (results := _metrics(outcome, progress.benchmarks)):
        for warning in outcome.summary["warnings"]:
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

    root = settings.out or Path("runs", "harness")

    def adjust(arm: Arm) -> Arm:
        """A script names no run folder, so each model and setting gets one, and resumes in it."""
        progress.benchmarks = arm.benchmarks
        given = [
            reply
            for task, path in intermediate_paths(flags, list(arm.benchmarks)).items()
            for reply in read_samples(path, [arm.benchmarks[task]], tell, settings.limit_start)
            if reply.sample < settings.n_samples
        ]
        given = within_plan(given, arm.manifest.tasks)
        moved = arm.settings.model_copy(update={"out": _folder(root, arm, given)})
        return replace(arm, settings=moved, first_attempts=given)

    [outcome] = wait_for(run(settings.model_copy(update={"out": root}), progress, adjust))
    tell(f"The replies are in {outcome.path}.")
    progress.files.write_finished(progress.benchmarks)
    return outcome


def _folder(root: Path, arm: Arm, given: list[StoredReply]) -> Path:
    """Slices are run side by side, and a folder takes one writer, so each start has its own."""
    settings, manifest, templates = arm.settings, arm.manifest, arm.prompts.templates
    rest: tuple[object, ...] = (settings.limit_start,)
    reworded = templates.replaced & manifest.templates.keys()
    if HARNESS_ALL in settings.tasks:  # which of them are ready may change from one try to the next
        manifest, reworded = manifest.updated(tasks={}), templates.replaced
        rest += ((settings.max_new_tokens, settings.descriptions),)
    model = folder_name(str(settings.model))[-80:]

    def named(hashes: dict[str, str]) -> Path:
        identity = (fingerprint(manifest.updated(templates=hashes)), *rest)
        return root / f"{model}-{digest(repr((identity, given)).encode())[:12]}"

    # Release 0.1.0 named a folder by every template's hash, as its run.json has them.
    for path in root.glob(f"{model}-*"):
        try:
            hashes = read_manifest(path).templates
        except InputError:  # it is no run folder
            continue
        is_worded_alike = manifest.templates.items() <= hashes.items()
        if path == named(released_hashes(hashes)) and is_worded_alike and read_run(path).replies:
            return path
    return named(templates.hashes(reworded))


def _score(
    flags: argparse.Namespace, settings: Settings, progress: "_HarnessProgress"
) -> RunOutcome:
    selection = Selection.of(settings)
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
        for reply in read_samples(path, [benchmark], tell, settings.limit_start)
    ]
    if (most := 1 + max(reply.sample for reply in replies)) > flags.n_samples:
        tell(f"Warning: {path} has {most} samples a problem; --n_samples keeps {flags.n_samples}.")
    kept = [reply for reply in replies if reply.sample < flags.n_samples]
    return wait_for(score_replies("score", settings, selection, kept, progress))


def _metrics(outcome: RunOutcome, benchmarks: Mapping[str, Benchmark]) -> dict[str, Any]:
    """Its file has no place to say that a score is unfinished, so such a one is not written."""
    return {
        name: harness_metrics(
            benchmarks[name], by_problem(TaskResults.of(outcome.run, name).latest(0))
        )
        for name, task in outcome.summary["tasks"].items()
        if name in benchmarks and not task["unfinished"]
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
