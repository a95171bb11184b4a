"""CodeContests' three columns of inputs and outputs. They join any `cases` that the row has."""

from typing import Any

from redraft.data.places import Placed
from redraft.taskfiles.shapes.base import Shape, take

_IS_VISIBLE = {"public_tests": True, "private_tests": False, "generated_tests": False}


def _convert(row: Placed) -> None:
    for column, is_visible in _IS_VISIBLE.items():
        if column in row:
            cases = [case | {"visible": is_visible} for case in take(row, column, stdin_cases)]
            row.places.setdefault("cases", row.place_of(column))
            row["cases"] = row.get("cases", []) + cases


def stdin_cases(value: Any) -> list[dict[str, Any]]:
    """Returns the cases in two lists of one length, or in one list of pairs."""
    match value:
        case {"input": [*inputs], "output": [*outputs]} if len(inputs) == len(outputs):
            pairs = list(zip(inputs, outputs, strict=True))
        case [*items] if all(map(_is_pair, items)):
            pairs = [(item["input"], item["output"]) for item in items]
        case _:
            raise ValueError("should have input and output, as two lists of one length")
    return [{"stdin": given, "stdout": expected} for given, expected in pairs]


def _is_pair(item: Any) -> bool:
    return isinstance(item, dict) and "input" in item and "output" in item


SHAPE = Shape(_convert, dict.fromkeys(_IS_VISIBLE, "cases"))
