"""CRUXEval, by Gu et al. (arXiv 2401.03065), under MIT: predict a function's output, or input."""

import ast
from dataclasses import dataclass
from operator import eq

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.quirks import read_as_usual
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.expressions import is_call, is_literal
from redraft.extraction.kinds import Expression
from redraft.records import Answer, Failure, Mode, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.cases import Calls, Case
from redraft.templates import Templates

SECONDS = 3.0
STOPS = ("[/ANSWER]",)
MAX_SHOWN_CALL = 480  # characters


class CruxRow(Row):
    id: str
    code: str
    input: str
    output: str


class CruxEval(Benchmark):
    """Asks for a function's "input" or its "output", as the variant says."""

    own_wording = "cruxeval_instruction"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        [self._wanted] = task.variant
        # An input is tested against the output that the prompt shows. An output is the secret.
        self.has_visible_tests = self._wanted == "input"
        self.has_secret_references = self._wanted == "output"
        problem_of = _input_problem if self._wanted == "input" else _output_problem
        rows, self.data_hash = load_rows(task.files[0], CruxRow)
        for row in rows:
            self.add(problem_of(row), read_as_usual)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        text = templates.render("cruxeval_instruction", prompt=problem.prompt, wanted=self._wanted)
        return f"{text}\n[ANSWER]\n" if mode == "base" else text


def _input_problem(row: CruxRow) -> Problem:
    return Problem(
        row.id,
        f"{row.code}\nassert f(??) == {row.output}",
        entry_point="",
        reference=f"f({row.input})",
        suite=PredictedInput(row.code, row.output),
        kind=Expression("f", is_call=True),
        stops=STOPS,
    )


def _output_problem(row: CruxRow) -> Problem:
    return Problem(
        row.id,
        f"{row.code}\nassert f({row.input}) == ??",
        entry_point="",
        reference=row.output,
        suite=PredictedOutput(row.output),
        kind=Expression("f", is_call=False),
        stops=STOPS,
    )


@dataclass(frozen=True)
class PredictedInput:
    """Passes a call of `f` that gives the output."""

    function: str
    output: str

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        if not is_call(answer.code, "f"):
            return _wrong_form("one call of f")
        verdict = _compare(answer.code, self.output, sandbox, self.function)
        if verdict.failure is None:
            return verdict
        failure = verdict.failure.updated(input=answer.code[:MAX_SHOWN_CALL], traceback=())
        return verdict.updated(failure=failure)


@dataclass(frozen=True)
class PredictedOutput:
    """Passes a literal that equals the output."""

    output: str

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        if not is_literal(answer.code):
            return _wrong_form("a literal")
        verdict = _compare(answer.code, self.output, sandbox)
        if verdict.failure is None:
            return verdict
        # Anything more than the status would give the answer away.
        return verdict.updated(failure=Failure(status=verdict.failure.status, during_tests=True))


def _wrong_form(wanted: str) -> Verdict:
    error = f"The answer must be {wanted}."
    return Verdict(failure=Failure(status=Status.WRONG_ANSWER, error=error))


def _compare(expression: str, output: str, sandbox: Sandbox, function: str = "") -> Verdict:
    """Evaluates the expression in the sandbox, and compares its value with the output outside."""
    calls = Calls(
        cases=[Case([], ast.literal_eval(output))],
        function="_answer",
        accepts=eq,
        seconds=SECONDS,
        total_seconds=3 * SECONDS,
        one_process=True,
    )
    code = f"{function}\ndef _answer():\n    return (\n{expression}\n)"
    return calls.check(Answer(code=code), sandbox)
