"""HumanEvalFix: a function with a bug, shown with its tests or with its documentation."""

from abc import abstractmethod

from redraft.benchmarks.base import Choices, Problem
from redraft.benchmarks.polyglot.pack import END, STYLES, Pack, PackRow
from redraft.benchmarks.task import Task
from redraft.extraction.edits import apply_character_patch, apply_hunks
from redraft.runtimes.languages import LANGUAGES
from redraft.templates import Templates

_PATCH_STOPS = {
    "diff": ("<commit_before>", "<commit_msg>", "<commit_after>", END),
    "diff-carper": ("<BEF>", "<MSG>", "<DFF>", "\\ No newline at end of file", END),
}
_PATCHERS = {"diff": apply_character_patch, "diff-carper": apply_hunks}
_AS_HISTORY = ("starcodercommit", "file", "issue", *_PATCHERS)


class Fix(Pack):
    styles = (*STYLES, *_AS_HISTORY[1:])
    own_wording = "fix_order"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.stops = _PATCH_STOPS.get(self.style, self.stops)

    @abstractmethod
    def shown_tests(self, row: PackRow) -> str: ...

    def start(self, row: PackRow) -> str:
        return self.base(row)

    def buggy(self, row: PackRow) -> str:
        return self.base(row) + row.buggy_solution

    def asked(self, row: PackRow) -> str:
        return self.buggy(row) + self.shown_tests(row)

    def opening(self, problem: Problem) -> str:
        return "" if self.style in _PATCHERS else super().opening(problem)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        variables, language = self.variables(problem), self.task.language
        order = templates.render("fix_order", **variables)
        base = self.base(self.rows[problem.task_id])
        if self.style not in _AS_HISTORY:
            return self.laid_out(problem, templates, order, problem.prompt, base)
        return templates.render(
            "fix_completion",
            prompt=problem.prompt,
            order=order,
            base=base,
            style=self.style,
            file=f"{problem.entry_point}.{LANGUAGES[language].suffix}",
            **variables,
        ).strip()

    def instruction(self, problem: Problem, templates: Templates) -> str:
        row = self.rows[problem.task_id]
        return templates.render(
            "fix_instruction",
            prompt=self.buggy(row).strip(),
            tests=self.shown_tests(row).strip(),
            **self.variables(problem),
        )

    def postprocess(self, problem: Problem, completion: str) -> str:
        if patcher := _PATCHERS.get(self.style):
            return patcher(self.buggy(self.rows[problem.task_id]), self.cut(completion))
        return super().postprocess(problem, completion)

    def read_completion(self, problem: Problem, completion: str) -> str:
        if self.style in _PATCHERS:
            return self.postprocess(problem, completion)
        return super().read_completion(problem, completion)


class FixWithTests(Fix):
    def shown_tests(self, row: PackRow) -> str:
        return "\n" + row.test


class FixWithDocs(Fix):
    def base(self, row: PackRow) -> str:
        return row.prompt

    def shown_tests(self, row: PackRow) -> str:
        return ""
