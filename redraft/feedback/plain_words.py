"""Cuts a hint down to at most three sentences that hold no code."""

import ast
import re
from typing import NamedTuple

from redraft.fences import FENCE, fenced_parts, without_fenced_parts
from redraft.python_source import parse

MAX_SENTENCES = 3
_QUOTED = re.compile(r"(?:`|<code>)([^`\n]+?)(?:`|</code>)")
# Asked for words, a model often only drops the backquotes. O(n) and "item(s)" are English.
_BARE_CALL = re.compile(r"(?<![\w.])(?!O\(|\w+\(s\))[\w.]+[(\[](?:[^()\[\]]|\([^()]*\))*[)\]]")
_LIST_MARK = re.compile(r"^\s*(?:\d+[.)]|[-*•])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z`\"'*(])")
_UNQUOTED_STATEMENT = re.compile(
    r"\bdef \w+\(|\blambda \w+:|\b\w+ (?:[-+*/]|//)= \w"
    r"|\b\w+ = (?:[\w.]+[(\[]|[a-z_]\w* [-+*/%] |\[\w+ for )|\breturn \w+\["
    r"|\breturn (?:\w+\(\w|\[\w+ for |\w+ [-+*/%] )"
)
# Python's parser knows nothing of these: a statement, a block or a declaration of another language.
_OTHER_LANGUAGE = re.compile(
    r"(?:\w[(\[]| [-+*/:]?= |\breturn \w+ [-+*/%] ).*;$|\) *\{|^[{}]+;?$|\w (?:&&|\|\||:=|<-) \S"
    r"|\b(?:let|var|const|val|my) (?:mut )?\$?\w+(?:: \S+)? = |\|\w+\| \w|\$\w+ [-+*/=] "
)
_LOGIC = (ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Lambda, ast.comprehension)


class Hint(NamedTuple):
    text: str
    held_code: bool  # before it was cut


def plain_words(text: str, *, cut_off: bool, reference: str | None, prompt: str) -> Hint:
    """The first whole sentences of a hint that hold neither code nor a line of the reference."""
    secrets = _secret_lines(reference or "", prompt)
    held_code = bool(fenced_parts(text))
    sentences = []
    for line in without_fenced_parts(text).splitlines():
        line = _LIST_MARK.sub("", line).strip()
        if _is_code(line):
            held_code = True
            continue
        for sentence in filter(None, _SENTENCE_END.split(line)):
            if _holds_code(sentence, secrets):
                held_code = True
            elif re.search(r"\w", sentence):
                sentences.append(sentence)
    if held_code:  # these only announced it
        sentences = [sentence for sentence in sentences if not sentence.rstrip("*").endswith(":")]
    if cut_off and sentences and not sentences[-1].endswith((".", "!", "?")):
        sentences.pop()
    return Hint(" ".join(sentences[:MAX_SENTENCES]), held_code)


def _holds_code(sentence: str, secrets: set[str]) -> bool:
    squeezed = "".join(sentence.split())
    return (
        any(secret in squeezed for secret in secrets)
        or bool(FENCE.search(sentence))
        or any(map(_is_code, _QUOTED.findall(sentence) + _BARE_CALL.findall(sentence)))
        or bool(_UNQUOTED_STATEMENT.search(sentence))
    )


def _is_code(text: str) -> bool:
    """Whether it is a statement, or an expression that computes. A name or a test's call is not."""
    if _OTHER_LANGUAGE.search(text):
        return True
    # As it stands, or as the first line of a block such as `if x:`, `elif x:` or `for x in y`.
    readings = (text, f"{text} pass", f"if _: pass\n{text} pass", f"{text}: pass")
    tree = next((parsed for reading in readings if (parsed := parse(reading))), None)
    if tree is None or not tree.body or text.isidentifier():
        return False
    statement = tree.body[-1]
    if isinstance(statement, ast.AnnAssign):  # "Hint: sort" parses
        return statement.value is not None
    if isinstance(statement, ast.Return) and isinstance(statement.value, ast.Name | ast.Constant):
        return False  # as in the English "return None"
    if not isinstance(statement, ast.Expr):
        return True
    if not re.search(r"[(\[<>=+*/%]| - ", text):  # "x is not sorted" parses too
        return False
    return any(_computes(node) for node in ast.walk(statement))


def _computes(node: ast.AST) -> bool:
    """Whether it is a slice, or logic or a call on some variable."""
    if isinstance(node, ast.Slice):
        return True
    if isinstance(node, ast.Call):
        return any(_uses_a_name(argument) for argument in node.args)
    return isinstance(node, _LOGIC) and _uses_a_name(node)


def _uses_a_name(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Name) for inner in ast.walk(node))


def _secret_lines(reference: str, prompt: str) -> set[str]:
    """The reference's own lines, without white space, unless they could be plain English."""
    given = "".join(prompt.split())
    lines = [line.strip().rstrip(":") for line in reference.splitlines()]
    computing = [
        line.removeprefix("return ") for line in lines if re.search(r"\w.*[-+*/%(\[<>=]", line)
    ]
    wordy = [line for line in lines if len(line.split()) > 3]
    squeezed = ("".join(line.split()) for line in computing + wordy)
    return {line for line in squeezed if len(line) >= 3 and line not in given}
