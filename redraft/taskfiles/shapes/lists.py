"""Lists of paths or names, in a table whose cells can hold only text."""

from redraft.data.places import Placed, TableText
from redraft.taskfiles.shapes.base import Shape, take

_LISTS = ("pytest", "visible_pytest", "files", "requirements", "groups", "edit", "context")


def _convert(row: Placed) -> None:
    for column in _LISTS:
        if isinstance(row.get(column), TableText):
            row[column] = take(row, column, lambda value: value)


SHAPE = Shape(_convert)
