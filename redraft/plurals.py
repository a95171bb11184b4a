"""Counts with their nouns, for messages."""

import re


def counted(count: int | str, noun: str) -> str:
    """A count with its noun, such as `1 reply`, `1,200 replies` or `2 of 20 replies`."""
    number = count if isinstance(count, str) else f"{count:,}"
    if number != "1":
        noun = re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{number} {noun}"
