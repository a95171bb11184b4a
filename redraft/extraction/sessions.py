"""Finds the answer of a model that has run cells: its last reply, its session, or both.

No program is pieced together here. Where the cells count, the check runs them again.
"""

import ast
import re
import sys
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from redraft.extraction.blocks import read_blocks, without_thoughts
from redraft.extraction.programs import reads_input
from redraft.extraction.python.uses import BUILTINS
from redraft.models.tools import fenced_code
from redraft.python_source import (
    DEFINITIONS,
    bound_names,
    free_names,
    parse,
    same_program,
    statements_of,
)
from redraft.records import Answer, CellCode, Judged, Replay, Submission
from redraft.runtimes.languages import LANGUAGES
from redraft.sandbox.notebook import as_python
from redraft.suites.replays import listing

_PYTHON = LANGUAGES["python"]
_FILE_NAME = re.compile(r"[\w-]+\.[A-Za-z]\w*(?=['\"])")
_IMPORTS = (ast.Import, ast.ImportFrom)
_IMPORTS_IPYTHON = re.compile(r"^[ \t]*(?:from|import) +IPython\b", re.MULTILINE)
_ELIDED = re.compile(r"(?:^|[:#])[ \t]*\.\.\.", re.MULTILINE)
_REPLACES_INPUT = re.compile(
    r"\bstdin *= *(?:\w+\.)?(?:StringIO|BytesIO|TextIOWrapper\((?!sys))"
    r"|\bpatch\( *['\"](?:sys\.stdin|builtins\.input)|\bbuiltins\.input *=(?!=)"
    r"|\bsubprocess\.\w+\("
)


def python_blocks(reply: str) -> list[str]:
    """Returns the code in a reply's fences that name Python or, failing those, name nothing."""
    blocks = read_blocks(without_thoughts(reply), _PYTHON)
    found = [block.code for block in blocks if block.tag and block.may_be_in(_PYTHON)]
    if not found:  # a fence that names no language may as well hold output, or a command
        found = [block.code for block in blocks if block.tag == "" and acts(block.code)]
    return [textwrap.dedent(code).strip("\n") for code in found]


def acts(code: str) -> bool:
    """Says whether a text is Python that does more than show values."""
    return any(
        not isinstance(statement, ast.Expr) or isinstance(statement.value, ast.Call)
        for statement in statements_of(textwrap.dedent(code))
    )


def replay_of(submission: Submission | None) -> Replay | None:
    """Returns what rebuilds a session, or None if no cell of it ran."""
    if submission is None:
        return None
    cells: list[CellCode] = []
    for cell in submission.cells:
        if cell.lost == "everything":
            cells = []
        elif cell.lost or (cell.lines != 0 and parse(as_python(cell.code))):
            cells.append(cell)
    if not cells:
        return None
    return Replay(
        cells=tuple(cells), seconds=submission.seconds, import_from=submission.import_from
    )


