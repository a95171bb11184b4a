"""`score` and `check`: verdicts on answers that exist already."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from redraft.agent.examiner import Examiner
from redraft.agent.requester import Halt
from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError
from redraft.manifest import Command, Manifest
from redraft.records import ANSWER, SampleKey, StoredReply
from redraft.runs.driving import Observer, Outcome, drive, unfinished_samples
from redraft.runs.folder import RunFolder, is_run_folder, read_manifest
from redraft.runs.planning import (
    load_benchmarks,
    plan_tasks,
    require_consent,
    require_made_from,
    require_same_samples,
    this_invocation,
    within_plan,
)
from redraft.runs.samples import read_samples
from redraft.runs.settings import Settings, flag, recordable, validated
from redraft.sandbox.base import Sandbox
from redraft.sandbox.choose import open_sandbox

# The settings that bear on scoring. A config file shared with `run` may hold others.
SCORING = ["tasks", "limit", "ids", "tests", "extract", "out"]
SCORING += ["allow_code_execution", "sandbox", "docker_image", "workers"]


async def score(settings: Settings, samples: Path, observer: Observer) -> Outcome:
    settings = _for_scoring(settings)
    if is_run_folder(samples):
        if settings.out is None or settings.out.resolve() == samples.resolve():
            return await _score_in_place(settings, samples, observer)
        stored = read_manifest(samples)
        inherited = {name: stored.settings[name] for name in ("tests", "extract")}
        settings = validated({"tasks": list(stored.tasks)} | inherited | settings.given())
        observer.tell(f"With --out, only the first attempts of {samples} are scored.")
    benchmarks = load_benchmarks(settings)
    require_consent(settings)
    replies = read_samples(samples, list(benchmarks.values()), observer.tell)
    return await _score_replies("score", settings, benchmarks, replies, observer)


async def check(settings: Settings, observer: Observer) -> Outcome:
    settings = _for_scoring(settings).model_copy(update={"extract": "none"})
    benchmarks = load_benchmarks(settings)
    require_consent(settings)
    references = [
        StoredReply(task=name, task_id=task_id, sample=0, round=0, text=problem.reference)
        for name, benchmark in benchmarks.items()
        for task_id, problem in benchmark.problems.items()
        if problem.reference
    ]
    return await _score_replies("check", settings, benchmarks, references, observer)


def _for_scoring(settings: Settings) -> Settings:
    return validated({k: v for k, v in settings.given().items() if k in SCORING} | {"rounds": 0})


def _sandbox(settings: Settings, folder: Path, observer: Observer) -> Sandbox:
    return open_sandbox(
        settings.sandbox, image=settings.docker_image, private=[folder], tell=observer.tell
    )


async def _score_replies(
    command: Command,
    settings: Settings,
    benchmarks: Mapping[str, Benchmark],
    replies: Sequence[StoredReply],
    observer: Observer,
) -> Outcome:
    plans = plan_tasks(settings, benchmarks, replies)
    with ExitStack() as stack:
        path = settings.out or Path(stack.enter_context(tempfile.TemporaryDirectory("-redraft")))
        sandbox = stack.enter_context(closing(_sandbox(settings, path, observer)))
        manifest = Manifest(
            command=command,
            settings=recordable(settings),
            tasks=plans,
            **this_invocation(settings, sandbox),
        )
        folder = stack.enter_context(closing(RunFolder(path, manifest)))
        require_same_samples(folder, replies)
        folder.begin()
        folder.import_replies(within_plan(replies, plans))
        return await _check_stored(folder, settings, benchmarks, sandbox, observer)


async def _score_in_place(settings: Settings, path: Path, observer: Observer) -> Outcome:
    """Checks whatever a run's folder has not had checked, by that run's own rules."""
    stored = read_manifest(path)
    rules = {name: stored.settings[name] for name in ("tests", "extract")}
    for name in ("tests", "extract", "limit", "ids"):
        if (
            name in settings.model_fields_set
            and recordable(settings)[name] != stored.settings[name]
        ):
            raise InputError(
                f"{flag(name)} differs from the run in {path}; score it to a new --out"
            )
    settings = validated({"tasks": list(stored.tasks)} | settings.given() | rules)
    benchmarks = load_benchmarks(settings)
    require_consent(settings)
    for benchmark in benchmarks.values():
        require_made_from(stored, benchmark, path)
    with closing(_sandbox(settings, path, observer)) as sandbox:
        manifest = stored.model_copy(update=this_invocation(settings, sandbox))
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
        return await drive(folder, keys, check_sample, halt=Halt(), observer=observer)
