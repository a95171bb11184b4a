"""APPS's `input_output`. It becomes the JSON text that APPS has, and `fn_name` the entry point."""

import json
from functools import partial
from typing import Any

from redraft.data.places import Placed
from redraft.taskfiles.shapes.base import Shape, take


def _convert(row: Placed) -> None:
    if "input_output" not in row:
        return
    read = partial(_function_and_json, written=row["input_output"])
    function, row["input_output"] = take(row, "input_output", read)
    if str(row.get("entry_point", function)).strip() != function:
        raise row.place_of("entry_point").error("entry_point should be input_output's fn_name")
    if function:
        row["entry_point"] = function


def _function_and_json(tests: Any, written: Any) -> tuple[str, str]:
    match tests:
        case {"inputs": [*inputs], "outputs": [*outputs]}:
            pass
        case {"input": [*inputs], "output": [*outputs]}:
            written = None  # its keys are not those of APPS
        case _:
            raise ValueError("should be JSON with two lists, inputs and outputs")
    function = tests.get("fn_name") or ""
    _validate(function, inputs, outputs)
    try:
        return function, json.dumps({"fn_name": function, "inputs": inputs, "outputs": outputs})
    except TypeError as error:
        raise ValueError(f"should hold only what JSON can ({error})") from error
    except ValueError:  # a number has more digits than Python will write
        if isinstance(written, str):
            return function, written
        raise


def _validate(function: Any, inputs: list[Any], outputs: list[Any]) -> None:
    if not (inputs and outputs):
        raise ValueError("holds no tests")
    if len(inputs) != len(outputs):
        raise ValueError(f"has {len(inputs)} inputs and {len(outputs)} outputs")
    if not function:
        return
    if not (isinstance(function, str) and function.isidentifier()):
        raise ValueError("should name one function under fn_name")
    if not all(isinstance(given, list | tuple) for given in inputs):
        raise ValueError("has a fn_name, so each input should be a list of arguments")


SHAPE = Shape(_convert)
