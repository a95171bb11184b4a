"""`cases` as a table holds them: as text, with nulls, or as two lists."""

from typing import Any

from redraft.data.places import Placed
from redraft.taskfiles.shapes.base import Shape, take
from redraft.taskfiles.shapes.contests import stdin_cases


def _convert(row: Placed) -> None:
    if "cases" in row:
        row["cases"] = take(row, "cases", _cases)


def _cases(value: Any) -> list[Any]:
    if isinstance(value, dict) and "input" in value:
        return stdin_cases(value)
    if not isinstance(value, list | tuple):
        raise ValueError("should be a list")
    return [_without_nulls(case) for case in value]


def _without_nulls(case: Any) -> Any:
    """In a table every case has every field that any has. A call may return None, though."""
    if not isinstance(case, dict):
        return case
    nulls = {name for name, value in case.items() if value is None}
    if case.get("args") is not None:
        nulls.discard("returns")
    if not nulls:
        return case  # it may know its lines
    return {name: value for name, value in case.items() if name not in nulls}


SHAPE = Shape(_convert)
