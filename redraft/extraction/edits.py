"""Applies a patch that a model wrote. One that does not fit gives no program."""

import re

_HUNK = re.compile(r"^ ?@@.*@@.*\n", re.MULTILINE)


def apply_hunks(code: str, patch: str) -> str:
    """Unified hunks, each found by its text: a model's line numbers are seldom right."""
    hunks = _HUNK.split(patch)[1:]
    for hunk in hunks:
        lines = [line for line in hunk.rstrip("\n").split("\n") if not line.startswith("\\")]
        before, after = (
            "\n".join(line[1:] for line in lines if not line.startswith(other)) for other in "+-"
        )
        if before not in code:
            return ""
        code = code.replace(before, after, 1)
    return code if hunks else ""


def apply_character_patch(code: str, patch: str) -> str:
    """A patch in the text form of diff-match-patch, which skips a part that does not fit."""
    from diff_match_patch import diff_match_patch

    patcher = diff_match_patch()
    try:
        parts = patcher.patch_fromText(patch.strip("\n"))
        return str(patcher.patch_apply(parts, code)[0]) if parts else ""
    except (ValueError, IndexError):
        return ""
