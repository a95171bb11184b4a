"""A problem whose answer is a change to a project: what is shown, and what may be changed."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from redraft.data.text import read_text
from redraft.extraction.edits.patches import plain
from redraft.extraction.kinds import ProjectEdits
from redraft.taskfiles.columns import Entry
from redraft.taskfiles.support import (
    Support,
    copies,
    inside,
    is_of_tests,
    named_tests,
    package_of,
)

MAX_SHOWN = 200_000  # characters, or some 60,000 tokens
SETTINGS = re.compile(
    r"(?:^|/)(?:\.?pytest\.\w+|pyproject\.toml|tox\.ini|setup\.(?:cfg|py)|noxfile\.py"
    r"|(?:site|user)customize\.py|[^/]*\.pth)$"
)
_NEW_FILE = re.compile(r"^--- /dev/null.*\n\+\+\+ (?:b/)?([^\t\n]+)", re.MULTILINE)
_HUNK = re.compile(r"^@@.*\n((?:[-+ \\].*\n|\n)*)", re.MULTILINE)


class Project(NamedTuple):
    edits: ProjectEdits
    reference: str | None  # a patch
    files: dict[str, bytes]  # that the tests have
    left_out: list[str]  # files that hold the reference


def project_of(entry: Entry, support: Support, named: list[tuple[str, str]]) -> Project:
    """`named` are the tests and their support files, each with its column."""
    patch, patch_file = _patch(entry)
    editable = dict(_editable(entry, support, set(_NEW_FILE.findall(patch))))
    context = support.gather(entry, [("context", path) for path in entry.context])
    tests = named_tests(entry, "pytest") - named_tests(entry, "visible_pytest")
    if hidden := [
        name
        for name in context
        if not tests.isdisjoint({name, *map(str, PurePosixPath(name).parents)})
    ]:
        raise entry.at("context").error(f"{hidden[0]} holds hidden tests, so it cannot be shown")
    shown = {name: content for name, content in (context | editable).items() if content is not None}
    if (size := sum(map(len, shown.values()))) > MAX_SHOWN:
        largest = max(shown, key=lambda name: len(shown[name]))
        raise entry.at("edit").error(
            f"edit and context hold {size:,} characters, and a prompt may show {MAX_SHOWN:,}. "
            f"Name only the files that matter (the largest is {largest}), and put the rest under "
            "files, where a model with --cells can still read them"
        )
    packages = dict.fromkeys(
        package_of(entry.folder, name) for name in shown if name.endswith(".py")
    )
    files = support.gather(entry, [*named, *(("edit", package) for package in packages)]) | shown
    left_out = [name for name in files if entry.folder / name == patch_file]
    left_out += _holding(patch, {k: v for k, v in files.items() if k not in editable})
    for name in (name for name in left_out if name in context or is_of_tests(name)):
        if entry.folder / name != patch_file or name in context:
            raise entry.at("canonical_patch").error(f"{name} holds a copy of the reference")
    files = {name: content for name, content in sorted(files.items()) if name not in left_out}
    texts = {name: _text(entry, name, content) for name, content in shown.items()}
    edits = ProjectEdits(
        {name: texts.get(name) for name in editable},
        {name: plain(texts[name]) for name in context if name not in editable},
        frozenset(files.keys() - shown.keys()),
    )
    reference = edits.read(patch, False, "none") if patch else None
    if reference and reference.failure:
        cause = reference.failure.error or "It holds no unified diff."
        raise entry.at("canonical_patch").error(f"canonical_patch cannot be applied. {cause}")
    return Project(edits, reference.code if reference else None, files, left_out)


def _patch(entry: Entry) -> tuple[str, object]:
    """With its file, if it is not written out in the row."""
    written = entry.canonical_patch.strip()
    if not written or "\n" in written:
        return entry.canonical_patch, None
    for folder in (entry.folder, entry.at("canonical_patch").path.parent):
        if (path := (folder / written.replace("\\", "/")).resolve()).is_file():
            return read_text(path), path
    raise entry.at("canonical_patch").error(f"there is no file {written} in {entry.folder}")


def _editable(entry: Entry, support: Support, new: set[str]) -> Iterator[tuple[str, bytes | None]]:
    """A pattern passes over tests and settings. A file may be missing if the reference adds it."""
    tests = named_tests(entry, "pytest") | named_tests(entry, "visible_pytest")
    for written in entry.edit:
        path = inside(entry, "edit", written)
        is_new = path in new and not (entry.folder / path).exists()
        found = {path: None} if is_new else support.gather(entry, [("edit", written)])
        kept = [n for n in found if not (n in tests or is_of_tests(n) or SETTINGS.search(n))]
        if not kept:
            raise entry.at("edit").error(
                f"{written} holds only tests or settings, which no answer may change"
            )
        yield from ((name, found[name]) for name in kept)


def _text(entry: Entry, name: str, content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise entry.at("edit").error(f"{name} is not UTF-8 text, so it cannot be shown") from error


def _holding(patch: str, files: Mapping[str, bytes]) -> list[str]:
    """The files that have some part of the code as the patch leaves it, or of the patch itself."""
    hunks = [hunk for hunk in _HUNK.findall(patch) if re.search(r"(?m)^\+.*\w", hunk)]
    hunks = [re.sub(r"(?m)^--- .*\n\+\+\+ .*\n\Z", "", hunk) for hunk in hunks]
    texts = [text for hunk in hunks for text in (hunk, re.sub(r"(?m)^[-\\].*\n|^[+ ]", "", hunk))]
    return copies(files, "", (), *texts)
