"""Finds the reads that only Landlock refuses. It would be too slow for its warden to watch them."""

import re

from redraft.sandbox.base import UnsupportedProgram

_PROC = r"/proc\b(?!/(?:cpuinfo|meminfo|stat)\b)"
# Elsewhere, /tmp holds only what the program has written, and the warden sees any write.
_CLOSED = rf"{_PROC}|/dev/shm\b|/tmp(?=/?['\"*])"
_REFUSAL = re.compile(
    rf"Permission denied: '({_CLOSED}|/(?='))"  # Python's words
    rf"|permission denied, \w+ '({_CLOSED}|/(?='))"  # Node's
)
_NAMED = re.compile(
    rf"(?<![\w./])({_CLOSED})"
    r"|\b(?:ls|find)(?: -\w+)* (/tmp)/?(?![\w./])"
    r"|\b(?:listdir|scandir|walk|readdir\w*|opendir)\(['\"](/)['\"]"
)


def require_no_refusal_in(output: str) -> None:
    """Raises UnsupportedProgram if an error or an output shows such a refusal."""
    _raise_for(_REFUSAL.search(output))


def require_no_closed_path_in(code: str) -> None:
    """Raises UnsupportedProgram if failed code names such a path: it may have caught the error."""
    _raise_for(_NAMED.search(code))


def _raise_for(found: re.Match[str] | None) -> None:
    if found:
        raise UnsupportedProgram.that(f"reads {next(filter(None, found.groups()))}")
