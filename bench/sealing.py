"""What a seal costs: the references of a task, checked with it and without it, in turns."""

import argparse
import time
from contextlib import closing
from statistics import fmean, median

from bench.measure import print_heading, print_row
from redraft.benchmarks.task import Choices
from redraft.records import Answer
from redraft.registry import TASKS
from redraft.sandbox.base import Sandbox
from redraft.sandbox.choose import open_sandbox
from redraft.suites.protection import unprotected


def compare(task: str, repeats: int, sandboxes: list[Sandbox]) -> None:
    """Each side has a sandbox to itself, as in a run whose checks are all of one kind."""
    problems = TASKS[task].load(Choices()).problems.values()
    sealed, pairs = 0, []
    for problem in problems:
        answer = Answer(code=problem.reference or "")
        verdict = problem.suite.check(answer, sandboxes[0])
        sealed += verdict.sealed
        if not (verdict.sealed and verdict.passed):
            continue
        suites = [problem.suite, unprotected(problem.suite)]
        took: list[list[float]] = [[], []]
        for _ in range(repeats):
            for suite, sandbox, times in zip(suites, sandboxes, took, strict=True):
                started = time.perf_counter()
                suite.check(answer, sandbox)
                times.append(1000 * (time.perf_counter() - started))
        pairs.append(list(map(median, took)))
    more = [with_seal - without for with_seal, without in pairs]
    # A task with no references has a share, and nothing to time.
    figures = (*map(median, zip(*pairs, strict=True)), median(more), fmean(more)) if pairs else ()
    print_row(task, f"{sealed} of {len(problems)}", *(f"{one:.1f} ms" for one in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["humaneval", "mbpp"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print_heading("task", "sealed", "with a seal", "without", "median cost", "mean cost")
    with closing(open_sandbox("bubblewrap")) as one, closing(open_sandbox("bubblewrap")) as other:
        for task in arguments.tasks:
            compare(task, arguments.repeats, [one, other])


if __name__ == "__main__":
    main()
