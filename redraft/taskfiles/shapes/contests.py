"""CodeContests' three columns of inputs and outputs. They join any `cases` that the row has."""

from typing import Any

from redraft.taskfiles.origin import bad_column
from redraft.taskfiles.shapes.base import Draft, Shape, peek, take
from redraft.taskfiles.shapes.case_list import is_marked_as_call

_IS_VISIBLE = {"public_tests": True, "private_tests": False, "generated_tests": False}
CONTEST_COLUMNS = tuple(_IS_VISIBLE)
_FILES = ("input_file", "output_file")


def _convert(row: Draft) -> None:
    _pass_on_calls(row)
    if any(column in row for column in _IS_VISIBLE):
        _refuse_files(row)
    for column, is_visible in _IS_VISIBLE.items():
        if column in row:
            cases = [case | {"visible": is_visible} for case in take(row, column, stdin_cases)]
            row.places.setdefault("cases", row.place_of(column))
            row["cases"] = row.get("cases", []) + cases


def _refuse_files(row: Draft) -> None:
    """Raises InputError if the problem tells its programs to use a file in place of a stream."""
    for column in _FILES:
        if column in row.written:
            complaint = f"{column} names a file, and only standard input and output can be judged"
            raise bad_column(row.written.place_of(column), column, complaint)


def _pass_on_calls(row: Draft) -> None:
    """Moves the columns whose cases are calls to `input_output`."""
    calls = []
    place = row.place
    for column in _IS_VISIBLE:
        match peek(row, column):
            case [*items] if all(map(_is_pair, items)) and any(map(is_marked_as_call, items)):
                calls += row.pop(column)
                place = row.place_of(column)
            case {"fn_name": function} if function:
                row.add("input_output", row.pop(column), row.place_of(column))
    if calls:
        row.add("input_output", calls, place)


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


SHAPE = Shape(_convert, dict.fromkeys(_IS_VISIBLE, "cases"), reads=_FILES)
