"""GSM8K, by Cobbe et al. (arXiv 2110.14168), and GSM-Hard, by Gao et al. (arXiv 2211.10435).

Both are word problems in arithmetic, under MIT. GSM-Hard has the same ones with larger numbers.
"""

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness.pal import QuestionRow
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.questions import question_problem, question_prompt
from redraft.benchmarks.rows import load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.records import Mode
from redraft.suites.number import TOLERANCE
from redraft.suites.question.expected import Expected
from redraft.templates import Templates


class Gsm8k(Benchmark):
    """Asks for the number itself, where the `pal-*` tasks ask for a program."""

    has_secret_references = True
    own_wording = "question_instruction"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        rows, self.data_hash = load_rows(task.files[0], QuestionRow)
        for number, row in enumerate(rows):
            target = repr(row.target).removesuffix(".0")
            suite = Expected(target, margin=TOLERANCE)
            self.add(question_problem(str(number), row.question, target, suite))

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        return question_prompt(problem.prompt, mode, templates)
