"""Reads an answer to DS-1000, which is a few lines that go into the middle of a program."""

import ast
import re
import textwrap

from redraft.benchmarks.extraction.fences import answer_text, final_block
from redraft.languages import LANGUAGES
from redraft.python_source import parse

_HEADER_BEFORE_THE_GAP = re.compile(r"^def (\w+)\(.*:\n(?:[ \t]+.*\n)*\[insert\]", re.MULTILINE)


def cleaned(text: str) -> str:
    """The authors' own clean-up."""
    text = text.split("</code>")[0].replace("```python", "").split("```")[0]
    return text.split("\nEND SOLUTION")[0].replace("<code>", "")


def snippet_of(reply: str, prompt: str, program: str) -> str:
    """A chat model often repeats the example's set-up, or a function's first line."""
    block = final_block(reply, LANGUAGES["python"], _does_something)
    text = answer_text(reply) if block is None else block
    if tagged := re.findall(r"<code>(.*?)(?:</code>|\Z)", text, re.DOTALL):
        text = tagged[-1]
    code = textwrap.dedent(re.sub(r"(?m)^(BEGIN|END) SOLUTION$", "", text)).strip("\n")
    if block is None and not tagged and parse(code) is None:
        return ""
    code = _without_set_up(code, prompt)
    if header := _HEADER_BEFORE_THE_GAP.search(program):
        return _as_body(code, header[1])
    return code


def _does_something(code: str) -> bool:
    """A block that shows the output does not."""
    tree = parse(textwrap.dedent(code))
    return tree is not None and any(
        not isinstance(node, ast.Expr) or isinstance(node.value, ast.Call) for node in tree.body
    )


def _without_set_up(code: str, prompt: str) -> str:
    """The example's values would replace those of the tests. Imports stay."""
    shown = re.findall(r"<code>(.*?)(?:</code>|\Z)", prompt, re.DOTALL) or [prompt]
    # The last function of a prompt may have no body yet.
    trees = (parse(text) or parse(f"{text}\n    pass") for text in shown[:1])
    given = [ast.dump(node) for tree in trees if tree for node in tree.body]
    tree, lines = parse(code), code.split("\n")
    dropped: set[int] = set()
    for node in tree.body if tree else ():
        if isinstance(node, ast.Import | ast.ImportFrom):
            continue
        own = range(node.lineno - 1, node.end_lineno or node.lineno)
        if ast.dump(node) not in given or any(";" in lines[n] for n in own):
            break
        given.remove(ast.dump(node))
        dropped.update(own)
    return "\n".join(line for n, line in enumerate(lines) if n not in dropped).strip("\n")


def _as_body(code: str, function: str) -> str:
    tree, lines = parse(code), code.split("\n")
    body = tree.body if tree else []
    whole = [node for node in body if isinstance(node, ast.FunctionDef) and node.name == function]
    if whole and not any(isinstance(node, ast.Return) for node in body):
        first, last = whole[-1].body[0], whole[-1].end_lineno
        inside = [" " * first.col_offset + lines[first.lineno - 1][first.col_offset :]]
        inside += lines[first.lineno : last]
        code = "\n".join([*lines[: whole[-1].lineno - 1], textwrap.dedent("\n".join(inside))])
    return textwrap.indent(code, "    ")
