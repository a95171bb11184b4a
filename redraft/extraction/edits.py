"""Applies a patch that a model wrote. One that does not fit gives no program."""

import re

_HUNK = re.compile(r"^ ?@@(?: -(\d{1,9}))?.*@@.*\n", re.MULTILINE)


def apply_hunks(code: str, patch: str) -> str:
    """Unified hunks, each found by its whole lines: a model's line numbers are seldom right."""
    lines, (_, *parts) = code.split("\n"), _HUNK.split(patch)
    added = 0
    for number, hunk in zip(parts[::2], parts[1::2], strict=True):
        marked = [line for line in hunk.rstrip("\n").split("\n") if not line.startswith("\\")]
        old, new = ([line[1:] for line in marked if line[:1] != other] for other in "+-")
        # A hunk that only adds names the line after which it goes.
        named = int(number or 0) + added - bool(old)
        places = [at for at in range(len(lines) + 1) if lines[at : at + len(old)] == old]
        if not places:
            return ""
        start = min(places, key=lambda at: abs(at - named))
        lines[start : start + len(old)] = new
        added += len(new) - len(old)
    return "\n".join(lines) if parts else ""


def apply_character_patch(code: str, patch: str) -> str:
    """A patch in the text form of diff-match-patch, which skips a part that does not fit."""
    from diff_match_patch import diff_match_patch

    patcher = diff_match_patch()
    try:
        parts = patcher.patch_fromText(patch.strip("\n"))
        return str(patcher.patch_apply(parts, code)[0]) if parts else ""
    except (ValueError, IndexError):
        return ""
