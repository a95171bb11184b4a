"""Reads an answer to DS-1000, which is a few lines that go into the middle of a program."""

import ast
import re
import textwrap

from redraft.extraction.ranking import final_block
from redraft.models.thoughts import cut_at_stop
from redraft.python_source import parse, statements_of
from redraft.runtimes.languages import LANGUAGES

_HEADER_BEFORE_THE_GAP = re.compile(
    r"^def (?P<name>\w+)\(.*:\n(?:(?!    return\b)[ \t]+.*\n)*\[insert\]", re.MULTILINE
)
_MARKS = re.compile(r"^(?:BEGIN|END) SOLUTION$", re.MULTILINE)
_SET_UP = re.compile(r"<code>(.*?)(?:</code>|\Z)", re.DOTALL)
_IMPORTS = ast.Import | ast.ImportFrom
_DEFINITIONS = _IMPORTS | ast.FunctionDef | ast.ClassDef


def cleaned(completion: str) -> str:
    """Cleans a completion exactly as the benchmark's authors do, by these strings."""
    text, _ = cut_at_stop(completion.replace("```python", ""), ("</code>", "```", "\nEND SOLUTION"))
    return text.replace("<code>", "")


def snippet_of(reply: str, prompt: str, program: str) -> str:
    """Returns a chat reply's lines for the gap, less any set-up or header that it repeats."""
    block = final_block(_MARKS.sub("", reply), LANGUAGES["python"], _does_something)
    if not block:
        return ""
    code = textwrap.dedent(block.code).strip("\n")
    if block.tag is None and parse(code) is None:
        return ""
    code = _without_set_up(code, prompt)
    if header := _HEADER_BEFORE_THE_GAP.search(program):
        return _as_body(code, header["name"])
    return code


def _does_something(code: str) -> bool:
    """Says whether code does more than show a value, such as `array([1])`, or print it."""
    for statement in statements_of(textwrap.dedent(code)):
        if not isinstance(statement, ast.Expr):
            return True
        if isinstance(statement.value, ast.Call) and not isinstance(statement.value.func, ast.Name):
            return True
    return False


def _without_set_up(code: str, prompt: str) -> str:
    """Drops a copy of the example's values, which would replace the tests' own. Imports stay."""
    shown = _SET_UP.search(prompt)
    set_up = shown[1] if shown else prompt
    if "plt.clf()" in set_up:  # the figure has been wiped, and is to be drawn again
        return code
    # The last function of a prompt may have no body yet.
    given = list(map(ast.dump, statements_of(set_up) or statements_of(f"{set_up}\n    pass")))
    body = statements_of(code)
    dropped: set[int] = set()
    for node in body:
        is_copy = not isinstance(node, _IMPORTS) and ast.dump(node) in given
        if is_copy and not _shares_a_line(node, body):
            given.remove(ast.dump(node))
            dropped |= _line_numbers(node)
        elif not isinstance(node, _DEFINITIONS):
            break
    kept = [line for number, line in enumerate(code.split("\n")) if number not in dropped]
    return "\n".join(kept).strip("\n")


def _shares_a_line(node: ast.stmt, body: list[ast.stmt]) -> bool:
    return any(_line_numbers(node) & _line_numbers(other) for other in body if other is not node)


def _line_numbers(node: ast.stmt) -> set[int]:
    """Returns the statement's lines, counted from 0."""
    return set(range(node.lineno - 1, node.end_lineno or node.lineno))


def _as_body(code: str, function: str) -> str:
    """Indents code to go inside the function, and takes it out of a copy of that function."""
    tree = parse(code)
    if tree is None and parse(f"def f():\n{code}"):  # a comment at the margin kept it indented
        return code
    body = tree.body if tree else []
    copies = [node for node in body if isinstance(node, ast.FunctionDef) and node.name == function]
    if copies and not any(isinstance(node, ast.Return) for node in body):
        at = body.index(copies[-1])
        helpers = [node for node in body[at + 1 :] if isinstance(node, _DEFINITIONS)]
        code = "\n".join(map(ast.unparse, [*body[:at], *helpers, *copies[-1].body]))
    return textwrap.indent(code, "    ")
