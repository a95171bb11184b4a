"""Cuts lines of Python into top-level statements, and tells what each is and does.

A statement need not parse, and may be a line of prose. Each fact is worked out only when it is
asked for, since most replies are settled by a few of them.
"""

import ast
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass

from redraft.extraction.python.effects import Effects, effects_of
from redraft.extraction.scanner import PROSE
from redraft.lazy import lazy
from redraft.python_source import GlobalNames, bound_names, global_names, is_text, parse

_HEADER = re.compile(r"(?:async|def|class|if|elif|else|for|while|try|except|with|match)\b|@")
_CLAUSE = re.compile(r"(?:elif|else|except|finally)\b")
_DEFINITION = re.compile(r"(?:async +)?(?:def|class) +\w|@\w")
_FUNCTION = re.compile(r"(?:async +)?def +(?P<name>[A-Za-z_0-9]++) *\(")
_IMPORT = re.compile(r"import \w|from [\w.]+ import\b")
_CHECK = re.compile(r"assert |print\(")
_LABEL = re.compile(r"[A-Z][a-z]+(?::[^=]*)?")  # "Output: 5" parses
_HOLDS_CODE = re.compile(r"\b(?:import|def|lambda)\b")
_LAYOUT = re.compile(r'"""(?s:.*?)(?:"""|\Z)|"{1,2}\Z|#.*|\s+')

# These serve for a statement that does not parse.
_LIKE_CODE = re.compile(
    r"[a-z_]\w*+(?:[(\[]|\.\w)|\w++(?:, *\w++)*+ *[-+*/]?=|(?:[a-z_]\w*+|[A-Z_]++): [^=\n]*+="
    r"|return\b|[^\n]*:\n"
)
_BINDING = re.compile(
    r"^(?:async +)?(?:def|class) +(?P<defined>\w+)|\A(?P<assigned>\w+) *(?::[^=\n]*)?=",
    re.MULTILINE,
)
_WORD = re.compile(r"[^\W\d]\w*")
_RETURN = re.compile(r"^[ \t]*+return\b", re.MULTILINE)


@dataclass(eq=False)
class Statement:
    """A top-level statement, and how the reply presents it."""

    code: str  # without its margin
    margin: str = ""
    above: str = ""  # the blank lines and comments before it
    is_aside: bool = False  # the reply shows it as old, wrong or optional
    is_correction: bool = False
    is_cut_off: bool = False  # nothing follows it, not even a closing fence

    @property
    def as_written(self) -> str:
        return indent(self.above + self.code, self.margin)

    @property
    def first_line(self) -> str:
        return self.code.partition("\n")[0]

    @lazy
    def gist(self) -> str:
        """The text less its comments, docstrings and spaces, in which repeats often differ."""
        return _LAYOUT.sub("", self.code)

    @lazy
    def tree(self) -> ast.Module | None:
        return parse(self.code)

    @property
    def node(self) -> ast.stmt | None:
        return self.tree.body[0] if self.tree and self.tree.body else None

    @lazy
    def parses(self) -> bool:
        # The names are needed anyway, and for these two they make the tree needless.
        if (self._function_name or self._is_check) and self._globals:
            return True
        return self.tree is not None

    @lazy
    def is_definition(self) -> bool:
        return bool(_DEFINITION.match(self.code))

    @lazy
    def is_import(self) -> bool:
        return bool(_IMPORT.match(self.code))

    @property
    def is_assignment(self) -> bool:
        if self.is_definition or self._is_check:
            return False
        return isinstance(self.node, ast.Assign | ast.AnnAssign)

    @lazy
    def holds_code(self) -> bool:
        """Whether it binds a function or a module, as a `try` around an import does."""
        return bool(_HOLDS_CODE.search(self.code))

    @lazy
    def is_prose(self) -> bool:
        if self.is_definition or self.is_import:
            return False
        if _LABEL.fullmatch(self.code):
            return True
        is_like_words = PROSE.match(self.code) or not _LIKE_CODE.match(self.code)
        return bool(is_like_words) and not self.parses

    @lazy
    def is_sketch(self) -> bool:
        """Whether it is a function whose body is missing, a placeholder, or shortened by `...`."""
        if not self.parses:
            return self.is_definition and not _has_body(self.code)
        return isinstance(self.node, ast.FunctionDef) and _is_placeholder(self.node.body)

    @lazy
    def binds(self) -> Set[str]:
        """The global names that it binds."""
        if self._function_name:
            return {self._function_name}
        if self._is_check and self._globals:
            return self._globals.bound
        if self.tree:
            return bound_names(self.tree)
        binding = _BINDING.search(self.code)
        return {binding["defined"] or binding["assigned"]} if binding else set()

    @lazy
    def reads(self) -> Set[str]:
        """The global names that it reads, at once or when its functions are called."""
        if self.is_import and self.parses and ";" not in self.code:
            return set()
        names = self._globals
        if names is None:
            return set(_WORD.findall(self.code))
        if self._is_check:
            return names.read
        return names.read | names.declared | names.shadowed | self._effects.updates

    @lazy
    def changes(self) -> Set[str]:
        """The names whose objects it alters as it runs, and those that it declares global."""
        declared = self._globals.declared if self._globals else frozenset()
        return self._effects.changes | declared

    @property
    def calls(self) -> Set[str]:
        """The names that it calls as it runs. An assert calls "assert"."""
        return self._effects.calls

    @property
    def returns(self) -> bool:
        """Whether it returns or yields outside any function, and so is a piece of one."""
        return ("return" in self.code or "yield" in self.code) and self._effects.returns

    @lazy
    def _function_name(self) -> str | None:
        """Its name, if it is a function with no decorator."""
        header = _FUNCTION.match(self.code)
        return header["name"] if header else None

    @lazy
    def _is_check(self) -> bool:
        """Whether it is one `assert` or `print`, as most of a model's own tests are."""
        return bool(_CHECK.match(self.code)) and ";" not in self.code

    @lazy
    def _globals(self) -> GlobalNames | None:
        return global_names(self.code)

    @lazy
    def _effects(self) -> Effects:
        if self._function_name:
            return Effects()
        if self.tree:
            return effects_of(self.tree)
        binding = _BINDING.search(self.code)
        if binding and binding["defined"]:
            return Effects()
        return Effects(calls=set(_WORD.findall(self.code)), returns=bool(_RETURN.search(self.code)))


