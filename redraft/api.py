"""The Python API. Keyword arguments are the command line's options, spelt with `_`."""

import asyncio
import os
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.errors import InputError
from redraft.manifest import Run
from redraft.models.own import OwnModel
from redraft.report.summary import summarize
from redraft.report.table import render
from redraft.report.text import printable
from redraft.runs import scoring
from redraft.runs.arms import split_into_arms
from redraft.runs.folder import read_run
from redraft.runs.progress import ProgressDisplay
from redraft.runs.scheduler import RunOutcome
from redraft.runs.settings import Settings, validated

if TYPE_CHECKING:
    import pandas

Tasks = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Model = str | os.PathLike[str] | OwnModel
COLUMNS = ["task", "task_id", "sample", "round", "status", "passed", "base_passed", "feedback"]
COLUMNS += ["reply", "code", "failure"]


class Result:
    """A run. Printed, it gives the command line's table."""

    def __init__(self, run: Run, summary: dict[str, Any], path: Path | None) -> None:
        self._run = run
        self.summary = summary  # as in summary.json
        self.path = path  # None if it was not kept

    @property
    def complete(self) -> bool:
        return bool(self.summary["complete"])

    def attempts(self) -> "pandas.DataFrame":
        """A row for each checked attempt that the summary counts."""
        import pandas

        run = self._run
        rows = [
            attempt.model_dump(mode="json") | {"passed": attempt.passed}
            for task in run.manifest.tasks
            for key in run.keys(task)
            for attempt in run.history(key)[0]
        ]
        return pandas.DataFrame(rows, columns=COLUMNS)

    def __repr__(self) -> str:
        return printable(render(self.summary))


def load(path: str | os.PathLike[str]) -> Result:
    """Opens a run folder, finished or not."""
    run = read_run(folder := Path(path).expanduser())
    return Result(run, summarize(run), folder)


async def arun(tasks: Tasks, *, model: Model, **options: Any) -> Result:
    """`run`, on the caller's event loop, for a model object that is bound to it."""
    from redraft.runs import running  # LangGraph is slow to import

    model = os.fspath(model) if isinstance(model, os.PathLike) else model
    own = None if isinstance(model, str) else model
    if own is not None:
        if not (isinstance(getattr(own, "name", None), str) and hasattr(own, "generate")):
            raise InputError("a model object needs a `name`, and a method `generate(request)`")
        options["backend"] = "python"
    settings = _settings(tasks, model=model if own is None else own.name, **options)
    if sum(len(group.arms) for group in split_into_arms(settings)) > 1:
        raise InputError("one call makes one run: call it again for each model or feedback mode")
    [outcome] = await running.run(settings, ProgressDisplay(), own_model=own)
    return _result(outcome, outcome.path)


def run(tasks: Tasks, *, model: Model, **options: Any) -> Result:
    """Generates, checks and refines. After a RunStopped, the same call resumes the run."""
    return _wait_for(arun(tasks, model=model, **options))


def score(tasks: Tasks, *, samples: str | os.PathLike[str], **options: Any) -> Result:
    """Checks the answers in a samples file, or in a run folder."""
    settings, path = _settings(tasks, **options), Path(samples).expanduser()
    if unused := sorted(options.keys() - set(scoring.SCORING)):
        raise InputError(f"{unused[0]} has no bearing on scoring")

    async def work() -> Result:
        outcome = await scoring.score(settings, path, ProgressDisplay())
        return _result(outcome, outcome.path if outcome.path.exists() else None)

    return _wait_for(work())


def _settings(tasks: Tasks, **options: Any) -> Settings:
    if refused := sorted(options.keys() & {"dry_run", "fail_under"}):  # to ignore one would mislead
        raise InputError(f"{refused[0]} is for the command line alone")
    if not isinstance(tasks, str):
        tasks = [os.fspath(task) for task in ([tasks] if isinstance(tasks, os.PathLike) else tasks)]
    return validated({"tasks": tasks, **options})


def _result(outcome: RunOutcome, path: Path | None) -> Result:
    if outcome.stop:
        raise outcome.stop
    return Result(outcome.run, outcome.summary, path)


def _wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    """In a thread of its own, since a notebook's thread is running an event loop already."""
    started: Future[asyncio.Task[Any]] = Future()
    ended: Future[Result] = Future()

    async def noted() -> Result:
        started.set_result(asyncio.ensure_future(work))
        result: Result = await started.result()
        return result

    def serve() -> None:
        try:
            ended.set_result(asyncio.run(noted()))
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=serve, name="redraft").start()
    try:
        wait([ended])
    except KeyboardInterrupt:  # the folder must be let go, or the same call could not resume it
        task = started.result()
        task.get_loop().call_soon_threadsafe(task.cancel)
        wait([ended])
        raise
    return ended.result()
