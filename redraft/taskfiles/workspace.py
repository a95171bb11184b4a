"""Chooses, of a problem's files, those that a model's cells may see."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from redraft.benchmarks.base import Workspace
from redraft.suites.pytests import Pytest
from redraft.taskfiles.building import OwnProblem
from redraft.taskfiles.columns import Entry
from redraft.taskfiles.python_code import without_hidden_tests
from redraft.taskfiles.replacing import Target
from redraft.taskfiles.support import (
    SHORTEST_TELLING_COPY,
    TEST_FILE,
    files_of,
    is_of_tests,
    named_tests,
)


def workspace_of(entry: Entry, target: Target | None, files: Mapping[str, bytes]) -> Workspace:
    """Any file may hold expected values, so one is shown only where the problem points to it."""
    tests = named_tests(entry, "pytest") | named_tests(entry, "visible_pytest")
    reference = b"".join(entry.canonical_solution.encode().split())
    waiting = {
        name: content
        for name, content in files.items()
        if not (TEST_FILE.fullmatch(name) or name in tests)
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


def project_workspace(own: OwnProblem) -> Workspace:
    """The project, and of its tests the visible ones, with the helpers and data that they name."""
    assert own.edits
    hidden = named_tests(own.entry, "pytest")
    suites = [(s.suite, s.visible) for s in own.suite.stages if isinstance(s.suite, Pytest)]
    shown = {n: text for n, text in own.files.items() if not (is_of_tests(n) or n in hidden)}
    texts = []
    for suite in (suite for suite, is_visible in suites if is_visible):
        for name in {name for test in suite.tests for name in files_of(test, suite.files)}:
            named = [test for test in suite.visible or () if name in files_of(test, suite.files)]
            source = suite.files[name]
            if suite.visible is not None and all("::" in test for test in named):
                source = without_hidden_tests(source, [test.partition("::")[2] for test in named])
            shown[name] = source
            texts.append(source.decode(errors="replace"))
    waiting = {n: text for n, text in own.files.items() if n not in shown and n not in hidden}
    for name, path in ((name, PurePosixPath(name)) for name in waiting):
        is_named = any(
            _mentions(t, path.stem if path.suffix == ".py" else path.name) for t in texts
        )
        is_loaded = bool(texts) and path.name in ("conftest.py", "__init__.py")
        if name in own.edits.context or ((is_named or is_loaded) and not TEST_FILE.fullmatch(name)):
            shown[name] = waiting[name]
    return Workspace(own.entry.environment, shown, suites[0][0].import_from, own.edits)


def _is_shown(name: str, text: str, target: Target | None) -> bool:
    path = PurePosixPath(name)
    if is_of_tests(name):
        return not name.endswith(".py") and _mentions(text, name)
    if path.suffix != ".py":
        return _mentions(text, path.name)
    if target and path.is_relative_to(target.package):
        return True
    module = path.parent.name if path.stem == "__init__" else path.stem
    return _mentions(text, module)


def _mentions(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text))
