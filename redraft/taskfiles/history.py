"""Turns a commit of a git repository into a task with edits."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from redraft.data.text import read_text
from redraft.errors import InputError
from redraft.paths import write_file
from redraft.taskfiles.editing import SETTINGS
from redraft.taskfiles.support import TEST_FILE, is_of_tests

PROMPT = "This project has a bug, or lacks something that its tests need. Find it, and fix it."
_NOT_SOURCE = re.compile(r"(?:docs?|examples?|benchmarks?|bench|scripts)/")


class Repository:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._path = Path(self.text("rev-parse", "--show-toplevel"))

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).strip()

    def run(self, *arguments: str, environment: Mapping[str, str] = {}) -> bytes:
        # A link could lead out of the copy, and the patch is made for the files as they are stored.
        settings = ("core.symlinks=false", "core.autocrlf=false", "core.quotePath=false")
        command = ["git", "--literal-pathspecs", *(f for one in settings for f in ("-c", one))]
        try:
            done = subprocess.run(
                [*command, "-C", self._path, *arguments],
                capture_output=True,
                env=os.environ | dict(environment),
            )
        except OSError as error:
            raise InputError(f"cannot run git: {error.strerror}") from error
        if done.returncode:
            raise InputError(f"git, in {self._path}: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    def copy(self, commit: str, folder: Path, paths: Sequence[str] = ("--all",)) -> None:
        """Through an index of its own, so that the user's is left alone."""
        with tempfile.TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.run("read-tree", commit, environment=index)
            self.run("checkout-index", "--force", f"--prefix={folder}/", *paths, environment=index)


def add_commit(path: Path, revision: str, task: Path) -> list[Path]:
    """Adds a problem to the task file, and gives what it wrote."""
    git = Repository(path)
    commit = git.text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    if not (parents := git.text("rev-parse", f"{commit}^@").split()):
        raise InputError(f"{revision} has no parent here, so there is no code before it")
    between = ("--no-renames", "--no-ext-diff", "--no-textconv", parents[0], commit)
    listed = git.text("diff-tree", "-r", "--name-status", "-z", *between).strip("\0").split("\0")
    changes = dict(zip(listed[1::2], listed[::2], strict=False))
    of_tests = [name for name in changes if is_of_tests(name)]
    kept = [name for name in of_tests if changes[name] != "D"]
    tests = [name for name in kept if TEST_FILE.fullmatch(name) or name.endswith("tests.py")]
    sources = [
        name
        for name in changes
        if name.endswith(".py")
        and not (name in of_tests or SETTINGS.search(name) or _NOT_SOURCE.match(name))
    ]
    if not (tests and sources):
        lacking = "Python source" if tests else "file of tests"
        raise InputError(f"{revision} changes no {lacking}, so it cannot be made a task")

    name = commit[:10]
    root, patch = task.parent.resolve() / name, task.parent / f"{name}.patch"
    earlier = read_text(task) if task.exists() else ""
    if root.exists() or patch.exists():
        raise InputError(f"{root} exists already")
    if re.search(r"(?m)^[^-#\s]", earlier):
        raise InputError(f"{task} is no plain list of problems, so none can be added to it")
    row = {"task_id": name, "prompt": PROMPT, "root": name, "files": ["."], "edit": sources}
    row |= {"pytest": tests, "canonical_patch": patch.name}
    message = git.text("log", "-1", "--format=%B", commit).splitlines()
    draft = ["The commit's message, as a draft of the prompt. It may give the fix away:", *message]
    comment = "".join(
        f"# {''.join(filter(str.isprintable, line))}".rstrip() + "\n" for line in draft
    )
    try:
        git.copy(parents[0], root)
        for gone in of_tests:
            (root / gone).unlink(missing_ok=True)
        git.copy(commit, root, ["--", *kept])
        write_file(patch, git.run("diff-tree", "-p", *between, "--", *sources))
        entry = comment + yaml.safe_dump([row], sort_keys=False, allow_unicode=True, width=100)
        write_file(task, f"{earlier.rstrip()}\n\n{entry}".lstrip("\n"))
    except BaseException:
        shutil.rmtree(root, ignore_errors=True)
        patch.unlink(missing_ok=True)
        raise
    return [task, task.parent / name, patch]
