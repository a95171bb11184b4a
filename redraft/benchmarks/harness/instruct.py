"""HumanEval put as an instruction, in raw text: InstructHumanEval, and WizardCoder's form."""

import re

from redraft.benchmarks.base import Choices, Problem
from redraft.benchmarks.harness.family import PythonFunctions
from redraft.benchmarks.harness.humaneval import HumanEvalRow
from redraft.benchmarks.task import Task
from redraft.templates import Templates

_FENCE = re.compile(r"```(?:python)?")


class DescribedRow(HumanEvalRow):
    instruction: str
    context: str


class Described(PythonFunctions[DescribedRow]):
    row_type = DescribedRow

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self._tokens = choices.instruction_tokens or ("", "", "\n")
        self.stops = ("if __name__", "\nprint", "\nclass", *filter(str.strip, self._tokens))

    def problem(self, row: DescribedRow, number: int) -> Problem:
        return row.problem()

    def opening(self, problem: Problem) -> str:
        return self.rows[problem.task_id].context if self.task.variant else ""

    def given(self, problem: Problem) -> str:
        return self.rows[problem.task_id].context.rstrip() + "\n"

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

    def read_completion(self, problem: Problem, completion: str) -> str:
        if self.task.variant:
            return self.postprocess(problem, completion)
        return self.read_reply(problem, completion)

    def postprocess(self, problem: Problem, completion: str) -> str:
        header = f"def {problem.entry_point}"
        if self.task.variant:
            before, _, function = (self.opening(problem) + self.cut(completion)).partition(header)
            return before + header + re.split(r"\n(?=\S)", function, maxsplit=1)[0]
        code = self.cut(_FENCE.split(completion, maxsplit=1)[-1])
        code = code[max(code.find(header), 0) :].partition("```")[0]
        if returns := list(re.finditer(r"  return .*", code)):
            code = code[: returns[-1].end()]
        return f"{self.rows[problem.task_id].context.partition(header)[0].strip()}\n{code}"


class Wizard(PythonFunctions[HumanEvalRow]):
    row_type = HumanEvalRow
    own_wording = "wizard_completion"

    def problem(self, row: HumanEvalRow, number: int) -> Problem:
        return row.problem()

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return templates.render("wizard_completion", prompt=problem.prompt.replace("    ", "\t"))

    def read_completion(self, problem: Problem, completion: str) -> str:
        return self.read_reply(problem, completion.replace("\t", "    "))

    def postprocess(self, problem: Problem, completion: str) -> str:
        code = completion.rpartition("### Response:")[2].replace("\t", "    ").partition("</s>")[0]
        if "```python" in code:
            code = code.partition("```python")[2].partition("```")[0]
        for ending in ('if __name__ == "__main__":', "# Example usage"):
            code = code.partition(ending)[0]
        return re.sub(r"\AHere's.*", "", code.strip())
