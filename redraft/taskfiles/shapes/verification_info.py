"""open-r1's `verification_info`, which wraps its `test_cases`, and any checker beside tests."""

import re
from collections.abc import Mapping
from typing import Any

from redraft.taskfiles.shapes.base import Draft, Shape, peek

_JUDGES = re.compile("checker|judge|grader|validator|interact|spj", re.IGNORECASE)


def _convert(row: Draft) -> None:
    tests = peek(row, "input_output")
    if not isinstance(tests, dict):
        return
    _keep_checker(row, tests)
    if tests.get("test_cases") is not None and not tests.get("inputs"):
        row["input_output"] = tests["test_cases"]
        for column, key in (("language", "language"), ("entry_point", "fn_name")):
            if tests.get(key) and column not in row:
                row.put(column, tests[key], row.place_of("input_output"))


def _keep_checker(row: Draft, tests: Mapping[Any, Any]) -> None:
    """Makes a checker among the tests the row's. Raises InputError for one of an unknown sort."""
    place = row.place_of("input_output")
    for key, value in tests.items():
        if not (value and _JUDGES.search(str(key))):
            continue
        if key == "generated_checker":
            row.written.put(key, value, place)
        elif key != "checker":
            raise row.bad("input_output", f"has {key}, which cannot be honoured")
        elif row.get("checker") != value:
            row.add("checker", value, place)


SHAPE = Shape(_convert)
