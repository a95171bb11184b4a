"""Finds the whole program in a reply, in any language, and joins one that is given in parts."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from redraft.extraction import cues
from redraft.extraction.blocks import Block
from redraft.extraction.python.statements import read_statements
from redraft.extraction.python.uses import BUILTINS
from redraft.extraction.ranking import Grade, best, code_blocks, meant_blocks
from redraft.extraction.scanner import scan
from redraft.runtimes.languages import Language
from redraft.runtimes.pieces import flattened, split

# These only rank a reply's blocks, so one list serves every language.
_READS = re.compile(
    r"(?i)\binput\b|std_?in|\bcin\b|scan(?:f|ln|ner)?\b|System\.in|\bgets\b|ARGF|<>|\*in\*"
    r"|\bread(?:_?(?:line|ln|int|file|all)\w*)?\b|(?:get|each|input_)line|getchar|getContents"
    r"|\binteract\b|open\(0|fileinput|io\.(?:lines|stream)"
)
_PRINTS = re.compile(
    r"(?i)\bf?print|console\.log|\bcout\b|\b(?:puts|echo|say|cat|interact)\b|display|write|putStr"
)
_TESTS = re.compile(
    r"\bstdin\s*=\s*(?:io\.)?StringIO|\b(?:subprocess|unittest|pytest|child_process)\b|\bsetIn\("
)
_KINDS = {"header": "header", "directive": "header", "import": "import"}
_KINDS |= {"statement": "step", "variable": "step"}
_MAIN = re.compile(r"\b[mM]ain\s*(?:\(|::|=)|\bextends App\b")


class _Unit(NamedTuple):
    """What stands at a program's top level."""

    kind: str  # "header", "import", "definition" or "step"
    text: str
    names: frozenset[str]  # that it defines
    words: frozenset[str]  # that it may take from elsewhere
    runs: bool  # it calls something


class _Part(NamedTuple):
    block: Block
    units: list[_Unit]

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(unit.names for unit in self.units))


def final_program(reply: str, language: Language) -> str:
    """A reply's only block is the program, whatever it holds."""
    blocks = code_blocks(reply, language)
    if len(blocks) < 2:
        return "".join(_code(block, language) for block in blocks)
    parts = [_Part(block, _units(_code(block, language), language)) for block in blocks]
    meant = meant_blocks(blocks)
    programs: list[list[_Unit]] = []
    grades: list[Grade] = []
    for n, part in enumerate(parts):
        drafts = [parts[m] for m in range(n) if grades[m] is Grade.WHOLE]
        since = max((m + 1 for m in range(n) if grades[m] is Grade.WHOLE), default=0)
        steps = [parts[m] for m in range(since, n) if meant[m] and grades[m] is Grade.PART]
        others = [parts[m] for m in (*range(n + 1, len(parts)), *range(n)) if meant[m]]
        programs.append(_completed(part, steps, others, language))
        grades.append(_grade(part, programs[n], drafts, language))
    n = best(blocks, grades, language)
    later = (parts[m] for m in range(n + 1, len(parts)) if meant[m] and blocks[m].is_correction)
    program = _corrected(programs[n], later)
    return _code(blocks[n], language) if program == parts[n].units else _written(program)


def _code(block: Block, language: Language) -> str:
    """A block in a Markdown list is indented with it."""
    return textwrap.dedent(block.code) if block.code.lstrip("\n")[0] == " " else block.code


def _units(code: str, language: Language) -> list[_Unit]:
    units = []
    if "python" in language.tags:
        lines = [line for line in scan(code, language) if isinstance(line, str)]
        for one in read_statements(lines):
            kind = "import" if one.is_import else "definition" if one.is_definition else "step"
            runs = kind == "step" and "(" in one.code
            names, words = frozenset(one.binds), frozenset(one.reads - BUILTINS)
            units.append(_Unit(kind, one.as_written, names, words, runs))
        return units
    for piece in split(code, language.tags[0]):
        kind = _KINDS.get(piece.kind, "definition")
        names = frozenset(name for one in flattened([piece]) for name in one.names)
        units.append(_Unit(kind, str(piece).strip("\n"), names, piece.words, kind == "step"))
    return units


