"""Rows that know where in a file they stand, so that a complaint can name the line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from redraft.errors import InputError

MAX_DEPTH = 200  # of lists and mappings inside one another, well within Python's own limit
TOO_DEEP = f"this is nested over {MAX_DEPTH} deep, which is the limit"


class Place(NamedTuple):
    path: Path
    line: int = 0  # 0 stands for the whole file
    unit: str = "line"  # or "row" or "item", where lines say nothing

    def __str__(self) -> str:
        return f"{self.path}, {self.unit} {self.line}" if self.line else str(self.path)

    def error(self, complaint: str) -> InputError:
        return InputError(f"{self}: {complaint}")


class Placed(dict[Any, Any]):
    """A mapping that knows where it begins, and where each of its keys is."""

    shared: frozenset[Any] = frozenset()  # the keys that it took from defaults
    is_from_arrow = False

    def __init__(self, place: Place, values: Mapping[Any, Any] | None = None) -> None:
        super().__init__(values or {})
        self.place = place
        self.places: dict[Any, Place] = {}

    def put(self, key: Any, value: Any, place: Place) -> None:
        self[key] = value
        self.places[key] = place

    def place_of(self, key: Any) -> Place:
        return self.places.get(key, self.place)

    def fill_from(self, defaults: "Placed") -> None:
        """Takes the keys that it lacks from `defaults`."""
        for key, value in defaults.items():
            if key not in self:
                self.put(key, value, defaults.place_of(key))
                self.shared |= {key}


# A row that cannot be read is given as its error, so that it does not end the file.
Row = Placed | InputError


class TableText(str):
    """Text from a format that has no other kind of value. It may spell out a list."""


class ArrowRow(dict[str, Any]):
    """A row from Arrow, which gives each mapping a null for any key that only its peers have."""


def readable(row: Row) -> Placed:
    """The row itself. Raises its error if it could not be read."""
    if isinstance(row, InputError):
        raise row
    return row


def as_row(value: Any, place: Place) -> Row:
    """A value from JSON or YAML, which should be a mapping, as a row."""
    if isinstance(value, Placed | InputError):
        return value
    if isinstance(value, dict):
        return Placed(place, value)
    return place.error(f"expected a row with named columns, and not {str(value)[:40]!r}")


def placed_row(row: Mapping[str, Any], place: Place) -> Placed:
    """A row from memory or from Arrow, as plain data. Raises InputError if it is too deep."""

    def plain(value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise place.error(TOO_DEEP)
        if hasattr(value, "tolist"):  # pandas holds lists as NumPy's arrays
            value = value.tolist()
        if isinstance(value, Mapping):
            return {key: plain(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [plain(item, depth + 1) for item in value]
        if type(value) is tuple:
            return tuple(plain(item, depth + 1) for item in value)
        return value

    placed = Placed(place, {str(key): plain(value, 1) for key, value in row.items()})
    placed.is_from_arrow = isinstance(row, ArrowRow)
    return placed


def is_too_deep(value: Any) -> bool:
    """Whether a value's lists and mappings are nested beyond the limit."""
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (list, dict))
        ]
    return bool(level)
