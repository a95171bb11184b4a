"""Deals with a `return` outside any function: a body alone, or a function's lost tail."""

import ast
import re
from dataclasses import replace

from redraft.extraction.python.blocks import Block
from redraft.extraction.python.statements import Statement, indent

_HEADER_LIKE = re.compile(r"(?:\w++ ){0,3}\w++\(.*[:{]|.{0,80}\bdef \w++\(.*")


def rejoin_tails(block: Block) -> None:
    """Gives a badly indented tail back to its function, which would else pass for complete."""
    joined: list[Statement] = []
    for group in _split_before_definitions(block.statements):
        if length := _length_with_tail(group, is_fenced=block.language is not None):
            head, *tail = group[:length]
            code = "\n".join([head.code, *(s.as_written.removeprefix(head.margin) for s in tail)])
            group = [replace(head, code=code, is_cut_off=tail[-1].is_cut_off), *group[length:]]
        joined += group
    block.statements = joined


def _split_before_definitions(statements: list[Statement]) -> list[list[Statement]]:
    groups: list[list[Statement]] = []
    for statement in statements:
        if statement.is_definition or not groups:
            groups.append([])
        groups[-1].append(statement)
    return groups


def _length_with_tail(group: list[Statement], is_fenced: bool) -> int:
    head = group[0]
    if not head.is_definition:
        return 0
    # Past a line of prose, a `return` is a quotation, unless the function still lacks its own.
    ends_well = isinstance(head.node, ast.FunctionDef) and type(head.node.body[-1]) is ast.Return
    is_unfinished = not ends_well if is_fenced else "return" not in head.code
    length = 0
    for at, statement in enumerate(group[1:], start=2):
        if statement.is_prose and (head.is_sketch or not is_unfinished):
            break
        if statement.names.returns and (is_fenced or statement.tree):
            length = at
    return length


def complete_stub(block: Block, stub: str) -> tuple[Statement, list[Statement]] | None:
    """Returns the function made of the block's last body, and the statements it was made of."""
    statements = block.statements
    returns = [at for at, s in enumerate(statements) if s.names.returns and not s.is_prose]
    if block.language is None:  # "return the sum of both" is a sentence
        returns = [at for at in returns if statements[at].tree or "\n" in statements[at].code]
    if not returns or not block.may_be_python:
        return None
    start, end = returns[-1], returns[-1] + 1
    margin = statements[start].margin
    while start and _is_in_body(statements[start - 1], margin, block):
        start -= 1
    while end < len(statements) and statements[end].code.startswith("raise "):
        end += 1
    parts = statements[start:end]
    body = "\n".join(part.as_written for part in parts).lstrip("\n")
    # Servers trim a reply, which takes the indentation off its first line alone.
    layouts = [body] if parts[0].margin else [indent(body, "    "), (margin or "    ") + body]
    if parts[0].margin not in ("", "    "):  # the stub's docstring sets the depth
        layouts.append(indent("\n".join(part.above + part.code for part in parts), "    "))
    functions = [
        replace(parts[0], code=f"{stub.rstrip()}\n{layout}", margin="", above="")
        for layout in layouts
    ]
    return next((function for function in functions if function.tree), functions[0]), parts


def _is_in_body(statement: Statement, margin: str, block: Block) -> bool:
    if statement.is_prose:
        # Dropping "Def f(x):" or "function f(x) {" would turn a wrong answer into a right one.
        return block.language is not None or bool(_HEADER_LIKE.fullmatch(statement.code))
    return statement.margin == margin or not (statement.is_definition or statement.is_import)
