"""A row's `canonical_patch`, and what would give it away."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from redraft.extraction.edits.diffs import parts_of

MIN_QUOTED_CHARACTERS = 6
_CODE = re.compile(r"(?!#|//|/?\*)(?=.*\w).*[-+*/%=<>(\[]")  # and neither a comment nor words


class Patch(NamedTuple):
    """The reference, as the row gives it."""

    text: str  # "" if there is none
    path: Path | None = None  # unless it is written out in the row

    @property
    def created(self) -> set[str]:
        return {new for old, new, _ in parts_of(self.text) if new and not old}

    @property
    def touched(self) -> set[str]:
        return {name for old, new, _ in parts_of(self.text) for name in (old, new) if name}

    def quoted_in(self, prompt: str) -> str | None:
        """Returns the first line of code that the patch brings and that stands in a prompt."""
        lines = [line for hunk in self._hunks() for line in hunk.split("\n")]
        known = "\n".join(_squeezed(line[1:]) for line in lines if not line.startswith("+"))
        prompt = _squeezed(prompt)
        for line in (line[1:].strip() for line in lines if line.startswith("+")):
            text = _squeezed(line).rstrip(";,{")
            is_telling = len(text) >= MIN_QUOTED_CHARACTERS and _CODE.match(text)
            if is_telling and text in prompt and text not in known:
                return line
        return None

    def telling_texts(self) -> Iterator[str]:
        """Yields each hunk that adds code, and then that part of the code as the hunk leaves it."""
        for hunk in self._hunks():
            if re.search(r"(?m)^\+.*\w", hunk):
                yield hunk
                yield re.sub(r"(?m)^[-\\].*\n|^[+ ]", "", hunk)

    def _hunks(self) -> list[str]:
        return ["\n".join([*hunk, ""]) for part in parts_of(self.text) for hunk in part.hunks]


def _squeezed(text: str) -> str:
    return "".join(text.split())
