"""Chooses, among a reply's versions of the entry point, the one that is its final answer."""

import ast
import re
from collections.abc import Iterable
from itertools import pairwise

from redraft.extraction.lines import PROSE
from redraft.extraction.python.blocks import Block, read_blocks
from redraft.extraction.python.bodies import complete_stub, rejoin_tails
from redraft.extraction.python.program import assemble
from redraft.extraction.python.prompt import split_prompt
from redraft.extraction.python.statements import Statement
from redraft.models.thoughts import split_thoughts

_FINAL_CHANNEL = "<|channel|>final<|message|>"


def without_thoughts(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if text.lstrip().find("<think>") <= 0:  # thoughts that begin later hide nothing before them
        text = split_thoughts(text)[1]
    return text.rpartition(_FINAL_CHANNEL)[2]


def final_answer(
    text: str, prompt: str, entry_point: str, continues_prompt: bool, tested: frozenset[str]
) -> str:
    given, stub = split_prompt(prompt, entry_point)
    text = without_thoughts(text)
    if continues_prompt and stub and _starts_with_body(text):
        text = stub + text if stub.endswith("\n") or text[0] == "\n" else f"{stub}\n{text}"

    blocks = read_blocks(text)
    bodies = _read_bodies(blocks, stub, entry_point)
    _drop_cut_off_repeat(blocks)
    versions = [s for block in blocks for s in block.statements if _defines(s, entry_point)]
    for earlier, version in pairwise(versions):
        # An explanation often quotes the first lines of the function that it explains.
        version.is_aside |= "return" not in version.code and _repeats(version, earlier)
    runs_on = continues_prompt and versions and blocks[0].language is None
    if runs_on and versions[0] in blocks[0].statements:
        _set_aside_run_on(blocks, set(versions))
    answer = max(reversed(versions), key=lambda s: _standing(s, s in bodies), default=None)
    return assemble(read_blocks(given), blocks, answer, entry_point, tested)


def _starts_with_body(text: str) -> bool:
    first_line = next((line for line in text.split("\n") if line.strip()), "")
    is_markup = first_line.lstrip().startswith("<") or PROSE.match(first_line)
    return first_line.startswith(("  ", "\t")) and not is_markup


def _read_bodies(blocks: list[Block], stub: str, entry_point: str) -> set[Statement]:
    """Turns each body that stands alone into a function, in place, and returns these."""
    bodies = set()
    seen = _lines(s for block in blocks for s in block.statements if s.is_definition)
    for block in blocks:
        has_function = any(s.is_definition and _defines(s, entry_point) for s in block.statements)
        completed = complete_stub(block, stub) if stub and not has_function else None
        # An explanation that quotes lines of a function, or of a body, gives no new one.
        if not completed or (_lines(completed[1]) <= seen and not completed[0].is_correction):
            rejoin_tails(block)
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


def _set_aside_run_on(blocks: list[Block], versions: set[Statement]) -> None:
    """A base model runs on after its answer, so a first definition counts unless corrected."""
    defined: set[str] = set()
    for statement in (s for block in blocks for s in block.statements):
        if (statement.is_definition or statement in versions) and not statement.is_sketch:
            names = statement.names.binds - {"_"}
            statement.is_aside |= not (statement.is_correction or names.isdisjoint(defined))
            if not statement.is_aside:
                defined |= names


def _drop_cut_off_repeat(blocks: list[Block]) -> None:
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