def _has_body(definition: str) -> bool:
    """Says whether anything stands under the header of a definition that does not parse."""
    header, *below = definition.split("\n")
    if re.search(r"[):] *return\b", header):
        return True
    # A traceback quotes the header, and points at it with "^".
    return any(line.strip() and not line.lstrip().startswith(("#", "^")) for line in below)


def _is_placeholder(body: list[ast.stmt]) -> bool:
    does_work = False
    for node in body:
        match node:
            case ast.Expr(ast.Constant(value)) if value is ...:
                return True
            case ast.Pass() | ast.Import() | ast.Raise():
                continue
        does_work = does_work or not is_text(node)
    return not does_work


def indent(code: str, margin: str) -> str:
    """Puts a margin before each line that is not empty."""
    return "\n".join(margin + line if line else line for line in code.split("\n"))


def read_statements(lines: list[str]) -> Iterator[Statement]:
    """Groups logical lines into statements by their indentation."""
    start = at = 0
    while at < len(lines):
        if _is_blank_or_comment(lines[at]):
            at += 1
            continue
        margin = lines[at][: _depth(lines[at])]
        end = _statement_end(lines, at)
        above = "".join(line.removeprefix(margin) + "\n" for line in lines[start:at])
        code = "\n".join(lines[at:end])
        if margin:
            code = "\n".join(line.removeprefix(margin) for line in code.split("\n"))
        yield from _split_at_semicolons(Statement(code.rstrip(), margin, above))
        start = at = end


def _statement_end(lines: list[str], start: int) -> int:
    """Returns the number of the line after the statement that begins at `start`."""
    end = start + 1
    last = lines[start]
    if not _HEADER.match(last.lstrip()):
        return end
    depth = _depth(last)
    for at in range(end, len(lines)):
        line = lines[at]
        text = line.lstrip()
        if not text:
            continue
        is_deeper = _depth(line) > depth
        if text.startswith("#"):
            if is_deeper:
                end = at + 1
        elif is_deeper or last.startswith("@", depth) or _CLAUSE.match(line, depth):
            end = at + 1
            last = line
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


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _is_blank_or_comment(line: str) -> bool:
    text = line.lstrip()
    return not text or text.startswith("#")
