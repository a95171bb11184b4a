"""The `score` and `check` commands, which give verdicts on answers that exist already."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from redraft.benchmarks.base import Benchmark, Review
from redraft.errors import InputError
from redraft.extraction.kinds import Method
from redraft.judge.checker import Checker
from redraft.manifest import Command, Manifest, TaskPlan
from redraft.options import ANY_SCORING, Tag, flag
from redraft.records import ANSWER, Attempt, SampleKey, StoredReply
from redraft.registry import names_again
from redraft.runs.folder import has_replies, is_run_folder, read_manifest, read_run
from redraft.runs.invocations import invoked
from redraft.runs.planning import (
    Selection,
    open_checker,
    require_consent,
    start_workers,
    within_plan,
)
from redraft.runs.progress import ProgressDisplay, tell
from redraft.runs.recorded_rounds import RecordedRounds, with_rounds
from redraft.runs.samples import Repair, read_rounds
from redraft.runs.scheduler import RunOutcome, run_samples
from redraft.runs.settings import OPTIONS, Settings, recordable, tagged, validated
from redraft.runs.stored_data import advising_on_rows, manifest_for, require_made_from
from redraft.runs.unjudged import keep_unjudged
from redraft.runs.unused import require_used, require_used_by_tasks
from redraft.runs.writer import RunFolder

SCORE_SETTINGS = tagged(ANY_SCORING)
# A reference is run as it is, and every one must pass.
CHECK_SETTINGS = [name for name in SCORE_SETTINGS if name not in ("extract", "fail_under")]


def for_scoring(settings: Settings) -> Settings:
    """Only the settings that bear on scoring."""
    given = {name: value for name, value in settings.given().items() if name in SCORE_SETTINGS}
    scoring = validated(given | {"rounds": 0})
    return replace(scoring, configured=settings.configured, tolerated=settings.tolerated)


def rules_of(manifest: Manifest) -> dict[str, Any]:
    """The settings by which a stored run's replies get their verdicts."""
    return {name: manifest.settings[name] for name in tagged(Tag.RULE)}


async def score(
    settings: Settings, samples: Sequence[Path], progress: ProgressDisplay
) -> RunOutcome:
    """Checks the answers in some samples files, or in one run folder."""
    settings = for_scoring(settings)
    require_used([settings])
    start_workers(settings)
    folders = [path for path in samples if is_run_folder(path)]
    if folders and len(samples) > 1:
        raise InputError(f"{folders[0]} is a run folder, with rules of its own: score it alone")
    begun = [read_manifest(folder) for folder in folders]
    if settings.run.out and has_replies(settings.run.out):
        begun.append(read_manifest(settings.run.out))
    if folders:
        [folder], out = folders, settings.run.out
        if out is None or out.resolve() == folder.resolve():
            return await _score_in_place(settings, folder, progress)
        settings = _with_rules_of(read_manifest(folder), settings)
        tell(f"With --out, only the first attempts of {folder} are scored.")
    selection = Selection(settings)
    require_used_by_tasks([(settings, selection)], begun)
    require_consent(settings)
    benchmarks = list(selection.benchmarks.values())
    for benchmark in benchmarks:
        benchmark.forgo_feedback()
    as_is = settings.checking.extract == "none"
    replies, repairs = read_rounds(samples, benchmarks, tell, settings.problems.limit_start, as_is)
    asked = begun[0].tasks if folders else {}
    return await score_replies("score", settings, selection, replies, progress, repairs, asked)


class Checked(NamedTuple):
    outcome: RunOutcome | None  # None for task files that are sound, but have no reference
    reviews: dict[str, dict[str, Review]]  # by task and problem


