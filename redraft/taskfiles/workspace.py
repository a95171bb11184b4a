"""Chooses, of a problem's files, those that a model's cells may see.

Any file of the tests may hold expected values. Which files are theirs follows from where the row's
tests lie and from what they use, and not from what a folder is called.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from redraft.benchmarks.problem import Workspace
from redraft.extraction.project_edits import ProjectEdits
from redraft.runtimes.environments import Environment
from redraft.suites.pytests.suite import Pytest
from redraft.taskfiles.copies import holding
from redraft.taskfiles.links import imported_by, named_in, source_of
from redraft.taskfiles.pytest_files import (
    TEST_FILE,
    Files,
    files_of,
    loaded_before,
    without_hidden_tests,
)
from redraft.taskfiles.stages import PytestStage

_OTHER_TEST_FILES = ("conftest.py", "test.py", "tests.py")


class Outline(NamedTuple):
    """The module in which the answer replaces something, as a model may see it."""

    name: str
    text: str
    package: PurePosixPath


def prompted_workspace(
    *,
    environment: Environment | None,
    files: Files,
    tests: Collection[str],
    prompt: str,
    reference: str,
    outline: Outline | None = None,
) -> Workspace:
    """Returns the files that the prompt points to, with the package that the answer goes into."""
    import_from: tuple[str, ...] = (".", "src")
    shown: dict[str, bytes] = {}
    if outline:
        import_from = (str(outline.package.parent), *import_from)
        shown[outline.name] = outline.text.encode()
        prompt = f"{prompt}\n{outline.text}"
    files = _without(files, holding(files, [reference]))
    source = {*shown, *imported_by(shown, files, import_from)}
    of_tests = _files_of_tests(files, tests, source)
    others = _without(files, of_tests)

    words = set(re.findall(r"[\w-]+", prompt))
    for name, content in _modules(others).items():
        is_in_package = outline and PurePosixPath(name).is_relative_to(outline.package)
        if is_in_package or _module_name(name) in words:
            shown[name] = content
    shown |= _only(others, imported_by(shown, others, import_from))
    shown |= _only(others, named_in(f"{prompt}\n{source_of(shown)}", _data(others)))
    shown |= _only(files, _given_by_path(prompt, _data(of_tests)))
    return Workspace(environment, shown, import_from)


def project_workspace(
    *,
    environment: Environment | None,
    files: Files,
    tests: Collection[str],
    prompt: str,
    edits: ProjectEdits,
    packages: Sequence[PurePosixPath],
    stages: Sequence[PytestStage],
) -> Workspace:
    """Returns the project, and its visible tests with the helpers and data that they name."""
    import_from = stages[0].suite.import_from
    test_files: dict[str, bytes] = {}  # with those that are written out in the row
    for stage in stages:
        test_files |= _test_files(stage.suite)
    source = {*edits.files, *imported_by(_only(files, edits.files), files, import_from)}
    of_tests = _files_of_tests(files, tests, source)
    test_code = _only(files, of_tests) | test_files
    project = _without(files, of_tests)
    used_by_tests = _used_only_by_tests(test_code, project, source, packages, import_from)

    shown = _without(project, used_by_tests)
    shown |= _only(files, [*edits.files, *edits.context])
    visible = _visible_tests(stage.suite for stage in stages if stage.visible)
    helpers = _without(files, {*test_files, *filter(_is_test_file, files)})
    shown |= _only(helpers, _used_by(visible, helpers, import_from))
    shown |= _only(helpers, _given_by_path(prompt, _data(helpers)))
    for name in visible:
        shown |= _only(files, loaded_before(name))
    return Workspace(environment, shown | visible, import_from, edits)


def _used_only_by_tests(
    test_code: Files,
    project: Files,
    source: Collection[str],
    packages: Sequence[PurePosixPath],
    import_from: Sequence[str],
) -> set[str]:
    """Returns the helpers and data that the tests keep outside their own folders.

    A module of a package that is being edited is never one.
    """
    own_code = {
        name: content
        for name, content in _modules(project).items()
        if name in source or any(map(PurePosixPath(name).is_relative_to, packages))
    }
    used = _used_by(test_code, _without(project, own_code), import_from)
    used |= _in_folders_named(test_code, project, source)
    return used - _used_by(own_code, project, import_from)


def _files_of_tests(files: Files, tests: Collection[str], source: Collection[str]) -> set[str]:
    """Returns the files of tests, and all that share a folder with one but with none of `source`.

    `tests` are the files and folders that the row names for pytest.
    """
    test_files = {name for name in files if name in tests or _is_test_file(name)}
    folders = _folders_of(test_files) | set(map(PurePosixPath, tests))
    folders -= {PurePosixPath(), *_folders_of(source)}
    return test_files | _within(folders, files)


def _used_by(code: Files, files: Files, import_from: Sequence[str]) -> set[str]:
    """Returns those of `files` that the code imports, and the data that it names."""
    return imported_by(code, files, import_from) | named_in(source_of(code), _data(files))


def _in_folders_named(code: Files, files: Files, source: Collection[str]) -> set[str]:
    """Returns the data in those folders that the code names, and that hold none of `source`."""
    data = _data(files)
    folders = _folders_of(data) - {PurePosixPath(), *_folders_of(source)}
    named = named_in(source_of(code), map(str, folders))
    return _within(set(map(PurePosixPath, named)), data)


def _given_by_path(prompt: str, names: Iterable[str]) -> list[str]:
    """Returns the files that the prompt names by their whole path, which hands them over."""
    return [name for name in named_in(prompt, names) if name in prompt]


def _visible_tests(suites: Iterable[Pytest]) -> dict[str, bytes]:
    """Returns the files of the visible stages, each without its hidden tests."""
    visible = {}
    for suite in suites:
        for name, source in _test_files(suite).items():
            ids = [one for one in suite.visible or () if name in files_of(one, suite.files)]
            is_wholly_visible = suite.visible is None or any("::" not in one for one in ids)
            if not is_wholly_visible:
                source = without_hidden_tests(source, [one.partition("::")[2] for one in ids])
            visible[name] = source
    return visible


def _test_files(suite: Pytest) -> dict[str, bytes]:
    return _only(suite.files, [name for one in suite.tests for name in files_of(one, suite.files)])


def _is_test_file(name: str) -> bool:
    return bool(TEST_FILE.fullmatch(name)) or PurePosixPath(name).name in _OTHER_TEST_FILES


def _module_name(name: str) -> str:
    path = PurePosixPath(name)
    return path.parent.name if path.stem == "__init__" else path.stem


def _folders_of(names: Iterable[str]) -> set[PurePosixPath]:
    return {folder for name in names for folder in PurePosixPath(name).parents}


def _within(folders: set[PurePosixPath], names: Iterable[str]) -> set[str]:
    return {name for name in names if not folders.isdisjoint(PurePosixPath(name).parents)}


def _modules(files: Files) -> dict[str, bytes]:
    return {name: content for name, content in files.items() if name.endswith(".py")}


def _data(names: Iterable[str]) -> list[str]:
    """Returns the names of the files that are not Python."""
    return [name for name in names if not name.endswith(".py")]


def _only(files: Files, names: Iterable[str]) -> dict[str, bytes]:
    return {name: files[name] for name in sorted(names) if name in files}


def _without(files: Files, names: Collection[str]) -> dict[str, bytes]:
    return {name: content for name, content in files.items() if name not in names}
