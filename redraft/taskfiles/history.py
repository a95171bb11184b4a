"""Turns commits of a git repository into problems with edits."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from redraft.data.text import read_text
from redraft.errors import InputError
from redraft.paths import write_file
from redraft.taskfiles.editable import SETTINGS_FILE
from redraft.taskfiles.placeholder import PROMPT
from redraft.taskfiles.pytest_files import TEST_FILE, is_named_like_tests

_DRAFT_HEADING = "The commit's message, as a draft of the prompt. It may give the fix away:"
_NOT_SOURCE = re.compile(r"(?:docs?|examples?|benchmarks?|bench|scripts)/")
# A link could lead out of the copy, and the patch is made for the files as they are stored.
_GIT = (
    *("git", "--literal-pathspecs", "-c", "core.quotePath=false"),
    *("-c", "core.symlinks=false", "-c", "core.autocrlf=false"),
)
_DIFF = ("diff-tree", "--no-renames", "--no-ext-diff", "--no-textconv")


class Repository:
    """A git repository, which is only read."""

    def __init__(self, path: Path) -> None:
        self._path = path  # until git has said where its top is
        self._path = Path(self.text("rev-parse", "--show-toplevel"))

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).strip()

    def run(self, *arguments: str, environment: Mapping[str, str] = {}) -> bytes:
        try:
            done = subprocess.run(
                [*_GIT, "-C", self._path, *arguments],
                capture_output=True,
                env=os.environ | dict(environment),
            )
        except OSError as error:
            raise InputError(f"cannot run git: {error.strerror}") from error
        if done.returncode:
            raise InputError(f"git, in {self._path}: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    def copy(self, commit: str, folder: Path, paths: Sequence[str] = ("--all",)) -> None:
        """Copies a commit's files through an index of its own, so that the user's is left alone."""
        with tempfile.TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.run("read-tree", commit, environment=index)
            self.run("checkout-index", "--force", f"--prefix={folder}/", *paths, environment=index)


class Fix(NamedTuple):
    """A commit that changes both Python source and its tests."""

    commit: str
    parent: str
    sources: list[str]  # that it changes
    tests: list[str]  # the files of tests that it adds or changes
    of_tests: dict[str, bool]  # those, with their helpers and data: whether each still exists

    @property
    def name(self) -> str:
        """Its problem's id, and the name of its folder."""
        return self.commit[:10]

    @property
    def patch_name(self) -> str:
        return f"{self.name}.patch"


def add_commits(repository: Path, revisions: Sequence[str], task: Path) -> list[Path]:
    """Adds a problem for each commit to the task file, or else none. Returns what it wrote."""
    git = Repository(repository)
    fixes = [_fix_of(git, revision) for revision in revisions]
    earlier = read_text(task) if task.exists() else ""
    if re.search(r"(?m)^[^-#\s]", earlier):
        raise InputError(f"{task} is no plain list of problems, so none can be added to it")
    paths = [task.parent / name for fix in fixes for name in (fix.name, fix.patch_name)]
    for path in paths:
        if path.exists():
            raise InputError(f"{path} exists already")
        if paths.count(path) > 1:
            raise InputError(f"--commit names {path.name} twice")

    try:
        for fix in fixes:
            _write_files(git, fix, task.parent.resolve())
        entries = [earlier.rstrip(), *(_entry(git, fix) for fix in fixes)]
        write_file(task, "\n\n".join(filter(None, entries)) + "\n")
    except BaseException:
        for fix in fixes:
            shutil.rmtree(task.parent / fix.name, ignore_errors=True)
            (task.parent / fix.patch_name).unlink(missing_ok=True)
        raise
    return [task, *paths]


def _fix_of(git: Repository, revision: str) -> Fix:
    commit = git.text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    parents = git.text("rev-parse", f"{commit}^@").split()
    if not parents:
        raise InputError(f"{revision} has no parent here, so there is no code before it")
    listed = git.text(*_DIFF, "-r", "--name-status", "-z", parents[0], commit).split("\0")
    statuses = dict(zip(listed[1::2], listed[::2], strict=False))  # by path

    of_tests = {name: one != "D" for name, one in statuses.items() if is_named_like_tests(name)}
    tests = [name for name, exists in of_tests.items() if exists and _holds_tests(name)]
    sources = [name for name in statuses if name not in of_tests and _is_source(name)]
    if not (tests and sources):
        lacking = "Python source" if tests else "file of tests"
        raise InputError(f"{revision} changes no {lacking}, so it cannot be made a task")
    return Fix(commit, parents[0], sources, tests, of_tests)


def _holds_tests(name: str) -> bool:
    return bool(TEST_FILE.fullmatch(name)) or name.endswith("tests.py")


def _is_source(name: str) -> bool:
    return name.endswith(".py") and not (SETTINGS_FILE.search(name) or _NOT_SOURCE.match(name))


def _write_files(git: Repository, fix: Fix, folder: Path) -> None:
    """Writes the parent's code with the commit's tests, and the patch of its source."""
    root = folder / fix.name
    git.copy(fix.parent, root)
    for name in fix.of_tests:
        (root / name).unlink(missing_ok=True)
    git.copy(fix.commit, root, ["--", *(name for name, exists in fix.of_tests.items() if exists)])
    patch = git.run(*_DIFF, "-p", fix.parent, fix.commit, "--", *fix.sources)
    write_file(folder / fix.patch_name, patch)


def _entry(git: Repository, fix: Fix) -> str:
    """Returns the problem as YAML, below the commit's message as a comment."""
    message = git.text("log", "-1", "--format=%B", fix.commit).splitlines()
    printable = ("".join(filter(str.isprintable, line)) for line in [_DRAFT_HEADING, *message])
    comment = [f"# {line}".rstrip() for line in printable]
    row = {
        "task_id": fix.name,
        "prompt": PROMPT,
        "root": fix.name,
        "files": ["."],
        "edit": fix.sources,
        "pytest": fix.tests,
        "canonical_patch": fix.patch_name,
    }
    as_yaml = yaml.safe_dump([row], sort_keys=False, allow_unicode=True, width=100)
    return "\n".join([*comment, as_yaml.rstrip()])
