"""Chooses, of a problem's files, those that a model's cells may see."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from redraft.benchmarks.base import Workspace
from redraft.benchmarks.own.columns import Entry
from redraft.benchmarks.own.replacing import Target
from redraft.benchmarks.own.support import SHORTEST_TELLING_COPY, TEST_FILE, test_ids

_OF_TESTS = re.compile(
    r"(?:^|/)(?:(?:tests?|testing|test_?data|fixtures|_*snapshots_*)/|(?:conftest|tests?)\.py$)"
)


def workspace_of(entry: Entry, target: Target | None, files: Mapping[str, bytes]) -> Workspace:
    """Any file may hold expected values, so one is shown only where the problem points to it."""
    tests = {
        PurePosixPath(one.partition("::")[0])
        for column in ("pytest", "visible_pytest")
        for one in test_ids(entry, column)
    }
    reference = b"".join(entry.canonical_solution.encode().split())
    waiting = {
        name: content
        for name, content in files.items()
        if not (TEST_FILE.fullmatch(name) or PurePosixPath(name) in tests)
        if len(reference) < SHORTEST_TELLING_COPY or reference not in b"".join(content.split())
    }
    shown, folders, texts = {}, [".", "src"], [entry.prompt]
    if target:
        shown[target.module] = target.context.encode()
        folders.insert(0, target.import_from)
        texts.append(target.context)
    while texts:
        text = texts.pop()
        for name in [name for name in waiting if _is_shown(name, text, target)]:
            shown[name] = waiting.pop(name)
            if name.endswith(".py"):
                texts.append(shown[name].decode(errors="replace"))
    return Workspace(entry.environment, shown, tuple(folders))


def _is_shown(name: str, text: str, target: Target | None) -> bool:
    path = PurePosixPath(name)
    if _OF_TESTS.search(name):
        return not name.endswith(".py") and _mentions(text, name)
    if path.suffix != ".py":
        return _mentions(text, path.name)
    if target and path.is_relative_to(target.package):
        return True
    module = path.parent.name if path.stem == "__init__" else path.stem
    return _mentions(text, module)


def _mentions(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text))
