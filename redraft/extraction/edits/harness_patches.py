"""Applies the patches that the BigCode harness's tasks ask for. A misfit gives no program."""

import re

from redraft.extraction.edits.places import places

_HEADER = re.compile(r"^ ?@@(?: -(\d{1,9}))?.*@@.*\n", re.MULTILINE)


def apply_hunks(code: str, patch: str) -> str:
    """Applies a unified diff. Where a hunk fits in several places, the nearest one wins."""
    _, *numbers_and_hunks = _HEADER.split(patch)
    if not numbers_and_hunks:
        return ""
    lines = code.split("\n")
    added = 0
    for number, hunk in zip(numbers_and_hunks[::2], numbers_and_hunks[1::2], strict=True):
        marked = [line for line in hunk.rstrip("\n").split("\n") if not line.startswith("\\")]
        old = [line[1:] for line in marked if not line.startswith("+")]
        new = [line[1:] for line in marked if not line.startswith("-")]
        named = int(number or 0) + added
        if old:  # a hunk that only adds names the line after which it goes
            named -= 1
        found = places(lines, old)
        if not found:
            return ""
        start = min(found, key=lambda at: abs(at - named))
        lines[start : start + len(old)] = new
        added += len(new) - len(old)
    return "\n".join(lines)


def apply_character_patch(code: str, patch: str) -> str:
    """Applies a patch in diff-match-patch's text form, which skips a part that does not fit."""
    from diff_match_patch import diff_match_patch

    patcher = diff_match_patch()
    try:
        parts = patcher.patch_fromText(patch.strip("\n"))
        if not parts:
            return ""
        patched, _ = patcher.patch_apply(parts, code)
    except (ValueError, IndexError):
        return ""
    return str(patched)
