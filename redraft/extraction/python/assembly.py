"""Builds the program: the answer and what it needs, without the model's own tests."""

import ast
import re
from typing import NamedTuple

from redraft.extraction.python.sections import Section, statements_in
from redraft.extraction.python.statements import Statement
from redraft.extraction.python.uses import BUILTINS, Uses, shows_or_checks
from redraft.lazy import lazy

# A call that sets up the interpreter or a library, though it binds no name.
_SETTING = re.compile(
    r"\b(?:set_?(?:recursionlimit|int_max_str_digits|context|locale|err)|seed|stack_size"
    r"|simplefilter|filterwarnings)\(|\bgetcontext\(\)\.\w+ *="
)
# Places in the program that come before every statement's own.
_FUTURE_IMPORTS = -2
_LATE_IMPORTS = -1


def assemble(
    given: list[Section],
    sections: list[Section],
    answer: Statement | None,
    entry_point: str,
    tested: frozenset[str],
) -> str:
    """Returns the program, from the prompt's code (`given`) and the reply's (`sections`).

    With no `answer`, it is the model's other code, so that the failure can name what is missing.
    """
    anchor = answer or _last_binding(sections)
    if anchor is None:
        return ""
    program = _Assembly([*given, *sections], anchor, entry_point)
    if answer and program.is_only_imports_and_answer(len(given)):
        return program.write(set(program.section))
    from_prompt = statements_in(given)
    roots = [anchor, *(one for one in from_prompt if one.is_import), *program.set_up()]
    if answer is None:
        roots += program.helpers()
    names = {entry_point, *(tested - BUILTINS)}
    # Tests call some of the prompt's helpers, so these stay even where the answer does not.
    for statement in from_prompt:
        names |= statement.binds
    return program.write(program.needed_by(roots, names))


def _last_binding(sections: list[Section]) -> Statement | None:
    """Returns the last definition or, if there is none, the last fenced statement that binds."""
    candidates = []
    for section in sections:
        for statement in section.statements:
            is_meant = section.is_fenced and not statement.is_aside
            if (statement.is_definition or is_meant) and statement.binds:
                candidates.append(statement)
    return max(
        reversed(candidates), key=lambda one: (one.is_definition, not one.is_aside), default=None
    )


class _Preference(NamedTuple):
    """Ranks the statements that bind one name. An earlier field counts for more."""

    is_whole: bool
    is_meant: bool
    is_current: bool
    comes_earlier: bool
    position: int


