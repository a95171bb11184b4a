"""Tests that a training set keeps under a name of its own. They go under `input_output`.

Later shapes find them there, and tell them apart by their content.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

from redraft.data.places import Placed
from redraft.suites.question.values import is_mathematics, is_wordless, number_alone
from redraft.taskfiles.kinds.base import TEST_COLUMNS
from redraft.taskfiles.kinds.question import QuestionRow
from redraft.taskfiles.shapes.base import Draft, Shape
from redraft.taskfiles.shapes.chat import last_text
from redraft.taskfiles.shapes.literals import unpacked

_NO_PROMPT = "Solve the problem."
_HOLDERS = ("verification_info", "official_tests", "test_cases", "ground_truth")
_MARKS = ("inputs", "assert_case", "functional")  # of a mapping that is tests
_KEYS = (*_MARKS, "outputs", "input", "output", "fn_name")
_JUDGED_BY = (*TEST_COLUMNS, "public_tests", "private_tests", *QuestionRow.marks)
_SIGN_OF_TESTS = re.compile(r"""\b(?:assert|def|import)|==|[\n"]|(?<!\w)'|\A[\s\[\]{}]*\Z""")


def row_of(truth: Any, extra_info: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the row for verl's ground truth: a row, its tests or an answer, maybe as JSON."""
    row: dict[str, Any] = {"prompt": _NO_PROMPT}
    for name in ("prompt", "entry_point"):
        text = last_text(extra_info.get(name), "user")
        if isinstance(text, str) and text:
            row[name] = text
    if _is_answer(truth):
        return row | {"ground_truth": str(truth), "expected_answer": str(truth)}
    if _is_plain_text(truth):
        return row | {"ground_truth": truth}
    spelt_out = _spelt_out(truth)
    if not isinstance(spelt_out, Mapping):
        return row | {"test": spelt_out}
    columns = {name: value for name, value in spelt_out.items() if value is not None}
    if any(mark in columns for mark in _MARKS) or isinstance(columns.get("stdin"), list):
        row["input_output"] = truth
    return row | columns


def _is_answer(truth: Any) -> bool:
    """Says whether a ground truth is a number or a formula. A word may be a problem's id."""
    if isinstance(truth, str | Real) and number_alone(str(truth)):
        return True
    return _is_plain_text(truth) and (is_mathematics(truth) or is_wordless(truth))


def _is_plain_text(truth: Any) -> bool:
    return isinstance(truth, str) and not _SIGN_OF_TESTS.search(truth.strip())


def _convert(row: Draft) -> None:
    if row.seeks_tests and not any(column in row for column in _JUDGED_BY):
        _find_tests(row)
    for column in ("test", "cases"):
        if column in row and _is_misplaced(column, row[column]):
            row.add("input_output", row.pop(column), row.place_of(column))


def _find_tests(row: Draft) -> None:
    written = row.written
    found = Placed(row.place)
    for column in _HOLDERS:
        if column in written:
            found.put(column, written[column], written.place_of(column))
    match _spelt_out(written.get("reward_model")):
        case {"ground_truth": truth} if truth is not None:
            found.put("reward_model", truth, written.place_of("reward_model"))
    has_lists = all(isinstance(_spelt_out(written.get(key)), list) for key in ("input", "output"))
    if has_lists or any(mark in written for mark in _MARKS):
        found["inputs"] = {key: _spelt_out(written[key]) for key in _KEYS if key in written}
    if len(found) > 1:
        first, second, *_ = found
        raise row.place.error(
            f"both {first} and {second} may hold the tests; choose with --columns input_output=NAME"
        )
    for column, tests in found.items():
        if _is_answer(tests) or _is_plain_text(tests):  # or else the id of a problem
            path = "reward_model.ground_truth" if column == "reward_model" else column
            raise found.place_of(column).error(
                f"{path} holds no tests; if it is the answer, pass --columns expected_answer={path}"
            )
        row.put("input_output", tests, found.place_of(column))


def _is_misplaced(column: str, value: Any) -> bool:
    """Says whether the value of `test` or `cases` is in a shape that only `input_output` takes."""
    value = _spelt_out(value)
    match value:
        case [{"input": _, "output": _}, *_]:
            return True
        case {"input": _, "output": _}:
            return column == "test" or bool(value.get("fn_name"))
        case {"stdin": [*_], "stdout": [*_]}:
            return True
        case {**keys}:
            return any(key in keys for key in (*_MARKS, "test_cases", "pytest"))
    return False


def _spelt_out(value: Any) -> Any:
    with suppress(ValueError):  # the shape that takes the value will name the cause
        return unpacked(value)
    return value


SHAPE = Shape(_convert, reads=(*_HOLDERS, "reward_model", *_MARKS))
