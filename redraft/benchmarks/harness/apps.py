"""APPS, by Hendrycks et al. (arXiv 2105.09938), under MIT."""

import re
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.harness.family import Family
from redraft.benchmarks.metrics import pass_rates
from redraft.benchmarks.rows import Row, Rows
from redraft.extraction import extract
from redraft.extraction.fences import answer_text, final_block
from redraft.python_source import parse
from redraft.records import Labels
from redraft.runtimes.languages import LANGUAGES
from redraft.sandbox.base import Sandbox
from redraft.suites.apps import AppsSuite, allows_any_case, load_json, read_cases
from redraft.suites.text_store import TextStore
from redraft.templates import Templates

_READS_INPUT = re.compile(r"\binput\b|\bstdin\b|\bopen\(0|\bread\(0")
_PRINTS = re.compile(r"\bprint\b|\bstdout\b|\bwrite\(")


class AppsRow(Row):
    question: str
    starter_code: str | None = None
    solutions: str | None = None
    input_output: str | None = None
    problem_id: str | None = None
    id: str | None = None  # as the publisher's file calls it


class Apps(Family[AppsRow]):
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

    def read_reply(self, problem: Problem, reply: str) -> str:
        if not problem.entry_point:
            block = final_block(reply, LANGUAGES["python"], _is_program)
            text = answer_text(reply)
            return block or (text if parse(text) or re.search(r"input\(|sys\.stdin", text) else "")
        is_method = re.search(rf"^\s+def {re.escape(problem.entry_point)}\(self", reply, re.M)
        name = "Solution" if is_method else problem.entry_point
        return extract(reply, prompt="", entry_point=name, continues_prompt=False, method="answer")

    def effort(self, problem: Problem, sandbox: Sandbox) -> float:
        assert isinstance(problem.suite, AppsSuite)
        return getattr(problem.suite.input_output, "size", 0) / 1e6

    def harness_metrics(self, problems: Samples) -> Any:
        if all(len(samples) == 1 for samples in problems):
            metrics = accuracies(problems)
            names = ("avg_accuracy", "strict_accuracy")
            return {name: metrics[name] for name in names} | {"pass_at_k": None}
        pass_at_k = super().harness_metrics(problems)
        return {"avg_accuracy": None, "strict_accuracy": None, "pass_at_k": pass_at_k}

    def harness_reference(self, problem: Problem) -> None:
        return None


def accuracies(problems: Samples) -> dict[str, float]:
    if not (rates := pass_rates(problems)):
        return {}

    def shares(name: str) -> list[list[float]]:
        return [[attempt.measures.get(name, 0) for attempt in samples] for samples in problems]

    return rates | {
        "strict_accuracy": rates["pass@1"],
        "avg_accuracy": fmean(map(fmean, shares("share"))),
        "lenient_strict_accuracy": fmean(own.count(1) / len(own) for own in shares("lenient")),
        "lenient_avg_accuracy": fmean(map(fmean, shares("lenient"))),
    }


def _is_program(code: str) -> bool:
    return bool(_READS_INPUT.search(code) and _PRINTS.search(code))
