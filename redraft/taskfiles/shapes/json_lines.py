"""Calls as verl and LiveCodeBench write them: a line of JSON for each argument, and JSON back.

They become `cases`, since APPS's comparison would take a result for a list of that result.
"""

from typing import Any

from redraft.suites.apps import with_long_integers
from redraft.taskfiles.shapes.base import Draft, Shape, peek, take
from redraft.taskfiles.shapes.input_output import name_entry_point, two_lists


def _convert(row: Draft) -> None:
    tests = peek(row, "input_output")
    if not (isinstance(tests, dict) and tests.get("fn_name")):
        return
    match tests.get("inputs", tests.get("input")):
        case [str(), *_]:
            row.add("cases", take(row, "input_output", _cases), row.place_of("input_output"))
            name_entry_point(row, tests["fn_name"])
            row["preamble"] = leetcode_imports()


def leetcode_imports() -> str:
    """Returns the imports that an answer may take for granted, as it may on LeetCode."""
    from redraft.benchmarks.livecodebench import PREAMBLE  # slow, and few rows need it

    return PREAMBLE


def _cases(tests: Any) -> list[dict[str, Any]]:
    inputs, outputs = two_lists(tests)
    try:
        return [
            {"args": _arguments(given), "returns": _result(expected), "visible": number == 0}
            for number, (given, expected) in enumerate(zip(inputs, outputs, strict=True))
        ]
    except (ValueError, RecursionError) as error:
        raise ValueError(
            "has a fn_name, so each input should be a list of arguments, "
            "or a line of JSON for each with a result in JSON"
        ) from error


def _arguments(lines: Any) -> list[Any]:
    if not isinstance(lines, str):
        raise ValueError("not text")
    return [with_long_integers(line) for line in lines.split("\n") if line.strip()]


def _result(value: Any) -> Any:
    return with_long_integers(value) if isinstance(value, str) else value


SHAPE = Shape(_convert)
