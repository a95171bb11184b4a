"""Where in a user's file something stands, so that a complaint can name the line."""

from pathlib import Path
from typing import Any, NamedTuple

from redraft.errors import InputError


class Place(NamedTuple):
    path: Path
    line: int = 0
    unit: str = "line"  # or "row", where a format has no lines

    def __str__(self) -> str:
        return f"{self.path}, {self.unit} {self.line}" if self.line else str(self.path)

    def error(self, complaint: str) -> InputError:
        return InputError(f"{self}: {complaint}")


class Placed(dict[Any, Any]):
    """A mapping that knows where it begins, and where each of its keys is."""

    is_released_format = True  # JSON, YAML or a problem's folder, which release 0.1.0 read

    def __init__(self, place: Place) -> None:
        self.place = place
        self.places: dict[Any, Place] = {}

    def put(self, key: Any, value: Any, place: Place) -> None:
        self[key], self.places[key] = value, place

    def place_of(self, key: Any) -> Place:
        return self.places.get(key, self.place)

    def fill_from(self, defaults: "Placed") -> None:
        for key, value in defaults.items():
            if key not in self:
                self.put(key, value, defaults.place_of(key))
