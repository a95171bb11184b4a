"""Cases as a list for each field. They become a list of `input` and `output`.

Before release 4, `datasets` turns a sequence of cases into that, and KodCode writes its own so.
"""

from typing import Any

from redraft.taskfiles.shapes.base import Draft, Shape, peek, take
from redraft.taskfiles.shapes.contests import CONTEST_COLUMNS

_MARKS = ("type", "testtype", "fn_name", "metadata")
_STREAMS = {"stdin": "input", "stdout": "output"}
_NAMES = _STREAMS | {"inputs": "input", "outputs": "output"}


def _convert(row: Draft) -> None:
    for column in ("input_output", "cases", *CONTEST_COLUMNS):
        if _is_sequence(peek(row, column)):
            cases = take(row, column, _cases)
            row.add("input_output" if column == "cases" else column, cases, row.place_of(column))


def _is_sequence(tests: Any) -> bool:
    """Says whether the tests are lists that mean more than APPS's `inputs` and `outputs` do."""
    return isinstance(tests, dict) and any(
        isinstance(tests.get(key), list) for key in (*_MARKS, *_STREAMS)
    )


def _cases(tests: dict[str, Any]) -> list[dict[str, Any]]:
    fields = {_NAMES.get(key, key): value for key, value in tests.items() if value is not None}
    if others := fields.keys() & {"assert_case", "functional", "pytest"}:
        raise ValueError(f"has both {min(others)} and lists of cases")
    lists = {
        key: fields[key]
        for key in ("input", "output", *_MARKS)
        if isinstance(fields.get(key), list)
    }
    if not {"input", "output"} <= lists.keys() or len(set(map(len, lists.values()))) > 1:
        raise ValueError("should have input and output, as lists of one length")
    return [
        fields | dict(zip(lists, values, strict=True))
        for values in zip(*lists.values(), strict=True)
    ]


SHAPE = Shape(_convert)
