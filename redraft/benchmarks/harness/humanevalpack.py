"""HumanEvalPack, by Muennighoff et al. (arXiv 2308.07124), under MIT: writing and fixing."""

import re
from dataclasses import replace
from functools import cache, partial

from pydantic import Field

from redraft.benchmarks.base import Benchmark, Tell
from redraft.benchmarks.harness.humaneval import CODE_STOPS
from redraft.benchmarks.problem import DeferredKind, Problem
from redraft.benchmarks.prompts import chosen_style, language_variables
from redraft.benchmarks.quirks import HarnessFormat, before_stop, read_as_usual
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.errors import InputError
from redraft.extraction.completions import rest_of_function
from redraft.extraction.edits.harness_patches import apply_character_patch, apply_hunks
from redraft.extraction.kinds import Definition, Edits
from redraft.extraction.polyglot import Stub
from redraft.records import Mode
from redraft.runtimes.languages import LANGUAGES
from redraft.runtimes.top_level import split
from redraft.sandbox.base import Sandbox
from redraft.suites.compiled import prepare_toolchain
from redraft.suites.pack import PackSuite
from redraft.templates import Templates

END = "<|endoftext|>"
# The layouts of a raw prompt, most of them named after a model.
STYLES = (
    "instruct",
    "octocoder",
    "octogeex",
    "codellama",
    "codellama-70b",
    "starchat",
    "starchat2",
    "tulu",
    "gritlm",
    "zephyr",
    "yi",
    "codeqwen",
    "codegemma",
    "aurora-m",
    "deepseek",
    "wizardcoder",
    "instructcodet5p",
    "starcodercommit",
)
_STYLES_WITH_PREAMBLE = ("deepseek", "wizardcoder", "instructcodet5p")
_FIX_STYLES = ("file", "issue", "diff", "diff-carper")  # only for fixing
_LANGUAGE_STOPS = {
    "python": (*CODE_STOPS, "\nassert"),
    "go": ("\n//", "\nfunc main(", "struct", "\nfunc"),
}
_STYLE_STOPS = {"starchat": ("<|end|>",), "issue": ("```",)}
_PATCH_STOPS = {
    "diff": ("<commit_before>", "<commit_msg>", "<commit_after>", END),
    "diff-carper": ("<BEF>", "<MSG>", "<DFF>", "\\ No newline at end of file", END),
}
_PATCHERS = {"diff": apply_character_patch, "diff-carper": apply_hunks}


class PackRow(Row):
    task_id: str
    prompt: str  # the declaration with its documentation
    declaration: str
    canonical_solution: str
    buggy_solution: str
    test: str
    instruction: str
    docstring: str
    imports: str | None = Field(None, alias="import")
    test_setup: str | None = None


class Pack(Benchmark):
    """What HumanEvalPack's tasks share. Each subclass adds its own problems from `rows`."""

    choices_used: tuple[str, ...] = ("prompt_style",)
    styles: tuple[str, ...] = STYLES

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.style = chosen_style(task, choices, self.styles)
        self.harness_format = HarnessFormat(reference=self._harness_reference)
        rows, self.data_hash = load_rows(task.files[0], PackRow)
        self.rows = {row.task_id: row for row in rows}
        if len(self.rows) < len(rows):
            raise InputError(f"the data of {self.name} has a task_id twice")

    def problem_of(self, row: PackRow, prompt: str, start: str) -> Problem:
        """The row as a problem that asks `prompt`, and whose completions are added to `start`."""
        language = self.task.language
        name = Stub(row.declaration, language).entry_point  # the data's column is wrong in 16 rows
        given = row.prompt if language == "python" else row.declaration
        definition = Definition(name, given, language=language, start=start, completion="function")
        return Problem(
            row.task_id,
            prompt,
            name,
            reference=start + row.canonical_solution,
            suite=PackSuite(language, name, row.test, row.prompt, row.test_setup or ""),
            kind=DeferredKind(partial(_avoiding_names_of_tests, definition, row.test)),
            language=language,
            stops=(*_LANGUAGE_STOPS.get(language, ()), *_STYLE_STOPS.get(self.style, ()), END),
            opening=start.rstrip(),
        )

    def declaration(self, row: PackRow) -> str:
        """The start of the function, without its documentation."""
        main = "fn main(){}\n" if self.task.language == "rust" else ""
        return main + row.declaration

    def raw_prompt(
        self, problem: Problem, templates: Templates, order: str, context: str, start: str
    ) -> str:
        """An instruction (`order`) and its context in the chosen style, then the answer's start."""
        if not context:
            request = order
        elif self.style == "instruct":
            request = f"{context}\n{order}"
        else:
            request = f"{order}\n{context}"
        variables = language_variables(problem)
        text = templates.render(
            "pack_completion", prompt=request, style=self.style, base=start, **variables
        )
        return text.strip()

    def prepare(self, sandbox: Sandbox, tell: Tell) -> None:
        if self.task.needs:
            self.versions = prepare_toolchain(f"pack-{self.task.language}", sandbox, tell)

    def _harness_reference(self, problem: Problem) -> str:
        return "\n" + self.rows[problem.task_id].test


