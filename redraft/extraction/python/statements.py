"""A block's top-level statements: the names that each touches, and how the reply presents it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from redraft.extraction.blocks import read_blocks
from redraft.extraction.cues import announces_fix, labels_example, shows_aside
from redraft.extraction.scanner import PROSE
from redraft.python_source import is_text, parse
from redraft.runtimes.languages import LANGUAGES

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MAY_HOLD_NAMES = frozenset(
    kind
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST) and kind._fields
) - {ast.Constant}
_BROKEN_BINDING = re.compile(
    r"^(?:async +)?(?:def|class) +(\w+)|\A(\w+) *(?::[^=\n]*)?=", re.MULTILINE
)
_WORD = re.compile(r"[^\W\d]\w*")
PYTHON = LANGUAGES["python"]
_INLINE_FUNCTION = re.compile(r"`(def \w++\((?=[^`]*?\breturn\b)[^`]*+)`")
_HEADER = re.compile(r"(?:async|def|class|if|elif|else|for|while|try|except|with|match)\b|@")
_CLAUSE = re.compile(r"(?:elif|else|except|finally)\b")
_DEFINITION = re.compile(r"(?:async +)?(?:def|class) +\w|@\w")
_IMPORT = re.compile(r"import \w|from [\w.]+ import\b")
_CODE = re.compile(
    r"[a-z_]\w*+(?:[(\[]|\.\w)|\w++(?:, *\w++)*+ *[-+*/]?=|(?:[a-z_]\w*+|[A-Z_]++): [^=\n]*+="
    r"|return\b|[^\n]*:\n"
)
_LABEL = re.compile(r"[A-Z][a-z]+(?::[^=]*)?")


@dataclass
class Names:
    binds: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)  # also when its functions are called
    changes: set[str] = field(default_factory=set)  # as by `table[0] = 1` or `table.sort()`
    calls: set[str] = field(default_factory=set)  # as it runs; an assert calls "assert"
    returns: bool = False  # or yields, outside any function, so it is a piece of one


@dataclass
class _Scope:
    parent: "_Scope | None" = None
    runs_now: bool = True
    is_class: bool = False
    bound: set[str] = field(default_factory=set)
    declared_global: set[str] = field(default_factory=set)

    def is_global(self, name: str) -> bool:
        scope = self
        while scope.parent and name not in scope.declared_global:
            if name in scope.bound and not scope.is_class:
                return False
            scope = scope.parent
        return True


def guess_names(source: str) -> Names:
    """Does what can be done for a statement that does not parse."""
    binding = _BROKEN_BINDING.search(source)
    words = set(_WORD.findall(source))
    is_definition = bool(binding and binding[1])
    return Names(
        binds={binding[1] or binding[2]} if binding else set(),
        reads=words,
        calls=set() if is_definition else words,
        returns=not is_definition and bool(re.search(r"(?m)^[ \t]*+return\b", source)),
    )


def find_names(tree: ast.AST) -> Names:
    module = _Scope()
    names = Names(binds=module.bound)
    uses: list[tuple[str, _Scope]] = []
    pending = [(tree, module)]  # a loop, since a tree can be deeper than the call stack
    while pending:
        node, scope = pending.pop()
        if type(node) is ast.Name:  # half of all nodes
            if type(node.ctx) is ast.Store:
                scope.bound.add(node.id)
            else:
                uses.append((node.id, scope))
            continue
        match node:
            case ast.expr():
                pass
            case ast.AugAssign(ast.Name(name)):
                uses.append((name, scope))
            case ast.Global(declared):
                scope.declared_global.update(declared)
                names.changes.update(declared)
                uses += ((name, scope) for name in declared)
            case ast.alias(name, alias):
                scope.bound.add(alias or name.partition(".")[0])
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                scope.bound.add(name)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                scope.bound.add(name)
            case ast.AnnAssign(value=None) if scope is module:  # prose, such as "Output: 5"
                continue
        if scope.runs_now:
            _note_effect(node, names)
        pending += _children(node, scope)
    names.reads = {name for name, scope in uses if scope.is_global(name)}
    return names


def _note_effect(node: ast.AST, names: Names) -> None:
    match node:
        case ast.Call(ast.Name(name)):
            names.calls.add(name)
        case ast.Assert():
            names.calls.add("assert")
        case ast.Return() | ast.Yield() | ast.YieldFrom():
            names.returns = True
        case (
            ast.Subscript(target, ctx=ast.Store() | ast.Del())
            | ast.Attribute(target, ctx=ast.Store() | ast.Del())
            | ast.Expr(ast.Call(ast.Attribute(target)))
        ):
            while isinstance(target, ast.Subscript | ast.Attribute | ast.Call):
                target = target.func if isinstance(target, ast.Call) else target.value
            if isinstance(target, ast.Name):
                names.changes.add(target.id)


def _children(node: ast.AST, scope: _Scope) -> list[tuple[ast.AST, _Scope]]:
    """Pairs each child with the scope in which Python evaluates it."""
    children = [
        child
        for value in vars(node).values()
        for child in (value if type(value) is list else (value,))
        if type(child) in _MAY_HOLD_NAMES
    ]
    if isinstance(node, _COMPREHENSIONS):
        inner = _Scope(scope, scope.runs_now)
        first = node.generators[0]
        inside = [first.target, *first.ifs, *(child for child in children if child is not first)]
        return [(first.iter, scope), *((child, inner) for child in inside)]
    if isinstance(node, _FUNCTIONS):
        parameters = {arg.arg for arg in ast.iter_child_nodes(node.args) if type(arg) is ast.arg}
        inner = _Scope(scope, runs_now=False, bound=parameters)
    elif isinstance(node, ast.ClassDef):
        inner = _Scope(scope, scope.runs_now, is_class=True)
    else:
        return [(child, scope) for child in children]
    body = set(node.body) if isinstance(node.body, list) else {node.body}
    return [(child, inner if child in body else scope) for child in children]


@dataclass(eq=False)
class Statement:
    code: str  # without its margin
    margin: str = ""
    above: str = ""  # the blank lines and comments before it
    is_aside: bool = False  # the reply shows it as old, wrong or optional
    is_correction: bool = False
    is_cut_off: bool = False  # nothing follows it, not even a closing fence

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


@dataclass(eq=False)
class Section:
    """A block, as statements."""

    statements: list[Statement]  # with its lines of prose
    tag: str | None
    may_be_python: bool = True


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


def read_sections(text: str) -> list[Section]:
    sections: list[Section] = []
    lead: list[str] = []
    for block in read_blocks(text, PYTHON):
        lines = _new_side(block.lines) if block.tag == "diff" else block.lines
        section = Section(list(read_statements(lines)), block.tag, block.may_be_in(PYTHON))
        if section.statements:
            section.statements[-1].is_cut_off = block.is_last
            sections.append(section)
            lead = _note_cues(section, lead)
        for statement in section.statements if block.is_retracted else ():
            statement.is_aside, statement.is_correction = True, False
        if block.tag is None:
            # A Markdown heading reads as a comment, and belongs to no statement.
            if (last := block.code.rstrip().rpartition("\n")[2]).startswith("#"):
                lead.append(last)
            for code in _INLINE_FUNCTION.findall(block.code):
                sections.append(Section([Statement(code, is_aside=True)], ""))
    return sections


def _new_side(diff: list[str]) -> list[str]:
    lines = "\n".join(diff).split("\n")
    return [line[1:] for line in lines if line[:1] in "+ " and not line.startswith("+++")]


def _note_cues(section: Section, lead: list[str]) -> list[str]:
    """Marks each statement by the prose and comments before it. Returns the prose left over."""
    introduction = words = ""
    is_aside = is_correction = is_example = False
    for statement in section.statements:
        if statement.is_prose:
            lead.append(statement.code)
            continue
        comment, previous_words = statement.above.strip(), words
        if statement.is_definition:
            comment = statement.code.partition("\n")[0].partition("  #")[2] or comment
        if comment or lead or statement.is_definition:
            is_example = not statement.is_definition and labels_example(comment)
        if lead:
            introduction = words = "\n".join(lead)[-2000:]
            lead = []
        if comment:  # it counts only as a short label: most describe the code below them
            is_label = len(comment) <= 60 and (shows_aside(comment) or announces_fix(comment))
            opens_code = statement.is_definition or statement.is_import
            words = comment if is_label and opens_code else introduction
        if words != previous_words:
            is_aside, is_correction = shows_aside(words), announces_fix(words)
        statement.is_aside = is_aside or is_example or not section.may_be_python
        statement.is_correction = is_correction and not is_aside
    # One missing fence turns the prose between two blocks into an untagged block.
    is_prose = section.tag == "" and all(s.is_prose for s in section.statements)
    return lead if section.tag is None or is_prose else []
