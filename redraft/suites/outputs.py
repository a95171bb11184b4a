"""Compares what a program printed with what it should have."""

import re
from decimal import Decimal
from itertools import zip_longest
from math import isclose, isfinite

from redraft.suites.showing import VALUE_CHARS, Contrast, show

_REAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,4})?")
_WHOLE = re.compile(r"[-+]?\d+")
_TOLERANCE = {"rel_tol": 1e-5, "abs_tol": 1e-6}
_NEARLY_WHOLE = Decimal("0.01")


def word_rows(text: str) -> list[list[str]]:
    return [words for line in text.splitlines() if (words := line.split())]


def same_output(expected: str, actual: str) -> bool:
    """The same words on the same lines. Blank lines and the width of a gap do not count."""
    if expected == actual:
        return True
    wanted, given = word_rows(expected), word_rows(actual)
    return len(wanted) == len(given) and all(map(_same_row, wanted, given))


def contrast_outputs(expected: str, actual: str) -> Contrast:
    if max(len(expected), len(actual)) <= VALUE_CHARS:
        return Contrast(show(expected), show(actual))
    missing: list[str] = []
    rows = enumerate(zip_longest(word_rows(expected), word_rows(actual), fillvalue=missing), 1)
    number, (wanted, given) = next(row for row in rows if not _same_row(*row[1]))
    return Contrast(show(" ".join(wanted)), show(" ".join(given)), f"line {number}, shown above")


def _same_row(wanted: list[str], given: list[str]) -> bool:
    return wanted == given or (len(wanted) == len(given) and all(map(_same_word, wanted, given)))


def _same_word(wanted: str, given: str) -> bool:
    """A tolerance on whole numbers would accept a count that is off by one."""
    if wanted == given or not (_REAL.fullmatch(wanted) and _REAL.fullmatch(given)):
        return wanted == given
    if not (isfinite(float(given)) and isclose(float(wanted), float(given), **_TOLERANCE)):
        return False
    if _WHOLE.fullmatch(wanted):  # a real answer that happens to be whole is often written so
        return not _WHOLE.fullmatch(given) and abs(Decimal(given) - Decimal(wanted)) < _NEARLY_WHOLE
    return True
