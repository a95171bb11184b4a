"""Reads run folders for the commands that only look at them, and the tasks behind them."""

from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

from redraft.agent.prompts import described
from redraft.benchmarks.base import Benchmark
from redraft.errors import RedraftError
from redraft.manifest import Run
from redraft.records import DESCRIPTION, SampleKey
from redraft.registry import TASKS, names_again
from redraft.report.named_runs import NamedRun
from redraft.report.summarizing import summarize
from redraft.runs.folder import read_run, run_folders
from redraft.runs.migrations import restore_prompts
from redraft.runs.planning import Selection, require_made_from
from redraft.runs.scoring import rules_of
from redraft.runs.settings import validated
from redraft.templates import Templates


def read_runs(folders: Iterable[Path]) -> list[NamedRun]:
    """The runs in those folders. Each is a run's own, or that of an ablation or a sweep."""
    runs = []
    for folder in folders:
        for path in run_folders(folder) or [folder]:
            run = read_with_prompts(path)
            runs.append(NamedRun(str(path), run, summarize(run)))
    return runs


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
    [benchmark] = Selection(settings).benchmarks.values()
    require_made_from(run.manifest, benchmark, path)
    return benchmark
