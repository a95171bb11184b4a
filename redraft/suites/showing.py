"""Values as short text. Two long values are shown around the place where they first differ."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

VALUE_CHARS = 240
CALL_CHARS = 480
DEEPEST = 12
BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", dict: "{}"}


class Contrast(NamedTuple):
    expected: str
    actual: str
    difference: str | None = None


def is_opaque(value: object) -> bool:
    """Whether the driver sent a type's name and a repr in place of the value."""
    return type(value) is tuple and len(value) == 3 and value[0] is ...


def is_digest(value: Any) -> bool:
    return is_opaque(value) and type(value[1]) is bytes


def shorten(text: str, limit: int) -> str:
    text = text if len(text) <= limit else text[: limit - 3] + "..."
    return text.encode(errors="backslashreplace").decode()  # no request can carry a lone surrogate


def both_ends(text: str, limit: int) -> str:
    """Cuts out the middle, since a compiler says the most at first, and a traceback at last."""
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]}\n...\n{text[-half:]}"


def show(value: Any, room: int = VALUE_CHARS, depth: int = 0) -> str:
    """Like repr, but its length, and the work, stay in proportion to `room`."""
    kind = type(value)
    if is_opaque(value):
        return shorten(value[2] if isinstance(value[2], str) else "...", room + 3)
    if kind is int:
        return _show_integer(value, room)
    if kind in (str, bytes) and len(repr(value[: room + 1])) > room + 2:
        return f"{shorten(repr(value[:room]), room + 3)} <{len(value)} characters>"
    if kind not in BRACKETS or not value:
        return repr(value)
    opening, closing = tuple(BRACKETS[kind])
    if depth > DEEPEST:
        return f"{opening}...{closing}"
    items = value.items() if kind is dict else value
    if kind in (set, frozenset):
        items = _in_stable_order(value)
    parts: list[str] = []
    for item in items:
        if room <= 0:
            parts.append(f"<{len(value) - len(parts)} more>")
            break
        pieces = item if kind is dict else [item]
        parts.append(": ".join(show(piece, max(room, 20), depth + 1) for piece in pieces))
        room -= len(parts[-1]) + 2
    comma = "," if kind is tuple and len(value) == 1 else ""
    return f"{opening}{', '.join(parts)}{comma}{closing}"


def show_call(function: str, arguments: Sequence[Any]) -> str:
    room = max(CALL_CHARS // max(len(arguments), 1), 40)
    return f"{function}({', '.join(show(argument, room) for argument in arguments)})"


def contrast(expected: Any, actual: Any, same: Any = lambda left, right: left == right) -> Contrast:
    """Shows an expected and an actual value, narrowed to where they differ if they are long.

    `same` says whether two items agree, so that a rounding error is not taken for the fault.
    """
    if all(len(show(value, VALUE_CHARS + 1)) <= VALUE_CHARS for value in (expected, actual)):
        return Contrast(show(expected), show(actual))
    with suppress(RecursionError):
        return _narrowed(expected, actual, same, "")
    return Contrast(show(expected), show(actual))


def _narrowed(expected: Any, actual: Any, same: Any, path: str) -> Contrast:
    kind = type(expected)
    where = f"result{path}"
    if kind is type(actual) and not is_opaque(actual):
        if kind is dict:
            for key in expected:
                if key in actual and not same(expected[key], actual[key]):
                    return _narrowed(expected[key], actual[key], same, f"{path}[{show(key, 40)}]")
        if kind in (set, frozenset, dict):
            missing = set(expected) - set(actual)
            extra = set(actual) - set(expected)
            note = f"{where} lacks {show(missing, 80)} and should not have {show(extra, 80)}"
            return Contrast(show(expected), show(actual), note)
        if kind in (list, tuple, str, bytes):
            pairs = enumerate(zip(expected, actual, strict=False))
            shorter = min(len(expected), len(actual))
            at = next((i for i, pair in pairs if pair[0] != pair[1] and not same(*pair)), shorter)
            if at < shorter and len(show(expected[at], 61) + show(actual[at], 61)) > 60:
                return _narrowed(expected[at], actual[at], same, f"{path}[{at}]")
            note = f"{where}[{at}]; the length should be {len(expected)} and is {len(actual)}"
            return Contrast(_window(expected, at), _window(actual, at), note)
    return Contrast(show(expected), show(actual), where if path else None)


def _window(sequence: Any, at: int) -> str:
    if isinstance(sequence, str | bytes):
        start = max(at - 30, 0)
        skipped = f"<{start} characters> " if start else ""
        more = "..." if len(sequence) > at + 60 else ""
        return skipped + show(sequence[start : at + 60]) + more
    start = max(at - 3, 0)
    parts = [show(item, 30) for item in sequence[start : at + 4]]
    if start:
        parts.insert(0, f"<{start} items>")
    if len(sequence) > at + 4:
        parts.append(f"<{len(sequence) - at - 4} more>")
    opening, closing = tuple(BRACKETS[type(sequence)])
    return f"{opening}{', '.join(parts)}{closing}"


def _show_integer(value: int, room: int) -> str:
    if value.bit_length() > 100_000:  # converting it to decimal takes quadratic time
        sign = "negative " if value < 0 else ""
        return f"<a {sign}number of {value.bit_length()} bits, ending in {abs(value) % 10**20:020}>"
    digits = f"{Decimal(value):f}"  # str() refuses more than 4,300 digits
    if len(digits) <= max(room, 60):
        return digits
    return f"{digits[:20]}<{len(digits) - 40} more digits>{digits[-20:]}"


def _in_stable_order(items: Iterable[Any]) -> list[Any]:
    """Sorts items of any type, so that feedback does not vary with this process's hash seed."""
    items = list(items)
    if all(type(item) in (int, float) for item in items):
        return sorted(items)
    return sorted(items, key=lambda item: show(item, 80))
