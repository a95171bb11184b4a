"""The Python API. Keyword arguments are the command line's options, spelt with `_`."""

import asyncio
import os
import threading
import warnings
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.errors import InputError
from redraft.models.own import BatchModel, GivenModel, OwnModel
from redraft.options import Tag
from redraft.records import ANSWER, Attempt, Request
from redraft.report import comparison
from redraft.report.documents import comparison_document
from redraft.report.named_runs import NamedRun
from redraft.report.rendering import render_runs
from redraft.report.spending import Spent, spent_on_attempts
from redraft.report.transcripts import first_prompt
from redraft.runs import scoring
from redraft.runs.arms import out_of, split_into_arms
from redraft.runs.folder import has_replies, is_run_folder, run_folders, unused_folder
from redraft.runs.progress import ProgressDisplay
from redraft.runs.reading import read_runs, read_whole
from redraft.runs.scheduler import RunOutcome
from redraft.runs.settings import MAX_ROUNDS, Settings, tagged, validated

if TYPE_CHECKING:
    import pandas

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Tasks = Paths  # or their names
Model = str | os.PathLike[str] | OwnModel | BatchModel | Callable[[Request], Any]
COLUMNS = (
    "task", "task_id", "sample", "round", "status", "passed", "base_passed", "feedback", "reply",
    "code", "failure", "prompt", "thoughts", "tokens", "cost", "groups",
)  # fmt: skip


