"""Reads a reply's blocks as statements, and marks each by the words that introduce it."""

import re
from dataclasses import dataclass

from redraft.extraction.blocks import Block, read_blocks
from redraft.extraction.cues import announces_fix, labels_example, shows_aside
from redraft.extraction.python.statements import Statement, read_statements
from redraft.runtimes.languages import LANGUAGES

MAX_INTRODUCTION_LENGTH = 2000
MAX_LABEL_LENGTH = 60

_PYTHON = LANGUAGES["python"]
_INLINE_FUNCTION = re.compile(r"`(def \w++\((?=[^`]*?\breturn\b)[^`]*+)`")


@dataclass(eq=False)
class Section:
    """A block, as statements."""

    statements: list[Statement]  # with its lines of prose
    tag: str | None
    may_be_python: bool = True

    @property
    def is_fenced(self) -> bool:
        return self.tag is not None


def read_sections(text: str) -> list[Section]:
    """Returns a reply's blocks as statements, each marked as an aside or a correction if so."""
    sections: list[Section] = []
    lead: list[str] = []  # the lines of prose since the last code
    for block in read_blocks(text, _PYTHON):
        section = _section_of(block)
        if section.statements:
            sections.append(section)
            lead = _note_cues(section, lead)
        if block.is_retracted:
            for statement in section.statements:
                statement.is_aside, statement.is_correction = True, False
        if section.is_fenced:
            continue
        # A Markdown heading reads as a comment, and belongs to no statement.
        _, _, last_line = block.code.rstrip().rpartition("\n")
        if last_line.startswith("#"):
            lead.append(last_line)
        for code in _INLINE_FUNCTION.findall(block.code):
            sections.append(Section([Statement(code, is_aside=True)], ""))
    return sections


def statements_in(sections: list[Section]) -> list[Statement]:
    return [statement for section in sections for statement in section.statements]


def _section_of(block: Block) -> Section:
    lines = _new_side(block.lines) if block.tag == "diff" else block.lines
    statements = list(read_statements(lines))
    if statements:
        statements[-1].is_cut_off = block.is_last
    return Section(statements, block.tag, block.may_be_in(_PYTHON))


def _new_side(diff: list[str]) -> list[str]:
    """Returns the lines that a diff keeps or adds, without their marks."""
    lines = "\n".join(diff).split("\n")
    return [line[1:] for line in lines if line[:1] in "+ " and not line.startswith("+++")]


def _note_cues(section: Section, lead: list[str]) -> list[str]:
    """Marks each statement by the prose and comments before it. Returns the prose left over."""
    introduction = ""  # the last stretch of prose
    words = ""  # what now speaks for the code: the introduction, or a label in a comment
    is_aside = is_correction = is_example = False
    for statement in section.statements:
        if statement.is_prose:
            lead.append(statement.code)
            continue
        comment = _comment_on(statement)
        if statement.is_definition:
            is_example = False
        elif comment or lead:
            is_example = labels_example(comment)

        previous_words = words
        if lead:
            introduction = words = "\n".join(lead)[-MAX_INTRODUCTION_LENGTH:]
            lead = []
        if comment:
            words = comment if _is_label(comment, statement) else introduction
        if words != previous_words:
            is_aside = shows_aside(words)
            is_correction = announces_fix(words)

        statement.is_aside = is_aside or is_example or not section.may_be_python
        statement.is_correction = is_correction and not is_aside
    # One missing fence turns the prose between two blocks into an untagged block.
    is_stray_prose = section.tag == "" and all(one.is_prose for one in section.statements)
    return lead if is_stray_prose or not section.is_fenced else []


def _comment_on(statement: Statement) -> str:
    """Returns the comment that ends a definition's first line, or else those above it."""
    if statement.is_definition:
        _, _, beside = statement.first_line.partition("  #")
        if beside:
            return beside
    return statement.above.strip()


def _is_label(comment: str, statement: Statement) -> bool:
    """Says whether a comment labels a version, as "# Old code" does. Most only describe code."""
    if len(comment) > MAX_LABEL_LENGTH or not (statement.is_definition or statement.is_import):
        return False
    return shows_aside(comment) or announces_fix(comment)
