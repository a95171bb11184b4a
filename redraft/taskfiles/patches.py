"""A row's `canonical_patch`, and what would give it away."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_NEW_FILE = re.compile(r"^--- /dev/null.*\n\+\+\+ (?:b/)?([^\t\n]+)", re.MULTILINE)
_ANY_FILE = re.compile(r"^--- (?:a/)?([^\t\n]+).*\n\+\+\+ (?:b/)?([^\t\n]+)", re.MULTILINE)
_HUNK = re.compile(r"^@@.*\n((?:[-+ \\].*\n|\n)*)", re.MULTILINE)


class Patch(NamedTuple):
    """The reference, as the row gives it."""

    text: str  # "" if there is none
    path: Path | None = None  # unless it is written out in the row

    @property
    def created(self) -> set[str]:
        return set(_NEW_FILE.findall(self.text))

    @property
    def touched(self) -> set[str]:
        return {name for names in _ANY_FILE.findall(self.text) for name in names}

    def telling_texts(self) -> Iterator[str]:
        """Yields each hunk that adds code, and then that part of the code as the hunk leaves it."""
        for hunk in _HUNK.findall(self.text):
            if re.search(r"(?m)^\+.*\w", hunk):
                without_next_header = re.sub(r"(?m)^--- .*\n\+\+\+ .*\n\Z", "", hunk)
                yield without_next_header
                yield re.sub(r"(?m)^[-\\].*\n|^[+ ]", "", without_next_header)
