"""Mending a function: QuixBugs (Lin et al., 2017), Parity, and Python bugs (He et al., 2022)."""

import ast
import re
from collections.abc import Iterator
from itertools import product

from redraft.benchmarks.base import Problem
from redraft.benchmarks.humaneval import CODE_STOPS
from redraft.benchmarks.rows import Dataset, R, Row, tested_names
from redraft.data.files import digest
from redraft.extraction.edits.applying import apply_hunks
from redraft.extraction.kinds import Definition, Edits, Kind, Module
from redraft.python_source import parse
from redraft.suites.script import Script
from redraft.suites.text import ExactMatch
from redraft.templates import Templates

END = "<|endoftext|>"
COMMIT_STOPS = ("<commit_before>", "<commit_msg>", "<commit_after>", END)
DIFF_STOPS = ("<BEF>", "<MSG>", "<DFF>", "<NME>", END)


class Repair(Dataset[R]):
    """A problem's prompt is the buggy code."""

    has_sanitizer = True
    own_wording = "repair_completion"
    takes_max_length = False
    has_shebang = True

    def bug(self, problem: Problem) -> str:
        return "a bug"

    def opening(self, problem: Problem) -> str:
        return "def" if self.style in ("prompt", "prompt_carper") else ""

    def answer_kind(self, problem: Problem) -> Kind:
        """A reply may leave out the imports and helpers, but not the function."""
        kept = (
            ast.get_source_segment(problem.prompt, node)
            for node in (parse(problem.prompt) or ast.Module([], [])).body
            if getattr(node, "name", None) != problem.entry_point
        )
        given, start = "".join(f"{text}\n" for text in kept), self.opening(problem)
        whole = Definition(problem.entry_point, given, tested_names(problem), start=start)
        return Edits(problem.prompt, apply_hunks, whole) if self.style == "diff" else whole

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        layout = {"style": self.style, "shebang": self.has_shebang}
        return templates.render("repair_completion", **self._variables(problem), **layout)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render("repair_instruction", **self._variables(problem))

    def _variables(self, problem: Problem) -> dict[str, str]:
        return {
            "prompt": problem.prompt,
            "entry_point": problem.entry_point,
            "bug": self.bug(problem),
        }


class QuixRow(Row):
    name: str
    buggy_program: str
    tests: str
    solution: str | None = None


class QuixBugs(Repair[QuixRow]):
    row_type = QuixRow
    styles = ("prompt", "prompt_codex", "edit")
    has_shebang = False

    @property
    def stops(self) -> tuple[str, ...]:  # type: ignore[override]
        return COMMIT_STOPS if self.style == "edit" else (*CODE_STOPS, "###", "///", END)

    def problem(self, row: QuixRow, number: int) -> Problem:
        suite = Script(row.tests, row.name, 10.0)
        return Problem(row.name, row.buggy_program, row.name, row.solution, suite)


class ParityRow(Row):
    bugs: int


class Parity(Repair[ParityRow]):
    """Bugs 1 to 4 misname that many summands, and the fifth also changes the modulus."""

    styles = ("prompt", "prompt_carper", "edit", "diff")

    @property
    def stops(self) -> tuple[str, ...]:  # type: ignore[override]
        return DIFF_STOPS if self.style == "diff" else (*CODE_STOPS, *COMMIT_STOPS)

    def read_rows(self) -> Iterator[ParityRow]:
        self._hashes.append(digest(_parity(0).encode()))
        return (ParityRow(bugs=bugs) for bugs in range(1, 6))

    def problem(self, row: ParityRow, number: int) -> Problem:
        cases = product((0, 1), repeat=4)
        tests = "\n".join(f"assert parity{bits} == {sum(bits) % 2}" for bits in cases)
        suite = Script(tests, "parity", 3.0)
        return Problem(str(number), _parity(row.bugs), "parity", _parity(0), suite)


def _parity(bugs: int) -> str:
    summands = (f"{'c' if number <= bugs else 'b'}{number}" for number in range(1, 5))
    return (
        "def parity(b1, b2, b3, b4):\n"
        '    """1 if an odd number of the four bits are set, else 0."""\n'
        f"    total = sum([{', '.join(summands)}])\n"
        f"    return total % {3 if bugs == 5 else 2}"
    )


class BugRow(Row):
    prompt_code: str
    correct_code: str
    task: str


class PythonBugs(Repair[BugRow]):
    row_type = BugRow
    styles = ("prompt", "prompt_carper", "edit")
    stops = ("\nclass", "\n#", "\ndef", "\nassert", '\n"', "\nprint", "\nif", *COMMIT_STOPS)
    has_sanitizer = False

    def problem(self, row: BugRow, number: int) -> Problem:
        name = (re.findall(r"def (\w+)", row.prompt_code) or [""])[0]
        suite = ExactMatch(row.correct_code)
        return Problem(str(number), row.prompt_code, name, row.correct_code, suite)

    def bug(self, problem: Problem) -> str:
        is_operator = self.rows[problem.task_id].task == "bin-op"
        return "a wrong binary operator" if is_operator else "a wrong variable name"

    def answer_kind(self, problem: Problem) -> Kind:
        # The harness cuts the answer to the reference's length, so `x + 10` passes for `x + 1`.
        names = frozenset([problem.entry_point])
        return Module(names, start=self.opening(problem), completion="function")
