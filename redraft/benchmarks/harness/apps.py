"""APPS, by Hendrycks et al. (arXiv 2105.09938), under MIT."""

from statistics import fmean

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.metrics import Samples, pass_rates
from redraft.benchmarks.problem import Effort, Problem, contest_kind
from redraft.benchmarks.quirks import HarnessFormat, usual_rates
from redraft.benchmarks.rows import Row, Rows
from redraft.benchmarks.task import Choices, Task
from redraft.python_source import parse
from redraft.records import Labels, Mode
from redraft.suites.apps import AppsSuite, allows_any_case, load_json, read_cases
from redraft.suites.text_store import TextStore
from redraft.templates import Templates

STOPS = ("\nQUESTION", "\n---", "\nANSWER")


class AppsRow(Row):
    question: str
    starter_code: str | None = None
    solutions: str | None = None
    input_output: str | None = None
    problem_id: str | None = None
    id: str | None = None  # the same, as the publisher's file calls it


class Apps(Benchmark):
    has_visible_tests = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_harness_metrics, _harness_reference)
        self._starters: dict[str, str] = {}
        store = TextStore()  # the tests are too large to keep in memory
        rows = Rows(task.files[0], AppsRow)
        for number, row in enumerate(rows):
            task_id = row.problem_id or row.id or str(number)
            self.add(self._problem(task_id, row, store))
            self._starters[task_id] = row.starter_code or ""
        self.data_hash = rows.hash

    def _problem(self, task_id: str, row: AppsRow, store: TextStore) -> Problem:
        tests = row.input_output or ""
        function, cases = read_cases(tests)
        solutions = load_json(row.solutions or "") or []
        reference = next((code for code in solutions if parse(code)), None)  # some are Python 2
        ignore_case = allows_any_case(row.question) and not self.choices.as_harness
        group = "call-based" if function else "standard input"
        return Problem(
            task_id,
            row.question,
            function,
            reference,
            AppsSuite(store.put(tests), ignore_case, measures_share=True),
            Labels(groups=(group,), unpassable=not cases),
            kind=contest_kind(function),
            stops=STOPS,
            effort=Effort(len(tests) / 1e6),
        )

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        starter = self._starters[problem.task_id]
        if mode == "base":
            form = "Call-Based" if problem.entry_point else "Standard Input"
            return f"\nQUESTION:\n{problem.prompt}{starter}\nUse {form} format\nANSWER:\n"
        return templates.render(
            "apps_instruction",
            prompt=problem.prompt.strip(),
            starter=starter.strip(),
            entry_point=problem.entry_point,
        )


def accuracies(problems: Samples) -> dict[str, float]:
    """pass@k, with APPS's own scores: strict counts whole problems, and avg counts cases."""
    if not problems:
        return {}
    rates = pass_rates(problems)
    shares = [[attempt.measures.share for attempt in samples] for samples in problems]
    lenient = [[attempt.measures.lenient for attempt in samples] for samples in problems]
    return rates | {
        "strict_accuracy": rates["pass@1"],
        "avg_accuracy": fmean(map(fmean, shares)),
        "lenient_strict_accuracy": fmean(own.count(1) / len(own) for own in lenient),
        "lenient_avg_accuracy": fmean(map(fmean, lenient)),
    }


def _harness_metrics(problems: Samples) -> dict[str, object]:
    """The harness's scores: accuracies for one sample a problem, and pass@k for more."""
    if any(len(samples) != 1 for samples in problems):
        return {"avg_accuracy": None, "strict_accuracy": None, "pass_at_k": usual_rates(problems)}
    scores = accuracies(problems)
    return {
        "avg_accuracy": scores["avg_accuracy"],
        "strict_accuracy": scores["strict_accuracy"],
        "pass_at_k": None,
    }


def _harness_reference(problem: Problem) -> None:
    """The harness writes none for APPS."""
