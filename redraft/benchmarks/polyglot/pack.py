"""HumanEvalPack, by Muennighoff et al. (arXiv 2308.07124), under MIT."""

import re
from functools import cache
from itertools import takewhile

from pydantic import Field

from redraft.benchmarks.base import Choices, Problem
from redraft.benchmarks.harness.family import CODE_STOPS, Family
from redraft.benchmarks.polyglot.preparation import PackSuite
from redraft.benchmarks.polyglot.tooling import WithToolchain
from redraft.benchmarks.rows import Row
from redraft.benchmarks.task import Task
from redraft.extraction.polyglot.fitting import Stub, continued
from redraft.extraction.polyglot.pieces import leaves, parse, split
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
_DEPTH = {"{": 1, "${": 1, "}": -1}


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


class Pack(WithToolchain, Family[PackRow]):
    row_type = PackRow
    styles: tuple[str, ...] = STYLES

    def __init__(self, task: Task, choices: Choices) -> None:
        self.toolchain = f"pack-{task.language}"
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
        return "fn main(){}\n" * (self.task.language == "rust") + row.declaration

    def start(self, row: PackRow) -> str:
        """The code that a completion is added to."""
        return row.prompt

    def problem(self, row: PackRow, number: int) -> Problem:
        # The column `entry_point` is wrong in 16 rows.
        name = Stub(row.declaration, self.task.language).entry_point
        suite = PackSuite(self.task.language, name, row.test, row.prompt, row.test_setup or "")
        reference = self.start(row) + row.canonical_solution
        return Problem(row.task_id, self.asked(row), name, reference, suite)

    def opening(self, problem: Problem) -> str:
        return self.start(self.rows[problem.task_id]).rstrip()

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

    def postprocess(self, problem: Problem, completion: str) -> str:
        return self.opening(problem) + self._function_only(problem, completion)

    def read_completion(self, problem: Problem, completion: str) -> str:
        start = self.start(self.rows[problem.task_id])
        return continued(start, self._function_only(problem, completion))

    def read_reply(self, problem: Problem, reply: str) -> str:
        row, language = self.rows[problem.task_id], self.task.language
        given = row.prompt if language == "python" else row.declaration
        return Stub(given, language, taken=_names_in(row.test, language)).fit(reply)

    def harness_reference(self, problem: Problem) -> str:
        return "\n" + self.rows[problem.task_id].test

    def _function_only(self, problem: Problem, completion: str) -> str:
        text = self.cut(completion.rstrip())
        if self.task.language == "python":
            return "\n".join(takewhile(lambda line: not line[:1].strip(), text.split("\n")))
        return _up_to_closing_brace(self.opening(problem), text, self.task.language)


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


@cache
def _names_in(tests: str, language: str) -> frozenset[str]:
    pieces = [] if language == "python" else split(tests, language)
    return frozenset(name for piece in pieces if piece.kind != "import" for name in piece.names)


def _up_to_closing_brace(opening: str, completion: str, language: str) -> str:
    """The harness also counts the braces in strings and comments. Here only tokens count."""
    start, text = len(opening.encode()), completion.encode(errors="replace")
    depth, end = 2 if language == "java" else 1, 0
    if language == "java" and (main := re.search(rb"public static void main", text)):
        text = text[: main.start()]
    for leaf in leaves(parse(opening + text.decode(), language)):
        if leaf.start_byte >= start and leaf.type in _DEPTH and not leaf.is_missing:
            depth += _DEPTH[leaf.type]
            if leaf.type == "}":
                end, left_open = leaf.end_byte - start, depth
            if not depth:
                break
    if not end:
        return completion
    return text[:end].decode() + "\n}" * (language == "java" and left_open == 1)
