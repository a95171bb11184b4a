"""Turns values into plain data, which is all that may leave the answer's process.

What is not plain data is sent as a tagged tuple, which begins with `...`: a number or an array of
a library as the data to make it from, and all else as the name of its type and its repr.
"""

import os
import re
import sys
from collections import UserList, UserString
from collections.abc import Callable, Iterable, Mapping, Set
from marshal import dumps
from numbers import Number
from typing import Any

from redraft.suites.guest.events import MARSHAL_VERSION

LEAVES = frozenset([type(None), bool, int, float, complex, str, bytes])
CONTAINERS: tuple[Any, ...] = (list, tuple, set, frozenset)
# For a subclass: the base type's own method, which the subclass cannot override.
_UNWRAPPERS: list[tuple[Any, Any]] = [
    (int, int.__int__),
    (float, float.__float__),
    (str, str.__str__),
    (complex, complex.__pos__),
    ((bytes, bytearray), lambda value: bytes(memoryview(value))),
    (memoryview, lambda value: bytes(value.tolist())),
    (UserString, str),
]
_LIBRARIES_OF_CONTAINERS = ("builtins", "collections", "collections.abc", "numpy")
_HOME = os.environ.get("HOME", "")
Converter = Callable[[Any], object]


def scrubbed(text: str) -> str:
    """Removes the host's paths from a text, and addresses that would differ from run to run."""
    for folder in sorted([*sys.path, sys.base_prefix, _HOME], key=len, reverse=True):
        if folder.count("/") > 1:
            text = text.replace(folder + "/", "")
    text = re.sub(r" at 0x[0-9a-f]+", "", text)
    return text.encode(errors="backslashreplace").decode()


def opaque(value: object) -> tuple[object, ...]:
    """Returns a stand-in that equals no plain data, and can be shown."""
    try:
        shown = scrubbed(repr(value)[:2000])[:200]
    except Exception:
        shown = "..."
    return (..., type(value).__name__, shown)


def nearest_number(value: Any) -> object:
    """Converts a library's number to the built-in one that it equals exactly, if there is one."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic | numpy.ndarray) and value.ndim == 0:
        value = value.item()
        if type(value) in LEAVES:
            return value
    if issubclass(type(value), Number):
        for kind in (int, float):
            try:
                if kind(value) == value:
                    return kind(value)
            except (ArithmeticError, TypeError, ValueError):
                pass
    return opaque(value)


def exact_number(value: Any) -> object:
    """Tags a library's number, so that the host can make it again and compare the real thing."""
    kind = type(value)
    name = f"{kind.__module__}.{kind.__name__}"
    if name == "fractions.Fraction":
        return (..., "Fraction", value.numerator, value.denominator)
    if name == "decimal.Decimal":
        return (..., "Decimal", str(value), None)
    # An array of any other size has no truth, so an assertion on it fails.
    if kind.__module__ == "numpy" and getattr(value, "size", 0) == 1:
        items = value.tolist()
        if value.dtype.kind in "biufcUS" and snapshot(items):
            return (..., "numpy", value.dtype.name if value.dtype.kind in "biufc" else None, items)
    return nearest_number(value)


def plain(value: Any, convert_other: Converter) -> object:
    """Returns plain data that equals the same literals as the value does."""
    kind = type(value)
    if kind in LEAVES:
        return value
    if not _compares_as_a_library_type(kind):
        return convert_other(value)
    for container in CONTAINERS:
        if issubclass(kind, container):
            return container(_plain_items(container.__iter__(value), convert_other))
    if kind.__module__ != "numpy":
        for base, unwrap in _UNWRAPPERS:
            if issubclass(kind, base):
                return unwrap(value)
    if isinstance(value, Mapping):
        pairs = dict.items(value) if isinstance(value, dict) else value.items()
        return {plain(key, convert_other): plain(item, convert_other) for key, item in pairs}
    if isinstance(value, Set):
        return set(_plain_items(value, convert_other))
    if isinstance(value, UserList):
        return plain(value.data, convert_other)
    return convert_other(value)


def _plain_items(items: Iterable[Any], convert_other: Converter) -> list[object]:
    listed = list(items)
    if LEAVES.issuperset(map(type, listed)):
        return listed
    return [plain(item, convert_other) for item in listed]


def _compares_as_a_library_type(kind: type) -> bool:
    """Says whether a type's `==` is Python's own or NumPy's, and not of the answer's making."""
    for base in kind.__mro__:
        if "__eq__" in vars(base):
            return base.__module__ in _LIBRARIES_OF_CONTAINERS
    return False


def encode(value: object) -> bytes:
    """Encodes a value for a comparison by the benchmark's own rules."""
    if "numpy" not in sys.modules:  # marshal would take a NumPy number for its raw bytes
        try:
            return dumps(value, MARSHAL_VERSION)  # type: ignore[arg-type]
        except ValueError:
            pass
    return _encoded(value, nearest_number)


def encode_exactly(value: object) -> bytes:
    """Encodes a value for a comparison that must come out as Python's own would."""
    return _encoded(value, exact_number)


def _encoded(value: object, convert_other: Converter) -> bytes:
    try:
        return dumps(plain(value, convert_other), MARSHAL_VERSION)  # type: ignore[arg-type]
    except (RecursionError, TypeError, ValueError):
        return dumps(opaque(value), MARSHAL_VERSION)  # type: ignore[arg-type]


def snapshot(value: object, max_items: int = 5000) -> bytes:
    """Encodes small plain data, and runs none of the answer's code. Else it returns nothing."""
    found: list[Any] = [value]
    size = 0
    for item in found:
        kind = type(item)
        if kind in CONTAINERS or kind is dict:
            if len(found) + len(item) > max_items:
                return b""
            found += item.items() if kind is dict else item
        elif kind is str or kind is bytes:
            size += len(item)
        elif kind not in LEAVES:
            return b""
    if size > 16 * max_items:
        return b""
    try:
        return dumps(value, MARSHAL_VERSION)  # type: ignore[arg-type]
    except ValueError:  # it is nested too deeply
        return b""