class Synthesize(Pack):
    """Asks for a function, from an instruction."""

    styles = (*STYLES, "continue")

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        if self.style in _STYLES_WITH_PREAMBLE:
            self.own_wording = "pack_completion"
        for row in self.rows.values():
            self.add(self.problem_of(row, row.prompt, start=row.prompt), first_function)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        row = self.rows[problem.task_id]
        order = row.instruction.strip()
        if mode == "base":
            return self.raw_prompt(problem, templates, order, context="", start=row.prompt)
        variables = language_variables(problem)
        return templates.render(
            "pack_instruction", prompt=order, base=row.prompt.strip(), **variables
        )


class Fix(Pack):
    """Asks for a fix of a function, shown with its tests or, in the variant "docs", its docs."""

    styles = (*STYLES, *_FIX_STYLES)
    own_wording = "fix_order"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        for row in self.rows.values():
            buggy = self.buggy(row)
            problem = self.problem_of(row, buggy + self._shown_tests(row), self._start(row))
            if self.style in _PATCHERS:
                kind = Edits(buggy, _PATCHERS[self.style], whole=problem.kind)
                problem = replace(problem, kind=kind, stops=_PATCH_STOPS[self.style], opening="")
                self.add(problem, read_as_usual)
            else:
                self.add(problem, first_function)

    def _start(self, row: PackRow) -> str:
        return row.prompt if "docs" in self.task.variant else self.declaration(row)

    def buggy(self, row: PackRow) -> str:
        return self._start(row) + row.buggy_solution

    def _shown_tests(self, row: PackRow) -> str:
        return "" if "docs" in self.task.variant else "\n" + row.test

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        row = self.rows[problem.task_id]
        variables = language_variables(problem)
        if mode == "chat":
            return templates.render(
                "fix_instruction",
                prompt=self.buggy(row).strip(),
                tests=self._shown_tests(row).strip(),
                **variables,
            )
        order = templates.render("fix_order", **variables)
        if self.style not in ("starcodercommit", *_FIX_STYLES):
            return self.raw_prompt(problem, templates, order, problem.prompt, self._start(row))
        # These styles imitate a repository's history: a commit, a file or an issue.
        text = templates.render(
            "fix_completion",
            prompt=problem.prompt,
            order=order,
            base=self._start(row),
            style=self.style,
            file=f"{problem.entry_point}.{LANGUAGES[problem.language].suffix}",
            **variables,
        )
        return text.strip()


def first_function(problem: Problem, completion: str) -> str:
    """The harness's reading: the function that the prompt opens, and nothing after it."""
    text = before_stop(problem, completion.rstrip())
    if problem.language == "python":  # even a bracket at the margin ends the function
        return problem.opening + re.split(r"(?:\A|\n)(?=\S)", text, maxsplit=1)[0]
    return problem.opening + rest_of_function(problem.opening, text, problem.language)


def _avoiding_names_of_tests(definition: Definition, tests: str) -> Definition:
    """The definition, told which names the tests define, so that no answer redefines them."""
    if definition.language == "python":
        return definition
    return replace(definition, taken=_names_defined_in(tests, definition.language))


@cache
def _names_defined_in(code: str, language: str) -> frozenset[str]:
    definitions = [item for item in split(code, language) if item.kind != "import"]
    return frozenset(name for definition in definitions for name in definition.names)
