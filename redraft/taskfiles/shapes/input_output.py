"""APPS's `input_output`. It becomes the JSON text that APPS has, and `fn_name` the entry point."""

import json
from functools import partial
from typing import Any

from redraft.plurals import counted
from redraft.suites.apps import load_json
from redraft.taskfiles.shapes.base import Draft, Shape, take


def _convert(row: Draft) -> None:
    if "input_output" not in row:
        return
    read = partial(_function_and_json, written=row.as_given.get("input_output"))
    function, row["input_output"] = take(row, "input_output", read)
    name_entry_point(row, function)


def name_entry_point(row: Draft, function: str) -> None:
    """Makes the function that the tests call, if any, the row's entry point."""
    if str(row.get("entry_point", function)).strip() != function:
        raise row.place_of("entry_point").error("entry_point should be input_output's fn_name")
    if function:
        row["entry_point"] = function


def two_lists(tests: Any) -> tuple[list[Any], list[Any]]:
    """Returns the inputs and the outputs. Raises ValueError unless they pair up."""
    match tests:
        case {"inputs": [*inputs], "outputs": [*outputs]}:
            pass
        case {"input": [*inputs], "output": [*outputs]}:
            pass
        case _:
            raise ValueError("should be JSON with two lists, inputs and outputs")
    if not (inputs and outputs):
        raise ValueError("holds no tests")
    if len(inputs) != len(outputs):
        raise ValueError(
            f"has {counted(len(inputs), 'input')} and {counted(len(outputs), 'output')}"
        )
    return inputs, outputs


def _function_and_json(tests: Any, written: Any) -> tuple[str, str]:
    inputs, outputs = two_lists(tests)
    function = tests.get("fn_name") or ""
    if function:
        _validate_calls(function, inputs)
    try:
        return function, json.dumps({"fn_name": function, "inputs": inputs, "outputs": outputs})
    except TypeError as error:
        raise ValueError(f"should hold only what JSON can ({error})") from error
    except ValueError:  # a number has more digits than Python will write
        if isinstance(written, str) and "inputs" in tests and load_json(written) == tests:
            return function, written
        raise


def _validate_calls(function: Any, inputs: list[Any]) -> None:
    if not (isinstance(function, str) and function.isidentifier()):
        raise ValueError("should name one function under fn_name")
    if not all(isinstance(given, list | tuple) for given in inputs):
        raise ValueError("has a fn_name, so each input should be a list of arguments")


SHAPE = Shape(_convert)
