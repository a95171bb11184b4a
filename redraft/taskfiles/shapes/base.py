"""What a shape is, and how it takes a value out of a row."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from redraft.data.places import Place, Placed
from redraft.errors import InputError
from redraft.runtimes.languages import language_key
from redraft.taskfiles.origin import bad_column
from redraft.taskfiles.shapes.literals import unpacked

T = TypeVar("T")


class Draft(Placed):
    """Our columns of a row, while the shapes convert them."""

    def __init__(self, written: Placed, *, seeks_tests: bool) -> None:
        super().__init__(written.place)
        self.written = written  # all columns that have a value, by the file's own names
        self.as_given: dict[str, Any] = {}  # the texts that `peek` has unpacked
        self.seeks_tests = seeks_tests  # --columns does not say where its tests are

    def add(self, column: str, value: Any, place: Place) -> None:
        """Fills a column. Raises InputError where that would lose what it holds."""
        if column in self:
            raise place.error(f"{column} is given twice, in different shapes; keep one")
        self.put(column, value, place)

    def bad(self, column: str, complaint: str) -> InputError:
        return bad_column(self.place_of(column), column, f"{column} {complaint}")


class Shape(NamedTuple):
    """One way in which data sets write something that a kind of row needs."""

    convert: Callable[[Draft], None]  # in place; it leaves a row of another shape alone
    columns: Mapping[str, str] = {}  # its own, each with the kinds' column that it fills
    reads: tuple[str, ...] = ()  # columns that mean something only in a row of this shape


def take(row: Placed, column: str, convert: Callable[[Any], T]) -> T:
    """Removes a column, and returns its value converted. A ValueError becomes its complaint."""
    try:
        return convert(unpacked(row.pop(column)))
    except ValueError as error:
        raise bad_column(row.place_of(column), column, f"{column} {error}") from error


def peek(row: Draft, column: str) -> Any:
    """Returns a column's value, or None. Text is unpacked once, for all later shapes."""
    if isinstance(row.get(column), str):
        row.as_given[column] = row[column]
        row[column] = take(row, column, lambda value: value)
    return row.get(column)


def is_python(row: Placed) -> bool:
    return language_key(str(row.get("language", "python"))) == "python"
