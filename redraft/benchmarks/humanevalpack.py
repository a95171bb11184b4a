"""HumanEvalPack, by Muennighoff et al. (arXiv 2308.07124), under MIT: writing and fixing."""

from collections.abc import Callable
from functools import cache

from pydantic import Field

from redraft.benchmarks.base import Problem
from redraft.benchmarks.humaneval import CODE_STOPS
from redraft.benchmarks.rows import Dataset, Row
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.edits.applying import apply_character_patch, apply_hunks
from redraft.extraction.kinds import Definition, Edits, Kind
from redraft.extraction.polyglot import Stub
from redraft.runtimes.languages import LANGUAGES
from redraft.runtimes.pieces import split
from redraft.sandbox.base import Sandbox
from redraft.suites.compiled import prepare_toolchain
from redraft.suites.pack import PackSuite
from redraft.templates import Templates

END = "<|endoftext|>"
STYLES = (
    *("instruct", "octocoder", "octogeex", "codellama", "codellama-70b", "starchat", "starchat2"),
    *("tulu", "gritlm", "zephyr", "yi", "codeqwen", "codegemma", "aurora-m", "deepseek"),
    *("wizardcoder", "instructcodet5p", "starcodercommit"),
)
_WITH_PREAMBLE = ("deepseek", "wizardcoder", "instructcodet5p")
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
_AS_HISTORY = ("starcodercommit", "file", "issue", *_PATCHERS)


class PackRow(Row):
    task_id: str
    prompt: str
    declaration: str
    canonical_solution: str
    buggy_solution: str
    test: str
    instruction: str
    docstring: str
    imports: str | None = Field(None, alias="import")
    test_setup: str | None = None


class Pack(Dataset[PackRow]):
    row_type = PackRow
    styles: tuple[str, ...] = STYLES

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.stops = (
            *_LANGUAGE_STOPS.get(task.language, ()),
            *_STYLE_STOPS.get(self.style, ()),
            END,
        )
        if self.style in _WITH_PREAMBLE:
            self.own_wording = self.own_wording or "pack_completion"

    def asked(self, row: PackRow) -> str:
        """What a hint's writer is told that the problem is."""
        return row.prompt

    def base(self, row: PackRow) -> str:
        """The code that a raw prompt ends with."""
        main = "fn main(){}\n" if self.task.language == "rust" else ""
        return main + row.declaration

    def start(self, row: PackRow) -> str:
        """The code that a completion is added to."""
        return row.prompt

    def problem(self, row: PackRow, number: int) -> Problem:
        # The column `entry_point` is wrong in 16 rows.
        name = Stub(row.declaration, self.task.language).entry_point
        suite = PackSuite(self.task.language, name, row.test, row.prompt, row.test_setup or "")
        reference = self.start(row) + row.canonical_solution
        return Problem(row.task_id, self.asked(row), name, reference, suite)

    def laid_out(
        self, problem: Problem, templates: Templates, order: str, context: str, base: str
    ) -> str:
        parts = (context, order) if self.style == "instruct" else (order, context)
        return templates.render(
            "pack_completion",
            prompt="\n".join(parts) if context else order,
            style=self.style,
            base=base,
            **self.variables(problem),
        ).strip()

    def answer_kind(self, problem: Problem) -> Kind:
        row, language = self.rows[problem.task_id], self.task.language
        return Definition(
            problem.entry_point,
            row.prompt if language == "python" else row.declaration,
            taken=_names_in(row.test, language),
            language=language,
            start=self.start(row),
            completion="function",
        )

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:
        if self.task.needs:
            self.versions = prepare_toolchain(f"pack-{self.task.language}", sandbox, tell)


class Synthesize(Pack):
    styles = (*STYLES, "continue")

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        row = self.rows[problem.task_id]
        return self.laid_out(problem, templates, row.instruction.strip(), "", row.prompt)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        row = self.rows[problem.task_id]
        return templates.render(
            "pack_instruction",
            prompt=row.instruction.strip(),
            base=row.prompt.strip(),
            **self.variables(problem),
        )


class Fix(Pack):
    """A function with a bug, shown with its tests or, in the variant "docs", its documentation."""

    styles = (*STYLES, *_AS_HISTORY[1:])
    own_wording = "fix_order"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.stops = _PATCH_STOPS.get(self.style, self.stops)

    def shown_tests(self, row: PackRow) -> str:
        return "" if "docs" in self.task.variant else "\n" + row.test

    def base(self, row: PackRow) -> str:
        return row.prompt if "docs" in self.task.variant else super().base(row)

    def start(self, row: PackRow) -> str:
        return self.base(row)

    def buggy(self, row: PackRow) -> str:
        return self.base(row) + row.buggy_solution

    def asked(self, row: PackRow) -> str:
        return self.buggy(row) + self.shown_tests(row)

    def answer_kind(self, problem: Problem) -> Kind:
        whole, apply = super().answer_kind(problem), _PATCHERS.get(self.style)
        return Edits(self.buggy(self.rows[problem.task_id]), apply, whole) if apply else whole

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


@cache
def _names_in(tests: str, language: str) -> frozenset[str]:
    pieces = [] if language == "python" else split(tests, language)
    return frozenset(name for piece in pieces if piece.kind != "import" for name in piece.names)
