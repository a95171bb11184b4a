"""Finds the whole program in a reply, in any language, and joins one that is given in parts."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from redraft.extraction import cues
from redraft.extraction.blocks import Block
from redraft.extraction.python.statements import Statement, read_statements
from redraft.extraction.python.uses import BUILTINS
from redraft.extraction.ranking import Grade, best, code_blocks, meant_blocks
from redraft.extraction.scanner import scan
from redraft.runtimes.languages import Language
from redraft.runtimes.top_level import Item, flattened, split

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
_MAIN = re.compile(r"\b[mM]ain\s*(?:\(|::|=)|\bextends App\b")

_Role = Literal["header", "import", "definition", "step"]
_ROLES: dict[str, _Role] = {
    "header": "header",
    "directive": "header",
    "import": "import",
    "statement": "step",
    "variable": "step",
}


class _Unit(NamedTuple):
    """One thing that stands at a program's top level."""

    role: _Role
    text: str
    names: frozenset[str]  # that it defines
    words: frozenset[str]  # that it may take from elsewhere
    runs: bool  # it calls something


class _Part(NamedTuple):
    """A block, with what it holds."""

    block: Block
    units: list[_Unit]


def reads_input(code: str) -> bool:
    """Says whether a program looks as if it reads standard input."""
    return bool(_READS.search(code))


def final_program(reply: str, language: Language) -> str:
    """Returns the program. A reply's only block is the program, whatever it holds."""
    blocks = code_blocks(reply, language)
    if len(blocks) < 2:
        return _code(blocks[0]) if blocks else ""
    parts = [_Part(block, _units(_code(block), language)) for block in blocks]
    meant = meant_blocks(blocks)
    programs: list[list[_Unit]] = []  # each part, with what it needs of the others
    grades: list[Grade] = []
    drafts: list[_Part] = []  # the whole programs so far
    steps: list[_Part] = []  # the parts of one since the last of those
    for number, part in enumerate(parts):
        order = (*range(number + 1, len(parts)), *range(number))
        others = [parts[other] for other in order if meant[other]]
        program = _completed(part, steps, others, language)
        grade = _grade(part, program, drafts, language)
        programs.append(program)
        grades.append(grade)
        if grade is Grade.WHOLE:
            drafts.append(part)
            steps = []
        elif grade is Grade.PART and meant[number]:
            steps.append(part)

    chosen = best(blocks, grades, language)
    program = programs[chosen]
    for later in range(chosen + 1, len(parts)):
        if meant[later] and blocks[later].is_correction:
            program = _corrected(program, parts[later].units)
    return _code(blocks[chosen]) if program == parts[chosen].units else _written(program)


def _code(block: Block) -> str:
    """Returns a block's code, less the margin of any Markdown list that holds it."""
    is_indented = block.code.lstrip("\n").startswith(" ")
    return textwrap.dedent(block.code) if is_indented else block.code


def _units(code: str, language: Language) -> list[_Unit]:
    if "python" in language.tags:
        lines = [line for line in scan(code, language) if isinstance(line, str)]
        return [_python_unit(statement) for statement in read_statements(lines)]
    return [_other_unit(item) for item in split(code, language.tags[0])]


def _python_unit(statement: Statement) -> _Unit:
    role: _Role = "step"
    if statement.is_import:
        role = "import"
    elif statement.is_definition:
        role = "definition"
    return _Unit(
        role,
        statement.as_written,
        names=frozenset(statement.binds),
        words=frozenset(statement.reads - BUILTINS),
        runs=role == "step" and "(" in statement.code,
    )


def _other_unit(item: Item) -> _Unit:
    role = _ROLES.get(item.kind, "definition")
    names = frozenset(name for member in flattened([item]) for name in member.names)
    return _Unit(role, str(item).strip("\n"), names, item.words, runs=role == "step")


def _names(units: Iterable[_Unit], role: _Role | None = None) -> set[str]:
    """Returns the names that the units define, or only those units that have a role."""
    return {name for unit in units if role in (None, unit.role) for name in unit.names}


def _needs(units: Sequence[_Unit]) -> set[str]:
    return {word for unit in units for word in unit.words} - _names(units)


def _units_of(parts: Iterable[_Part]) -> list[_Unit]:
    return [unit for part in parts for unit in part.units]