async def check(settings: Settings, progress: ProgressDisplay) -> Checked:
    """Tries the problems, and runs their reference solutions."""
    settings = for_scoring(settings).updated(extract="none")
    require_used([settings])
    start_workers(settings)
    selection = Selection(settings)
    require_used_by_tasks([(settings, selection)])
    for benchmark in selection.benchmarks.values():
        benchmark.forgo_feedback()
        benchmark.spare_proved_references()
    outcome = await _check_references(settings, selection, progress)
    reviews = {name: benchmark.reviews() for name, benchmark in selection.benchmarks.items()}
    return Checked(outcome, {name: of_task for name, of_task in reviews.items() if of_task})


async def _check_references(
    settings: Settings, selection: Selection, progress: ProgressDisplay
) -> RunOutcome | None:
    selection.choose()
    references = [
        StoredReply(
            task=name,
            task_id=task_id,
            sample=0,
            round=0,
            text=problem.reference,
            statement=problem.prompt,
        )
        for name, benchmark in selection.benchmarks.items()
        for task_id in selection.chosen[name]
        if (problem := benchmark.problems[task_id]).reference
    ]
    chosen = {name for name, ids in selection.chosen.items() if ids}
    lacking = sorted(chosen - {reference.task for reference in references})
    if references or not chosen:  # the plan then says why there is nothing to run
        selection.left_out |= dict.fromkeys(lacking, "it has no reference solutions")
        return await score_replies("check", settings, selection, references, progress)
    if not all(benchmark.task.source for benchmark in selection.benchmarks.values()):
        raise InputError(f"{' and '.join(lacking)} has no reference solutions")
    with closing(open_checker(settings, [selection])) as checker:
        selection.prepare(checker)
    return None


async def score_replies(
    command: Command,
    settings: Settings,
    selection: Selection,
    replies: Sequence[StoredReply],
    progress: ProgressDisplay,
    repairs: Sequence[Repair] = (),
    asked: Mapping[str, TaskPlan] = {},
) -> RunOutcome:
    """Checks the replies in `--out`, or else in a folder that is not kept.

    `asked` are the plans of the run that the replies come from, if there is one.
    """
    plans = _with_caveats_of(asked, selection.plans(replies))
    if command != "check":  # which also proves the problems that have no reference
        selection.narrow(replies)
    manifest = Manifest(command=command, settings=recordable(settings), tasks=plans)
    with ExitStack() as stack:
        path = settings.run.out
        if path is None:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory("-redraft")))
        return await _check_folder(path, manifest, settings, selection, progress, replies, repairs)


def _with_caveats_of(
    earlier: Mapping[str, TaskPlan], plans: Mapping[str, TaskPlan]
) -> dict[str, TaskPlan]:
    """Returns the plans, each with the earlier one's reason why its score is incomparable."""
    return {
        name: plan.updated(incomparable=earlier.get(name, plan).incomparable)
        for name, plan in plans.items()
    }


def _with_rules_of(stored: Manifest, settings: Settings) -> Settings:
    """The settings, with a stored run's tasks and rules where they name none."""
    inherited = rules_of(stored)
    if not settings.problems.tasks:  # a task file that has moved is named on the command line
        inherited["tasks"] = names_again(stored.tasks)
    merged = validated(inherited | settings.given())
    return replace(merged, named=settings.named, configured=settings.configured)


async def _score_in_place(settings: Settings, path: Path, progress: ProgressDisplay) -> RunOutcome:
    """Checks whatever a run's folder has not had checked, by that run's own rules."""
    stored = read_manifest(path)
    if stored.command == "score":
        _require_later_rounds_stored(path, stored)
    wanted = recordable(settings)
    for name in settings.given():
        # The other rules only say how the data is read, and its hash is compared below.
        is_settled = Tag.RULE | Tag.FIXED in OPTIONS[name].tags or OPTIONS[name].has(Tag.SELECTION)
        if is_settled and wanted[name] != stored.settings[name]:
            raise InputError(
                f"{flag(name)} differs from the run in {path}; score it to a new --out"
            )
    settings = _with_rules_of(stored, settings)
    with advising_on_rows(settings, [path]):
        selection = Selection(settings)
    stored = manifest_for(path, selection.benchmarks.values())
    selection.require(partial(require_made_from, stored, path=path))
    selection.chosen = {name: list(stored.tasks[name].samples) for name in selection.benchmarks}
    return await _check_folder(path, stored, settings, selection, progress)


