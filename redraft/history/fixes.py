"""Sorts a commit's changes into a fix and its tests."""

import glob
import hashlib
import os
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from redraft.errors import InputError
from redraft.extraction.edits.diffs import parts_of
from redraft.history.walking import Logged
from redraft.lazy import lazy
from redraft.projects.git import Repository
from redraft.projects.roles import CODE, Roles
from redraft.projects.sources import Commit
from redraft.projects.trees import Tree

MAX_SOURCES = 50  # more is a rewrite, which no prompt describes
_LINK, _SUBMODULE = "120000", "160000"
# Hidden files are tools' settings.
_BESIDE_THE_PRODUCT = re.compile(
    r"(?:_?examples?|samples?|demos?|bench|benches|benchmarks?|website|vendor|third_party)/"
    r"|(?:.*/)?\."
)
_DIFF = ("diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv")


class PassedOver(InputError):
    """A commit cannot be made a task. The message says why."""


class Change(NamedTuple):
    old_mode: str
    new_mode: str


@dataclass(frozen=True)
class Fix:
    """A commit's changes to a project. Paths start at the project's root."""

    commit: Logged
    repository: Repository
    before: str  # the hashes of the project's trees
    after: str
    command: str  # the user's, if they gave one

    @lazy
    def files(self) -> Tree:
        """The project as the commit left it."""
        return Tree(Commit(self.repository, self.after))

    @lazy
    def old_files(self) -> Tree:
        return Tree(Commit(self.repository, self.before))

    @lazy
    def roles(self) -> Roles:
        return Roles(self.files, self.command)

    @lazy
    def changes(self) -> dict[str, Change]:
        fields = os.fsdecode(self.repository.run(*_DIFF, "-z", self.before, self.after)).split("\0")
        changes = {}
        for about, name in zip(fields[::2], fields[1::2], strict=False):
            old_mode, new_mode, old_blob, new_blob, _ = about[1:].split()
            if old_blob != new_blob and _SUBMODULE not in (old_mode, new_mode):
                changes[name] = Change(old_mode, new_mode)
        return changes

    @lazy
    def product(self) -> list[str]:
        """The changed files of the product itself."""
        return [name for name in self.changes if self._is_source(name)]

    @lazy
    def sources(self) -> list[str]:
        """Those of them that an answer could write."""
        binary = {
            name
            for tree in (self.old_files, self.files)
            for name, content in tree.read(filter(tree.__contains__, self.product))
            if not _is_text(content)
        }
        if code := sorted(filter(CODE.fullmatch, binary)):
            raise PassedOver(f"it changes {code[0]}, which is not UTF-8 text")
        return [name for name in self.product if name not in binary]

    @lazy
    def tests(self) -> list[str]:
        """The files of tests that it adds or changes."""
        changed = filter(self.files.__contains__, self.changes)
        return [name for name in changed if self.roles.of(name) == "test"]

    @lazy
    def support(self) -> list[str]:
        """The tests' helpers and data that it adds or changes, and the command's own scripts."""
        unaware = Roles(self.files)
        return [
            name
            for name in filter(self.files.__contains__, self.changes)
            if self.roles.of(name) == "support" or self.roles.of(name) != unaware.of(name)
        ]

    @lazy
    def given(self) -> list[str]:
        """What each check is given as the commit has it: all that it needs and no answer writes."""
        binary = set(self.product).difference(self.sources)
        return [
            name
            for name in self.changes
            if name in binary
            or (self.roles.of(name) in ("test", "support", "settings") and not _is_for_ci(name))
        ]

    @lazy
    def edit(self) -> list[str]:
        """Patterns for all of the project's source, which do not show where the fault is."""
        code = (name for name in self.old_files if CODE.fullmatch(name) and self._is_source(name))
        return sorted({*map(_pattern_for, [*code, *self.sources])})

    @lazy
    def patch(self) -> str:
        return self.diff(self.sources)

    @lazy
    def added(self) -> list[str]:
        """The lines that it adds to the source."""
        return [line[1:] for line in self._changed_lines if line.startswith("+")]

    @lazy
    def fingerprint(self) -> str:
        """The same for a fix that was applied twice, as on two branches."""
        lines = ["".join(line.split()) for line in self._changed_lines]
        return hashlib.sha256(ascii((self.sources, lines)).encode()).hexdigest()[:16]

    @lazy
    def has_submodules(self) -> bool:
        return ".gitmodules" in self.files

    def diff(self, names: Iterable[str]) -> str:
        patch = self.repository.run(*_DIFF, "-p", "--text", self.before, self.after, "--", *names)
        return patch.decode(errors="replace")

    @lazy
    def _changed_lines(self) -> list[str]:
        lines = (line for part in parts_of(self.patch) for line in part.lines)
        return [line for line in lines if line.startswith(("+", "-"))]

    def _is_source(self, name: str) -> bool:
        return self.roles.of(name) == "source" and not _BESIDE_THE_PRODUCT.match(name)


