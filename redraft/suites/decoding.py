"""Reads the values that a guest has encoded. Nothing is unpickled, evaluated or trusted."""

import marshal
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

# Values and containers whose marshalled size is fixed.
_FIXED = re.compile(rb"(?:[NTF.{0]|i.{4}|g.{8}|y.{16})*+", re.DOTALL)
# For the others, which state their length: the bytes that follow for each unit of it.
_BYTES_PER_UNIT = {b"s": 1, b"u": 1, b"l": 2, b"[": 0, b"(": 0, b"<": 0, b">": 0}
_NUMPY_TYPE = re.compile(r"bool|(?:u?int|float|complex)\d+")
# Reducing a fraction takes quadratic time, and a longer one equals no literal of any real test.
MAX_FRACTION_BITS = 1 << 16
MAX_ARRAY_DIMENSIONS = 32


def decode(data: bytes) -> Any:
    """Returns plain data, or raises ValueError.

    marshal is unsafe on code objects, references and invented lengths, so those are refused first.
    """
    at = claimed_items = 0
    while True:
        fixed = _FIXED.match(data, at)
        assert fixed
        at = fixed.end()
        if at == len(data):
            break
        unit = _BYTES_PER_UNIT.get(data[at : at + 1])
        if unit is None:
            raise ValueError("not plain data")
        length = abs(int.from_bytes(data[at + 1 : at + 5], "little", signed=True))
        claimed_items += length
        at += 5 + unit * length
        if at > len(data) or claimed_items > len(data):
            raise ValueError("longer than its frame")
    try:
        return marshal.loads(data)
    except (EOFError, TypeError, RecursionError) as error:
        raise ValueError(str(error)) from error


def decode_exactly(data: bytes) -> Any:
    """Decodes a value, and makes the fractions, decimals and NumPy values in it again."""
    try:
        return _remade(decode(data))
    except (TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(str(error)) from error


def _remade(value: Any) -> Any:
    kind = type(value)
    if kind is tuple and len(value) == 4 and value[0] is ...:
        return _library_value(*value[1:])
    if kind in (list, tuple, set, frozenset):
        return kind(map(_remade, value))
    if kind is dict:
        return {_remade(key): _remade(item) for key, item in value.items()}
    return value


def _library_value(tag: Any, first: Any, second: Any) -> Any:
    match tag, first, second:
        case "Fraction", int(numerator), int(denominator):
            if min(numerator.bit_length(), denominator.bit_length()) > MAX_FRACTION_BITS:
                return (..., tag, "<a very long fraction>")
            return Fraction(numerator, denominator)
        case "Decimal", str(digits), None:
            return Decimal(digits)
        case "numpy", None, items:
            return _numpy_value(None, items)
        case "numpy", str(dtype), items if _NUMPY_TYPE.fullmatch(dtype):
            return _numpy_value(dtype, items)
    return (..., "tuple", repr((..., tag, first, second))[:200])


def _numpy_value(dtype: str | None, items: Any) -> Any:
    """Makes a scalar, or an array that holds one item."""
    import numpy

    item, dimensions = items, 0
    while type(item) is list and len(item) == 1 and dimensions < MAX_ARRAY_DIMENSIONS:
        item = item[0]
        dimensions = dimensions + 1
    if not isinstance(item, int | float | complex | str | bytes):
        raise ValueError("not an array of one item")
    return numpy.array(items, dtype)[()]
