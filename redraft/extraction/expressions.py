"""Finds one side of `assert f(...) == value` in a reply: the call, or the value."""

import ast
import re
from functools import partial

from redraft.extraction.blocks import answer_text
from redraft.extraction.ranking import final_block
from redraft.python_source import parse
from redraft.runtimes.languages import LANGUAGES

MAX_MENTIONS = 40
_TAGGED = re.compile(r"\[ANSWER\]((?:(?!\[/?ANSWER\]).)*+)", re.DOTALL | re.IGNORECASE)
_TYPES = {"bool", "int", "float", "complex", "str", "bytes", "bytearray", "tuple", "list", "dict"}
_TYPES |= {"set", "frozenset"}
_LITERAL = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.UnaryOp, ast.BinOp, ast.Call)


def final_expression(reply: str, function: str, wants_call: bool) -> str:
    side = partial(_side, function=function, wants_call=wants_call)
    if found := side(reply):  # then its strings may look like anything
        return found
    text = answer_text(reply)
    # A sentence may only mention the tag.
    for tagged in reversed(_TAGGED.findall(text)[-MAX_MENTIONS:]):
        if found := side(tagged) or _in_words(tagged, side):
            return found
    closed = re.findall(rf"{_TAGGED.pattern}\[/ANSWER\]", text, _TAGGED.flags)
    if closed:  # a broken answer must not give way to a draft
        return str(closed[-1].strip())
    return _in_words(text.partition("[/ANSWER]")[0], side)


def is_call(code: str, function: str) -> bool:
    return _calls(_expression(code), function)


def is_literal(code: str) -> bool:
    """Arithmetic and types may shorten it, as in `'a' * 9` and `set()`. Nothing else computes."""
    node = _expression(code)
    return node is not None and all(
        one.id in _TYPES if isinstance(one, ast.Name) else isinstance(one, _LITERAL)
        for one in ast.walk(node)
        if isinstance(one, ast.expr)
    )


def _expression(code: str) -> ast.expr | None:
    """It must parse in square brackets too, or it might close the round ones itself."""
    match parse(f"(\n{code}\n)"), parse(f"[\n{code}\n]"):
        case ast.Module([ast.Expr(value)]), ast.Module() if code.strip():
            return value
    return None


def _calls(node: ast.AST | None, function: str) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == function


def _in_words(text: str, side: "partial[str]") -> str:
    """A block of code, or else a line, or code between backticks, that holds the assertion."""
    if found := side(text):
        return found
    block = final_block(text, LANGUAGES["python"], lambda code: bool(side(code)))
    if block and (found := side(block.code)):
        return found
    last = text.strip().rpartition("\n")[2]
    mentions = [*re.findall(r"assert [^`\n]+", text), *re.findall(r"`([^`]+)`\W*$", last)]
    return next(filter(None, map(side, reversed(mentions[-MAX_MENTIONS:]))), "")


def _side(code: str, function: str, wants_call: bool) -> str:
    """Of the code's last statement, which is the assertion or that side alone."""
    code = code.strip()
    statements = (parse(code) or ast.Module([], [])).body
    assertions = [one.test for one in statements if isinstance(one, ast.Assert)]
    alone = [one.value for one in statements[-1:] if isinstance(one, ast.Expr)]
    for node in (assertions or alone)[-1:]:
        match node:
            case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
                call, value = (left, right) if _calls(left, function) else (right, left)
                node = (call if wants_call else value) if _calls(call, function) else node
            case _ if assertions:
                return ""
        source = ast.get_source_segment(code, node) or ""
        is_mere_word = isinstance(node, ast.Name) or source.startswith(("print(", "..."))
        if _calls(node, function) == wants_call and not is_mere_word:
            return source
    return ""
