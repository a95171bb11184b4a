"""HumanEval, prompted as WizardCoder's authors did."""

import re
from dataclasses import replace

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness.humaneval import HumanEvalRow
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.prompts import function_prompt
from redraft.benchmarks.rows import load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Definition
from redraft.records import Mode
from redraft.templates import Templates


class WizardHumanEval(Benchmark):
    has_sanitizer = True
    own_wording = "wizard_completion"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        rows, self.data_hash = load_rows(task.files[0], HumanEvalRow)
        for row in rows:
            definition = Definition(row.entry_point, row.prompt, completion="search")
            problem = row.problem(stops=(), definition=definition)
            self.add(replace(problem, opening=""), _postprocess)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        if mode == "chat":
            return function_prompt(problem, mode, templates)
        return templates.render("wizard_completion", prompt=problem.prompt.replace("    ", "\t"))


def _postprocess(problem: Problem, completion: str) -> str:
    """Cuts out a completion's code exactly as the harness does, and so not by `fences.py`."""
    response = completion.rpartition("### Response:")[2].partition("</s>")[0]
    code = response.replace("\t", "    ")
    if "```python" in code:
        code = code.partition("```python")[2].partition("```")[0]
    for ending in ('if __name__ == "__main__":', "# Example usage"):
        code = code.partition(ending)[0]
    return re.sub(r"\AHere's.*", "", code.strip())