class _Report:
    """What `redraft report` and `redraft compare` can write."""

    _comparison: comparison.Comparison
    _ranked = False

    def table(self, format: str = "text", layout: str = "rows") -> str:
        """The table, as text, markdown, latex or csv. Layouts are as for `--layout`."""
        return render_runs(self._comparison, format, layout, ranked=self._ranked)

    def figures(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes the plots for a paper as PDF, SVG and PNG."""
        from redraft.report.plots.files import write_figures  # matplotlib is slow to import

        return write_figures(self._comparison, Path(folder).expanduser())

    def __repr__(self) -> str:
        return self.table()


class Result(_Report):
    """A run. Printed, it gives the command line's table."""

    def __init__(self, named: NamedRun, path: Path | None) -> None:
        self._named = named
        self.path = path  # None if it was not kept

    @cached_property
    def _whole(self) -> NamedRun:
        """The run with its records, which a large comparison leaves on disk until they are used."""
        return self._named if self._named.has_records else read_whole(Path(self._named.name))

    @cached_property
    def _comparison(self) -> comparison.Comparison:  # type: ignore[override]
        return comparison.Comparison([self._whole])

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        return self._whole.summary.document()

    @property
    def complete(self) -> bool:
        return self._named.summary.complete

    @property
    def metrics(self) -> dict[str, float]:
        """Each score under a name such as `starter/round_0/pass@1`, for a training log."""
        metrics: dict[str, float] = {}
        for name, task in self._named.summary.tasks.items():
            for round in task.rounds:
                metrics |= {f"{name}/round_{round.round}/{k}": v for k, v in round.metrics.items()}
            for number, bounds in enumerate(task.bounds or ()):
                metrics[f"{name}/problems_judged"] = task.problems
                metrics[f"{name}/round_{number}/lowest_on_all"] = bounds.lowest
                metrics[f"{name}/round_{number}/highest_on_all"] = bounds.highest
        return metrics

    def attempts(self) -> "pandas.DataFrame":
        """A row for each checked attempt that the summary counts."""
        import pandas

        run, rows = self._whole.run, []
        spent = spent_on_attempts(run)
        for task in run.manifest.tasks:
            for key in run.keys(task):
                attempts, _ = run.history(key)
                rows += [self._row(attempt, spent[key, attempt.round]) for attempt in attempts]
        return pandas.DataFrame(rows, columns=COLUMNS)

    def _row(self, attempt: Attempt, spent: Spent) -> dict[str, Any]:
        run = self._whole.run
        reply = run.replies[attempt.key, attempt.round, ANSWER]
        return attempt.model_dump(mode="json") | {
            "passed": attempt.passed,
            "prompt": first_prompt(run, attempt.key),
            "thoughts": reply.reasoning,
            "tokens": spent.tokens,
            "cost": spent.cost,
            "groups": attempt.labels.groups,
        }


class Comparison(_Report):
    """Several runs, in their order. Each is a Result, by its place or by its folder's name."""

    def __init__(
        self,
        runs: Sequence[Result],
        round: int | None,
        *,
        ranked: bool,
        baseline: str | None = None,
        two_named: bool = False,
    ) -> None:
        self.runs = list(runs)
        self._comparison = comparison.Comparison(
            [run._named for run in runs], round, baseline=baseline, two_named=two_named
        )
        self._ranked = ranked

    @property
    def complete(self) -> bool:
        return all(run.complete for run in self.runs)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The document that `redraft compare --json` prints."""
        return comparison_document(self._comparison)

    @property
    def pairs(self) -> list[dict[str, Any]]:
        return list(self.summary["pairs"])

    def attempts(self) -> "pandas.DataFrame":
        """The attempts of every run, with its name under `run`, and its model, mode and seed."""
        import pandas

        named = zip(self.runs, self._comparison.given, strict=True)
        frames = [
            run.attempts().assign(run=one.label, model=one.model, mode=one.feedback, seed=one.seed)
            for run, one in named
        ]
        return pandas.concat(frames, ignore_index=True)

    def __len__(self) -> int:
        return len(self.runs)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.runs)

    def __getitem__(self, which: int | str) -> Result:
        if isinstance(which, int):
            return self.runs[which]
        labels = [one.label for one in self._comparison.given]
        return dict(zip(labels, self.runs, strict=True))[which]


Runs = str | os.PathLike[str] | Result | Comparison


def load(path: str | os.PathLike[str]) -> Any:
    """Opens a run folder, finished or not, as a Result, or a folder of several as a Comparison."""
    runs = _results(path)
    if is_run_folder(Path(path).expanduser()):
        return runs[0]
    return Comparison(runs, None, ranked=False)


def compare(
    runs: Runs | Iterable[Runs],
    *,
    round: int | None = None,
    baseline: str | os.PathLike[str] | Result | None = None,
) -> Comparison:
    """Pairs runs problem by problem, at `round` or else at the highest that both have."""
    given = [runs] if isinstance(runs, str | os.PathLike | Result | Comparison) else list(runs)
    results = [result for one in given for result in _results(one)]
    if len(results) < 2:
        raise InputError("name at least two runs to compare")
    if round not in (None, *range(MAX_ROUNDS + 1)):
        raise InputError(f"round is 0, 1 or 2, not {round!r}")
    if isinstance(baseline, Result):
        baseline = baseline._named.name
    name = None if baseline is None else os.path.expanduser(baseline)
    compared = Comparison(results, round, ranked=True, baseline=name, two_named=len(given) == 2)
    compared._comparison.require_pairs()
    return compared


def _results(runs: Runs) -> list[Result]:
    if isinstance(runs, Result):
        return [runs]
    if isinstance(runs, Comparison):
        return runs.runs
    found = read_runs([Path(runs).expanduser()])
    return [Result(one, Path(one.name)) for one in found]


async def arun(
    tasks: Tasks, *, model: Model, tokenizer: Any = None, fresh: bool = False, **options: Any
) -> Result:
    """`run`, on the caller's event loop, for a model object that is bound to it."""
    from redraft.runs import running  # LangGraph is slow to import

    own = None
    if isinstance(model, str | os.PathLike) and tokenizer is None:
        settings = _settings(tasks, model=os.fspath(model), **options)
    else:
        own = GivenModel.of(model, tokenizer)
        settings = _settings_for_object(tasks, own, options)
    if sum(len(group.arms) for group in split_into_arms(settings)) > 1:
        raise InputError("one call makes one run: call it again for each model, seed or mode")
    out = out_of(settings)
    with ExitStack() as stack:
        starts_anew = fresh or (own is not None and not own.resumes)
        if starts_anew:
            out = stack.enter_context(unused_folder(out, is_named=settings.run.out is not None))
            settings = settings.updated(out=out)
        is_reused = any(map(has_replies, run_folders(out)))
        [outcome] = await running.run(settings, ProgressDisplay(), own_model=own)
    if own and is_reused:
        warnings.warn(
            f"{out} already held replies under the name {own.name!r}, and the model was not asked "
            "for those again. If it has changed since, pass fresh=True.",
            stacklevel=1,
        )
    return _result(outcome, outcome.path)


def run(
    tasks: Tasks, *, model: Model, tokenizer: Any = None, fresh: bool = False, **options: Any
) -> Result:
    """Generates, checks and refines. After a RunStopped, the same call resumes the run.

    With `fresh`, a function or a live transformers model, it starts anew in a folder of its own.
    """
    return _wait_for(arun(tasks, model=model, tokenizer=tokenizer, fresh=fresh, **options))


def score(tasks: Tasks, *, samples: Paths, **options: Any) -> Result:
    """Checks the answers in a samples file, in several, or in a run folder."""
    settings = _settings(tasks, **options)
    given = [samples] if isinstance(samples, str | os.PathLike) else samples
    paths = [Path(path).expanduser() for path in given]
    for name in options:
        if name not in scoring.SCORE_SETTINGS:
            raise InputError(f"{name} has no bearing on scoring")

    async def work() -> Result:
        outcome = await scoring.score(settings, paths, ProgressDisplay())
        return _result(outcome, outcome.path if outcome.path.exists() else None)

    return _wait_for(work())


def _settings(tasks: Tasks, **options: Any) -> Settings:
    for name in tagged(Tag.COMMAND_LINE):
        if name in options:
            raise InputError(f"{name} is for the command line alone")
    if isinstance(tasks, os.PathLike):
        tasks = [tasks]
    if not isinstance(tasks, str):  # a text may name several, with commas between them
        tasks = [os.fspath(task) for task in tasks]
    return validated({"tasks": tasks, **options})


def _settings_for_object(tasks: Tasks, own: GivenModel, options: dict[str, Any]) -> Settings:
    """The settings of a run whose model is an object or a function."""
    if options.get("backend") not in (None, "python"):
        raise InputError("`backend` is for a model that is given by name, not for an object")
    settings = _settings(tasks, model=own.name, **options | {"backend": "python"})
    if settings.model.concurrency:
        return settings
    return settings.updated(concurrency=own.concurrency(settings.model.batch_size))


def _result(outcome: RunOutcome, path: Path | None) -> Result:
    if outcome.stop:
        raise outcome.stop
    return Result(NamedRun(str(path or "samples"), outcome.run, outcome.summary), path)


def _wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    """Runs the work in a thread of its own, since a notebook's has an event loop already."""
    started: Future[asyncio.Task[Any]] = Future()
    ended: Future[Result] = Future()

    async def as_task() -> Result:
        started.set_result(asyncio.ensure_future(work))
        result: Result = await started.result()
        return result

    def serve() -> None:
        try:
            ended.set_result(asyncio.run(as_task()))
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