def fix_of(commit: Logged, repository: Repository, folder: str, command: str) -> Fix:
    """Returns a commit's fix to the project in a folder. Raises PassedOver if it has none."""
    if not commit.parents:
        raise PassedOver("it has no parent here, so there is no code before it")
    before, after = (_tree(repository, one, folder) for one in (commit.parents[0], commit.hash))
    fix = Fix(commit, repository, before, after, command)
    if not fix.changes:
        raise PassedOver(f"it changes no file{f' in {folder}' if folder else ''}")
    if not fix.product:
        raise PassedOver("it changes no source")
    if len(fix.product) > MAX_SOURCES:
        raise PassedOver(f"it changes {len(fix.product):,} source files, and so is no single fix")
    if not (fix.tests or fix.support):
        raise PassedOver(INLINE_TESTS if changes_inline_tests(fix) else "it changes no test")
    if not fix.sources:
        raise PassedOver("it changes only binary files of the source")
    for name in (*fix.sources, *fix.given):
        if _LINK in fix.changes[name]:
            raise PassedOver(f"it changes the symbolic link {name}")
        if not name.isprintable() or name != name.strip():
            raise PassedOver(f"it changes {name!a}, whose name a task file cannot hold")
    return fix


INLINE_TESTS = "its tests stand inside Rust source files, where an answer could change them"
_TEST_MODULE = re.compile(
    rb"#\[cfg\((?:all\()?test\b.*\]\s*(?:#\[.*\]\s*)*(?:pub\S* )?mod \w+\s*\{"
)


def changes_inline_tests(fix: Fix) -> bool:
    """Says whether a commit changes tests that stand in Rust's source files."""

    def inline(tree: Tree, name: str) -> tuple[bytes, int]:
        content = tree.get(name, b"")
        module = _TEST_MODULE.search(content)
        return content[module.start() :] if module else b"", content.count(b"test]")

    rust = (name for name in fix.product if name.endswith(".rs"))
    return any(inline(fix.old_files, name) != inline(fix.files, name) for name in rust)


def _tree(repository: Repository, commit: str, folder: str) -> str:
    asked = os.fsencode(f"{commit}:{folder}\n")
    found = repository.run("cat-file", "--batch-check", given=asked).split()
    if found[-2] != b"tree":
        raise PassedOver("the project's folder is not there both before and after it")
    return found[0].decode()


def _pattern_for(name: str) -> str:
    top, slash, _ = name.partition("/")
    if slash:
        return f"{glob.escape(top)}/**"
    return f"*{posixpath.splitext(name)[1]}" if CODE.fullmatch(name) else glob.escape(name)


def _is_for_ci(name: str) -> bool:
    return name.startswith((".github/", ".circleci/"))


def _is_text(content: bytes) -> bool:
    try:
        return "\0" not in content.decode()
    except UnicodeDecodeError:
        return False
