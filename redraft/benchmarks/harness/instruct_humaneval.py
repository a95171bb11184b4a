"""InstructHumanEval: each of HumanEval's problems as an instruction, in raw text."""

import re
from dataclasses import replace
from functools import partial

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness.humaneval import HumanEvalRow
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.quirks import before_stop, cut_at_stops
from redraft.benchmarks.rows import load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Definition
from redraft.records import Mode
from redraft.templates import Templates

STOPS = ("if __name__", "\nprint", "\nclass")
DEFAULT_TOKENS = ("", "", "\n")  # before the user's turn, after it, and before the assistant's


class InstructionRow(HumanEvalRow):
    instruction: str
    context: str  # the imports, helpers and signature


class InstructHumanEval(Benchmark):
    """HumanEval, with each problem worded as an instruction.

    In the variant "context", the assistant's turn is opened with the row's context.
    """

    choices_used = ("instruction_tokens",)
    has_sanitizer = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self._tokens = choices.instruction_tokens or DEFAULT_TOKENS
        stops = (*STOPS, *(token for token in self._tokens if token.strip()))
        rows, self.data_hash = load_rows(task.files[0], InstructionRow)
        self._instructions = {row.task_id: row.instruction for row in rows}
        for row in rows:
            definition = Definition(row.entry_point, given=row.context.rstrip() + "\n")
            if "context" in task.variant:
                definition = replace(definition, start=row.context, completion="function")
                problem = replace(row.problem(stops, definition), opening=row.context)
                self.add(problem, _opened_function)
            else:
                definition = replace(definition, completion="search")
                problem = replace(row.problem(stops, definition), opening="")
                self.add(problem, partial(_whole_function, row.context))

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        instruction = self._instructions[problem.task_id]
        if mode == "base":
            user, end, assistant = self._tokens
            return f"{user}{instruction}{end}{assistant}{problem.opening}"
        return templates.render(
            "described_instruction", prompt=instruction.strip(), context=problem.opening.strip()
        )


def _opened_function(problem: Problem, completion: str) -> str:
    """The harness's reading with context: all up to the first line that leaves the function."""
    header = f"def {problem.entry_point}"
    before, _, rest = cut_at_stops(problem, completion).partition(header)
    function = re.split(r"\n(?=\S)", rest, maxsplit=1)[0]
    return before + header + function


def _whole_function(context: str, problem: Problem, completion: str) -> str:
    """The harness's reading without context: from the function's header to its last `return`."""
    header = f"def {problem.entry_point}"
    after_fence = re.split(r"```(?:python)?", completion, maxsplit=1)[-1]
    code = before_stop(problem, after_fence)
    if header in code:
        code = code[code.index(header) :]
    code = code.partition("```")[0]
    if returns := list(re.finditer(r"  return .*", code)):
        code = code[: returns[-1].end()]
    imports_and_helpers = context.partition(header)[0].strip()
    return f"{imports_and_helpers}\n{code}"
