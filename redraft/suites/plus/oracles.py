"""When a result counts as right. The rules are EvalPlus's, applied outside the sandbox.

NumPy and EvalPlus are imported only when they are needed: most results have the very bytes that
are expected, and many a worker never needs them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from redraft.suites.showing import is_opaque

FLOAT_TOLERANCE = 1e-6
RELATIVE_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Call:
    """One test: its arguments, and what the reference returned for them."""

    arguments: Sequence[Any]
    expected: Any
    atol: float
    # Once a suite has expected floats, EvalPlus keeps their tolerance for its later tests.
    floats_came_earlier: Callable[[], bool] = lambda: False


def is_floats(value: Any) -> bool:
    """Says whether a value is a float, or a sequence of them."""
    from evalplus.eval import is_floats

    return bool(is_floats(value))


def _special(name: str) -> Any:
    """Returns one of EvalPlus's rules for particular problems."""
    from evalplus.eval import _special_oracle

    return getattr(_special_oracle, name)


def _by_value(case: Call, actual: Any) -> bool:
    return bool(actual == case.expected) or _close(case, actual)


def _close(case: Call, actual: Any) -> bool:
    expected = case.expected
    if type(actual) is not type(expected) or not _numbers_alike_in_shape(actual, expected):
        return False
    import numpy as np

    try:
        with np.errstate(all="ignore"):
            close = np.allclose(actual, expected, RELATIVE_TOLERANCE, case.atol or FLOAT_TOLERANCE)
    except (TypeError, ValueError, ArithmeticError):  # ragged lists, or integers past 64 bits
        return False
    return close and bool(case.atol or is_floats(expected) or case.floats_came_earlier())


def _numbers_alike_in_shape(actual: Any, expected: Any) -> bool:
    """Says whether both hold only numbers, in one shape. NumPy would broadcast other shapes."""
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
    return bool(abs(_special("_poly")(*case.arguments, actual)) <= case.atol)


def _by_either_reading(other: str, case: Call, actual: Any) -> bool:
    return _by_value(case, actual) or actual == _special(other)(*case.arguments)


def _by_value_or_zero(case: Call, actual: Any) -> bool:
    return _by_value(case, actual) or actual == 0


def _anything(case: Call, actual: Any) -> bool:
    return True


def _any_root(case: Call) -> str:
    return f"any x at which the polynomial is within {case.atol} of zero"


def _whether_found(case: Call) -> str:
    return str(case.expected is not None)


@dataclass(frozen=True)
class Acceptance:
    """How one problem's results are judged."""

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


def humaneval_oracle(entry_point: str) -> Acceptance:
    """Returns how a HumanEval problem is judged."""
    if entry_point == "find_zero":
        return Acceptance(_by_residual, _any_root, accepts_reference=False)
    return Acceptance()


def mbpp_oracle(entry_point: str) -> Acceptance:
    """Returns how an MBPP problem is judged."""
    if entry_point in _special("MBPP_OUTPUT_SET_EQ_TASKS"):
        return Acceptance(_as_sets, iterates=True)
    if entry_point in _special("MBPP_OUTPUT_NOT_NONE_TASKS"):  # the reference returns a match
        return Acceptance(_by_presence, _whether_found)
    # These four statements can be read in two ways.
    match entry_point:
        case "are_equivalent":
            return Acceptance(_anything)
        case "sum_div":
            return Acceptance(_by_value_or_zero)
        case "surface_Area" | "digit_distance_nums":
            return Acceptance(partial(_by_either_reading, f"_{entry_point}"))
    return Acceptance()
