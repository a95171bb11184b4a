"""A project's files, which are read only when they are wanted."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from redraft.errors import InputError
from redraft.lazy import lazy
from redraft.projects.sources import Commit, Entry, Source, blob_of

Changes = Mapping[str, bytes | None]  # by path; None removes a file


class Tree(Mapping[str, bytes]):
    """A source's files with some changes. It pickles without the source's contents."""

    def __init__(self, source: Source | None, changes: Mapping[str, bytes | None] = {}) -> None:
        self.source = source
        self.changes = changes

    def changed(self, changes: Changes) -> "Tree":
        tree = Tree(self.source, {**self.changes, **changes})
        vars(tree)["_of_source"] = self._of_source
        return tree

    def without(self, names: Iterable[str]) -> "Tree":
        return self.changed(dict.fromkeys(names))

    @lazy
    def _of_source(self) -> dict[str, Entry]:
        return self.source.entries() if self.source else {}

    @lazy
    def entries(self) -> dict[str, Entry]:
        entries = dict(self._of_source)
        for name, content in self.changes.items():
            before = entries.pop(name, None)
            if content is not None:
                is_executable = before is not None and before.mode == "executable"
                entries[name] = Entry("executable" if is_executable else "file", blob_of(content))
        if vars(self).get("digest", digest := _digest_of(entries)) != digest:
            raise InputError("a project's files have changed since its task was read")
        vars(self)["digest"] = digest
        return entries

    @lazy
    def digest(self) -> str:
        """The hash of every file's path, mode and content."""
        return _digest_of(self.entries)

    @lazy
    def executables(self) -> frozenset[str]:
        return frozenset(name for name, one in self.entries.items() if one.mode == "executable")

    def read(self, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yields many files, far faster than asking for each."""
        of_source = {}
        for name in names:
            entry = self.entries[name]
            if (content := self.changes.get(name)) is not None:
                yield name, content
            else:
                of_source[name] = entry
        if self.source and of_source:
            yield from zip(of_source, self.source.contents(of_source), strict=True)

    def text(self, name: str) -> str:
        """Returns a file of settings or notes, or nothing if there is none."""
        return self.texts([name])[0]

    def texts(self, names: Sequence[str]) -> list[str]:
        found = dict(self.read(filter(self.__contains__, names)))
        return [found.get(name, b"").decode("utf-8-sig", errors="replace") for name in names]

    def subtrees(self, mark: str) -> dict[str, "Tree"]:
        """Returns each folder of a commit that holds this file, as a tree of its own."""
        assert isinstance(self.source, Commit)
        tops = [name.removesuffix(f"/{mark}") for name in self if name.endswith(f"/{mark}")]
        trees = {top: Tree(replace(self.source, folder=top)) for top in tops}
        for top, tree in trees.items():  # so that git need not list each
            inside = (name for name in self if name.startswith(f"{top}/"))
            vars(tree)["_of_source"] = {name[len(top) + 1 :]: self.entries[name] for name in inside}
        return trees

    def __getitem__(self, name: str) -> bytes:
        [(_, content)] = self.read([name])
        return content

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"Tree({self.digest})"

    def __getstate__(self) -> dict[str, Any]:
        """Keeps all that a check needs, so that a worker lists no file once the layer is there."""
        kept = ("source", "changes", "digest", "executables")
        return {name: getattr(self, name) for name in kept}


def _digest_of(entries: Mapping[str, Entry]) -> str:
    lines = (f"{entry.mode} {entry.blob} {name}\0" for name, entry in sorted(entries.items()))
    return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()[:24]
