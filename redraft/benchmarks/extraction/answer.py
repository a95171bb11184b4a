"""Chooses, among a reply's versions of the entry point, the one that is its final answer."""

import ast
import re

from redraft.benchmarks.extraction.blocks import Block, read_blocks
from redraft.benchmarks.extraction.bodies import complete_stub, rejoin_tails
from redraft.benchmarks.extraction.lines import PROSE
from redraft.benchmarks.extraction.program import assemble
from redraft.benchmarks.extraction.prompt import split_prompt
from redraft.benchmarks.extraction.statements import Statement
from redraft.models.thoughts import split_thoughts

_FINAL_CHANNEL = "<|channel|>final<|message|>"


def final_answer(text: str, prompt: str, entry_point: str, continues_prompt: bool) -> str:
    given, stub = split_prompt(prompt, entry_point)
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    text = split_thoughts(text)[1].rpartition(_FINAL_CHANNEL)[2]
    if continues_prompt and stub and _starts_with_body(text):
        text = stub + text if stub.endswith("\n") or text[0] == "\n" else f"{stub}\n{text}"

    blocks = read_blocks(text)
    bodies = _read_bodies(blocks, stub, entry_point)
    _drop_cut_off_repeat(blocks)
    versions = [s for block in blocks for s in block.statements if _defines(s, entry_point)]
    if continues_prompt:
        # A base model runs on after its answer, so the first counts unless it says otherwise.
        versions = [*reversed(versions), *(s for s in versions if s.is_correction)]
    answer = max(reversed(versions), key=lambda s: _standing(s, s in bodies), default=None)
    return assemble(read_blocks(given), blocks, answer, entry_point)


def _starts_with_body(text: str) -> bool:
    first_line = next((line for line in text.split("\n") if line.strip()), "")
    is_markup = first_line.lstrip().startswith("<") or PROSE.match(first_line)
    return first_line.startswith(("  ", "\t")) and not is_markup


def _read_bodies(blocks: list[Block], stub: str, entry_point: str) -> set[Statement]:
    """Turns each body that stands alone into a function, in place, and returns these."""
    bodies = set()
    seen: set[str] = set()
    for block in blocks:
        has_function = any(s.is_definition and _defines(s, entry_point) for s in block.statements)
        if has_function or not stub or not (completed := complete_stub(block, stub)):
            rejoin_tails(block)
            continue
        function, parts = completed
        lines = {line.strip() for part in parts for line in part.code.split("\n")}
        if not function.is_aside and not function.is_correction:
            function.is_aside = lines <= seen  # an explanation that goes through the body again
            seen |= lines
        start = block.statements.index(parts[0])
        block.statements[start : start + len(parts)] = [function]
        bodies.add(function)
    return bodies


def _drop_cut_off_repeat(blocks: list[Block]) -> None:
    """Drops a last statement that had only begun to say again what the reply already holds."""
    statements = [s for block in blocks for s in block.statements]
    if not statements or not (last := statements.pop()).is_cut_off:
        return
    beginning = _squeezed(last.code)
    if any(
        not earlier.is_aside
        and (earlier.is_correction or not last.is_correction)
        and _squeezed(earlier.code).startswith(beginning)
        for earlier in statements
    ):
        blocks[-1].statements.pop()


def _squeezed(code: str) -> str:
    """Repeats often differ in their comments and docstrings."""
    return re.sub(r'"""(?s:.*?)(?:"""|\Z)|"{1,2}\Z|#.*|\s+', "", code)


def _defines(statement: Statement, name: str) -> bool:
    if name not in statement.names.binds or "__name__" in statement.code.partition("\n")[0]:
        return False
    # `f = cache(f)` wraps a version, and is not one itself.
    is_wrapper = isinstance(statement.node, ast.Assign) and name in statement.names.reads
    return not is_wrapper or _is_function(statement)


def _is_function(statement: Statement) -> bool:
    match statement.node:
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            return isinstance(value, ast.Lambda | ast.Name | ast.Attribute)
    return statement.is_definition or "def " in statement.code


def _standing(version: Statement, is_body: bool) -> int:
    """The last version of the highest standing is the answer. Whether it parses plays no part."""
    if version.is_sketch and not (version.is_cut_off and version.is_correction):
        return 0
    if not _is_function(version):  # `from solution import f`, or a variable of that name
        return 1
    return (2 if version.is_aside else 4) + (not is_body)
