"""verl's `assert_case`: a list of asserts, beside `inputs` and `outputs` that are only padding."""

from collections.abc import Mapping
from typing import Any

from redraft.python_source import free_names
from redraft.taskfiles.shapes.base import Draft, Shape, peek


def _convert(row: Draft) -> None:
    tests = peek(row, "input_output")
    if not isinstance(tests, dict) or _is_blank(tests.get("assert_case")):
        return
    asserts = tests["assert_case"]
    if isinstance(asserts, str):
        asserts = [asserts]
    if not (isinstance(asserts, list | tuple) and all(isinstance(one, str) for one in asserts)):
        raise row.bad("input_output", "should have a list of asserts under assert_case")
    place = row.place_of("input_output")
    row.add("test", asserts, place)
    function = tests.get("fn_name")
    if _is_padded(tests):
        del row["input_output"]
    elif not function:
        raise row.bad("input_output", "has both assert_case and standard input or output")
    # It may name a method, which the asserts reach through its class.
    if isinstance(function, str) and function in free_names("\n".join(asserts)):
        row.setdefault("entry_point", function)


def _is_padded(tests: Mapping[str, Any]) -> bool:
    return all(_is_blank(tests.get(key)) for key in ("inputs", "outputs", "input", "output"))


def _is_blank(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_blank, value))
    return value is None or (isinstance(value, str) and not value.strip())


SHAPE = Shape(_convert)
