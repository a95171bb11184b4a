"""Reads an answer to DS-1000, which is a few lines that go into the middle of a program."""

import ast
import re
import textwrap

from redraft.extraction.ranking import final_block
from redraft.python_source import parse
from redraft.runtimes.languages import LANGUAGES

_HEADER_BEFORE_THE_GAP = re.compile(
    r"^def (\w+)\(.*:\n(?:(?!    return\b)[ \t]+.*\n)*\[insert\]", re.MULTILINE
)
_MARKS = re.compile(r"^(?:BEGIN|END) SOLUTION$", re.MULTILINE)
_DEFINITIONS = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef


def cleaned(text: str) -> str:
    """The authors' own clean-up."""
    text = text.split("</code>")[0].replace("```python", "").split("```")[0]
    return text.split("\nEND SOLUTION")[0].replace("<code>", "")


def snippet_of(reply: str, prompt: str, program: str) -> str:
    """A chat model often repeats the example's set-up, or a function's first line."""
    block = final_block(_MARKS.sub("", reply), LANGUAGES["python"], _does_something)
    code = textwrap.dedent(block.code).strip("\n") if block else ""
    if not block or (block.tag is None and parse(code) is None):
        return ""
    code = _without_set_up(code, prompt)
    if header := _HEADER_BEFORE_THE_GAP.search(program):
        return _as_body(code, header[1])
    return code


def _does_something(code: str) -> bool:
    """A block that shows the output, such as `array([1])`, or only prints it, does not."""
    tree = parse(textwrap.dedent(code))
    return tree is not None and any(
        not isinstance(node, ast.Expr)
        or (isinstance(node.value, ast.Call) and not isinstance(node.value.func, ast.Name))
        for node in tree.body
    )


def _without_set_up(code: str, prompt: str) -> str:
    """The example's values would replace those of the tests. Imports stay."""
    shown = re.findall(r"<code>(.*?)(?:</code>|\Z)", prompt, re.DOTALL) or [prompt]
    if "plt.clf()" in shown[0]:  # the figure has been wiped, and is to be drawn again
        return code
    # The last function of a prompt may have no body yet.
    trees = (parse(text) or parse(f"{text}\n    pass") for text in shown[:1])
    given = [ast.dump(node) for tree in trees if tree for node in tree.body]
    tree, lines = parse(code), code.split("\n")
    dropped: set[int] = set()
    body = tree.body if tree else []
    for node in body:
        own = _lines_of(node)
        is_copy = ast.dump(node) in given and not isinstance(node, ast.Import | ast.ImportFrom)
        if is_copy and not any(own & _lines_of(other) for other in body if other is not node):
            given.remove(ast.dump(node))
            dropped |= own
        elif not isinstance(node, _DEFINITIONS):
            break
    return "\n".join(line for n, line in enumerate(lines) if n not in dropped).strip("\n")


def _lines_of(node: ast.stmt) -> set[int]:
    return set(range(node.lineno - 1, node.end_lineno or node.lineno))


def _as_body(code: str, function: str) -> str:
    tree = parse(code)
    if tree is None and parse(f"def f():\n{code}"):  # a comment at the margin kept it indented
        return code
    body = tree.body if tree else []
    whole = [node for node in body if isinstance(node, ast.FunctionDef) and node.name == function]
    if whole and not any(isinstance(node, ast.Return) for node in body):
        at = body.index(whole[-1])
        helpers = [node for node in body[at + 1 :] if isinstance(node, _DEFINITIONS)]
        code = "\n".join(map(ast.unparse, [*body[:at], *helpers, *whole[-1].body]))
    return textwrap.indent(code, "    ")
