"""Builds the program: the answer and what it needs, without the model's own tests."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterable

from redraft.extraction.python.statements import Section, Statement

_SETTING = re.compile(
    r"\b(?:set_?(?:recursionlimit|int_max_str_digits|context|locale|err)|seed|stack_size"
    r"|simplefilter|filterwarnings)\(|\bgetcontext\(\)\.\w+ *="
)
BUILTINS = frozenset(vars(builtins))
_DRIVER = re.compile(
    r"\Aif\W+(?:__name__\s*==|__main__)|\Adef test|\bsys\.(?:stdin|argv)\b"
    r"|\b(?:unittest|pytest|doctest)\.\w+\("
)


def assemble(
    given: list[Section],
    blocks: list[Section],
    answer: Statement | None,
    entry_point: str,
    tested: frozenset[str],
) -> str:
    """`given` is the prompt's code. With no `answer`, the model's other code is returned."""
    anchor = answer or _last_binding(blocks)
    if anchor is None:
        return ""
    program = _Assembly([*given, *blocks], anchor, entry_point)
    # Tests call some of the prompt's helpers, so these stay even where the answer does not.
    from_prompt = [s for block in given for s in block.statements]
    names = {entry_point, *(tested - BUILTINS)}.union(*(s.names.binds for s in from_prompt))
    roots = [anchor, *(s for s in from_prompt if s.is_import), *program.set_up()]
    if answer is None:
        roots += program.helpers()
    return program.write(program.needed_by(roots, names))


def _last_binding(blocks: list[Section]) -> Statement | None:
    found = [
        s
        for block in blocks
        for s in block.statements
        if s.names.binds and (s.is_definition or (block.tag is not None and not s.is_aside))
    ]
    return max(reversed(found), key=lambda s: (s.is_definition, not s.is_aside), default=None)


class _Assembly:
    """The prompt's statements and the reply's, seen from the answer. Its block is "home"."""

    def __init__(self, blocks: list[Section], answer: Statement, entry_point: str) -> None:
        self.answer, self.entry_point = answer, entry_point
        self.block = {
            s: number
            for number, block in enumerate(blocks)
            for s in block.statements
            if s is answer or not (s.is_prose or s.names.returns)
        }
        self.position = {s: at for at, s in enumerate(self.block)}
        self.home = self.block[answer]
        self.is_fenced = blocks[self.home].tag is not None
        self.uses = _Uses(self.block)
        self.drafts = {self.block[s] for s in self.uses.binders[entry_point]} - {self.home}
        self.tests = self.uses.find_tests(answer, entry_point)
        self.runnable = set(filter(self._may_run, self.block))

    def helpers(self) -> list[Statement]:
        at_home = (s for s in self.runnable if self.block[s] == self.home)
        return [s for s in at_home if s.is_definition and self.entry_point not in s.names.binds]

    def set_up(self) -> list[Statement]:
        """What belongs to the answer although the answer does not name it."""
        found = []
        for s in self.block:
            at_home, comes_first = self.block[s] == self.home, self._precedes_answer(s)
            if s.tree is None:  # its syntax error is the answer's, unless a later one replaces it
                is_replaced = any(self.uses.binders[name][-1] is not s for name in s.names.binds)
                belongs = self.is_fenced and comes_first and s in self.runnable and not is_replaced
            elif s.is_import:
                is_unused = not any(self.uses.readers[name] for name in s.names.binds)
                is_general = "*" in s.names.binds or "__future__" in s.code
                belongs = comes_first and (is_general or (at_home and is_unused))
            else:
                is_setting = not s.is_definition and bool(_SETTING.search(s.code))
                belongs = s in self.runnable and (is_setting or "*" in s.names.binds)
            if belongs:
                found.append(s)
        return found

    def needed_by(self, roots: list[Statement], names: set[str]) -> set[Statement]:
        kept: set[Statement] = set()
        seen: set[str] = set()
        traced: set[str] = set()
        while roots or names:
            if not roots:
                seen.add(name := names.pop())
                sources = self._sources(name)
                roots += sources + self._fillers(name, sources, traced)
                if name in ("globals", "eval"):  # any function may be reached through a string
                    roots += self.helpers()
            elif (statement := roots.pop()) not in kept:
                kept.add(statement)
                names |= statement.names.reads - seen
        return kept

    def write(self, kept: set[Statement]) -> str:
        pieces: list[str] = []
        imports: set[str] = set()
        previous = None
        for statement in sorted(kept, key=self._place):
            if statement.is_import and statement.code in imports:
                continue
            imports.add(statement.code)
            is_new_block = self.block[statement] != previous
            gap = "\n" if is_new_block and not statement.above.startswith("\n") else ""
            pieces.append(gap + statement.above + statement.code)
            previous = self.block[statement]
        return "\n".join(pieces).lstrip("\n") + "\n"

    def _precedes_answer(self, statement: Statement) -> bool:
        return self.position[statement] < self.position[self.answer]

    def _may_run(self, statement: Statement) -> bool:
        if statement in self.tests or (statement.is_aside and not self.answer.is_aside):
            return False
        if self.block[statement] == self.home:
            # With no fence, a broken line after the answer is more likely a sentence.
            is_meant = self.is_fenced or self._precedes_answer(statement)
            return statement.tree is not None or (is_meant and not statement.is_cut_off)
        # Elsewhere it may be a line quoted from inside a function, whose variables are missing.
        outside = statement.names.reads - statement.names.binds - BUILTINS
        has_star = bool(self.uses.binders["*"]) and self._precedes_answer(statement)
        return statement.tree is not None and (
            has_star or all(self.uses.binders[name] for name in outside)
        )

    def _sources(self, name: str) -> list[Statement]:
        """The statements that give a name its value."""
        binders = self.uses.binders[name]
        if name == self.entry_point:
            later = (s for s in binders if s in self.runnable and not self._precedes_answer(s))
            return [self.answer, *(s for s in later if name in s.names.reads and s.is_assignment)]
        is_taken = name in BUILTINS or any(s.is_definition or s.is_import for s in binders)
        binders = [s for s in binders if self._may_bind(s, name, is_taken)]
        if not binders:
            return []
        best = max(binders, key=self._preference)
        # In one block, each step counts: `table = []`, then `table += ...`.
        steps = (s for s in binders if self.block[s] == self.block[best] and not s.is_definition)
        submodules = (s for s in binders if s.code.startswith(f"import {name}."))
        return [best, *(s for s in steps if best.is_aside or not s.is_aside), *submodules]

    def _may_bind(self, statement: Statement, name: str, is_taken: bool) -> bool:
        if statement.is_definition or statement.is_import:
            return True
        if not (statement.tree or statement in self.runnable):
            return False
        if self.block[statement] == self.home and self._precedes_answer(statement):
            return True
        if statement in self.tests:
            return False
        # An example's `list = [1, 2]` must not hide what the answer calls by that name.
        return not is_taken or name in statement.names.reads or statement.holds_code

    def _preference(self, statement: Statement) -> tuple[bool, bool, int, int]:
        distance = self.block[statement] - self.home
        is_shown = statement.is_aside and not (distance == 0 and self.answer.is_aside)
        is_partial = statement.is_sketch or (
            statement.is_cut_off and not statement.tree and not statement.is_correction
        )
        # A helper given again further down is a correction, but a variable is an example's.
        is_restated = (
            distance > 0 and statement.is_definition and self.block[statement] not in self.drafts
        )
        is_current = distance == 0 or is_restated or statement.is_correction
        nearness = 2 if is_current else int(distance < 0)
        return not is_partial, not is_shown, nearness, self.position[statement]

    def _fillers(self, name: str, sources: list[Statement], traced: set[str]) -> list[Statement]:
        """The statements that may alter a name's object: loops, calls, registering decorators."""
        if not sources and not any(name in s.names.changes for s in self.uses.readers[name]):
            return []
        origin = self.block[sources[0]] if sources else self.home
        is_import = any(s.is_import for s in sources)
        is_variable = not is_import and not any(s.is_definition for s in sources)
        found = []
        pending = [name]
        while pending:
            for s in self.uses.readers[pending.pop()]:
                block = self.block[s]
                is_stale = block < origin or (block > origin and block in self.drafts)
                if is_stale or s in self.tests or self.entry_point in s.names.binds:
                    continue
                may_alter = s.is_assignment if is_import else True  # `os.system(...)` is no set-up
                if may_alter and s in self.runnable and _may_alter(s, name, is_variable):
                    found.append(s)
                if is_variable:  # it may be filled through a function, or under another name
                    pending += (fresh := s.names.binds - traced)
                    traced |= fresh
        return found

    def _place(self, statement: Statement) -> tuple[int, int]:
        """The reply's order, but what comes in a later block moves up to where it is needed."""
        position = self.position[statement]
        if statement.code.startswith("from __future__"):
            return -2, position
        if self.block[statement] > self.home and statement.is_import:
            return -1, position
        if self.block[statement] > self.home and statement.is_definition:
            versions = (s for name in statement.names.binds for s in self.uses.binders[name])
            replaced = next((s for s in versions if self.block[s] == self.home), statement)
            return self.position[replaced], position
        return position, position


