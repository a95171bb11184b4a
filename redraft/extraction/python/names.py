"""Finds the global names that a top-level statement binds, reads and changes."""

import ast
import re
from dataclasses import dataclass, field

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


@dataclass
class Names:
    binds: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    """Includes what its functions will read when they are called."""
    changes: set[str] = field(default_factory=set)
    """Objects that it alters as it runs: `table[0] = 1`, `table.sort()`, `global table`."""
    calls: set[str] = field(default_factory=set)
    """What it calls as it runs. An assert counts as a call of "assert"."""
    returns: bool = False
    """It returns or yields outside any function, so it is a piece of one."""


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