def _completed(
    part: _Part, steps: Sequence[_Part], others: Sequence[_Part], language: Language
) -> list[_Unit]:
    """With the steps that lead up to it, and the definitions that it takes from other blocks."""
    needs = _needs(part.units)
    # Outside Python a word may be a local variable, so a block that reads and prints needs none.
    is_exact = "python" in language.tags or not _does_all(part.units, language)
    variables = {name for step in steps for u in step.units if u.kind == "step" for name in u.names}
    units = list(part.units)
    if (is_exact and needs & variables) or cues.continues(part.block.lead):
        taken = (step for step in steps if not step.names & part.names - _imported(part.units))
        units = [*(unit for step in taken for unit in step.units), *units]
    borrowed: list[_Unit] = []
    while lender := _lender(_needs([*borrowed, *units]), others, is_exact or bool(borrowed)):
        borrowed.insert(0, lender)
    if borrowed or not any(unit.kind == "import" for unit in units):
        unnamed = (unit for step in steps for unit in step.units if _is_unnamed(unit, language))
        borrowed = [*unnamed, *borrowed]
    return [*borrowed, *units]


def _needs(units: Sequence[_Unit]) -> frozenset[str]:
    words = frozenset[str]().union(*(unit.words for unit in units))
    return words.difference(*(unit.names for unit in units))


def _imported(units: Sequence[_Unit]) -> set[str]:
    return {name for unit in units if unit.kind == "import" for name in unit.names}


def _is_unnamed(unit: _Unit, language: Language) -> bool:
    """No name tells whether the program needs it."""
    if "python" in language.tags:
        return "*" in unit.names
    return unit.kind in ("header", "import")


def _lender(needs: frozenset[str], others: Sequence[_Part], constants: bool) -> _Unit | None:
    """The nearest earlier block lends first."""
    for part in reversed(others):
        has_definition = any(unit.kind == "definition" for unit in part.units)
        for unit in reversed(part.units):
            # A variable beside a helper is its table. Any other is a draft's own state.
            is_table = constants and has_definition and not _READS.search(unit.text)
            if unit.names & needs and (unit.kind != "step" or is_table):
                return unit
    return None


def _does_all(units: Sequence[_Unit], language: Language) -> bool:
    code = _without_comments(units, language)
    return bool(_READS.search(code) and _PRINTS.search(code))


def _without_comments(units: Sequence[_Unit], language: Language) -> str:
    return re.sub(rf"(?m)(?:^|\s){re.escape(language.comment[0])}.*", "", _written(units))


def _grade(part: _Part, program: list[_Unit], drafts: Sequence[_Part], language: Language) -> Grade:
    block, code = part.block, _without_comments(program, language)
    is_short = any(len(block.code) < len(draft.block.code) for draft in drafts)
    if _TESTS.search(block.code) or (drafts and cues.offers_tip(block.lead)):
        return Grade.EXAMPLE
    starts_at_main = language.grammar.starts_at_main
    runs = _MAIN.search(block.code) if starts_at_main else any(unit.runs for unit in part.units)
    if not runs or not block.may_be_in(language):
        return Grade.PART
    if block.is_correction and _READS.search(code):  # even one that has lost its output
        return Grade.WHOLE
    variables = {n for d in drafts for unit in d.units if unit.kind == "step" for n in unit.names}
    is_excerpt = is_short and _needs(program) & variables and "python" in language.tags
    return Grade.WHOLE if _does_all(program, language) and not is_excerpt else Grade.PART


def _corrected(program: list[_Unit], later: Iterable[_Part]) -> list[_Unit]:
    """A function that is given again as a correction replaces the earlier one."""
    for part in later:
        fixed = {unit.names: unit for unit in part.units if unit.kind == "definition"}
        if any(unit.kind == "definition" and unit.names in fixed for unit in program):
            defined = frozenset[str]().union(*(unit.names for unit in program))
            new = [u for u in part.units if u.kind != "step" and u.names.isdisjoint(defined)]
            program = [*new, *(fixed.get(unit.names, unit) for unit in program)]
    return program


def _written(units: Sequence[_Unit]) -> str:
    """Headers and imports come first, each once."""
    first = [u.text.strip() for kind in ("header", "import") for u in units if u.kind == kind]
    rest = [unit.text for unit in units if unit.kind not in ("header", "import")]
    return "\n".join([*dict.fromkeys(first), *rest]) + "\n"
