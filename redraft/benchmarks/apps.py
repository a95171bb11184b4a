"""APPS, by Hendrycks et al. (arXiv 2105.09938), under MIT."""

from collections.abc import Iterator
from statistics import fmean

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.metrics import pass_rates
from redraft.benchmarks.rows import Dataset, Row, Rows
from redraft.extraction.kinds import Definition, Kind, Program
from redraft.python_source import parse
from redraft.records import Labels
from redraft.sandbox.base import Sandbox
from redraft.suites.apps import AppsSuite, allows_any_case, load_json, read_cases
from redraft.suites.text_store import TextStore
from redraft.templates import Templates


class AppsRow(Row):
    question: str
    starter_code: str | None = None
    solutions: str | None = None
    input_output: str | None = None
    problem_id: str | None = None
    id: str | None = None  # as the publisher's file calls it


class Apps(Dataset[AppsRow]):
    row_type = AppsRow
    stops = ("\nQUESTION", "\n---", "\nANSWER")
    has_visible_tests = True

    def read_rows(self) -> Iterator[AppsRow]:
        self._store = TextStore()
        rows = Rows(self.task.files[0], AppsRow)
        yield from rows
        self._hashes.append(rows.hash)

    def add(self, problem: Problem, row: AppsRow) -> None:
        super().add(problem, row.updated(solutions=None, input_output=None))

    def problem(self, row: AppsRow, number: int) -> Problem:
        function, cases = read_cases(row.input_output or "")
        solutions = load_json(row.solutions or "") or []
        # Some are in Python 2.
        reference = next((code for code in solutions if parse(code)), None)
        ignore_case = not self.choices.as_harness and allows_any_case(row.question)
        suite = AppsSuite(self._store.put(row.input_output or ""), ignore_case)
        labels = Labels(
            groups=("call-based" if function else "standard input",), unpassable=not cases
        )
        task_id = row.problem_id or row.id or str(number)
        return Problem(task_id, row.question, function, reference, suite, labels)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        starter = self.rows[problem.task_id].starter_code or ""
        form = "Call-Based" if problem.entry_point else "Standard Input"
        return f"\nQUESTION:\n{problem.prompt}{starter}\nUse {form} format\nANSWER:\n"

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render(
            "apps_instruction",
            prompt=problem.prompt.strip(),
            starter=(self.rows[problem.task_id].starter_code or "").strip(),
            entry_point=problem.entry_point,
        )

    def answer_kind(self, problem: Problem) -> Kind:
        name = problem.entry_point
        return Definition(name, "", frozenset([name]), owner="Solution") if name else Program()

    def effort(self, problem: Problem, sandbox: Sandbox) -> float:
        assert isinstance(problem.suite, AppsSuite)
        return getattr(problem.suite.input_output, "size", 0) / 1e6


def accuracies(problems: Samples) -> dict[str, float]:
    if not (rates := pass_rates(problems)):
        return {}

    shares = [[attempt.measures.share for attempt in samples] for samples in problems]
    lenient = [[attempt.measures.lenient for attempt in samples] for samples in problems]
    return rates | {
        "strict_accuracy": rates["pass@1"],
        "avg_accuracy": fmean(map(fmean, shares)),
        "lenient_strict_accuracy": fmean(own.count(1) / len(own) for own in lenient),
        "lenient_avg_accuracy": fmean(map(fmean, lenient)),
    }
