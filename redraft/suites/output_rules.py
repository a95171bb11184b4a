"""Rules by which a program's output is compared with the expected one."""

import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from math import isclose, isfinite
from typing import Protocol, Self

from redraft.suites.cases import Case
from redraft.suites.showing import VALUE_CHARS, Contrast, show

_REAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,4})?")
_WHOLE = re.compile(r"[-+]?\d+")
_FIXED_POINT = re.compile(r"[-+]?\d*\.(\d*)")
_NEARLY_WHOLE = Decimal("0.01")


def word_rows(text: str) -> list[list[str]]:
    """Returns the words of each line that has any."""
    return [words for line in text.splitlines() if (words := line.split())]


class Rule(Protocol):
    """How an output is compared with the expected one."""

    def accepts(self, case: Case, actual: str) -> bool: ...

    def contrast(self, expected: str, actual: str) -> Contrast: ...


@dataclass(frozen=True)
class SameWords:
    """The same words on the same lines. Blank lines and the width of a gap do not count."""

    relative: float = 1e-6  # two real numbers agree within either tolerance
    absolute: float = 1e-6
    # Two numbers with the same count of decimals, up to this, must be equal: they may be money.
    exact_decimals: int = 4
    ignore_case: bool = False

    @classmethod
    def of(cls, tolerance: float | None = None, ignore_case: bool = False) -> Self:
        """Returns a task's rule. A tolerance that it states holds for any count of decimals."""
        if tolerance is None:
            return cls(ignore_case=ignore_case)
        return cls(tolerance, tolerance, exact_decimals=-1, ignore_case=ignore_case)

    def accepts(self, case: Case, actual: str) -> bool:
        if case.expected == actual:
            return True
        wanted = word_rows(case.expected)
        given = word_rows(actual)
        return len(wanted) == len(given) and all(map(self._same_row, wanted, given))

    def contrast(self, expected: str, actual: str) -> Contrast:
        if max(len(expected), len(actual)) > VALUE_CHARS:
            missing: list[str] = []
            rows = zip_longest(word_rows(expected), word_rows(actual), fillvalue=missing)
            for number, (wanted, given) in enumerate(rows, 1):
                if not self._same_row(wanted, given):
                    place = f"line {number}, shown above"
                    return Contrast(show(" ".join(wanted)), show(" ".join(given)), place)
        return Contrast(show(expected), show(actual))

    def _same_row(self, wanted: list[str], given: list[str]) -> bool:
        if wanted == given:
            return True
        return len(wanted) == len(given) and all(map(self._same_word, wanted, given))

    def _same_word(self, wanted: str, given: str) -> bool:
        if wanted == given or (self.ignore_case and wanted.lower() == given.lower()):
            return True
        if not (_REAL.fullmatch(wanted) and _REAL.fullmatch(given) and isfinite(float(given))):
            return False
        if not isclose(float(wanted), float(given), rel_tol=self.relative, abs_tol=self.absolute):
            return False
        # A tolerance on whole numbers would accept a count that is off by one. But a real answer
        # that happens to be whole is often written so.
        if _WHOLE.fullmatch(wanted):
            gap = abs(Decimal(given) - Decimal(wanted))
            is_near = gap < _NEARLY_WHOLE or float(gap) <= self.absolute
            return is_near and not _WHOLE.fullmatch(given)
        one = _FIXED_POINT.fullmatch(wanted)
        other = _FIXED_POINT.fullmatch(given)
        if one and other and len(one[1]) == len(other[1]) <= self.exact_decimals:
            return Decimal(wanted) == Decimal(given)
        return True
