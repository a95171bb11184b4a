"""Matches a stored run with its tasks' data as that is read today."""

import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from redraft import __version__
from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError, InvalidRows
from redraft.manifest import Manifest, Run
from redraft.registry import select_tasks
from redraft.report.text import first_few
from redraft.runs.folder import ORPHANS, REPLIES, has_replies, read_manifest, read_run
from redraft.runs.migrations import rebind_data, task_as_first_read
from redraft.runs.settings import Settings

MAX_NAMED_PROBLEMS = 3


def manifest_for(path: Path, benchmarks: Collection[Benchmark]) -> Manifest:
    """A folder's manifest, with today's hash for each of those tasks whose data is unchanged."""
    manifest = read_manifest(path)
    if not any(_has_other_hash(manifest, benchmark) for benchmark in benchmarks):
        return manifest
    run = read_run(path)
    for benchmark in benchmarks:
        rebind_data(run, benchmark)
    return run.manifest


def require_made_from(manifest: Manifest, benchmark: Benchmark, path: Path) -> None:
    """Refuses unless the run at `path` was made from this task's data."""
    name = benchmark.name
    if name not in manifest.tasks:
        raise InputError(f"{path} is a run of {', '.join(manifest.tasks)}, not {name}")
    if _has_other_hash(manifest, benchmark):
        raise InputError(f"{name}'s data here is not the data that {path} was made from")


def require_same_prompts(run: Run, benchmarks: Iterable[Benchmark], path: Path) -> None:
    """Gives the run today's hash of unchanged data. Refuses if a prompt is now another."""
    for benchmark in benchmarks:
        if ids := rebind_data(run, benchmark):
            raise InputError(
                f"cannot go on from {path}: {benchmark.name} is unchanged, but more of its rows is "
                f"read now, which gives another prompt for {first_few(ids, MAX_NAMED_PROBLEMS)}. "
                f"To move just those replies to {ORPHANS} and keep all others, run "
                f"`{_score_command(benchmark, path)}`, and then resume the run"
            )


@contextmanager
def advising_on_rows(settings: Settings, folders: Iterable[Path | None]) -> Iterator[None]:
    """Says how to keep a stored run's replies, if rows that it was made from are now refused."""
    try:
        yield
    except InvalidRows as error:
        refused = {row.task_id for row in error.rows}
        for path in folders:
            if path and has_replies(path) and (advice := _advice(path, settings, refused)):
                raise InvalidRows(error.rows, advice) from error
        raise


def _advice(path: Path, settings: Settings, refused: set[str | None]) -> str | None:
    run = read_run(path)
    if any(one.versions.get("redraft") == __version__ for one in run.manifest.invocations[:1]):
        return None  # this release took the rows, so they have been changed since
    for task in select_tasks(settings.problems.tasks):
        plan = run.manifest.tasks.get(task.name)
        if not plan:
            continue
        earlier = task_as_first_read(run, task, settings.choices)
        ids = set(earlier.problems) if earlier else set()
        if ids & refused and ids - refused:
            return f"To go on with the replies in {path} to the other rows, add --skip-invalid"
        if not (refused.isdisjoint(plan.samples) or run.manifest.cells):
            keep = shlex.join(["--first-attempts", str(path / REPLIES)])
            return f"To keep the run's first replies for mended rows, add {keep} and another --out"
    return None


def _has_other_hash(manifest: Manifest, benchmark: Benchmark) -> bool:
    plan = manifest.tasks.get(benchmark.name)
    return plan is not None and plan.data_hash != benchmark.data_hash


def _score_command(benchmark: Benchmark, path: Path) -> str:
    """The command that scores the run in place, with the task read as it is here."""
    words = ["redraft", "score", str(benchmark.task.source), "--samples", str(path)]
    if benchmark.choices.columns:
        words += ["--columns", ",".join(benchmark.choices.columns)]
    if benchmark.choices.skip_invalid:
        words.append("--skip-invalid")
    return shlex.join([*words, "--allow-code-execution"])
