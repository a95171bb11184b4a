"""Groups a block's lines into top-level statements, broken ones included."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from redraft.extraction.lines import PROSE
from redraft.extraction.python.names import Names, find_names, guess_names
from redraft.extraction.python.syntax import is_text
from redraft.python_source import parse

_HEADER = re.compile(r"(?:async|def|class|if|elif|else|for|while|try|except|with|match)\b|@")
_CLAUSE = re.compile(r"(?:elif|else|except|finally)\b")
_DEFINITION = re.compile(r"(?:async +)?(?:def|class) +\w|@\w")
_IMPORT = re.compile(r"import \w|from [\w.]+ import\b")
_CODE = re.compile(
    r"[a-z_]\w*+(?:[(\[]|\.\w)|\w++(?:, *\w++)*+ *[-+*/]?=|(?:[a-z_]\w*+|[A-Z_]++): [^=\n]*+="
    r"|return\b|[^\n]*:\n"
)
_LABEL = re.compile(r"[A-Z][a-z]+(?::[^=]*)?")


@dataclass(eq=False)
class Statement:
    code: str
    """Without its margin."""
    margin: str = ""
    above: str = ""
    """The blank lines and comments before it."""
    is_aside: bool = False
    """The reply shows it as old, wrong or optional."""
    is_correction: bool = False
    is_cut_off: bool = False
    """Nothing follows it, not even a closing fence."""

    @cached_property
    def tree(self) -> ast.Module | None:
        return parse(self.code)

    @cached_property
    def names(self) -> Names:
        return find_names(self.tree) if self.tree else guess_names(self.code)

    @property
    def node(self) -> ast.stmt | None:
        return self.tree.body[0] if self.tree and self.tree.body else None

    @cached_property
    def is_definition(self) -> bool:
        return bool(_DEFINITION.match(self.code))

    @cached_property
    def is_import(self) -> bool:
        return bool(_IMPORT.match(self.code))

    @property
    def is_assignment(self) -> bool:
        return isinstance(self.node, ast.Assign | ast.AnnAssign)

    @cached_property
    def holds_code(self) -> bool:
        """It binds a function or a module, as a `try` around an import does, and not just data."""
        return bool(re.search(r"\b(?:import|def|lambda)\b", self.code))

    @cached_property
    def is_prose(self) -> bool:
        if self.is_definition or self.is_import:
            return False
        if _LABEL.fullmatch(self.code):
            return True
        return self.tree is None and bool(PROSE.match(self.code) or not _CODE.match(self.code))

    @cached_property
    def is_sketch(self) -> bool:
        """A function whose body is missing, a placeholder, or shortened with `...`."""
        if self.tree is None:  # broken, unless there is nothing under its header
            header, *below = self.code.split("\n")
            has_body = re.search(r"[):] *return\b", header) or any(
                line.lstrip()[:1] not in "#^"
                for line in below  # a traceback points with "^"
            )
            return self.is_definition and not has_body
        if not isinstance(self.node, ast.FunctionDef):
            return False
        does_work = False
        for node in self.node.body:
            match node:
                case ast.Expr(ast.Constant(value)) if value is ...:
                    return True
                case ast.Pass() | ast.Import() | ast.Raise():
                    continue
            does_work |= not is_text(node)
        return not does_work

    @cached_property
    def gist(self) -> str:
        """The text less its comments, docstrings and spaces, in which repeats often differ."""
        return re.sub(r'"""(?s:.*?)(?:"""|\Z)|"{1,2}\Z|#.*|\s+', "", self.code)

    @property
    def as_written(self) -> str:
        return indent(self.above + self.code, self.margin)


def indent(code: str, margin: str) -> str:
    return "\n".join(margin + line if line else line for line in code.split("\n"))


def read_statements(lines: list[str]) -> Iterator[Statement]:
    start = at = 0
    while at < len(lines):
        if _is_filler(lines[at]):
            at += 1
            continue
        margin, end = _margin(lines[at]), _statement_end(lines, at)
        above = "".join(line.removeprefix(margin) + "\n" for line in lines[start:at])
        physical = "\n".join(lines[at:end]).split("\n")
        code = "\n".join(line.removeprefix(margin) for line in physical).rstrip()
        yield from _split_at_semicolons(Statement(code, margin, above))
        start = at = end


def _statement_end(lines: list[str], start: int) -> int:
    end = start + 1
    if not _HEADER.match(lines[start].lstrip()):
        return end
    depth, last = len(_margin(lines[start])), lines[start]
    for at in range(end, len(lines)):
        line = lines[at]
        own_depth = len(_margin(line))
        if _is_filler(line):
            if line.strip() and own_depth > depth:
                end = at + 1
        elif own_depth > depth or last.startswith("@", depth) or _CLAUSE.match(line, depth):
            end, last = at + 1, line
        else:
            break
    return end


def _split_at_semicolons(statement: Statement) -> list[Statement]:
    code = statement.code
    if ";" not in code or "\n" in code or not statement.tree or len(statement.tree.body) < 2:
        return [statement]
    line = code.encode()  # the parser's columns count bytes
    parts = (line[node.col_offset : node.end_col_offset] for node in statement.tree.body)
    return [Statement(part.decode(), statement.margin) for part in parts]


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _is_filler(line: str) -> bool:
    return line.lstrip()[:1] in "#"