def _completed(
    part: _Part, steps: Sequence[_Part], others: Sequence[_Part], language: Language
) -> list[_Unit]:
    """Returns a part with the steps that lead up to it, and the definitions that it borrows."""
    # Outside Python a word may be a local variable, so a block that reads and prints needs none.
    needs_are_exact = "python" in language.tags or not _reads_and_prints(part.units, language)
    needs_steps = needs_are_exact and _needs(part.units) & _names(_units_of(steps), "step")
    units = part.units
    if needs_steps or cues.continues(part.block.lead):
        # A step that defines the same names is an earlier version of this part.
        own = _names(part.units) - _names(part.units, "import")
        units = _units_of(step for step in steps if not own & _names(step.units)) + units

    borrowed: list[_Unit] = []
    while True:
        takes_tables = needs_are_exact or bool(borrowed)
        lent = _lent(_needs(borrowed + units), others, takes_tables)
        if lent is None:
            break
        borrowed.insert(0, lent)
    if borrowed or not any(unit.role == "import" for unit in units):
        borrowed = [unit for unit in _units_of(steps) if _is_unnamed(unit, language)] + borrowed
    return borrowed + units


def _is_unnamed(unit: _Unit, language: Language) -> bool:
    """Says whether a unit is an import of which no name tells if the program needs it."""
    if "python" in language.tags:
        return "*" in unit.names
    return unit.role in ("header", "import")


def _lent(needs: set[str], others: Sequence[_Part], takes_tables: bool) -> _Unit | None:
    """Returns a unit that defines a needed name. The nearest earlier block lends first."""
    for part in reversed(others):
        has_definition = any(unit.role == "definition" for unit in part.units)
        for unit in reversed(part.units):
            if not unit.names & needs:
                continue
            # A variable beside a helper is its table. Any other is a draft's own state.
            is_table = has_definition and not _READS.search(unit.text)
            if unit.role != "step" or (takes_tables and is_table):
                return unit
    return None


def _reads_and_prints(units: Sequence[_Unit], language: Language) -> bool:
    code = _without_comments(units, language)
    return bool(_READS.search(code) and _PRINTS.search(code))


def _without_comments(units: Sequence[_Unit], language: Language) -> str:
    comment = rf"(?:^|\s){re.escape(language.comment[0])}.*"
    return re.sub(comment, "", _written(units), flags=re.MULTILINE)


def _grade(part: _Part, program: list[_Unit], drafts: Sequence[_Part], language: Language) -> Grade:
    """Grades a block as a whole program, a part of one, or an example."""
    block = part.block
    if _TESTS.search(block.code) or (drafts and cues.offers_tip(block.lead)):
        return Grade.EXAMPLE
    if not (_runs(part, language) and block.may_be_in(language)):
        return Grade.PART
    # A correction counts even if it has lost its output.
    if block.is_correction and _READS.search(_without_comments(program, language)):
        return Grade.WHOLE
    is_shorter = any(len(block.code) < len(draft.block.code) for draft in drafts)
    needs_draft = _needs(program) & _names(_units_of(drafts), "step")
    is_excerpt = "python" in language.tags and is_shorter and needs_draft
    return Grade.WHOLE if _reads_and_prints(program, language) and not is_excerpt else Grade.PART


def _runs(part: _Part, language: Language) -> bool:
    """Says whether a block would do anything when run, and does not only define things."""
    if language.grammar.starts_at_main:
        return bool(_MAIN.search(part.block.code))
    return any(unit.runs for unit in part.units)


def _corrected(program: list[_Unit], correction: list[_Unit]) -> list[_Unit]:
    """Replaces the functions that a correction gives again, and adds what it brings with them."""
    fixed = {unit.names: unit for unit in correction if unit.role == "definition"}
    if not any(unit.role == "definition" and unit.names in fixed for unit in program):
        return program
    defined = _names(program)
    new = [unit for unit in correction if unit.role != "step" and not unit.names & defined]
    return new + [fixed.get(unit.names, unit) for unit in program]


def _written(units: Sequence[_Unit]) -> str:
    """Joins units into a program. Headers and imports come first, each once."""
    headers = [unit.text.strip() for unit in units if unit.role == "header"]
    imports = [unit.text.strip() for unit in units if unit.role == "import"]
    rest = [unit.text for unit in units if unit.role not in ("header", "import")]
    return "\n".join([*dict.fromkeys(headers + imports), *rest]) + "\n"
