"""HumanEval, by Chen et al. (arXiv 2107.03374), under MIT, and two forms of it as instructions."""

from redraft.benchmarks.base import Problem
from redraft.benchmarks.rows import Dataset, Row, tested_names
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Definition, Kind
from redraft.suites.script import Script
from redraft.templates import Templates

CODE_STOPS = ("\nclass", "\ndef", "\n#", "\n@", "\nprint", "\nif")
STOPS = (*CODE_STOPS, "\n```", "<file_sep>")
SECONDS = 3.0


class HumanEvalRow(Row):
    task_id: str
    prompt: str
    canonical_solution: str
    test: str
    entry_point: str

    def problem(self) -> Problem:
        tests = test_script(self.test, self.entry_point)
        suite = Script(tests, self.entry_point, SECONDS, prompt=self.prompt)
        reference = self.prompt + self.canonical_solution
        return Problem(self.task_id, self.prompt, self.entry_point, reference, suite)


def test_script(test: str, entry_point: str) -> str:
    return f"\n{test}\ncheck({entry_point})"


class HumanEval(Dataset[HumanEvalRow]):
    has_sanitizer = True
    row_type = HumanEvalRow
    stops: tuple[str, ...] = STOPS

    def problem(self, row: HumanEvalRow, number: int) -> Problem:
        return row.problem()

    def opening(self, problem: Problem) -> str:
        # That one newline has halved a model's score.
        return problem.prompt if "unstripped" in self.task.variant else problem.prompt.strip()


class DescribedRow(HumanEvalRow):
    instruction: str
    context: str


class Described(Dataset[DescribedRow]):
    """InstructHumanEval puts each problem as an instruction, in raw text."""

    has_sanitizer = True
    row_type = DescribedRow

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self._tokens = choices.instruction_tokens or ("", "", "\n")
        self.stops = ("if __name__", "\nprint", "\nclass", *filter(str.strip, self._tokens))

    def problem(self, row: DescribedRow, number: int) -> Problem:
        return row.problem()

    def opening(self, problem: Problem) -> str:
        return self.rows[problem.task_id].context if self.task.variant else ""

    def answer_kind(self, problem: Problem) -> Kind:
        given = self.rows[problem.task_id].context.rstrip() + "\n"
        return Definition(
            problem.entry_point,
            given,
            tested_names(problem),
            start=self.opening(problem),
            completion="function" if self.task.variant else "search",
        )

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        user, end, assistant = self._tokens
        instruction = self.rows[problem.task_id].instruction
        return f"{user}{instruction}{end}{assistant}{self.opening(problem)}"

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render(
            "described_instruction",
            prompt=self.rows[problem.task_id].instruction.strip(),
            context=self.opening(problem).strip(),
        )


class Wizard(HumanEval):
    """In WizardCoder's form."""

    own_wording, stops = "wizard_completion", ()

    def opening(self, problem: Problem) -> str:
        return ""

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return templates.render("wizard_completion", prompt=problem.prompt.replace("    ", "\t"))

    def answer_kind(self, problem: Problem) -> Kind:
        tested = tested_names(problem)
        return Definition(problem.entry_point, problem.prompt, tested, completion="search")
