"""A list of `input` and `output`, as DeepCoder and open-r1 have. It becomes APPS's two lists."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from redraft.taskfiles.shapes.base import Draft, Shape, peek, take
from redraft.taskfiles.shapes.literals import unpacked
from redraft.taskfiles.values import with_unix_newlines

_STDIN_TYPES = ("stdin", "stdin_stdout")
_CALL_TYPES = ("functional", "function_call")


def _convert(row: Draft) -> None:
    match peek(row, "input_output"):
        case [*_]:
            row["input_output"] = take(row, "input_output", partial(_two_lists, row))
        case dict(tests) if not tests.get("fn_name"):
            if function := _func_name(tests) or _func_name(row.written):
                row["input_output"] = tests | {"fn_name": function}


def _two_lists(row: Draft, cases: Sequence[Any]) -> dict[str, Any]:
    if not all(isinstance(case, dict) and {"input", "output"} <= case.keys() for case in cases):
        raise ValueError("should be JSON with two lists, or a list of input and output")
    of_row = row.get("entry_point") or _func_name(row.written)
    function, *others = {_function(case, of_row) for case in cases} or {""}
    if others:
        raise ValueError("has cases that do not all call the same function")
    inputs = [case["input"] for case in cases]
    outputs = [case["output"] for case in cases]
    if not function:
        inputs = list(map(_stream, inputs))
        outputs = list(map(_stream, outputs))
    return {"fn_name": function, "inputs": inputs, "outputs": outputs}


def is_marked_as_call(case: Mapping[str, Any]) -> bool:
    return bool(case.get("fn_name")) or _sort(case) in _CALL_TYPES


def _function(case: Mapping[str, Any], of_row: Any) -> str:
    """Returns the function that a case calls, or "" if it is for standard input."""
    sort = _sort(case)
    if sort and sort not in (*_STDIN_TYPES, *_CALL_TYPES):
        raise ValueError(f"has a case of the type {sort}, which cannot be judged")
    if sort in _STDIN_TYPES and not case.get("fn_name"):
        return ""
    function = case.get("fn_name") or _func_name(case) or of_row or ""
    if sort and not function:
        raise ValueError("has calls, but names no function under fn_name or metadata.func_name")
    return str(function)


def _sort(case: Mapping[str, Any]) -> Any:
    return case.get("testtype") or case.get("type")


def _func_name(holder: Mapping[str, Any]) -> Any:
    metadata = unpacked(holder.get("metadata"))
    return metadata.get("func_name") if isinstance(metadata, dict) else None


def _stream(value: Any) -> Any:
    if value is None:
        raise ValueError("has a case whose input or output is null")
    return with_unix_newlines(value) if isinstance(value, str) else value


SHAPE = Shape(_convert)
