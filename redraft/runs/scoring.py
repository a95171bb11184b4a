"""`score` and `check`: verdicts on answers that exist already."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from redraft.agent.examiner import Examiner
from redraft.agent.farm import Farm
from redraft.agent.requester import Halt
from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.registry import names_again
from redraft.errors import InputError
from redraft.manifest import Command, Manifest
from redraft.records import ANSWER, SampleKey, StoredReply
from redraft.runs.driving import Observer, Outcome, drive, unfinished_samples
from redraft.runs.folder import RunFolder, is_run_folder, read_manifest
from redraft.runs.planning import (
    plan_tasks,
    require_made_from,
    require_same_samples,
    this_invocation,
    within_plan,
)
from redraft.runs.samples import read_samples
from redraft.runs.selection import Selection, require_consent, sandbox_for
from redraft.runs.settings import RULES, Settings, flag, recordable, validated
from redraft.sandbox.base import Sandbox

# The settings that bear on scoring. A config file shared with `run` may hold others.
SCORING = ["tasks", "limit", "limit_start", "ids", *RULES, "out"]
SCORING += ["allow_code_execution", "sandbox", "docker_image", "workers", "ray_address"]


async def score(settings: Settings, samples: Path, observer: Observer) -> Outcome:
    settings = for_scoring(settings)
    if is_run_folder(samples):
        if settings.out is None or settings.out.resolve() == samples.resolve():
            return await _score_in_place(settings, samples, observer)
        stored = read_manifest(samples)
        inherited = {name: stored.settings[name] for name in RULES}
        settings = validated(_tasks_of(stored, settings) | inherited | settings.given())
        observer.tell(f"With --out, only the first attempts of {samples} are scored.")
    selection = Selection(settings, observer.tell)
    require_consent(settings)
    benchmarks = list(selection.benchmarks.values())
    replies = read_samples(samples, benchmarks, observer.tell, settings.limit_start)
    return await score_replies("score", settings, selection, replies, observer)


async def check(settings: Settings, observer: Observer) -> Outcome | None:
    """Gives None for task files that are sound, but have no references to run."""
    settings = for_scoring(settings).model_copy(update={"extract": "none"})
    selection = Selection(settings, observer.tell)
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
        with closing(sandbox_for(settings, [], observer.tell)) as sandbox:
            selection.prepare(sandbox)
        return None
    selection.left_out |= dict.fromkeys(sorted(lacking), "it has no reference solutions")
    return await score_replies("check", settings, selection, references, observer)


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
    observer: Observer,
) -> Outcome:
    plans = plan_tasks(settings, selection.benchmarks, replies)
    with ExitStack() as stack:
        path = settings.out or Path(stack.enter_context(tempfile.TemporaryDirectory("-redraft")))
        sandbox = stack.enter_context(closing(sandbox_for(settings, [path], observer.tell)))
        selection.prepare(sandbox, None if command == "check" else plans)
        plans = {name: plan for name, plan in plans.items() if name in selection.benchmarks}
        manifest = Manifest(
            command=command,
            settings=recordable(settings),
            tasks=plans,
            left_out=selection.left_out,
            **this_invocation(settings, sandbox, selection.benchmarks),
        )
        folder = stack.enter_context(closing(RunFolder(path, manifest)))
        require_same_samples(folder, replies)
        folder.begin()
        folder.import_replies(within_plan(replies, plans))
        outcome = await _check_stored(folder, settings, selection.benchmarks, sandbox, observer)
        for name in plans if command == "check" else ():
            attempts = [attempt for attempt in folder.run.attempts.values() if attempt.task == name]
            if isinstance(sandbox, Farm):
                sandbox.note_references(selection.benchmarks[name], attempts)
            else:
                selection.benchmarks[name].note_references(attempts, sandbox)
        return outcome


async def _score_in_place(settings: Settings, path: Path, observer: Observer) -> Outcome:
    """Checks whatever a run's folder has not had checked, by that run's own rules."""
    stored = read_manifest(path)
    rules = {name: stored.settings[name] for name in RULES}
    for name in (*RULES, "limit", "limit_start", "ids"):
        if (
            name in settings.model_fields_set
            and recordable(settings)[name] != stored.settings[name]
        ):
            raise InputError(
                f"{flag(name)} differs from the run in {path}; score it to a new --out"
            )
    settings = validated(_tasks_of(stored, settings) | settings.given() | rules)
    selection = Selection(settings, observer.tell)
    benchmarks = selection.benchmarks
    selection.require(lambda benchmark: require_made_from(stored, benchmark, path))
    with closing(sandbox_for(settings, [path], observer.tell)) as sandbox:
        selection.prepare(sandbox, stored.tasks)
        manifest = stored.model_copy(update=this_invocation(settings, sandbox, benchmarks))
        with closing(RunFolder(path, manifest)) as folder:
            folder.begin()
            return await _check_stored(folder, settings, benchmarks, sandbox, observer)


async def _check_stored(
    folder: RunFolder,
    settings: Settings,
    benchmarks: Mapping[str, Benchmark],
    sandbox: Sandbox,
    observer: Observer,
) -> Outcome:
    examiner = Examiner(
        benchmarks,
        sandbox,
        workers=settings.worker_count,
        method=settings.extract,
        with_sanitizer=folder.run.manifest.command == "run",
    )

    async def check_sample(key: SampleKey) -> None:
        while True:
            attempts, finished = folder.run.history(key)
            if finished or not (reply := folder.reply(key, len(attempts), ANSWER)):
                return
            folder.add_attempt(await examiner.check(reply, await examiner.extract(reply)))

    keys = unfinished_samples(folder.run, benchmarks, sandbox)
    with closing(examiner):
        in_flight = 2 * examiner.capacity
        return await drive(
            folder, keys, check_sample, halt=Halt(), observer=observer, in_flight=in_flight
        )
