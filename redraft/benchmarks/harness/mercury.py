"""Mercury, by Du et al. (arXiv 2402.07844), under CC-BY-NC-4.0: is the answer also fast?"""

import re
from collections import Counter
from statistics import fmean

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness import humaneval
from redraft.benchmarks.metrics import Samples, by_group, pass_rates
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.quirks import HarnessFormat
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Definition
from redraft.records import Attempt, Labels, Mode, Status
from redraft.suites.mercury import MercurySuite
from redraft.templates import Templates

_DEEPSEEK_END = "<\uff5cend\u2581of\u2581sentence\uff5c>"
STOPS = (*humaneval.STOPS, "\n###", "\n" * 5, "<|endoftext|>", _DEEPSEEK_END)
BEYOND_K = (1, 3, 5, 10, 15, 20, 30, 50, 100)
_FAILURES = ("failed@load", "failed@eval", "failed@cases", "failed@timeout", "failed@error")


class KnownSolution(Row):
    solution: str


class MercuryRow(Row):
    id: str
    difficulty: str
    pretty_content: list[str]
    prompt: str  # the starter code
    entry_point: str
    test_cases: str
    convert_offline: str
    evaluate_offline: str
    solutions: tuple[KnownSolution, ...]


class Mercury(Benchmark):
    has_sanitizer = True
    has_visible_tests = True
    own_wording = "mercury_completion"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_harness_metrics, self._harness_reference)
        rows, self.data_hash = load_rows(task.files[0], MercuryRow)
        self._rows = {row.id: row for row in rows}
        for row in rows:
            self.add(_problem(row))

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        starter = self._rows[problem.task_id].prompt
        if mode == "base":
            return templates.render("mercury_completion", prompt=problem.prompt, starter=starter)
        prompt = re.sub(r"\n\s*\n", "\n\n", problem.prompt.strip())
        return templates.render("mercury_instruction", prompt=prompt, starter=starter.strip())

    def _harness_reference(self, problem: Problem) -> object:
        return self._rows[problem.task_id].model_dump()


def _problem(row: MercuryRow) -> Problem:
    judging_code = f"{row.convert_offline}\n{row.evaluate_offline}\n"
    solutions = tuple(known.solution for known in row.solutions)
    return Problem(
        row.id,
        row.pretty_content[0],
        entry_point="Solution",
        reference=solutions[0] if solutions else None,
        suite=MercurySuite(row.entry_point, judging_code, row.test_cases, solutions),
        labels=Labels(groups=(row.difficulty,)),
        kind=Definition("Solution"),
        stops=STOPS,
    )


def rates_and_beyond(problems: Samples) -> dict[str, float]:
    """pass@k, and beyond@k: the mean Beyond of each problem's first k samples, 0 for a failure."""
    rates = pass_rates(problems)
    fewest_samples = min(map(len, problems), default=0)
    for k in BEYOND_K:
        if k <= fewest_samples:
            attempts = (attempt for samples in problems for attempt in samples[:k])
            rates[f"beyond@{k}"] = fmean(attempt.measures.beyond for attempt in attempts)
    return rates


def _harness_metrics(problems: Samples) -> dict[str, object]:
    """The rates of each difficulty and of all, and then how each difficulty's samples ended."""
    metrics: dict[str, object] = {}
    groups = by_group(problems)
    reported = [f"{metric}@{k}" for metric in ("pass", "beyond") for k in BEYOND_K]
    for name, group in (*groups.items(), ("Average", problems)):
        rates = rates_and_beyond(group)
        metrics |= {f"{name}_{key}": rates[key] for key in reported if key in rates}
    for name, group in groups.items():
        counts = Counter(_harness_status(attempt) for samples in group for attempt in samples)
        metrics[name] = {status: counts[status] for status in (*_FAILURES, "passed")}
    return metrics


def _harness_status(attempt: Attempt) -> str:
    failure = attempt.failure
    if failure is None:
        return "passed"
    if failure.status is Status.EXCEPTION or not attempt.code.strip():
        return "failed@eval" if failure.input else "failed@load"
    names = {Status.WRONG_ANSWER: "failed@cases", Status.TIMEOUT: "failed@timeout"}
    return names.get(failure.status, "failed@error")
