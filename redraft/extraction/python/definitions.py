"""Chooses, among a reply's versions of the entry point, the one that is its final answer.

A version may be a body alone, which completes the prompt's stub.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from redraft.extraction.blocks import without_thoughts
from redraft.extraction.python.assembly import assemble
from redraft.extraction.python.statements import Section, Statement, indent, read_sections
from redraft.extraction.scanner import PROSE
from redraft.python_source import parse

_HEADER_LIKE = re.compile(r"(?:\w++ ){0,3}\w++\(.*[:{]|.{0,80}\bdef \w++\(.*")


def final_definition(
    text: str, prompt: str, entry_point: str, continues_prompt: bool, tested: frozenset[str]
) -> str:
    given, stub = split_prompt(prompt, entry_point)
    text = without_thoughts(text)
    if continues_prompt and stub and _starts_with_body(text):
        text = stub + text if stub.endswith("\n") or text[0] == "\n" else f"{stub}\n{text}"

    blocks = read_sections(text)
    bodies = _read_bodies(blocks, stub, entry_point)
    _drop_cut_off_repeat(blocks)
    versions = [s for block in blocks for s in block.statements if _defines(s, entry_point)]
    for earlier, version in pairwise(versions):
        # An explanation often quotes the first lines of the function that it explains.
        version.is_aside |= "return" not in version.code and _repeats(version, earlier)
    runs_on = continues_prompt and versions and blocks[0].tag is None
    if runs_on and versions[0] in blocks[0].statements:
        _set_aside_run_on(blocks, set(versions))
    answer = max(reversed(versions), key=lambda s: _standing(s, s in bodies), default=None)
    return assemble(read_sections(given), blocks, answer, entry_point, tested)


def _starts_with_body(text: str) -> bool:
    first_line = next((line for line in text.split("\n") if line.strip()), "")
    is_markup = first_line.lstrip().startswith("<") or PROSE.match(first_line)
    return first_line.startswith(("  ", "\t")) and not is_markup


def _read_bodies(blocks: list[Section], stub: str, entry_point: str) -> set[Statement]:
    """Turns each body that stands alone into a function, in place, and returns these."""
    bodies = set()
    seen = _lines(s for block in blocks for s in block.statements if s.is_definition)
    for block in blocks:
        has_function = any(s.is_definition and _defines(s, entry_point) for s in block.statements)
        completed = _complete_stub(block, stub) if stub and not has_function else None
        # An explanation that quotes lines of a function, or of a body, gives no new one.
        if not completed or (_lines(completed[1]) <= seen and not completed[0].is_correction):
            _rejoin_tails(block)
            continue
        function, parts = completed
        if not function.is_aside:
            seen |= _lines(parts)
        start = block.statements.index(parts[0])
        block.statements[start : start + len(parts)] = [function]
        bodies.add(function)
    return bodies


def _lines(statements: Iterable[Statement]) -> set[str]:
    return {line.strip() for statement in statements for line in statement.code.split("\n")}


def _set_aside_run_on(blocks: list[Section], versions: set[Statement]) -> None:
    """A base model runs on after its answer, so a first definition counts unless corrected."""
    defined: set[str] = set()
    for statement in (s for block in blocks for s in block.statements):
        if (statement.is_definition or statement in versions) and not statement.is_sketch:
            names = statement.names.binds - {"_"}
            statement.is_aside |= not (statement.is_correction or names.isdisjoint(defined))
            if not statement.is_aside:
                defined |= names


def _drop_cut_off_repeat(blocks: list[Section]) -> None:
    """Drops a last statement that had only begun to say again what the reply already holds."""
    statements = [s for block in blocks for s in block.statements]
    if not statements or not (last := statements.pop()).is_cut_off:
        return
    # Two equal statements, such as `row.append(0)`, may both be meant.
    if any(_repeats(last, s) and (last.is_definition or last.code != s.code) for s in statements):
        blocks[-1].statements.pop()


def _repeats(statement: Statement, earlier: Statement) -> bool:
    is_announced_fix = statement.is_correction and not earlier.is_correction
    return not (earlier.is_aside or is_announced_fix) and earlier.gist.startswith(statement.gist)


def _defines(statement: Statement, name: str) -> bool:
    if name not in statement.names.binds or "__name__" in statement.code.partition("\n")[0]:
        return False
    match statement.node:
        case ast.Assign(value=ast.Call()):  # `f = cache(f)` wraps a version, and is not one itself
            return name not in statement.names.reads
    return True


def _is_function(statement: Statement) -> bool:
    match statement.node:
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            return isinstance(value, ast.Lambda | ast.Name | ast.Attribute | ast.Call)
    return statement.is_definition or "def " in statement.code


def _standing(version: Statement, is_body: bool) -> int:
    """The last version of the highest standing is the answer. Whether it parses plays no part."""
    if version.is_sketch and not (version.is_cut_off and version.is_correction):
        return 0
    if not _is_function(version):  # `from solution import f`, or a variable of that name
        return 1
    return (2 if version.is_aside else 4) + (not is_body)


@lru_cache(maxsize=1024)
def split_prompt(prompt: str, entry_point: str) -> tuple[str, str]:
    """Returns the code that the prompt gives, and its stub of the entry point ("" if none)."""
    headers = list(re.finditer(rf"^def {re.escape(entry_point)}\(", prompt, re.MULTILINE))
    start = headers[-1].start() if headers else len(prompt)
    given, stub = prompt[:start], prompt[start:]
    if parse(given) is None:  # a task in plain words
        given = ""
    # HumanEval/115 has its import inside the stub.
    for node in ast.walk(parse(stub) or ast.Pass()):
        if isinstance(node, ast.Import | ast.ImportFrom):
            given += ast.unparse(node) + "\n"
    return given, stub


def _rejoin_tails(block: Section) -> None:
    """Gives a badly indented tail back to its function, which would else pass for complete."""
    joined: list[Statement] = []
    for group in _split_before_definitions(block.statements):
        if length := _length_with_tail(group, is_fenced=block.tag is not None):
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


def _complete_stub(block: Section, stub: str) -> tuple[Statement, list[Statement]] | None:
    """Returns the function made of the block's last body, and the statements it was made of."""
    statements = block.statements
    returns = [at for at, s in enumerate(statements) if s.names.returns and not s.is_prose]
    if block.tag is None:  # "return the sum of both" is a sentence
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


def _is_in_body(statement: Statement, margin: str, block: Section) -> bool:
    if statement.is_prose:
        # Dropping "Def f(x):" or "function f(x) {" would turn a wrong answer into a right one.
        return block.tag is not None or bool(_HEADER_LIKE.fullmatch(statement.code))
    return statement.margin == margin or not (statement.is_definition or statement.is_import)
