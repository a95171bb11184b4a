"""Chooses what a reply in another language than Python defines, without the model's own tests."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from redraft.extraction.ranking import Grade, best, code_blocks
from redraft.runtimes.languages import LANGUAGES
from redraft.runtimes.top_level import Item, flattened, one_by_one, split

_MAIN = frozenset(["main", "Main"])
_TEST = re.compile(
    r"Main|candidate|[tT]ests?([-_A-Z\d].*)?|.*([-_]t|T)ests?|run[-_]?[tT]est.*|prop_.*|spec"
)
_READS_INPUT = frozenset(["readline", "readLine", "readLines", "gets", "STDIN", "stdin"])
# What a demonstration does, and setting up a table does not.
_DEMONSTRATES = frozenset([
    "print", "println", "printf", "print_r", "var_dump", "echo", "puts", "pp", "say", "cat",
    "display", "displayln", "console", "Console", "System", "IO", "print_endline", "Printf",
    "read", "exit", "quit", "run-tests", "done_testing", "-main",
])  # fmt: skip
_USAGE_PASSES = 3  # a test may come before what it is built on


def answer_items(
    reply: str,
    language: str,
    entry_point: str,
    completed: Callable[[str], str],
    taken: frozenset[str] = frozenset(),
) -> list[Item]:
    """Returns the final answer, and what it needs from the reply's other blocks.

    `completed` puts a block that only continues the prompt together with it. `taken` are the names
    that the real tests define.
    """
    blocks = code_blocks(reply, LANGUAGES[language])
    if not blocks:
        return []
    contents = [split(block.code, language) for block in blocks]
    grades = [
        _grade(block.code, items, entry_point)
        for block, items in zip(blocks, contents, strict=True)
    ]
    chosen = best(blocks, grades, LANGUAGES[language])
    items = one_by_one(split(completed(blocks[chosen].code), language), language)
    others = [
        one_by_one(contents[number], language)
        for number in reversed(range(len(blocks)))
        if number != chosen and not blocks[number].is_aside
    ]
    items = _with_borrowed(items, others, entry_point)
    kept = _UsageFilter(items, entry_point, taken).without_usage()
    return _without_unused_imports(kept, items) if language == "go" else kept


def _grade(code: str, items: list[Item], entry_point: str) -> Grade:
    """Grades a block: it defines the entry point, only uses it, or does neither."""
    if any(item.kind != "import" and entry_point in item.names for item in flattened(items)):
        return Grade.WHOLE
    is_broken = not all(item.is_sound for item in items)
    signature = rf"(?<![\w.]){re.escape(entry_point)}\b[^;\n]*\s*\{{"
    if is_broken and re.search(signature, code):
        return Grade.WHOLE
    return Grade.EXAMPLE if any(entry_point in item.words for item in items) else Grade.PART


def _with_borrowed(items: list[Item], others: list[list[Item]], entry_point: str) -> list[Item]:
    """Adds the imports and helpers that the answer uses and that only another block has."""
    defined = {name for item in flattened(items) for name in item.names}
    used = {word for item in items for word in item.words}
    offered: list[Item] = []
    for block in others:
        new = [one for one in _on_offer(block, entry_point, used) if defined.isdisjoint(one.names)]
        defined.update(name for item in new if item.kind != "import" for name in item.names)
        offered = new + offered
    needed = _reached([*items, *offered], entry_point)
    borrowed = [
        replace(item, lead="\n", closing=item.closing + "\n")
        for item in offered
        if item.kind == "import" or not needed.isdisjoint(item.names)
    ]
    preamble = ("header", "directive", "import")
    first = next((at for at, item in enumerate(items) if item.kind not in preamble), 0)
    return [*items[:first], *borrowed, *items[first:]]


def _on_offer(block: Sequence[Item], entry_point: str, used: set[str]) -> list[Item]:
    """Returns what another block can lend to an answer that uses these words."""
    # What stands beside another version of the answer, or beside a call, may be an example's.
    holds_only_helpers = not any(entry_point in item.words for item in block)
    has_function = any(item.kind == "function" for item in block)

    def is_on_offer(item: Item) -> bool:
        match item.kind:
            case "function":
                return True
            case "import":
                return holds_only_helpers or not used.isdisjoint(item.names)
            case "variable":  # with no function, it is more likely a quoted line than a constant
                return holds_only_helpers and has_function
        return holds_only_helpers and item.kind in ("definition", "wrapper")

    return [one for one in _unwrapped(block, entry_point) if one.is_sound and is_on_offer(one)]


def _unwrapped(block: Sequence[Item], entry_point: str) -> list[Item]:
    """Replaces whatever defines the entry point by its other members."""
    items = []
    for item in block:
        if item.defines(entry_point):
            items += _unwrapped(item.members, entry_point)
        else:
            items.append(item)
    return items


def _reached(items: Sequence[Item], entry_point: str) -> set[str]:
    """Returns the entry point's name, all that its definition mentions, and so on."""
    mentions: dict[str, set[str]] = {}
    for item in flattened(items):
        members = [member for member in item.members if _MAIN.isdisjoint(member.names)]
        words = [member.words for member in members] if item.members else [item.words]
        for name in item.names:
            mentions.setdefault(name, set()).update(*words)
    found, pending = {entry_point}, [entry_point]
    while pending:
        new = mentions.get(pending.pop(), set()) - found - {"main"}
        found |= new
        pending += new
    return found


