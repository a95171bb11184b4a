"""Reads and reshapes the Python of a task's prompts and references."""

import ast
import re
from collections.abc import Iterator
from textwrap import indent

from redraft.extraction.python.definitions import split_prompt
from redraft.python_source import bound_names, is_text, parse, walk_scope

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


def definitions(parent: ast.Module | Definition | None, name: str = "") -> list[Definition]:
    """Returns the functions and classes directly in a body, or those of them with that name."""
    body = parent.body if parent else []
    return [node for node in body if isinstance(node, Definition) and name in ("", node.name)]


def functions(parent: ast.AST) -> Iterator[Function]:
    """Yields the functions and methods in a tree, but not those that lie inside another."""
    for node in walk_scope(parent):
        if isinstance(node, Function):
            yield node
        elif isinstance(node, ast.ClassDef):
            for member in node.body:
                yield from functions(member)


def hollow_out(node: ast.AST, statement: str = "...") -> str:
    """Replaces each function's body, but for its docstring, in place. Returns the new source."""
    for function in list(functions(node)):
        # An `__init__` that returned something would raise.
        filler = "pass" if function.name == "__init__" and statement != "..." else statement
        first = function.body[0]
        docstring = [first] if is_text(first) else []
        function.body = [*docstring, *ast.parse(filler).body]
    return ast.unparse(node) + "\n"


def idle_answer(program: str, entry_point: str, statement: str) -> str:
    """Returns a program, or its prompt, in which the answer's functions do only `statement`."""
    tree = parse(program) or parse(program.rstrip() + "\n    pass") or ast.Module([], [])
    if not entry_point:
        return hollow_out(tree, statement) if any(functions(tree)) else "pass"
    found = [node for node in definitions(tree, entry_point) if any(functions(node))]
    others = ast.unparse(ast.Module([node for node in tree.body if node not in found], []))
    if found:
        return f"{others}\n{hollow_out(found[-1], statement)}"
    return f"{others}\ndef {entry_point}(*arguments, **named):\n    {statement}\n"


def is_code(prompt: str, entry_point: str) -> bool:
    """Says whether a prompt is the start of a program, as HumanEval's are, and not words."""
    header = re.search(rf"^(?:async def|def|class) {re.escape(entry_point)}\b", prompt, re.M)
    if not (entry_point and header):
        return False
    before_decorators = re.sub(r"(?:^@.*\n)+\Z", "", prompt[: header.start()], flags=re.M)
    return parse(prompt) is not None or parse(before_decorators) is not None


def whole_reference(prompt: str, entry_point: str, solution: str) -> str:
    """Returns a whole program, from a solution that stands alone or continues the prompt."""
    if not is_code(prompt, entry_point):
        return solution
    if definitions(parse(solution), entry_point):
        given, _ = split_prompt(prompt, entry_point)
        return solution if "from __future__" in solution else given + solution
    ended_prompt = prompt.rstrip("\n") + "\n"
    if solution.lstrip("\n")[:1].isspace():
        readings = [prompt + solution, ended_prompt + solution]
    else:  # YAML takes the margin off a body
        readings = [ended_prompt + indent(solution, _body_margin(prompt)), prompt + solution]
    return next(filter(parse, readings), readings[0])


def _body_margin(prompt: str) -> str:
    last_function = prompt[max(prompt.rfind("\ndef "), 0) :]
    found = re.search(r":[ \t]*\n+([ \t]+)", last_function)
    return found[1] if found else "    "


def defines_callable(source: str, name: str, arguments: int) -> bool:
    """Says whether source binds `name`, and to no function that refuses so many arguments."""
    tree = parse(source)
    if tree is None or name not in bound_names(tree):
        return False
    found = [node for node in definitions(tree, name) if isinstance(node, Function)]
    if not found or found[-1].decorator_list:
        return True  # only running it can tell
    signature = found[-1].args
    positional = len(signature.posonlyargs) + len(signature.args)
    has_room = positional >= arguments or signature.vararg is not None
    needs_more = positional - len(signature.defaults) > arguments or None in signature.kw_defaults
    return has_room and not needs_more
