"""Plain text for a terminal or a spreadsheet."""

import re
from collections.abc import Callable, Sequence

# Control characters but tab and newline, marks that reverse the direction of text, and surrogates.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with its control characters written as escapes, so that it steers no terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    """As `printable`, but a Windows line ending is just the end of a line."""
    return printable(text.replace("\r\n", "\n"))


def spelt_out(text: str, can_show: Callable[[str], object]) -> str:
    """The text with each character that a font lacks as its number, so names stay distinct."""
    return "".join(one if can_show(one) else f"(U+{ord(one):04X})" for one in text)


def columns(rows: Sequence[Sequence[str]]) -> str:
    """Printable, aligned columns. Nothing is wrapped or trimmed, so no digit is lost."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def percent(rate: float, interval: Sequence[float] = ()) -> str:
    """A rate from 0 to 1 as `80.5`, or with its interval as `80.5 [73.8, 85.8]`."""
    if not interval:
        return f"{100 * rate:.1f}"
    return f"{percent(rate)} [{', '.join(map(percent, interval))}]"


def first_few(names: Sequence[str], limit: int) -> str:
    """A list of names that is cut short, such as `a, b and 5 more`."""
    listed = ", ".join(names[:limit])
    return f"{listed} and {len(names) - limit} more" if len(names) > limit else listed


def not_a_formula(text: str) -> str:
    """The text with a quote in front, if a spreadsheet would take it for a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
