"""`score` and `check`: verdicts on answers that exist already."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from redraft.benchmarks.registry import names_again
from redraft.errors import InputError
from redraft.manifest import Command, Manifest
from redraft.records import ANSWER, SampleKey, StoredReply
from redraft.runs.folder import RunFolder, is_run_folder, read_manifest
from redraft.runs.planning import (
    Selection,
    invoked,
    open_checker,
    require_consent,
    require_made_from,
    within_plan,
)
from redraft.runs.progress import ProgressDisplay, tell
from redraft.runs.samples import read_samples
from redraft.runs.scheduler import RunOutcome, run_samples
from redraft.runs.settings import RULES, Settings, flag, recordable, validated

CHOOSING = ("limit", "limit_start", "ids", "since", "until")
# The settings that bear on scoring. A config file shared with `run` may hold others.
SCORING = ["tasks", *CHOOSING, *RULES, "out"]
SCORING += ["allow_code_execution", "sandbox", "docker_image", "workers", "ray_address"]


async def score(settings: Settings, samples: Path, progress: ProgressDisplay) -> RunOutcome:
    settings = for_scoring(settings)
    if is_run_folder(samples):
        if settings.out is None or settings.out.resolve() == samples.resolve():
            return await _score_in_place(settings, samples, progress)
        stored = read_manifest(samples)
        inherited = {name: stored.settings[name] for name in RULES}
        settings = validated(_tasks_of(stored, settings) | inherited | settings.given())
        tell(f"With --out, only the first attempts of {samples} are scored.")
    selection = Selection.of(settings)
    require_consent(settings)
    benchmarks = list(selection.benchmarks.values())
    replies = read_samples(
        samples, benchmarks, tell, settings.limit_start, settings.extract == "none"
    )
    return await score_replies("score", settings, selection, replies, progress)


async def check(settings: Settings, progress: ProgressDisplay) -> RunOutcome | None:
    """Gives None for task files that are sound, but have no references to run."""
    settings = for_scoring(settings).model_copy(update={"extract": "none"})
    selection = Selection.of(settings)
    references = [
        StoredReply(task=name, task_id=task_id, sample=0, round=0, text=problem.reference)
        for name, benchmark in selection.benchmarks.items()
        for task_id, problem in benchmark.problems.items()
        if problem.reference
    ]
    lacking = selection.benchmarks.keys() - {reference.task for reference in references}
    if not references:
        if not all(benchmark.task.source for benchmark in selection.benchmarks.values()):
            raise InputError(f"{' and '.join(sorted(lacking))} has no reference solutions")
        with closing(open_checker(settings, [selection])) as checker:
            selection.prepare(checker)
        return None
    selection.left_out |= dict.fromkeys(sorted(lacking), "it has no reference solutions")
    return await score_replies("check", settings, selection, references, progress)


def _tasks_of(stored: Manifest, settings: Settings) -> dict[str, list[str]]:
    """A task file that has moved is named on the command line."""
    return {} if settings.tasks else {"tasks": names_again(stored.tasks)}


def for_scoring(settings: Settings) -> Settings:
    return validated({k: v for k, v in settings.given().items() if k in SCORING} | {"rounds": 0})


async def score_replies(
    command: Command,
    settings: Settings,
    selection: Selection,
    replies: Sequence[StoredReply],
    progress: ProgressDisplay,
) -> RunOutcome:
    plans = selection.plans(replies)
    if command != "check":  # which also proves the problems that have no reference
        selection.narrow(replies)
    manifest = Manifest(command=command, settings=recordable(settings), tasks=plans)
    with ExitStack() as stack:
        path = settings.out or Path(stack.enter_context(tempfile.TemporaryDirectory("-redraft")))
        return await _check_folder(path, manifest, settings, selection, progress, replies)


async def _score_in_place(settings: Settings, path: Path, progress: ProgressDisplay) -> RunOutcome:
    """Checks whatever a run's folder has not had checked, by that run's own rules."""
    stored = read_manifest(path)
    rules = {name: stored.settings[name] for name in RULES}
    for name in (*RULES, *CHOOSING):
        if name in settings.given() and recordable(settings)[name] != stored.settings[name]:
            raise InputError(
                f"{flag(name)} differs from the run in {path}; score it to a new --out"
            )
    settings = validated(_tasks_of(stored, settings) | settings.given() | rules)
    selection = Selection.of(settings)
    selection.require(lambda benchmark: require_made_from(stored, benchmark, path))
    selection.chosen = {name: list(stored.tasks[name].samples) for name in selection.benchmarks}
    return await _check_folder(path, stored, settings, selection, progress)


async def _check_folder(
    path: Path,
    manifest: Manifest,
    settings: Settings,
    selection: Selection,
    progress: ProgressDisplay,
    given: Sequence[StoredReply] = (),
) -> RunOutcome:
    """Adds the `given` answers to the folder, and checks each reply there that has no verdict."""
    benchmarks, method = selection.benchmarks, settings.extract

    async def check_sample(key: SampleKey) -> None:
        benchmark = benchmarks[key.task]
        while True:
            attempts, finished = folder.run.history(key)
            if finished or not (reply := folder.reply(key, len(attempts), ANSWER)):
                return
            answer = await checker.read(benchmark, reply, method)
            if manifest.command == "run":
                folder.add_attempt(await checker.attempt(benchmark, reply, answer, method))
            else:
                folder.add_attempt(await checker.judge(benchmark, reply, answer))

    with closing(open_checker(settings, [selection], [path])) as checker:
        selection.prepare(checker)
        if given:
            manifest = manifest.updated(tasks=selection.plans(given), left_out=selection.left_out)
        with closing(RunFolder(path, invoked(manifest, settings, checker, benchmarks))) as folder:
            folder.require_same_samples(given)
            folder.begin(manifest.tasks.keys() & benchmarks.keys())
            folder.import_replies(within_plan(given, manifest.tasks))
            outcome = await run_samples(folder, benchmarks, checker, check_sample, progress)
            for name in manifest.tasks if given and manifest.command == "check" else ():
                attempts = [one for one in folder.run.attempts.values() if one.task == name]
                checker.executor.note_references(benchmarks[name], attempts)
            return outcome