@dataclass(frozen=True)
class SessionReader:
    """Reads a submission, which is a last reply and the cells that came before it."""

    read: Callable[[str], Answer]  # reads a text as the problem's kind of answer
    judged: Judged
    entry_point: str
    given: str  # the prompt's imports and helpers, which an answer may leave out

    def final(self, submission: Submission) -> Answer:
        """Returns the reply's own answer, after any cells that it needs, or else the session."""
        own = self.read(submission.text)
        if self.judged == "statement":
            return own
        if self._gives_answer(own, submission):
            return self._with_needed_cells(own, submission)
        if self.judged != "session":
            return Answer()
        return self._session(submission, _mended_helpers(submission)) or own

    def first_draft(self, submission: Submission) -> Answer | None:
        """Returns the first answer that a cell holds."""
        for number, cell in enumerate(submission.cells):
            if self.judged == "session" and self._holds_definition(cell.code):
                so_far = submission.updated(cells=submission.cells[: number + 1])
                return self._session(so_far) or Answer(code=cell.code)
            if self.judged in ("program", "code"):
                alone = submission.updated(
                    text=fenced_code(cell.code), cells=submission.cells[:number]
                )
                is_draft = self.judged == "code" or reads_input(cell.code)
                if is_draft and not self.lacks_answer(alone):
                    return self.final(alone)
        return None

    def lacks_answer(self, submission: Submission) -> bool:
        """Says whether the model must be asked for code that its session cannot stand in for."""
        if self.judged not in ("program", "code"):
            return False
        own = self.read(submission.text)
        if not self._gives_answer(own, submission):
            return True
        if self.judged == "code":
            return bool(self.entry_point) and _needs_cells(own.code, submission.cells)
        if _REPLACES_INPUT.search(own.code):
            return True
        is_a_cell = any(same_program(own.code, cell.code) for cell in submission.cells)
        is_spot_check = is_a_cell or _needs_cells(own.code, submission.cells)
        return is_spot_check and not reads_input(own.code)

    def _gives_answer(self, own: Answer, submission: Submission) -> bool:
        """Says whether a reply holds an answer, and not only words, output or an example."""
        if own.is_empty:
            return False
        if not self.entry_point:
            return bool(python_blocks(submission.text)) or acts(own.code)
        name = re.escape(self.entry_point)
        definition = rf"^[ \t]*(?:(?:async +)?def|class) +{name}\b"
        assignment = rf"^{name} *(?::[^=\n]*)?=(?!=)"
        if re.search(f"{definition}|{assignment}", own.code, re.MULTILINE):
            return True
        imported = re.search(rf"^from +([\w.]+) +import .*\b{name}\b", own.code, re.MULTILINE)
        return bool(imported and _is_written(imported[1], submission.cells))

    def _holds_definition(self, code: str) -> bool:
        """Says whether a cell defines the entry point, be it in a file that it writes."""
        name = re.escape(self.entry_point) or r"\w+"
        return bool(re.search(rf"(?:def|class) +{name}\b|(?m:^){name} *=(?!=)", code))

    def _with_needed_cells(self, own: Answer, submission: Submission) -> Answer:
        replay = replay_of(submission)
        if replay is None or self.judged == "code":
            return own
        if not (_needs_cells(own.code, replay.cells) or _needs_notebook(own.code)):
            return own
        return _answer_of(replay.updated(before=self.given, after=own.code))

    def _session(self, submission: Submission, after: str = "") -> Answer | None:
        """Returns the session as an answer, unless no cell that ran speaks of the entry point."""
        replay = replay_of(submission)
        if replay is None or not any(self.entry_point in cell.code for cell in replay.cells):
            return None
        replay = replay.updated(before=self.given, after=after, entry_point=self.entry_point)
        return _answer_of(replay)


def _answer_of(replay: Replay) -> Answer:
    return Answer(code=listing(replay).text, session=replay)


def _mended_helpers(submission: Submission) -> str:
    """Returns a reply's blocks that only define things, and give a cell's helper a new body.

    A block that quotes a cell, in full or with `...`, mends nothing.
    """
    ran = [one for cell in submission.cells for one in statements_of(as_python(cell.code))]
    helpers = [one for one in ran if isinstance(one, DEFINITIONS)]
    names, versions = {one.name for one in helpers}, set(map(ast.dump, helpers))

    def mends(block: str) -> bool:
        statements = statements_of(block)
        defined = [one for one in statements if isinstance(one, DEFINITIONS)]
        only_defines = all(isinstance(one, (*DEFINITIONS, *_IMPORTS)) for one in statements)
        is_new = any(one.name in names and ast.dump(one) not in versions for one in defined)
        return only_defines and is_new and not _ELIDED.search(block)

    return "\n\n".join(filter(mends, python_blocks(submission.text)))


def _needs_cells(code: str, cells: Sequence[CellCode]) -> bool:
    """Says whether code uses a name that the cells may have bound, or a file that they name."""
    unbound = set(free_names(code))
    bound: set[str] = set()
    for statement in statements_of(code):
        if isinstance(statement, ast.Assign):  # `old = f` may come before a new `f`
            loaded = {node.id for node in ast.walk(statement.value) if isinstance(node, ast.Name)}
            unbound |= loaded - bound - _own_variables(statement.value)
        bound |= bound_names(statement)
    unbound -= BUILTINS
    for cell in cells:
        tree = parse(as_python(cell.code))
        offered = bound_names(tree) if tree else set()
        if unbound & offered or (unbound and ("*" in offered or "%run" in cell.code)):
            return True
        if any(name in cell.code for name in _FILE_NAME.findall(code)):
            return True
    modules = re.findall(r"^[ \t]*(?:from|import) +([\w.]+)", code, re.MULTILINE)
    return any(_is_written(module, cells) for module in modules)


def _needs_notebook(code: str) -> bool:
    """Says whether code uses what only the sessions' kernel gives."""
    return bool(_IMPORTS_IPYTHON.search(code)) or "display" in free_names(code)


def _own_variables(expression: ast.expr) -> set[str]:
    """Returns the variables of an expression's comprehensions and lambdas."""
    nodes = list(ast.walk(expression))
    names = (node for node in nodes if isinstance(node, ast.Name))
    stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _is_written(module: str, cells: Sequence[CellCode]) -> bool:
    """Says whether a cell names a module's file, or its folder."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        return False
    path = re.compile(rf"\b{re.escape(package)}(?:\.py\b|/)")
    return any(path.search(cell.code) for cell in cells)
