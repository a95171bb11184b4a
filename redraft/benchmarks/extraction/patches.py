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
