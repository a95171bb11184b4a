"""Tests that are Python: code-r1's `functional` or `pytest`, and asserts as a ground truth.

They get no preamble: code-r1 asks for self-contained code, and its scorer imports nothing for it.
"""

import re

from redraft.taskfiles.inline_tests import DEFINES_TEST
from redraft.taskfiles.shapes.base import Draft, Shape, peek

_ASSERTS = re.compile(r"(?!\s*[\[{]).*?assert", re.DOTALL)


def _convert(row: Draft) -> None:
    sources = []  # each with the column that held it
    if isinstance(row.get("pytest"), str) and DEFINES_TEST.search(row["pytest"]):  # it is no path
        sources.append((row.pop("pytest"), "pytest"))
    match peek(row, "input_output"):
        case str(text) if _ASSERTS.match(text):
            sources.append((row.pop("input_output"), "input_output"))
        case [str(), *_]:
            sources.append((row.pop("input_output"), "input_output"))
        case dict(tests) if tests.get("functional") or tests.get("pytest"):
            texts = filter(None, (tests.get("functional"), tests.get("pytest")))
            # A ground truth is a row too, so its `pytest` may already be among the row's columns.
            taken = [row.get("pytest"), *(text for text, _ in sources)]
            sources += [(text, "input_output") for text in texts if text not in taken]
            if not any(tests.get(key) for key in ("inputs", "input", "assert_case")):
                del row["input_output"]
    for source, column in sources:
        row.add("test", source, row.place_of(column))


SHAPE = Shape(_convert)
