"""`cases` as a table holds them: as text, with nulls, or as two lists."""

from typing import Any

from redraft.data.places import Placed
from redraft.taskfiles.shapes.base import Shape, take
from redraft.taskfiles.shapes.contests import stdin_cases


def _convert(row: Placed) -> None:
    if "cases" in row:
        row["cases"] = take(row, "cases", _cases)


def _cases(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, dict) and "input" in value:
        return stdin_cases(value)
    if not (isinstance(value, list | tuple) and all(isinstance(case, dict) for case in value)):
        raise ValueError("should be a list of args and returns, or of stdin and stdout")
    return [_without_nulls(case) for case in value]


def _without_nulls(case: dict[str, Any]) -> dict[str, Any]:
    """Drops a case's null fields, except the None that a call is to return.

    In a table, every case has every field that any case has.
    """
    nulls = {name for name, value in case.items() if value is None}
    if case.get("args") is not None:
        nulls.discard("returns")
    if not nulls:
        return case  # it may know its lines
    return {name: value for name, value in case.items() if name not in nulls}


SHAPE = Shape(_convert)