def _may_alter(statement: Statement, name: str, is_variable: bool) -> bool:
    if statement.is_definition:
        return statement.code.startswith("@" if is_variable else f"@{name}.")
    if name in statement.names.changes:
        return True
    if statement.names.calls & {"print", "assert"} or not is_variable:
        return False
    if statement.is_assignment:
        return bool(statement.names.changes)
    return not isinstance(statement.node, ast.Expr) or "(" in statement.code


class _Uses:
    """Indexes statements by the names that they touch."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self.statements = list(statements)
        self.binders: defaultdict[str, list[Statement]] = defaultdict(list)
        self.readers: defaultdict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for name in statement.names.binds:
                self.binders[name].append(statement)
            for name in statement.names.reads:
                self.readers[name].append(statement)

    def find_tests(self, answer: Statement, entry_point: str) -> set[Statement]:
        """Whatever reads input or runs the entry point, directly or through other statements."""
        pending = [s for s in self.statements if _DRIVER.search(s.code)]
        tables = {
            name
            for name in answer.names.reads
            if any(s.is_assignment for s in self.binders[name]) and name != entry_point
        }
        # `table.append(f(n))` runs the entry point, but to fill what the answer reads.
        pending += (
            s
            for s in self._users(entry_point)
            if s.names.changes.isdisjoint(tables) or s.names.calls & {"print", "assert"}
        )
        if not self.binders["input"]:
            pending += self.readers["input"]
        tests = {answer}
        traced = {entry_point}
        while pending:
            if (statement := pending.pop()) in tests:
                continue
            tests.add(statement)
            for name in statement.names.binds - traced:
                traced.add(name)
                # A variable with another source, such as a loop's `i`, proves nothing.
                if statement.is_definition or self._has_one_source(name):
                    pending += self._users(name)
        return tests - {answer}

    def _has_one_source(self, name: str) -> bool:
        return len(self.binders[name]) == 1 and name not in BUILTINS

    def _users(self, name: str) -> list[Statement]:
        """`f = cache(f)`, `f.memo = {}` and a table of handlers name a function but run nothing."""
        is_function = any(s.is_definition for s in self.binders[name])
        return [
            s
            for s in self.readers[name]
            if not (is_function and s.is_assignment and name not in s.names.calls)
            and not s.code.startswith(f"@{name}.")
        ]
