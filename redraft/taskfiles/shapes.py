"""The shapes in which public data sets hold tests and references, turned into our columns."""

import json
from collections.abc import Callable
from typing import Any

from redraft.data.places import Placed, TableText
from redraft.python_source import parse
from redraft.taskfiles.literals import unpacked

CONTEST_TESTS = ("public_tests", "private_tests", "generated_tests")  # CodeContests'
SETUP = ("test_imports", "test_setup_code")  # MBPP's
_LISTS = ("pytest", "visible_pytest", "files", "requirements", "groups", "edit", "context")
_PYTHON_3 = (3, "PYTHON3")  # as CodeContests labels a solution


def reshape(row: Placed, is_python: bool) -> None:
    """In place. It changes no value that release 0.1.0 took."""

    def taken(name: str, convert: Callable[[Any], Any]) -> Any:
        try:
            return convert(unpacked(row.pop(name)))
        except ValueError as error:
            raise row.place_of(name).error(f"{name} {error}") from error
        except RecursionError as error:
            raise row.place_of(name).error(f"{name} is nested too deeply") from error

    for name in _LISTS:
        if isinstance(row.get(name), TableText):
            row[name] = taken(name, lambda value: value)
    if "cases" in row:
        row["cases"] = taken("cases", _cases)
    for name in filter(row.__contains__, CONTEST_TESTS):
        cases = [case | {"visible": name == "public_tests"} for case in taken(name, _pairs)]
        row.places.setdefault("cases", row.place_of(name))
        if isinstance(earlier := row.get("cases", []), list):
            row["cases"] = earlier + cases
    if "input_output" in row:
        written = row["input_output"]
        row["input_output"] = taken("input_output", lambda tests: _input_output(tests, written))
    if is_python and "canonical_solution" in row:
        row["canonical_solution"] = taken("canonical_solution", _reference)
    setup = [line for name in SETUP if name in row for line in taken(name, _texts)]
    for name in filter(row.__contains__, ("test", "visible_test")):
        is_list = name == "test" and is_listed(row[name])
        items = [_lines(item) for item in taken(name, _texts)]
        row[name] = "\n".join([*map(_lines, setup), *items]) if items else ""
        if is_list and is_python:
            end, ends = sum(_lines(one).count("\n") + 1 for one in setup), []
            row["test_start"] = end
            for item in items:
                ends.append(end := end + item.count("\n") + 1)
            row["test_ends"] = ends


def is_listed(value: Any) -> bool:
    if isinstance(value, str):
        return value.lstrip().startswith(("['", '["', "[\n")) and value.rstrip().endswith("]")
    return isinstance(value, list | tuple)


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _texts(value: Any) -> list[str]:
    texts = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(text, str | int | float) for text in texts):
        raise ValueError("should be text, or a list of asserts; cases go under input_output")
    return [str(text) for text in texts if str(text).strip()]


def _reference(value: Any) -> Any:
    """Of several, the first in Python 3."""
    match value:
        case {"language": [*labels], "solution": [*codes]}:
            value = [code for n, code in zip(labels, codes, strict=False) if n in _PYTHON_3]
    if isinstance(value, list | tuple) and all(isinstance(code, str) for code in value):
        return next((code for code in value if parse(code)), "")
    return value


def _cases(value: Any) -> Any:
    if isinstance(value, dict) and "input" in value:
        return _pairs(value)
    return list(map(_without_nulls, value)) if isinstance(value, list | tuple) else value


def _without_nulls(case: Any) -> Any:
    """In a table every case has every field that any has."""
    if not isinstance(case, dict):
        return case
    kept = {"returns"} if case.get("args") is not None else set()
    nulls = {name for name, value in case.items() if value is None} - kept
    return {name: value for name, value in case.items() if name not in nulls} if nulls else case


def _pairs(value: Any) -> list[dict[str, Any]]:
    match value:
        case {"input": [*inputs], "output": [*outputs]} if len(inputs) == len(outputs):
            pairs = list(zip(inputs, outputs, strict=True))
        case [*cases] if all(isinstance(c, dict) and {"input", "output"} <= set(c) for c in cases):
            pairs = [(case["input"], case["output"]) for case in cases]
        case _:
            raise ValueError("should have input and output, as two lists of one length")
    return [{"stdin": given, "stdout": wanted} for given, wanted in pairs]


def _input_output(tests: Any, written: Any) -> str:
    """As the JSON text that APPS has."""
    if isinstance(tests, dict) and "input" in tests:
        tests, written = {"inputs": tests["input"], "outputs": tests.get("output")}, None
    match tests:
        case {"inputs": [*inputs], "outputs": [*outputs]} if inputs and outputs:
            function = tests.get("fn_name") or ""
        case {"inputs": [*_], "outputs": [*_]}:
            raise ValueError("holds no tests")
        case _:
            raise ValueError("should be JSON with two lists, inputs and outputs")
    if len(inputs) != len(outputs):
        raise ValueError(f"has {len(inputs)} inputs and {len(outputs)} outputs")
    if function and not (isinstance(function, str) and function.isidentifier()):
        raise ValueError("should name one function under fn_name")
    if function and not all(isinstance(given, list | tuple) for given in inputs):
        raise ValueError("has a fn_name, so each input should be a list of arguments")
    try:
        return json.dumps({"fn_name": function, "inputs": inputs, "outputs": outputs})
    except TypeError as error:
        raise ValueError(f"should hold only what JSON can ({error})") from error
    except ValueError:  # a number with more digits than Python will write
        if isinstance(written, str):
            return written
        raise
