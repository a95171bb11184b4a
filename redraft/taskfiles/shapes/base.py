"""What a shape is, and how it takes a value out of a row."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from redraft.data.places import Placed
from redraft.runtimes.languages import language_key
from redraft.taskfiles.origin import bad_column
from redraft.taskfiles.shapes.literals import unpacked

T = TypeVar("T")


class Shape(NamedTuple):
    """One way in which data sets write something that a kind of row needs."""

    convert: Callable[[Placed], None]  # in place; it leaves a row of another shape alone
    columns: Mapping[str, str] = {}  # its own, each with the kinds' column that it fills


def take(row: Placed, column: str, convert: Callable[[Any], T]) -> T:
    """Removes a column, and returns its value converted. A ValueError becomes its complaint."""
    try:
        return convert(unpacked(row.pop(column)))
    except ValueError as error:
        raise bad_column(row.place_of(column), column, f"{column} {error}") from error


def is_python(row: Placed) -> bool:
    return language_key(str(row.get("language", "python"))) == "python"
