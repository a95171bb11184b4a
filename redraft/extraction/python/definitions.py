"""Chooses, among a reply's versions of the entry point, the one that is its final answer.

A version may be a body alone, which completes the prompt's stub.
"""

import ast
import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from redraft.extraction.blocks import without_thoughts
from redraft.extraction.python.assembly import assemble
from redraft.extraction.python.bodies import gather_bodies
from redraft.extraction.python.sections import Section, read_sections, statements_in
from redraft.extraction.python.statements import Statement
from redraft.extraction.scanner import PROSE
from redraft.python_source import parse


class _Standing(IntEnum):
    """The rank of one version of a definition.

    The last version of the highest standing is the answer. Whether it parses plays no part.
    """

    SKETCH = 0
    NO_FUNCTION = 1  # `from solution import f`, or a variable of that name
    BODY_ASIDE = 2
    FUNCTION_ASIDE = 3
    BODY = 4
    FUNCTION = 5


def final_definition(
    text: str, prompt: str, entry_point: str, continues_prompt: bool, tested: frozenset[str]
) -> str:
    """Returns the program that defines the entry point, or "" where the text holds no code."""
    given, stub = split_prompt(prompt, entry_point)
    text = without_thoughts(text)
    if continues_prompt and stub and _starts_with_body(text):
        has_newline = stub.endswith("\n") or text.startswith("\n")
        text = stub + text if has_newline else f"{stub}\n{text}"

    sections = read_sections(text)
    bodies = gather_bodies(sections, stub, entry_point)
    _drop_cut_off_repeat(sections)
    versions = [one for one in statements_in(sections) if _is_version(one, entry_point)]
    for earlier, version in pairwise(versions):
        # An explanation often quotes the first lines of the function that it explains.
        if "return" not in version.code and _repeats(version, earlier):
            version.is_aside = True
    if continues_prompt and versions:
        first = sections[0]
        if not first.is_fenced and versions[0] in first.statements:
            _set_aside_run_on(sections, set(versions))
    answer = _final_version(versions, bodies)
    return assemble(_given_sections(given), sections, answer, entry_point, tested)


@lru_cache(maxsize=1024)
def split_prompt(prompt: str, entry_point: str) -> tuple[str, str]:
    """Returns the code that the prompt gives, and its stub of the entry point ("" if none)."""
    headers = list(re.finditer(rf"^def {re.escape(entry_point)}\(", prompt, re.MULTILINE))
    start = headers[-1].start() if headers else len(prompt)
    given, stub = prompt[:start], prompt[start:]
    if parse(given) is None:  # a task in plain words
        given = ""
    # HumanEval/115 has its import inside the stub.
    if "import" in stub and (tree := parse(stub)):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                given += ast.unparse(node) + "\n"
    return given, stub


@lru_cache(maxsize=128)
def _given_sections(given: str) -> list[Section]:
    """Reads the prompt's code once for all its samples. Nothing may change what this returns."""
    return read_sections(given)


def _starts_with_body(text: str) -> bool:
    first_line = next((line for line in text.split("\n") if line.strip()), "")
    is_markup = first_line.lstrip().startswith("<") or PROSE.match(first_line)
    return first_line.startswith(("  ", "\t")) and not is_markup


def _is_version(statement: Statement, name: str) -> bool:
    """Says whether a statement gives a version of the entry point."""
    if name not in statement.code or name not in statement.binds:
        return False
    if "__name__" in statement.first_line:
        return False
    if statement.is_definition:
        return True
    match statement.node:
        case ast.Assign(value=ast.Call()):  # `f = cache(f)` wraps a version, and is not one itself
            return name not in statement.reads
    return True


def _final_version(versions: list[Statement], bodies: set[Statement]) -> Statement | None:
    """Returns the last of the versions that have the highest standing."""
    if len(versions) < 2:
        return versions[0] if versions else None
    return max(reversed(versions), key=lambda version: _standing(version, version in bodies))


def _standing(version: Statement, is_body: bool) -> _Standing:
    if version.is_sketch and not (version.is_cut_off and version.is_correction):
        return _Standing.SKETCH
    if not _is_function(version):
        return _Standing.NO_FUNCTION
    if version.is_aside:
        return _Standing.BODY_ASIDE if is_body else _Standing.FUNCTION_ASIDE
    return _Standing.BODY if is_body else _Standing.FUNCTION


def _is_function(statement: Statement) -> bool:
    match statement.node:
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            return isinstance(value, ast.Lambda | ast.Name | ast.Attribute | ast.Call)
    return statement.is_definition or "def " in statement.code


def _set_aside_run_on(sections: list[Section], versions: set[Statement]) -> None:
    """Sets aside each later definition of a name, unless it is a correction: base models run on."""
    definitions = [one for one in statements_in(sections) if one.is_definition or one in versions]
    if len(definitions) < 2:
        return
    defined: set[str] = set()
    for statement in definitions:
        if statement.is_sketch:
            continue
        names = statement.binds - {"_"}
        if names & defined and not statement.is_correction:
            statement.is_aside = True
        if not statement.is_aside:
            defined |= names


def _drop_cut_off_repeat(sections: list[Section]) -> None:
    """Drops a last statement that had only begun to say again what the reply already holds."""
    if not sections:
        return
    *others, last = statements_in(sections)
    if not last.is_cut_off or last.is_prose:
        return
    # Two equal statements, such as `row.append(0)`, may both be meant.
    repeated = (one for one in others if last.is_definition or last.code != one.code)
    if any(_repeats(last, earlier) for earlier in repeated):
        sections[-1].statements.pop()


def _repeats(statement: Statement, earlier: Statement) -> bool:
    """Says whether a statement only says again how an earlier one begins."""
    is_announced_fix = statement.is_correction and not earlier.is_correction
    if earlier.is_aside or is_announced_fix:
        return False
    return earlier.gist.startswith(statement.gist)
