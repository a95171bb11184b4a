"""Finds one side of `assert f(...) == value` in a reply: the call, or the value."""

import ast
import re
from dataclasses import dataclass

from redraft.python_source import parse, statements_of
from redraft.runtimes.languages import LANGUAGES

MAX_MENTIONS = 40

_TAGGED = re.compile(
    r"\[ANSWER\](?P<text>(?:(?!\[/?ANSWER\]).)*+)(?P<closing>\[/ANSWER\])?",
    re.DOTALL | re.IGNORECASE,
)
_TYPES = frozenset(
    "bool int float complex str bytes bytearray tuple list dict set frozenset".split()  # noqa: SIM905
)
_LITERAL = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.UnaryOp, ast.BinOp, ast.Call)


def final_expression(reply: str, function: str, wants_call: bool) -> str:
    """Returns the call of the function, or its value, as the reply last gives it."""
    from redraft.extraction.blocks import answer_text

    side = _Side(function, wants_call)
    if found := side.in_code(reply):  # then its strings may look like anything
        return found
    text = answer_text(reply)
    tagged = list(_TAGGED.finditer(text))
    # A sentence may only mention the tag.
    for answer in reversed(tagged[-MAX_MENTIONS:]):
        if found := side.in_words(answer["text"]):
            return found
    closed = [answer["text"] for answer in tagged if answer["closing"]]
    if closed:  # a broken answer must not give way to a draft
        return closed[-1].strip()
    return side.in_words(text.partition("[/ANSWER]")[0])


def is_call(code: str, function: str) -> bool:
    """Says whether the code is one call of the function, and nothing else."""
    return _calls(_expression(code), function)


def is_literal(code: str) -> bool:
    """Says whether the code is a value. Arithmetic and types may shorten it, as in `'a' * 9`."""
    expression = _expression(code)
    if expression is None:
        return False
    return all(_is_literal(node) for node in ast.walk(expression) if isinstance(node, ast.expr))


def _is_literal(node: ast.expr) -> bool:
    return node.id in _TYPES if isinstance(node, ast.Name) else isinstance(node, _LITERAL)


def _expression(code: str) -> ast.expr | None:
    """Parses one expression."""
    # It must parse in square brackets too, or it might close the round ones itself.
    if not code.strip() or parse(f"[\n{code}\n]") is None:
        return None
    match parse(f"(\n{code}\n)"):
        case ast.Module([ast.Expr(value)]):
            return value
    return None


def _calls(node: ast.AST | None, function: str) -> bool:
    match node:
        case ast.Call(ast.Name(name)):
            return name == function
    return False


@dataclass(frozen=True)
class _Side:
    """The side of the assertion that is wanted. The methods return "" where a text lacks it."""

    function: str
    is_call: bool

    def in_words(self, text: str) -> str:
        """Looks in the text as code, then in a block, then in a line or between backticks."""
        from redraft.extraction.ranking import final_block

        if found := self.in_code(text):
            return found
        block = final_block(text, LANGUAGES["python"], lambda code: bool(self.in_code(code)))
        if block and (found := self.in_code(block.code)):
            return found
        _, _, last_line = text.strip().rpartition("\n")
        mentions = re.findall(r"assert [^`\n]+", text) + re.findall(r"`([^`]+)`\W*$", last_line)
        for mention in reversed(mentions[-MAX_MENTIONS:]):
            if found := self.in_code(mention):
                return found
        return ""

    def in_code(self, code: str) -> str:
        """Looks in the code's last assertion or, if it has none, in its last statement."""
        code = code.strip()
        node = self._node_in(statements_of(code))
        if node is None or isinstance(node, ast.Name):  # a word on its own parses too
            return ""
        if _calls(node, self.function) != self.is_call:
            return ""
        source = ast.get_source_segment(code, node) or ""
        return "" if source.startswith(("print(", "...")) else source

    def _node_in(self, statements: list[ast.stmt]) -> ast.expr | None:
        assertions = [one.test for one in statements if isinstance(one, ast.Assert)]
        if assertions:
            return self._side_of(assertions[-1])
        match statements:
            case [*_, ast.Expr(value)]:
                return self._side_of(value) or value
        return None

    def _side_of(self, equation: ast.expr) -> ast.expr | None:
        match equation:
            case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
                if _calls(left, self.function):
                    return left if self.is_call else right
                if _calls(right, self.function):
                    return right if self.is_call else left
                return equation
        return None
