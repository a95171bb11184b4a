"""Finds the answer of a model that has run cells, whose earlier definitions it may lean on."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from redraft.extraction.blocks import read_blocks, without_thoughts
from redraft.models.tools import fenced_code
from redraft.python_source import bound_names, global_names, parse, statements_of
from redraft.records import Answer, CellCode, Submission
from redraft.runtimes.languages import LANGUAGES

_PYTHON = LANGUAGES["python"]


def python_blocks(reply: str) -> list[str]:
    """Returns the code in a reply's fences that name Python or, failing those, name nothing."""
    blocks = read_blocks(without_thoughts(reply), _PYTHON)
    found = [block.code for block in blocks if block.tag and block.may_be_in(_PYTHON)]
    if not found:  # a fence that names no language may as well hold output, or a command
        found = [block.code for block in blocks if block.tag == "" and _acts(block.code)]
    return [textwrap.dedent(code).strip("\n") for code in found]


def _acts(code: str) -> bool:
    """Says whether a text is Python that does more than show values."""
    return any(
        not isinstance(statement, ast.Expr) or isinstance(statement.value, ast.Call)
        for statement in statements_of(textwrap.dedent(code))
    )


@dataclass(frozen=True)
class CellReader:
    """Reads a submission, which is a last reply and the cells that came before it."""

    read: Callable[[str], Answer]  # reads a text as the problem's kind of answer
    entry_point: str

    def final(self, submission: Submission) -> Answer:
        """Returns the reply's own answer, or else the entry point as the cells last defined it."""
        text, cells = submission.text, submission.cells
        own = self.read(text)
        if self._is_answer(own) and (self.entry_point or python_blocks(text) or _acts(own.code)):
            return self._completed(own, cells)
        if self.entry_point:
            left_by_cells = self._read_code(_as_run(cells))
            if self._is_answer(left_by_cells):
                return left_by_cells
        # Here no cell got as far as to define it, or there is nothing to define.
        return self._first_of(cells, reversed(range(len(cells)))) or own

    def first_draft(self, submission: Submission) -> Answer | None:
        """Returns the first answer that a cell holds."""
        return self._first_of(submission.cells, range(len(submission.cells)))

    def _first_of(self, cells: Sequence[CellCode], order: Iterable[int]) -> Answer | None:
        for number in order:
            answer = self._read_code(cells[number].written)
            if self._is_answer(answer):
                return self._completed(answer, cells[:number])
        return None

    def _completed(self, answer: Answer, earlier: Sequence[CellCode]) -> Answer:
        """Adds to an answer those definitions of earlier cells that it needs."""
        session = _as_run(earlier)
        session_tree = parse(session)
        names = global_names(answer.code)
        if not (self.entry_point and session_tree and names):
            return answer
        needed = (names.read - names.bound) | names.declared | names.shadowed
        offered = bound_names(session_tree)
        if "*" in offered or needed & offered:
            return self._read_code(f"{session}\n\n{answer.code}")
        return answer

    def _read_code(self, code: str) -> Answer:
        return self.read(fenced_code(code)) if code.strip() else Answer()

    def _is_answer(self, answer: Answer) -> bool:
        if not self.entry_point:
            return not answer.is_empty
        name = re.escape(self.entry_point)
        definition = rf"^[ \t]*(?:(?:async +)?def|class) +{name}\b"
        assignment = rf"^{name} *(?::[^=\n]*)?=(?!=)"
        return bool(re.search(f"{definition}|{assignment}", answer.code, re.MULTILINE))


def _as_run(cells: Sequence[CellCode]) -> str:
    """Joins the cells into one program, in which a later definition replaces an earlier one."""
    return "\n\n".join(cell.ran for cell in cells if cell.ran and parse(cell.ran))
