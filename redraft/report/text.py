"""Plain text for a terminal or a spreadsheet."""

import re
from collections.abc import Callable, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text from models and files must not steer the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def spelt_out(text: str, can_show: Callable[[str], object]) -> str:
    """A character that a font lacks is given by its number, so that names stay distinct."""
    return "".join(one if can_show(one) else f"(U+{ord(one):04X})" for one in text)


def columns(rows: Sequence[Sequence[str]]) -> str:
    """Never wraps or trims, whatever the terminal's width, so no digit is lost."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    )


def percent(rate: float, interval: Sequence[float] = ()) -> str:
    bounds = ", ".join(f"{100 * bound:.1f}" for bound in interval)
    return f"{100 * rate:.1f}" + (f" [{bounds}]" if bounds else "")


def not_a_formula(text: str) -> str:
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
