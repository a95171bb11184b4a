"""The comparisons that the host makes for a sealed assertion, each by Python's own operators."""

import math
from collections.abc import Callable
from typing import Any

Comparison = Callable[[Any, Any], object]  # of the observed value and the expectation


def equals(actual: Any, expected: Any) -> object:
    return actual == expected


def is_constant(actual: Any, expected: bool | None) -> object:
    return actual is expected


def has_truth(actual: Any, expected: bool) -> object:
    return bool(actual) is expected


def is_nearer_than(actual: Any, expected: tuple[Any, Any]) -> object:
    target, bound = expected
    return abs(actual - target) < bound


def is_no_further_than(actual: Any, expected: tuple[Any, Any]) -> object:
    target, bound = expected
    return abs(actual - target) <= bound


def is_close(actual: Any, expected: tuple[Any, dict[str, Any]]) -> object:
    target, tolerances = expected
    return math.isclose(actual, target, **tolerances)
