"""Finds the files that a row's `edit` lets an answer change. Tests and settings never are."""

import os
import re
from collections.abc import Collection, Iterable
from itertools import takewhile
from pathlib import PurePosixPath

from redraft.projects.roles import PYTHON_SETTINGS
from redraft.taskfiles.pytest_files import is_named_like_tests
from redraft.taskfiles.root import Root
from redraft.taskfiles.support import Support

_WILDCARD = re.compile(r"[*?\[]")


def editable_files(
    root: Root,
    edit: Iterable[str],
    tests: Collection[str],
    created: Collection[str],
    support: Support,
) -> dict[str, bytes | None]:
    """Returns the files by name. One that the reference creates is None.

    `tests` are the files and folders that the row names for pytest.
    """
    editable: dict[str, bytes | None] = {}
    for written in edit:
        pattern = root.name_of("edit", written)
        found: dict[str, bytes | None] = {}
        if pattern in created and not os.path.exists(root.folder / pattern):
            found[pattern] = None
        else:
            found |= support.gather(root, [("edit", written)])
        start = _fixed_start(pattern)
        sources = [name for name in found if not _is_off_limits(name, start, tests)]
        if not sources:
            complaint = f"{written} holds only tests or settings, which no answer may change"
            raise root.origin.error("edit", complaint)
        if start == PurePosixPath() and (neighbour := _beside_tests(sources, tests)):
            raise root.origin.error(
                "edit",
                f"{written} matches {neighbour}, which lies beside the tests and may be theirs; "
                "name the folders that may be edited",
            )
        editable |= {name: found[name] for name in sources}
    return editable


def _fixed_start(pattern: str) -> PurePosixPath:
    """Returns the part of a pattern before its first wildcard."""
    parts = PurePosixPath(pattern).parts
    return PurePosixPath(*takewhile(lambda part: not _WILDCARD.search(part), parts))


def _is_off_limits(name: str, start: PurePosixPath, tests: Collection[str]) -> bool:
    """Says whether a file belongs to the tests or their settings, and so may not be edited.

    A folder that pytest is given is the tests', unless the pattern starts in it.
    """
    path = PurePosixPath(name)
    if name in tests or is_named_like_tests(name) or PYTHON_SETTINGS.fullmatch(path.name):
        return True
    return any(path.is_relative_to(test) and not start.is_relative_to(test) for test in tests)


def _beside_tests(names: Iterable[str], tests: Collection[str]) -> str | None:
    """Returns the first of the files that shares a folder, other than the root, with a test."""
    folders = {PurePosixPath(test).parent for test in tests if test.endswith(".py")}
    folders.discard(PurePosixPath())
    return next(
        (name for name in names if not folders.isdisjoint(PurePosixPath(name).parents)), None
    )