def _require_later_rounds_stored(path: Path, manifest: Manifest) -> None:
    """Refuses a folder that may still lack lines of its samples file."""
    if not any(plan.rounds for plan in manifest.tasks.values()):
        return
    run = read_run(path)
    for task, plan in manifest.tasks.items():
        for key in run.keys(task):
            attempts, is_finished = run.history(key)
            if not is_finished and len(attempts) < plan.rounds:
                raise InputError(
                    f"{path} does not hold all of its later rounds yet; "
                    f"score its samples file again, with --out {path}"
                )


async def _check_folder(
    path: Path,
    manifest: Manifest,
    settings: Settings,
    selection: Selection,
    progress: ProgressDisplay,
    given: Sequence[StoredReply] = (),
    repairs: Sequence[Repair] = (),
) -> RunOutcome:
    """Adds the `given` answers to the folder, and checks each reply there that has no verdict."""
    benchmarks = selection.benchmarks
    with closing(open_checker(settings, [selection], [path])) as checker:
        selection.prepare(checker)
        if given:
            plans = with_rounds(_with_caveats_of(manifest.tasks, selection.plans(given)), repairs)
            manifest = manifest.updated(tasks=plans, left_out=selection.left_out)
        else:
            manifest = manifest.updated(tasks=selection.without_skipped(manifest.tasks))
        wanted = invoked(manifest, settings, checker, benchmarks)
        with closing(RunFolder(path, wanted, benchmarks.values(), only_scores=True)) as folder:
            folder.require_same_samples(given)
            folder.begin(manifest.tasks.keys() & benchmarks.keys())
            folder.import_replies(within_plan(given, manifest.tasks))
            if given:
                keep_unjudged(settings.run.out, given, manifest.tasks)
            method = settings.checking.extract
            if repairs:
                return await _check_rounds(folder, repairs, benchmarks, checker, method, progress)
            work = partial(_check_sample, folder, benchmarks, checker, method)
            outcome = await run_samples(folder, benchmarks, checker, work, progress)
            if given and manifest.command == "check":
                for name in manifest.tasks:
                    attempts = [one for one in folder.run.attempts.values() if one.task == name]
                    checker.note_references(benchmarks[name], attempts)
            return outcome


async def _check_rounds(
    folder: RunFolder,
    repairs: Sequence[Repair],
    benchmarks: Mapping[str, Benchmark],
    checker: Checker,
    method: Method,
    progress: ProgressDisplay,
) -> RunOutcome:
    """Checks the first attempts in the folder, and the recorded repairs of those that fail."""

    async def judge(reply: StoredReply) -> Attempt:
        return await checker.attempt(benchmarks[reply.task], reply, method, compares=False)

    rounds = RecordedRounds(folder, repairs, judge)
    rounds.continue_checked(benchmarks)
    outcome = await run_samples(folder, benchmarks, checker, rounds.check, progress)
    if note := rounds.note():
        tell(note)
    return outcome


async def _check_sample(
    folder: RunFolder,
    benchmarks: Mapping[str, Benchmark],
    checker: Checker,
    method: Method,
    key: SampleKey,
) -> None:
    """Checks a sample's replies, round after round, until it ends or none is left."""
    benchmark = benchmarks[key.task]
    is_run = folder.run.manifest.command == "run"
    while True:
        attempts, is_finished = folder.run.history(key)
        reply = folder.reply(key, len(attempts), ANSWER)
        if is_finished or reply is None:
            return
        folder.add_attempt(await checker.attempt(benchmark, reply, method, compares=is_run))
