"""What the finders of a project's test command share."""

import posixpath
import re
from typing import NamedTuple

from redraft.history.fixes import Fix

_AFFIXES = re.compile(r"^(?:_+|[Tt]est[_-]?)|(?:[._-]?(?:[Tt]ests?|spec))$")


class Commands(NamedTuple):
    """The commands that can judge a fix. One that the runner cannot express is empty."""

    whole: str  # runs the whole suite
    near: str = ""  # the commit's test files, and those nearest to its source
    own: str = ""  # just the commit's test files


def tests_of(fix: Fix, suffixes: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Returns the files of tests for `near`, and those for `own`, that end so."""
    every = [name for name in fix.files if name.endswith(suffixes) and fix.roles.of(name) == "test"]
    subjects = set(map(_subject, [*fix.sources, *fix.support]))
    own = [name for name in fix.tests if name.endswith(suffixes)]
    return sorted({*own, *(name for name in every if _subject(name) in subjects)}), own


def _subject(path: str) -> str:
    """Returns what a file is about: `tax` for src/tax.py, tax/index.js and tests/test_tax.py."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    if name in ("__init__", "index", "mod", "main"):
        name = posixpath.basename(folder) or name
    return _AFFIXES.sub("", name).lower()
