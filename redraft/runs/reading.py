"""Reads run folders for the commands that only look at them, and the tasks behind them."""

import gc
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

from redraft.agent.prompts import described
from redraft.benchmarks.base import Benchmark
from redraft.errors import RedraftError
from redraft.manifest import Run
from redraft.records import DESCRIPTION, SampleKey
from redraft.registry import TASKS, names_again, select_tasks
from redraft.report.named_runs import NamedRun
from redraft.report.problem_scores import ProblemScores
from redraft.report.results import TaskResults
from redraft.report.summarizing import summarize, summary_of
from redraft.runs.folder import count_attempts, read_run, run_folders
from redraft.runs.migrations import restore_prompts, task_as_first_read
from redraft.runs.planning import Selection
from redraft.runs.scoring import rules_of
from redraft.runs.settings import validated
from redraft.runs.stored_data import require_made_from
from redraft.templates import Templates

MAX_ATTEMPTS_IN_MEMORY = 50_000  # of several runs together; each takes about 10 kB
MAX_READERS = 4  # each holds a whole run


def read_runs(folders: Iterable[Path], *, whole: bool = False, cores: int = 1) -> list[NamedRun]:
    """The runs in those folders. Each is a run's own, or that of an ablation or a sweep.

    Unless they are wanted `whole`, large runs come with their scores, but not their records.
    """
    paths = [path for folder in folders for path in run_folders(folder) or [folder]]
    if whole or not _are_large(paths):
        return list(map(read_whole, paths))
    if cores == 1:
        return list(map(_read_scores, paths))

    from concurrent.futures import ProcessPoolExecutor  # most commands need none
    from multiprocessing import get_context

    # Records hold no cycles, so looking for some would only take time.
    with ProcessPoolExecutor(min(cores, MAX_READERS), get_context("fork"), gc.disable) as readers:
        return list(readers.map(_read_scores, paths))


def _are_large(paths: Sequence[Path]) -> bool:
    totals = accumulate(map(count_attempts, paths))
    return len(paths) > 1 and any(total > MAX_ATTEMPTS_IN_MEMORY for total in totals)


def read_whole(path: Path) -> NamedRun:
    run = read_with_prompts(path)
    return NamedRun(str(path), run, summarize(run))


def _read_scores(path: Path) -> NamedRun:
    run = read_run(path)
    results = [TaskResults.of(run, task) for task in run.manifest.tasks]
    scores = {one.task: ProblemScores.of(run, one) for one in results}
    summary = summary_of(run, results, brief=True)
    return NamedRun(str(path), Run(run.manifest), summary, scores=scores, has_records=False)


def read_with_prompts(path: Path) -> Run:
    """A run, with any first prompts that its folder lacks and that can be worded again."""
    run = read_run(path)
    model, settings = run.manifest.model, run.manifest.settings
    benchmark_of = cache(partial(load_benchmark, run, path))

    def word_again(key: SampleKey) -> str | None:
        """The prompt that follows from a sample's description, if that needs no download."""
        if not (model and all(file.path.exists() for file in TASKS[key.task].files)):
            return None
        try:
            benchmark = benchmark_of(key.task)
            problem = described(benchmark, run.replies[key, 0, DESCRIPTION])
            prompt = benchmark.prompt(problem, model.mode, Templates(settings["templates"]))
        except RedraftError:
            return None
        return f"{settings['prefix']}{prompt}"

    restore_prompts(run, word_again)
    return run


def load_benchmark(run: Run, path: Path, task: str) -> Benchmark:
    """One of the run's tasks. It is refused if its data has changed since the run."""
    names = names_again({task: run.manifest.tasks[task]})
    settings = validated({"tasks": names, **rules_of(run.manifest)})
    if earlier := task_as_first_read(run, select_tasks(names)[0], settings.choices):
        return earlier
    [benchmark] = Selection(settings).benchmarks.values()
    require_made_from(run.manifest, benchmark, path)
    return benchmark
