"""A list of asserts, with MBPP's columns of set-up. They become one script."""

from itertools import accumulate
from typing import Any

from redraft.data.places import Placed
from redraft.taskfiles.origin import bad_column
from redraft.taskfiles.shapes.base import Shape, is_python, take
from redraft.taskfiles.values import with_unix_newlines

_SETUP = ("test_imports", "test_setup_code")
_SCRIPTS = ("test", "visible_test")


def _convert(row: Placed) -> None:
    scripts = [column for column in _SCRIPTS if column in row]
    setup: list[str] = []
    for column in _SETUP:
        if column in row:
            setup += take(row, column, _texts)
            if setup and not scripts:
                raise bad_column(row.place_of(column), column, f"{column} goes with a test")

    for column in scripts:
        is_list = _is_list(row[column])
        items = take(row, column, _texts)
        row[column] = "\n".join([*setup, *items]) if items else ""
        if is_list and column == "test" and is_python(row):
            setup_lines = sum(map(_line_count, setup))
            row["test_start"], *row["test_ends"] = accumulate(
                map(_line_count, items), initial=setup_lines
            )


def _is_list(value: Any) -> bool:
    if isinstance(value, str):
        return value.lstrip().startswith(("['", '["', "[\n")) and value.rstrip().endswith("]")
    return isinstance(value, list | tuple)


def _texts(value: Any) -> list[str]:
    """Returns the items of a list that are not blank. A text is a list of one."""
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("should be text, or a list of asserts; cases go under input_output")
    return [with_unix_newlines(item) for item in items if item.strip()]


def _line_count(text: str) -> int:
    return text.count("\n") + 1


SHAPE = Shape(_convert, dict.fromkeys(_SETUP, "test"))
