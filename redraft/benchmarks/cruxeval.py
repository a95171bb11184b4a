"""CRUXEval, by Gu et al. (arXiv 2401.03065), under MIT: predict a function's output, or input."""

import ast
from dataclasses import dataclass
from operator import eq

from redraft.benchmarks.base import Problem
from redraft.benchmarks.rows import Dataset, Row
from redraft.extraction.expressions import is_call, is_literal
from redraft.extraction.kinds import Expression, Kind
from redraft.records import Answer, Failure, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.cases import Calls, Case
from redraft.templates import Templates

SECONDS = 3.0


class CruxRow(Row):
    id: str
    code: str
    input: str
    output: str


@dataclass(frozen=True)
class Prediction:
    output: str
    function: str = ""  # only an input needs it

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        if not (is_call(answer.code, "f") if self.function else is_literal(answer.code)):
            error = f"The answer must be {'one call of f' if self.function else 'a literal'}."
            return Verdict(failure=Failure(status=Status.WRONG_ANSWER, error=error))
        calls = Calls(
            cases=[Case([], ast.literal_eval(self.output))],
            function="_answer",
            accepts=eq,
            seconds=SECONDS,
            total_seconds=3 * SECONDS,
            one_process=True,
        )
        code = f"{self.function}\ndef _answer():\n    return (\n{answer.code}\n)"
        verdict = calls.check(Answer(code=code), sandbox)
        if failure := verdict.failure:
            failure = failure.updated(input=answer.code[:480], traceback=())
            if not self.function:  # anything more would give the answer away
                failure = Failure(status=failure.status, during_tests=True)
        return verdict.updated(failure=failure)


class CruxEval(Dataset[CruxRow]):
    row_type = CruxRow
    stops = ("[/ANSWER]",)
    own_wording = "cruxeval_instruction"

    def problem(self, row: CruxRow, number: int) -> Problem:
        finds_input = self.has_visible_tests = "input" in self.task.variant
        self.has_secret_references = not finds_input
        gap = f"f(??) == {row.output}" if finds_input else f"f({row.input}) == ??"
        reference = f"f({row.input})" if finds_input else row.output
        suite = Prediction(row.output, row.code if finds_input else "")
        return Problem(row.id, f"{row.code}\nassert {gap}", "", reference, suite)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        wanted = self.task.variant[0]
        return templates.render(self.own_wording, prompt=problem.prompt, wanted=wanted)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return f"{self.instruction(problem, templates)}\n[ANSWER]\n"

    def answer_kind(self, problem: Problem) -> Kind:
        return Expression("f", is_call="input" in self.task.variant)
