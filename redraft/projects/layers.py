"""Keeps the layers of projects in the cache folder. Each is made once, whole or not at all."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from redraft.errors import NotReady
from redraft.paths import cache_dir
from redraft.projects.sources import Entry
from redraft.projects.trees import Tree
from redraft.sandbox.users import LAYERS_OWNER

# Every source file has this time, so that a build is always newer. Zip files need 1980 or later.
SOURCE_TIME = 946_684_800


def projects_dir() -> Path:
    return (cache_dir() / "projects").resolve()


def layer_path(kind: str, identity: object) -> Path:
    """Returns where a layer is kept. The `repr` of `identity` must say all that it depends on."""
    return projects_dir() / kind / hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]


def layer(kind: str, identity: object, fill: Callable[[Path], None]) -> Path:
    """Returns a layer, for which `fill` is given an empty folder unless it is there already."""
    folder = layer_path(kind, identity)
    if folder.is_dir():
        return folder
    try:
        projects_dir().mkdir(mode=0o700, parents=True, exist_ok=True)  # the code may be private
        folder.parent.mkdir(exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():  # else another process has made it meanwhile
                draft = folder.with_suffix(".draft")
                shutil.rmtree(draft, ignore_errors=True)  # what an interrupted command left
                draft.mkdir()
                fill(draft)
                _hand_over(draft)
                draft.rename(folder)
    except OSError as error:
        raise NotReady(f"cannot prepare a project in {folder.parent}: {error}") from error
    return folder


def files_layer(tree: Tree, name: str) -> Path:
    """Returns the layer that has a tree's files in the folder `name`."""
    return layer("files", (tree.digest, name), lambda draft: _write_tree(tree, draft / name))


def _write_tree(tree: Tree, root: Path) -> None:
    """Links each file to the one copy that all trees share, and reads only the new ones."""
    copies = {name: _shared_copy(name, entry) for name, entry in tree.entries.items()}
    folders = {root, *((root / name).parent for name in tree)}
    for folder in folders | {copy.parent for copy in copies.values()}:
        folder.mkdir(parents=True, exist_ok=True)
    for name, content in tree.read(name for name in tree if not os.path.lexists(copies[name])):
        _save(copies[name], tree.entries[name], content)
    for name, copy in copies.items():
        os.link(copy, root / name, follow_symlinks=False)


def _shared_copy(name: str, entry: Entry) -> Path:
    # With the name, since two files of one project must not be the same file.
    key = hashlib.sha256(ascii((name, *entry)).encode()).hexdigest()
    return projects_dir() / "shared" / key[:2] / key[2:32]


def _save(path: Path, entry: Entry, content: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with open(descriptor, "wb") as file:
        file.write(content)
    os.chmod(draft, 0o755 if entry.mode == "executable" else 0o644)
    if entry.mode == "link":
        os.unlink(draft)
        os.symlink(content, draft)
    os.utime(draft, (SOURCE_TIME, SOURCE_TIME), follow_symlinks=False)
    os.replace(draft, path)


def _hand_over(top: Path) -> None:
    """Lets a sandbox's user read all of a layer and, in an overlay, change it."""
    is_root = os.geteuid() == 0
    paths = [str(top)]
    for folder, folders, files in os.walk(top):
        paths += (os.path.join(folder, name) for name in (*folders, *files))
    for path in paths:
        found = os.lstat(path)
        wanted = 0o755 if found.st_mode & 0o100 else 0o644
        if not os.path.islink(path) and found.st_mode & wanted != wanted:
            os.chmod(path, wanted)
        if is_root and found.st_uid != LAYERS_OWNER:
            os.lchown(path, LAYERS_OWNER, LAYERS_OWNER)
