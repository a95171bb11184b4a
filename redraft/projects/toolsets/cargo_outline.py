"""A Rust project's outline: manifests that keep its dependencies, and need none of its code."""

import json
import posixpath
from fnmatch import fnmatchcase
from typing import Any

from redraft.projects.toolsets.finding import inside, read_toml
from redraft.projects.trees import Tree

MANIFEST, LOCK = "Cargo.toml", "Cargo.lock"
# No project has this source, so cargo never takes what it built from it for the project's own.
EMPTY_SOURCE = "redraft-outline.rs"
Manifest = dict[str, Any]
_KINDS = ("dependencies", "dev-dependencies", "build-dependencies")
_KINDS_WRITTEN = (*_KINDS, "dev_dependencies", "build_dependencies")
_KEPT = (*_KINDS_WRITTEN, "target", "features", "patch", "replace", "profile", "cargo-features")
_KEPT_OF_PACKAGE = ("name", "version", "edition", "resolver", "workspace")


def manifests_from(tree: Tree, top: str) -> dict[str, Manifest]:
    """Returns by folder the manifests of a package or workspace, and of all that it leads to."""
    folders = [posixpath.dirname(name) or "." for name in tree if name.endswith(MANIFEST)]
    found: dict[str, Manifest] = {}
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        if folder in found or inside(folder, MANIFEST) not in tree:
            continue
        manifest = found[folder] = read_toml(tree, inside(folder, MANIFEST))
        paths = [one["path"] for one in requirements(manifest) if "path" in one]
        waiting += (inside(folder, path) for path in paths)
        for pattern in manifest.get("workspace", {}).get("members", ()):
            wanted = inside(folder, pattern)
            level = (one for one in folders if one.count("/") == wanted.count("/"))
            waiting += (one for one in level if fnmatchcase(one, wanted))
        if "workspace" not in manifest:  # cargo looks for its workspace in the folders above
            waiting += (one for one in folders if folder.startswith(f"{one}/") or one == ".")
    return dict(sorted(found.items()))


def requirements(manifest: Manifest) -> list[Manifest]:
    """Returns what a manifest says of each dependency."""
    holders = [manifest, manifest.get("workspace", {}), *manifest.get("target", {}).values()]
    tables = [holder.get(kind, {}) for holder in holders for kind in _KINDS_WRITTEN]
    tables += [*manifest.get("patch", {}).values(), manifest.get("replace", {})]
    entries = (entry for table in tables for entry in table.values())
    return [entry if isinstance(entry, dict) else {"version": entry} for entry in entries]


def outline(tree: Tree, manifests: dict[str, Manifest]) -> dict[str, bytes]:
    """Returns the files of an outline."""
    files = dict(tree.read(sorted({inside(folder, LOCK) for folder in manifests} & set(tree))))
    # Then nothing refers to its name, and projects that differ only in that have one outline.
    is_alone = len(manifests) == 1 and not files
    for folder, manifest in manifests.items():
        kept = {key: manifest[key] for key in _KEPT if manifest.get(key)}
        if "workspace" in manifest:
            kept["workspace"] = _without(manifest["workspace"], "metadata", "lints")
        if package := manifest.get("package") or manifest.get("project"):
            kept["package"] = {key: package[key] for key in _KEPT_OF_PACKAGE if key in package}
            if is_alone and not any("path" in one for one in requirements(manifest)):
                kept["package"] |= {"name": "outline", "version": "0.0.0"}
            is_macro = manifest.get("lib", {}).get("proc-macro", False)
            kept["lib"] = {"path": EMPTY_SOURCE, "proc-macro": is_macro}
            files[inside(folder, EMPTY_SOURCE)] = b""
        lines = (f"{json.dumps(key)} = {_as_toml(value)}\n" for key, value in kept.items())
        files[inside(folder, MANIFEST)] = "".join(lines).encode()
    return files


def _without(table: Manifest, *keys: str) -> Manifest:
    return {key: value for key, value in table.items() if key not in keys}


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_as_toml(key)} = {_as_toml(one)}" for key, one in sorted(value.items()))
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
