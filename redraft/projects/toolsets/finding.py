"""Finds whether a project's command uses a language, and which manifests it works from."""

import posixpath
import re
import tomllib
from collections.abc import Collection
from typing import Any

from redraft.errors import InputError
from redraft.projects.toolsets.base import Needs
from redraft.projects.trees import Tree
from redraft.runtimes.languages import language_key

_RECIPES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
_NOT_OWN = {"node_modules", "vendor", "testdata", "fixtures", "target"}


def uses(needs: Needs, languages: Collection[str], programs: str) -> bool:
    """Says whether the row names a language, or its command runs what matches `programs`."""
    if needs.language and language_key(needs.language) in languages:
        return True
    return bool(re.search(rf"(?<![\w.-])(?:{programs})(?![\w./-])", commands(needs)))


def commands(needs: Needs) -> str:
    """Returns the command, with the project's own shell scripts and recipes that it starts."""
    words = _words(needs.command)
    recipes = [name for word in words for name in _RECIPES.get(word, ()) if name in needs.tree]
    named = needs.tree.read(word for word in words if word in needs.tree)
    scripts = [
        content
        for name, content in named
        if name.endswith(".sh") or re.match(rb"#!.*\b(ba|z|da)?sh\b", content)
    ]
    texts = b"\n".join([*scripts, *(needs.tree[name] for name in recipes)])
    uncommented = re.sub(r"(?m)^\s*#.*", "", texts.decode(errors="replace"))
    return f"{needs.command}\n{uncommented}"


def folders_with(tree: Tree, manifest: str) -> list[str]:
    """Returns each folder of the project's own that has this file. The root is `.`."""
    paths = (name.split("/") for name in tree if posixpath.basename(name) == manifest)
    return sorted("/".join(parts[:-1]) or "." for parts in paths if _NOT_OWN.isdisjoint(parts))


def working_folders(needs: Needs, manifest: str) -> list[str]:
    """Returns the root and the folders that the command names, or else the topmost, of those
    with this manifest."""
    folders = folders_with(needs.tree, manifest)
    named = {
        word.removesuffix(f"/{manifest}").removesuffix("/...") for word in _words(needs.command)
    }
    chosen = [folder for folder in folders if folder == "." or folder in named]
    return chosen or [one for one in folders if not any(one.startswith(f"{up}/") for up in folders)]


def inside(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def with_and_without_changes(tree: Tree, manifests: Collection[str]) -> list[Tree]:
    """Returns the tree and, if its changes touch a manifest, the tree as an answer finds it."""
    is_touched = any(posixpath.basename(name) in manifests for name in tree.changes)
    return [tree, Tree(tree.source)] if is_touched and tree.source else [tree]


def read_toml(tree: Tree, name: str) -> dict[str, Any]:
    """Returns a file's tables, or none if the project has no such file."""
    try:
        return tomllib.loads(tree.text(name))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"the project's {name} is not valid TOML: {error}") from error


def _words(command: str) -> list[str]:
    return [posixpath.normpath(word) for word in re.findall(r"[^\s;&|()<>='\"]+", command)]