class _Assembly:
    """The prompt's statements and the reply's, seen from the answer. Its section is "home"."""

    def __init__(self, sections: list[Section], answer: Statement, entry_point: str) -> None:
        self.answer = answer
        self.entry_point = entry_point
        self.section: dict[Statement, int] = {}  # the number of each statement's
        for number, section in enumerate(sections):
            for statement in section.statements:
                if statement is answer or not (statement.is_prose or statement.returns):
                    self.section[statement] = number
        self.position = {statement: at for at, statement in enumerate(self.section)}
        self.home = self.section[answer]
        self.is_fenced = sections[self.home].is_fenced

    @lazy
    def uses(self) -> Uses:
        return Uses(self.section)

    @lazy
    def drafts(self) -> set[int]:
        """The sections that hold another version of the answer."""
        return {self.section[one] for one in self.uses.binders[self.entry_point]} - {self.home}

    @lazy
    def tests(self) -> set[Statement]:
        return self.uses.find_tests(self.answer, self.entry_point)

    @lazy
    def runnable(self) -> set[Statement]:
        return set(filter(self._may_run, self.section))

    def is_only_imports_and_answer(self, given_sections: int) -> bool:
        """Says whether there is nothing to leave out, so that no name needs to be traced."""
        *others, last = self.section
        return last is self.answer and all(
            statement.is_import
            and (self._is_at_home(statement) or self.section[statement] < given_sections)
            and not statement.is_aside
            and self.entry_point not in statement.code
            and statement.parses
            for statement in others
        )

    def helpers(self) -> list[Statement]:
        """Returns the other definitions that stand beside the answer."""
        at_home = filter(self._is_at_home, self.runnable)
        return [one for one in at_home if one.is_definition and self.entry_point not in one.binds]

    def set_up(self) -> list[Statement]:
        """Returns what belongs to the answer although the answer does not name it."""
        return list(filter(self._is_set_up, self.section))

    def needed_by(self, roots: list[Statement], names: set[str]) -> set[Statement]:
        """Returns the roots, and every statement on which they or the names depend."""
        kept: set[Statement] = set()
        seen: set[str] = set()
        traced: set[str] = set()
        while roots or names:
            if roots:
                statement = roots.pop()
                if statement not in kept:
                    kept.add(statement)
                    names |= statement.reads - seen
                continue
            name = names.pop()
            seen.add(name)
            sources = self._sources(name)
            roots += sources + self._fillers(name, sources, traced)
            if name in ("globals", "eval"):  # any function may be reached through a string
                roots += self.helpers()
        return kept

    def write(self, kept: set[Statement]) -> str:
        """Returns the statements as a program, with each import once."""
        pieces: list[str] = []
        written: set[str] = set()
        previous_section = None
        for statement in sorted(kept, key=self._place):
            if statement.is_import and statement.code in written:
                continue
            written.add(statement.code)
            if self.section[statement] != previous_section and not statement.above.startswith("\n"):
                pieces.append("")
            pieces.append(statement.above + statement.code)
            previous_section = self.section[statement]
        return "\n".join(pieces).lstrip("\n") + "\n"

    def _is_at_home(self, statement: Statement) -> bool:
        return self.section[statement] == self.home

    def _precedes_answer(self, statement: Statement) -> bool:
        return self.position[statement] < self.position[self.answer]

    def _is_set_up(self, statement: Statement) -> bool:
        comes_first = self._precedes_answer(statement)
        if not statement.parses:  # its syntax error is the answer's, unless a later one replaces it
            latest = (self.uses.binders[name][-1] for name in statement.binds)
            is_replaced = any(binder is not statement for binder in latest)
            return self.is_fenced and comes_first and statement in self.runnable and not is_replaced
        if statement.is_import:
            is_general = "*" in statement.binds or "__future__" in statement.code
            is_unused = not any(self.uses.readers[name] for name in statement.binds)
            return comes_first and (is_general or (is_unused and self._is_at_home(statement)))
        if statement.is_definition or statement not in self.runnable:
            return False
        return "*" in statement.binds or bool(_SETTING.search(statement.code))

    def _may_run(self, statement: Statement) -> bool:
        if statement in self.tests or (statement.is_aside and not self.answer.is_aside):
            return False
        comes_first = self._precedes_answer(statement)
        if self._is_at_home(statement):
            # With no fence, a broken line after the answer is more likely a sentence.
            is_meant = self.is_fenced or comes_first
            return statement.parses or (is_meant and not statement.is_cut_off)
        if not statement.parses:
            return False
        if comes_first and self.uses.binders["*"]:
            return True
        # Elsewhere it may be a line quoted from inside a function, whose variables are missing.
        return all(self.uses.binders[name] for name in statement.reads - BUILTINS)

    def _sources(self, name: str) -> list[Statement]:
        """Returns the statements that give a name its value."""
        if name == self.entry_point:
            return [self.answer, *filter(self._wraps_answer, self.uses.binders[name])]
        binders = [one for one in self.uses.binders[name] if self._may_bind(one, name)]
        if len(binders) < 2:
            return binders
        best = max(binders, key=self._preference)
        sources = [best]
        for binder in binders:
            # In one section, each step counts: `table = []`, then `table += ...`.
            is_step = self.section[binder] == self.section[best] and not binder.is_definition
            is_meant = best.is_aside or not binder.is_aside
            if (is_step and is_meant) or binder.code.startswith(f"import {name}."):
                sources.append(binder)
        return sources

    def _wraps_answer(self, binder: Statement) -> bool:
        """Says whether a statement that binds the entry point is one like `f = cache(f)`."""
        if binder not in self.runnable or self._precedes_answer(binder):
            return False
        return binder.is_assignment and self.entry_point in binder.reads

    def _may_bind(self, statement: Statement, name: str) -> bool:
        if statement.is_definition or statement.is_import:
            return True
        if not (statement.parses or statement in self.runnable):
            return False
        if self._is_at_home(statement) and self._precedes_answer(statement):
            return True
        if statement in self.tests:
            return False
        # An example's `list = [1, 2]` must not hide what the answer calls by that name.
        is_taken = name in BUILTINS or name in self._names_of_code
        return not is_taken or name in statement.reads or statement.holds_code

    @lazy
    def _names_of_code(self) -> set[str]:
        """The names that a definition or an import binds."""
        binders = (one for one in self.section if one.is_definition or one.is_import)
        return {name for binder in binders for name in binder.binds}

    def _preference(self, statement: Statement) -> _Preference:
        section = self.section[statement]
        at_home = section == self.home
        is_broken_off = statement.is_cut_off and not (statement.parses or statement.is_correction)
        # A helper given again further down is a correction, but a variable is an example's.
        is_restated = section > self.home and statement.is_definition and section not in self.drafts
        is_current = at_home or is_restated or statement.is_correction
        return _Preference(
            is_whole=not (statement.is_sketch or is_broken_off),
            is_meant=not statement.is_aside or (at_home and self.answer.is_aside),
            is_current=is_current,
            comes_earlier=section < self.home and not is_current,
            position=self.position[statement],
        )

    def _fillers(self, name: str, sources: list[Statement], traced: set[str]) -> list[Statement]:
        """Returns what may alter a name's object: loops, calls and registering decorators."""
        readers = (one for one in self.uses.readers[name] if one not in self.tests)
        if not sources and not any(name in reader.changes for reader in readers):
            return []
        origin = self.section[sources[0]] if sources else self.home
        is_import = any(source.is_import for source in sources)
        is_variable = not is_import and not any(source.is_definition for source in sources)
        fillers = []
        pending = [name]
        while pending:
            for reader in self.uses.readers[pending.pop()]:
                if not self._belongs_with(reader, origin):
                    continue
                may_alter = reader.is_assignment or not is_import  # `os.system(...)` is no set-up
                if may_alter and reader in self.runnable and _may_alter(reader, name, is_variable):
                    fillers.append(reader)
                if is_variable:  # it may be filled through a function, or under another name
                    pending += reader.binds - traced
                    traced |= reader.binds
        return fillers

    def _belongs_with(self, reader: Statement, origin: int) -> bool:
        """Says whether a statement may act on a value that was made in the section `origin`."""
        section = self.section[reader]
        is_stale = section < origin or (section > origin and section in self.drafts)
        return not (is_stale or reader in self.tests or self.entry_point in reader.binds)

    def _place(self, statement: Statement) -> tuple[int, int]:
        """Keeps the reply's order, but moves a later section's code up to where it is needed."""
        position = self.position[statement]
        if statement.code.startswith("from __future__"):
            return _FUTURE_IMPORTS, position
        is_late = self.section[statement] > self.home
        if is_late and statement.is_import:
            return _LATE_IMPORTS, position
        if is_late and statement.is_definition:
            versions = (one for name in statement.binds for one in self.uses.binders[name])
            replaced = next(filter(self._is_at_home, versions), statement)
            return self.position[replaced], position
        return position, position


def _may_alter(statement: Statement, name: str, is_variable: bool) -> bool:
    if statement.is_definition:
        return statement.code.startswith("@" if is_variable else f"@{name}.")
    if name in statement.changes:
        return True
    if not is_variable or shows_or_checks(statement):
        return False
    if statement.is_assignment:
        return bool(statement.changes)
    return not isinstance(statement.node, ast.Expr) or "(" in statement.code
