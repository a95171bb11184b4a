"""Finds the answer of a model that has run cells, whose earlier definitions it may lean on."""

import ast
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from redraft.extraction.blocks import read_blocks, without_thoughts
from redraft.extraction.python.statements import find_names
from redraft.models.tools import fenced_code
from redraft.python_source import parse
from redraft.records import Answer, CellCode, Submission
from redraft.runtimes.languages import LANGUAGES

PYTHON = LANGUAGES["python"]


def python_blocks(reply: str) -> list[str]:
    """The fenced ones. A fence that names no language may as well hold output, or a command."""
    blocks = read_blocks(without_thoughts(reply), PYTHON)
    named = [block.code for block in blocks if block.tag and block.may_be_in(PYTHON)]
    unnamed = [block.code for block in blocks if block.tag == "" and _acts(block.code)]
    return [textwrap.dedent(code).strip("\n") for code in named or unnamed]


def _acts(code: str) -> bool:
    tree = parse(textwrap.dedent(code)) or ast.Module([], [])
    return any(not isinstance(s, ast.Expr) or isinstance(s.value, ast.Call) for s in tree.body)


@dataclass(frozen=True)
class CellReader:
    read: Callable[[str], Answer]  # a reply, as the problem's kind of answer
    entry_point: str

    def final(self, submission: Submission) -> Answer:
        """The reply's own answer, or else the entry point as the cells last defined it."""
        text, cells = submission.text, submission.cells
        own = self.read(text)
        if self._is_answer(own) and (self.entry_point or python_blocks(text) or _acts(own.code)):
            return self._completed(own, cells)
        if self.entry_point and self._is_answer(left := self._read_code(_as_run(cells))):
            return left
        # Here no cell got as far as to define it, or there is nothing to define.
        return self._first_of(cells, range(len(cells) - 1, -1, -1)) or own

    def first_draft(self, submission: Submission) -> Answer | None:
        return self._first_of(submission.cells, range(len(submission.cells)))

    def _first_of(self, cells: Sequence[CellCode], order: range) -> Answer | None:
        for number in order:
            if self._is_answer(answer := self._read_code(cells[number].written)):
                return self._completed(answer, cells[:number])
        return None

    def _completed(self, answer: Answer, earlier: Sequence[CellCode]) -> Answer:
        """With those earlier definitions that it needs."""
        before = _as_run(earlier)
        if not (self.entry_point and (tree := parse(answer.code)) and (prior := parse(before))):
            return answer
        names = find_names(tree)
        offered = find_names(prior).binds
        if "*" in offered or (names.reads - names.binds) & offered:
            return self._read_code(f"{before}\n\n{answer.code}")
        return answer

    def _read_code(self, code: str) -> Answer:
        return self.read(fenced_code(code)) if code.strip() else Answer()

    def _is_answer(self, answer: Answer) -> bool:
        if not self.entry_point:
            return bool(answer.code.strip())
        name = re.escape(self.entry_point)
        defines = rf"^[ \t]*(?:(?:async +)?def|class) +{name}\b|^{name} *(?::[^=\n]*)?=(?!=)"
        return bool(re.search(defines, answer.code, re.MULTILINE))


def _as_run(cells: Sequence[CellCode]) -> str:
    """As one program, in which a later definition replaces an earlier one."""
    return "\n\n".join(cell.ran for cell in cells if cell.ran and parse(cell.ran))
