"""LeetCodeDataset: `prompt` is a preamble, `query` the question, and `test` defines `check`."""

import ast
import re

from redraft.models.tools import fenced_code
from redraft.python_source import free_names, parse
from redraft.suites.ownership import BUILTINS, bound_by
from redraft.taskfiles.python_code import definitions
from redraft.taskfiles.shapes.base import Draft, Shape
from redraft.taskfiles.shapes.json_lines import leetcode_imports

_METHOD = re.compile(r"Solution\(\)\.\w+")
_IMPORT = re.compile(r"^(?:from \S+ )?import ", re.MULTILINE)


def _convert(row: Draft) -> None:
    method = str(row.get("entry_point", "")).strip()
    tests = row.get("test")
    if not (_METHOD.fullmatch(method) and isinstance(tests, str)):
        return
    preamble = _preamble(row, tests)
    if row.get("prompt") in (None, preamble):
        row["prompt"] = row.written.get("query", "")
    starter = str(row.pop("starter_code", "")).strip()
    if row["prompt"] and starter not in row["prompt"]:
        row["prompt"] += f"\n\n{fenced_code(starter, 'python')}"
    if "sortedcontainers" in preamble:
        row.setdefault("requirements", "sortedcontainers")
    row.pop("input_output", None)  # it is for display
    call = [] if f"check({method})" in tests else [f"check({method})"]
    row["test"] = "\n".join([*_helpers(preamble, tests), tests, *call])
    row.update(entry_point="Solution", preamble=preamble)


def _preamble(row: Draft, tests: str) -> str:
    """Returns the Python that runs before the answer.

    A trainer needs `prompt` for the question, so it may have been moved or dropped.
    """
    for column in ("preamble", "prompt"):
        text = row.written.get(column)
        tree = parse(text) if isinstance(text, str) and _IMPORT.search(text) else None
        if tree and "Solution" not in bound_by(tree.body):
            return str(text)
    if missing := sorted(free_names(tests) - BUILTINS - {"Solution", "inf"}):
        complaint = f"uses {missing[0]}; keep the data set's own prompt in a column named preamble"
        raise row.place_of("test").error(f"test {complaint}")
    return leetcode_imports()


def _helpers(preamble: str, tests: str) -> list[str]:
    """Returns the preamble's functions that the tests call, so that no answer can replace them."""
    used = free_names(tests)
    return [
        ast.get_source_segment(preamble, node) or ""
        for node in definitions(parse(preamble))
        if isinstance(node, ast.FunctionDef) and node.name in used
    ]


SHAPE = Shape(_convert, reads=("query", "preamble"))
