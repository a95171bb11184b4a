"""What a top-level statement does at the moment that it runs."""

import ast
from dataclasses import dataclass, field

from redraft.python_source import walk_scope


@dataclass
class Effects:
    changes: set[str] = field(default_factory=set)  # as by `table[0] = 1` or `table.sort()`
    updates: set[str] = field(default_factory=set)  # as by `count += 1` or `del count`
    calls: set[str] = field(default_factory=set)  # an assert calls "assert"
    returns: bool = False  # or yields


def effects_of(tree: ast.AST) -> Effects:
    effects = Effects()
    for node in walk_scope(tree):
        match node:
            case ast.Call(ast.Name(name)):
                effects.calls.add(name)
            case ast.Assert():
                effects.calls.add("assert")
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                effects.returns = True
            case ast.AugAssign(ast.Name(name)) | ast.Name(name, ast.Del()):
                effects.updates.add(name)
            case (
                ast.Subscript(target, ctx=ast.Store() | ast.Del())
                | ast.Attribute(target, ctx=ast.Store() | ast.Del())
                | ast.Expr(ast.Call(ast.Attribute(target)))
            ):
                if root := _root_name(target):
                    effects.changes.add(root)
    return effects


def _root_name(node: ast.expr) -> str | None:
    """Returns the name at which a chain such as `table[0].rows()` begins."""
    while isinstance(node, ast.Subscript | ast.Attribute | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None
