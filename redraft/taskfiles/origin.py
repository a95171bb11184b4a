"""Where a row's columns were written, and the complaints that point there."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from redraft.data.places import Place
from redraft.errors import InputError

# Python's own tools recurse over a syntax tree, and give up somewhat deeper than this.
TOO_DEEP_CODE = "its Python is nested too deeply; the limit is 200 levels, as in a sum of 200 terms"


class MissingColumn(InputError):
    """A row has no column of a name that it needs."""


def bad_column(place: Place, column: str, complaint: str) -> InputError:
    """Returns the error for a column that cannot be used, with the way to disown it."""
    return place.error(f"{complaint}; if that column is not ours, pass --columns {column}=")


class Origin(NamedTuple):
    """Where a row stands in its file. It holds none of the row's values."""

    place: Place
    places: Mapping[str, Place]  # of our columns that have a value
    headings: Mapping[str, str]  # the file's name for each of our columns, empty ones too
    passed_over: Mapping[str, Place]  # columns that it shares with rows of another kind

    def at(self, column: str) -> Place:
        return self.places.get(column, self.place)

    def error(self, column: str, complaint: str) -> InputError:
        return self.at(column).error(complaint)

    @contextmanager
    def blamed(self, column: str) -> Iterator[None]:
        """Gives a column's place to any complaint that has none."""
        try:
            yield
        except InputError as error:
            raise self.error(column, str(error)) from error

    def bad(self, column: str, complaint: str) -> InputError:
        return bad_column(self.at(column), column, complaint)

    def lacks(self, column: str, advice: str = "") -> InputError:
        """Returns the error for a needed column that is empty, or is not there at all."""
        if column in self.headings:
            return self.error(column, f"the column {self.headings[column]} is empty{advice}")
        return MissingColumn(f"{self.place}: the column {column} is missing{advice}")
