"""When a result counts as right. The rules are EvalPlus's, applied outside the sandbox."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from evalplus.eval import _special_oracle as special
from evalplus.eval import is_floats

from redraft.suites.showing import is_opaque

FLOAT_TOLERANCE = 1e-6
RELATIVE_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Call:
    arguments: Sequence[Any]
    expected: Any
    atol: float
    # Once a suite has expected floats, EvalPlus keeps their tolerance for its later tests.
    floats_came_earlier: Callable[[], bool] = lambda: False


def _by_value(case: Call, actual: Any) -> bool:
    return bool(actual == case.expected) or _close(case, actual)


def _close(case: Call, actual: Any) -> bool:
    expected = case.expected
    if type(actual) is not type(expected) or not _numbers_alike_in_shape(actual, expected):
        return False
    try:
        with np.errstate(all="ignore"):
            close = np.allclose(actual, expected, RELATIVE_TOLERANCE, case.atol or FLOAT_TOLERANCE)
    except (TypeError, ValueError, ArithmeticError):  # ragged lists, or integers past 64 bits
        return False
    return close and bool(case.atol or is_floats(expected) or case.floats_came_earlier())


def _numbers_alike_in_shape(actual: Any, expected: Any) -> bool:
    """NumPy would broadcast other shapes, and pad texts, into arrays of any size."""
    if isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        return len(actual) == len(expected) and all(map(_numbers_alike_in_shape, actual, expected))
    return all(isinstance(value, int | float | complex) for value in (actual, expected))


def _as_sets(case: Call, actual: Any) -> bool:
    if is_opaque(actual) or is_opaque(case.expected):
        return False
    return set(actual) == set(case.expected)


def _by_presence(case: Call, actual: Any) -> bool:
    found = actual if isinstance(actual, bool) else actual is not None
    return found == (case.expected is not None)


def _by_residual(case: Call, actual: Any) -> bool:
    return bool(abs(special._poly(*case.arguments, actual)) <= case.atol)


def _or_other_reading(other: Callable[..., Any]) -> Callable[[Call, Any], bool]:
    return lambda case, actual: _by_value(case, actual) or actual == other(*case.arguments)


@dataclass(frozen=True)
class Acceptance:
    rule: Callable[[Call, Any], bool] = _by_value
    # What to ask for, where the reference's own result would mislead.
    wording: Callable[[Call], str] | None = None
    iterates: bool = False  # any iterable will do
    accepts_reference: bool = True  # so identical bytes need no closer look

    def accepts(self, case: Call, actual: Any) -> bool:
        try:
            return self.rule(case, actual)
        except (TypeError, ValueError, ArithmeticError, RecursionError):
            return False  # a value of the wrong shape


HUMANEVAL_ORACLES = {
    "find_zero": Acceptance(
        _by_residual,
        lambda case: f"any x at which the polynomial is within {case.atol} of zero",
        accepts_reference=False,
    )
}
MBPP_ORACLES = {
    **dict.fromkeys(special.MBPP_OUTPUT_SET_EQ_TASKS, Acceptance(_as_sets, iterates=True)),
    # Their references return a match object or None.
    **dict.fromkeys(
        special.MBPP_OUTPUT_NOT_NONE_TASKS,
        Acceptance(_by_presence, lambda case: str(case.expected is not None)),
    ),
    # These four statements can be read in two ways.
    "are_equivalent": Acceptance(lambda case, actual: True),
    "sum_div": Acceptance(_or_other_reading(lambda number: 0)),
    "surface_Area": Acceptance(_or_other_reading(special._surface_Area)),
    "digit_distance_nums": Acceptance(_or_other_reading(special._digit_distance_nums)),
}
