"""A runner's output as plain lines of bounded length, and its messages without what varies."""

import re
import textwrap

MAX_LINE_CHARS, MAX_MESSAGE_CHARS = 2000, 4000
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,40}[a-zA-Z]|[\x00-\x08\x0b\x0c\x0e-\x1f]")
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]{6,16}\b|\b0xc0[0-9a-f]{8}\b|(?<= \+)0x[0-9a-f]+$", re.M)


def plain(text: str) -> str:
    """Returns the text without colours and other control characters."""
    return _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def lines_of(text: str) -> list[str]:
    """Returns the lines that are not blank, each short enough for any pattern to search."""
    lines = filter(None, map(str.rstrip, plain(text).split("\n")))
    return [_ends(line, MAX_LINE_CHARS, " ... ") for line in lines]


def tidy(message: str) -> str:
    """Returns a message of bounded length, which reads the same in every run."""
    message = plain(_ends(message, MAX_MESSAGE_CHARS, "\n...\n"))
    message = _ADDRESS.sub("0x...", textwrap.dedent(message)).strip()
    return message.encode(errors="replace").decode()


def _ends(text: str, limit: int, gap: str) -> str:
    if len(text) <= limit:
        return text
    half = (limit - len(gap)) // 2
    return text[:half] + gap + text[-half:]
