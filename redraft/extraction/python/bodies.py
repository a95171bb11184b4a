"""Deals with statements that belong inside a function, but stand at a reply's top level.

They are a body that completes the prompt's stub, or the badly indented tail of a function.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from redraft.extraction.python.sections import Section, statements_in
from redraft.extraction.python.statements import Statement, indent

_MARGIN = "    "
_HEADER_LIKE = re.compile(r"(?:\w++ ){0,3}\w++\(.*[:{]|.{0,80}\bdef \w++\(.*")


class _Body(NamedTuple):
    function: Statement  # the stub, completed
    start: int  # of its statements in the section
    end: int


def gather_bodies(sections: list[Section], stub: str, entry_point: str) -> set[Statement]:
    """Turns each body that stands alone into a function, in place, and returns these functions."""
    functions = set()
    seen = _lines(one for one in statements_in(sections) if one.is_definition)
    for section in sections:
        body = None
        if stub and not _has_definition(section, entry_point):
            body = _last_body(section, stub)
        lines = _lines(section.statements[body.start : body.end]) if body else set()
        # An explanation that quotes lines of a function, or of a body, gives no new one.
        if body is None or (lines <= seen and not body.function.is_correction):
            _rejoin_tails(section)
            continue
        if not body.function.is_aside:
            seen |= lines
        section.statements[body.start : body.end] = [body.function]
        functions.add(body.function)
    return functions


def _has_definition(section: Section, name: str) -> bool:
    return any(one.is_definition and name in one.binds for one in section.statements)


def _lines(statements: Iterable[Statement]) -> set[str]:
    return {line.strip() for statement in statements for line in statement.code.split("\n")}


def _last_body(section: Section, stub: str) -> _Body | None:
    """Finds the statements around the section's last `return`, and puts the stub above them."""
    statements = section.statements
    returning = [at for at, one in enumerate(statements) if _ends_body(one, section)]
    if not returning or not section.may_be_python:
        return None
    start = returning[-1]
    end = returning[-1] + 1
    margin = statements[start].margin
    while start > 0 and _is_in_body(statements[start - 1], margin, section):
        start -= 1
    while end < len(statements) and statements[end].code.startswith("raise "):
        end += 1
    functions = [
        replace(statements[start], code=f"{stub.rstrip()}\n{layout}", margin="", above="")
        for layout in _layouts(statements[start:end], margin)
    ]
    function = next((one for one in functions if one.parses), functions[0])
    return _Body(function, start, end)


def _ends_body(statement: Statement, section: Section) -> bool:
    if statement.is_prose or not statement.returns:
        return False
    # With no fence, "return the sum of both" is a sentence.
    return section.is_fenced or statement.parses or "\n" in statement.code


def _is_in_body(statement: Statement, margin: str, section: Section) -> bool:
    if statement.is_prose:
        # Dropping "Def f(x):" or "function f(x) {" would turn a wrong answer into a right one.
        return section.is_fenced or bool(_HEADER_LIKE.fullmatch(statement.code))
    return statement.margin == margin or not (statement.is_definition or statement.is_import)


def _layouts(body: list[Statement], last_margin: str) -> list[str]:
    """Returns the ways to indent a body under the stub, the likeliest first."""
    written = "\n".join(statement.as_written for statement in body).lstrip("\n")
    first_margin = body[0].margin
    if not first_margin:
        # Servers trim a reply, which takes the indentation off its first line alone.
        return [indent(written, _MARGIN), (last_margin or _MARGIN) + written]
    if first_margin == _MARGIN:
        return [written]
    # The stub's docstring sets the depth.
    bare = "\n".join(statement.above + statement.code for statement in body)
    return [written, indent(bare, _MARGIN)]


def _rejoin_tails(section: Section) -> None:
    """Gives a badly indented tail back to its function, which would else pass for complete."""
    joined: list[Statement] = []
    for head, *following in _split_before_definitions(section.statements):
        length = _tail_length(head, following, section.is_fenced)
        if length > 0:
            tail = following[:length]
            lines = [statement.as_written.removeprefix(head.margin) for statement in tail]
            head = replace(head, code="\n".join([head.code, *lines]))
            head.is_cut_off = tail[-1].is_cut_off
        joined += [head, *following[length:]]
    section.statements = joined


def _split_before_definitions(statements: list[Statement]) -> list[list[Statement]]:
    groups: list[list[Statement]] = []
    for statement in statements:
        if statement.is_definition or not groups:
            groups.append([])
        groups[-1].append(statement)
    return groups


def _tail_length(head: Statement, following: list[Statement], is_fenced: bool) -> int:
    """Counts the statements after a definition, up to the last `return` that belongs to it."""
    if not head.is_definition:
        return 0
    length = 0
    for count, statement in enumerate(following, start=1):
        # Past a line of prose, a `return` is a quotation, unless the function still lacks its own.
        if statement.is_prose and (head.is_sketch or _has_own_return(head, is_fenced)):
            break
        if statement.returns and (is_fenced or statement.parses):
            length = count
    return length


def _has_own_return(function: Statement, is_fenced: bool) -> bool:
    if not is_fenced:
        return "return" in function.code
    node = function.node
    return isinstance(node, ast.FunctionDef) and isinstance(node.body[-1], ast.Return)
