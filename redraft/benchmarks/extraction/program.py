"""Builds the program: the answer and what it needs, without the model's own tests."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from redraft.benchmarks.extraction.blocks import Block
from redraft.benchmarks.extraction.statements import Statement

_BUILTINS = frozenset(vars(builtins))
_DRIVER = re.compile(
    r"\Aif\W+(?:__name__\s*==|__main__)|\b(?:input|exit|quit)\(|\bsys\.(?:stdin|argv)\b"
    r"|\b(?:unittest|pytest|doctest)\.\w+\("
)
_SETTING = re.compile(
    r"\b(?:set_?(?:recursionlimit|int_max_str_digits|context|locale|err)|seed|stack_size"
    r"|simplefilter|filterwarnings)\(|\bgetcontext\(\)\.\w+ *="
)


def assemble(
    given: list[Block], blocks: list[Block], answer: Statement | None, entry_point: str
) -> str:
    """`given` is the prompt's code. With no `answer`, the model's other code is returned."""
    anchor = answer or _last_binding(blocks)
    if anchor is None:
        return ""
    reply = _Reply([*given, *blocks], anchor, entry_point)
    from_prompt = [s for block in given for s in block.statements if s.names.binds]
    roots = [anchor, *(s for s in from_prompt if s.is_import), *reply.set_up()]
    names = {name for s in from_prompt for name in s.names.binds}
    if answer is None:
        roots += (s for s in reply.home if s.is_definition and s not in reply.tests)
    return reply.write(reply.needed_by(roots, names | {entry_point}))


def _last_binding(blocks: list[Block]) -> Statement | None:
    found = [
        s
        for block in blocks
        for s in block.statements
        if s.names.binds and (s.is_definition or (block.language is not None and not s.is_aside))
    ]
    return max(reversed(found), key=lambda s: (s.is_definition, not s.is_aside), default=None)


class _Reply:
    """The statements of the prompt and the reply, indexed by the names they touch."""

    def __init__(self, blocks: list[Block], answer: Statement, entry_point: str) -> None:
        self.answer, self.entry_point = answer, entry_point
        self.block = {
            s: number
            for number, block in enumerate(blocks)
            for s in block.statements
            if s is answer or not (s.is_prose or (s.names.returns and not s.is_definition))
        }
        self.position = {s: at for at, s in enumerate(self.block)}
        self.home = [s for s in self.block if self.block[s] == self.block[answer]]
        self.home_position = {name: self.position[s] for s in self.home for name in s.names.binds}
        self.binders = _index(self.block, lambda s: s.names.binds)
        self.readers = _index(self.block, lambda s: s.names.reads)
        self.drafts = {self.block[s] for s in self.binders[entry_point]} - {self.block[answer]}
        self.tests = self._find_tests()

    def set_up(self) -> list[Statement]:
        """Imports and settings that belong to the answer although it names none of them."""
        found = []
        for s in self.block:
            comes_first = self.position[s] < self.position[self.answer]
            if s.is_import and comes_first:
                users = (user for name in s.names.binds for user in self.readers[name])
                is_unused = self.block[s] == self.block[self.answer] and not any(users)
                if is_unused or "*" in s.names.binds or "__future__" in s.code:
                    found.append(s)
            elif not s.is_definition and _SETTING.search(s.code) and self._may_run(s):
                found.append(s)
        return found

    def needed_by(self, roots: list[Statement], names: set[str]) -> set[Statement]:
        kept: set[Statement] = set()
        seen: set[str] = set()
        traced: set[str] = set()
        while roots or names:
            if roots:
                if (statement := roots.pop()) not in kept:
                    kept.add(statement)
                    names |= statement.names.reads - seen
                continue
            seen.add(name := names.pop())
            sources = self._sources(name)
            roots += sources
            if name in ("globals", "eval"):  # any function may be reached through a string
                roots += (s for s in self.home if s.is_definition and self._is_helper(s))
            if sources:
                roots += self._fillers(name, sources, traced)
        return kept

    def write(self, kept: set[Statement]) -> str:
        pieces: list[str] = []
        imports: set[str] = set()
        previous = None
        for statement in sorted(kept, key=self._place):
            if statement.is_import:
                if statement.code in imports:
                    continue
                imports.add(statement.code)
            is_new_block = previous is not None and self.block[statement] != self.block[previous]
            gap = "\n" if is_new_block and not statement.above.startswith("\n") else ""
            pieces.append(gap + statement.above + statement.code)
            previous = statement
        return "\n".join(pieces).lstrip("\n") + "\n"

    def _find_tests(self) -> set[Statement]:
        """Whatever reads input or uses the entry point, directly or through other statements."""
        pending = [s for s in self.block if not s.is_definition and _DRIVER.search(s.code)]
        pending += (s for s in self.readers[self.entry_point] if not self._extends_answer(s))
        tests = {self.answer}
        tainted = {self.entry_point}
        while pending:
            if (statement := pending.pop()) in tests:
                continue
            tests.add(statement)
            for name in statement.names.binds - tainted:
                # A name with another source, such as a loop's `i`, proves nothing.
                if name not in _BUILTINS and self._has_one_source(name):
                    tainted.add(name)
                    pending += self.readers[name]
        return tests - {self.answer}

    def _has_one_source(self, name: str) -> bool:
        binders = self.binders[name]
        return len(binders) == 1 or (binders[0].is_definition and binders[-1].is_definition)

    def _extends_answer(self, statement: Statement) -> bool:
        """`f = cache(f)`, `f.memo = {}` and a table of handlers name it without running it."""
        return isinstance(statement.node, ast.Assign) and (
            self.entry_point not in statement.names.calls
        )

    def _is_helper(self, statement: Statement) -> bool:
        return statement not in self.tests and self.entry_point not in statement.names.binds

    def _may_run(self, statement: Statement) -> bool:
        if statement in self.tests or (statement.is_aside and not self.answer.is_aside):
            return False
        if self.block[statement] == self.block[self.answer]:
            return statement.tree is not None or not statement.is_cut_off
        # Elsewhere it may be a line quoted from inside a function, whose variables are missing.
        unbound = statement.names.reads - statement.names.binds - _BUILTINS
        return statement.tree is not None and all(self.binders[name] for name in unbound)

    def _sources(self, name: str) -> list[Statement]:
        """The statements that give a name its value."""
        if name == self.entry_point:
            later = (s for s in self.binders[name] if self.position[s] > self.position[self.answer])
            wrappers = [s for s in later if name in s.names.reads and not s.is_definition]
            return [self.answer, *filter(self._may_run, wrappers)]
        binders = self.binders[name]
        is_taken = name in _BUILTINS or any(s.is_definition or s.is_import for s in binders)
        binders = [s for s in binders if self._may_bind(s, name, is_taken)]
        if not binders:
            return []
        best = max(binders, key=self._preference)
        together = [s for s in binders if self.block[s] == self.block[best]]
        if best.is_definition:
            return [s for s in together if s is best or not s.is_definition]
        return together

    def _may_bind(self, statement: Statement, name: str, is_taken: bool) -> bool:
        if statement.is_definition or statement.is_import:
            return True
        if statement in self.tests:
            return False
        is_home = self.block[statement] == self.block[self.answer]
        if is_home and self.position[statement] < self.position[self.answer]:
            return True
        # An example's `list = [1, 2]` must not hide what the answer calls by that name.
        is_data = not re.search(r"\b(?:import|def|lambda)\b", statement.code)
        if is_taken and is_data and name not in statement.names.reads:
            return False
        return statement.tree is not None or (is_home and not statement.is_cut_off)

    def _preference(self, statement: Statement) -> tuple[bool, bool, int, int]:
        distance = self.block[statement] - self.block[self.answer]
        is_shown = statement.is_aside and not (distance == 0 and self.answer.is_aside)
        is_whole = not statement.is_sketch and not (statement.is_cut_off and not statement.tree)
        # A helper given again further down is a correction, but a variable is an example's.
        if distance > 0 and statement.is_definition and self.block[statement] not in self.drafts:
            nearness = 3
        else:
            nearness = 2 if distance == 0 or statement.is_correction else int(distance < 0)
        return is_whole, not is_shown, nearness, self.position[statement]

    def _fillers(self, name: str, sources: list[Statement], traced: set[str]) -> list[Statement]:
        """The statements that may alter a name's object: loops, calls, registering decorators."""
        first = sources[0]
        is_variable = not (first.is_definition or first.is_import)
        found = []
        pending = [name]
        while pending:
            for s in self.readers[pending.pop()]:
                is_stale = self.block[s] in self.drafts and self.block[s] != self.block[first]
                if is_stale or self.entry_point in s.names.binds:
                    continue
                is_noisy = bool(s.names.calls & {"print", "assert"})
                if s.is_definition:
                    alters = bool(re.match(rf"@{name}\.|@\w", s.code)) and (
                        is_variable or s.code.startswith(f"@{name}.")
                    )
                elif name in s.names.changes:
                    alters = not first.is_import or isinstance(s.node, ast.Assign)
                else:
                    is_plain = (
                        isinstance(s.node, ast.Assign | ast.AnnAssign) and not s.names.changes
                    )
                    alters = is_variable and not is_noisy and not is_plain and "(" in s.code
                if alters and self._may_run(s) and self.block[s] >= self.block[first]:
                    found.append(s)
                if is_variable:  # it may be filled through a function or another name
                    pending += s.names.binds - traced
                    traced |= s.names.binds
        return found

    def _place(self, statement: Statement) -> tuple[int, int]:
        """The reply's order, but what comes in a later block moves to where it is needed."""
        position = self.position[statement]
        if statement.code.startswith("from __future__"):
            return -2, position
        if self.block[statement] > self.block[self.answer]:
            if statement.is_import:
                return -1, position
            if statement.is_definition:
                return self.home_position.get(
                    min(statement.names.binds, default=""), position
                ), position
        return position, position


def _index(
    statements: Iterable[Statement], names: Callable[[Statement], set[str]]
) -> defaultdict[str, list[Statement]]:
    index = defaultdict(list)
    for statement in statements:
        for name in names(statement):
            index[name].append(statement)
    return index