class _UsageFilter:
    """Drops the model's own tests, its `main`, and whatever only serves those."""

    def __init__(self, items: Sequence[Item], entry_point: str, taken: Collection[str]) -> None:
        self.items = items
        self.entry_point = entry_point
        self.taken = taken
        self.needed = _reached(items, entry_point)
        functions = [item for item in flattened(items) if item.kind == "function"]
        calling = {name for one in functions if entry_point in one.words for name in one.names}
        self.callers = calling - self.needed
        self.dropped: set[int] = set()  # by id, since two items may be equal
        self.dropped_names: set[str] = set()

    def without_usage(self) -> list[Item]:
        for _ in range(_USAGE_PASSES):
            for item in flattened(self.items):
                if id(item) not in self.dropped and self._is_usage(item):
                    self.dropped.add(id(item))
                    if item.kind != "import":
                        self.dropped_names.update(item.names)
        return self._kept(self.items)

    def _kept(self, items: Sequence[Item]) -> list[Item]:
        kept = (item for item in items if id(item) not in self.dropped)
        return [replace(item, members=tuple(self._kept(item.members))) for item in kept]

    def _is_usage(self, item: Item) -> bool:
        """Says whether an item only tests or demonstrates the answer."""
        if item.defines(self.entry_point) or item.kind in ("header", "directive"):
            return False
        if item.kind == "test" or (item.kind == "function" and _MAIN.intersection(item.names)):
            return True
        is_taken = any(name in self.taken for name in item.names)
        if item.kind == "import":
            return is_taken
        is_needed = not self.needed.isdisjoint(item.names)
        if item.kind in ("statement", "variable"):
            signs = {self.entry_point, *_READS_INPUT}
            if not is_needed:
                signs |= self.dropped_names | self.callers | _DEMONSTRATES
            return item.is_sound and not item.words.isdisjoint(signs)
        if is_needed:
            return False
        if is_taken or any(map(_TEST.fullmatch, item.names)):
            return True
        return item.kind == "function" and bool(item.words & (self.dropped_names - self.needed))


def _without_unused_imports(kept: Sequence[Item], whole: Sequence[Item]) -> list[Item]:
    """Drops each import that only dropped code used, which Go would refuse.

    One that nothing used is the model's own mistake, and stays.
    """
    unused = _words_used(whole) - _words_used(kept)
    return [item for item in kept if item.kind != "import" or unused.isdisjoint(item.names)]


def _words_used(items: Sequence[Item]) -> set[str]:
    return {word for item in items if item.kind != "import" for word in item.words}
