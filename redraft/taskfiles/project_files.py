"""The files of a row's project, from a folder or a commit, without those that hold an answer."""

import os
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from redraft.errors import InputError
from redraft.projects.git import Repository
from redraft.projects.patterns import matching
from redraft.projects.sources import Commit, Folder
from redraft.projects.trees import Changes, Tree
from redraft.taskfiles.copies import holding_each
from redraft.taskfiles.root import Root
from redraft.taskfiles.support import Support

_WHOLE_HASH = re.compile(r"[0-9a-f]{40}")


class ProjectFiles(NamedTuple):
    tree: Tree  # as the model finds it
    tests: Changes  # the hidden ones
    later: Tree | None = None  # as the commit leaves it
    date: datetime | None = None
    left_out: tuple[str, ...] = ()  # for holding a reference


def from_folder(root: Root, test_files: Iterable[str], support: Support) -> ProjectFiles:
    """Returns a folder's project. Every row of the task must have been read by now."""
    if not root.folder.is_dir():
        raise root.origin.error("root", f"there is no folder {root.folder}")
    if root.folder not in support.projects:
        support.projects[root.folder] = _shown_part(root, support)
    tree, left_out = support.projects[root.folder]
    patterns = [root.name_of("test_files", written) for written in test_files]
    tests = support.gather(root, [("test_files", one) for one in patterns])
    for name in matching(support.project_names(root), patterns):  # with those that begin with a dot
        if name not in tests and (root.folder / name).is_file():
            tests[name] = support.read_bytes(root.folder / name)
    return ProjectFiles(tree, tests, left_out=left_out)


def _shown_part(root: Root, support: Support) -> tuple[Tree, tuple[str, ...]]:
    """Returns a folder without any row's tests or reference, and the copies of those references."""
    names = support.project_names(root)
    withheld = set(matching(set(names), _inside(root, support.hidden_paths)))
    tree = Tree(Folder(root.folder, tuple(name for name in names if name not in withheld)))
    patches = [patch for patch in support.patches if patch.text]
    found = holding_each(tree.read(tree), [list(patch.telling_texts()) for patch in patches])
    # A file that a patch is for holds no copy: it may be a later version of another row's project.
    copies = sorted({name for name, number in found if name not in patches[number].touched})
    return tree.without(copies), tuple(copies)


def commit_named(root: Root, revision: str) -> str:
    """Returns the whole hash. Git is not asked if that is how it was written."""
    if _WHOLE_HASH.fullmatch(revision):
        return revision
    return _resolved(root, revision)


def from_commit(
    root: Root, commit: str, test_files: Iterable[str], support: Support
) -> ProjectFiles:
    """Returns the project of a commit's first parent, with the commit's own tests."""
    repository = Repository(root.folder)
    _resolved(root, commit)
    parent, *_ = [*repository.text("log", "-1", "--format=%P", commit, "--").split(), None]
    if parent is None:
        raise root.origin.error("commit", f"{commit} has no parent in {root.folder}")
    folder = repository.text("rev-parse", "--show-prefix").rstrip("/")
    source = Commit(repository, commit, folder)
    before, after = Tree(Commit(repository, parent, folder)), Tree(source)

    tests: dict[str, bytes | None] = {}
    names = before.keys() | after.keys()
    for written in test_files:
        found = matching(names, [root.name_of("test_files", written)])
        if not found:
            raise root.origin.error("test_files", f"the commit {commit[:12]} has no {written}")
        tests |= {name: None for name in found if name not in after}
        files = [name for name in found if name in after and after.entries[name].mode != "link"]
        tests |= after.read(files)
    own_texts = [support.task_path, *(patch.path for patch in support.patches if patch.path)]
    committed = matching(before, (name for name in _inside(root, own_texts) if name != "."))
    return ProjectFiles(before.without(committed), tests, after, source.date())


def _resolved(root: Root, revision: str) -> str:
    try:
        return Repository(root.folder).commit_of(revision)
    except InputError as error:
        complaint = f"there is no commit {revision} in {root.folder} ({error})"
        raise root.origin.error("commit", complaint) from error


def _inside(root: Root, paths: Iterable[Path]) -> list[str]:
    """Returns the names of those paths or patterns that lie in the root."""
    inside = (path for path in paths if path.is_relative_to(root.folder))
    return list(dict.fromkeys(Path(os.path.relpath(one, root.folder)).as_posix() for one in inside))
