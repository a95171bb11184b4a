"""Several references for one problem, as APPS and CodeContests have. The first in Python 3 wins."""

from typing import Any

from redraft.data.places import Placed
from redraft.python_source import parse
from redraft.taskfiles.shapes.base import Shape, is_python, take

_PYTHON_3 = (3, "PYTHON3")  # as CodeContests labels a solution


def _convert(row: Placed) -> None:
    if "canonical_solution" in row and is_python(row):
        row["canonical_solution"] = take(row, "canonical_solution", _first_in_python)


def _first_in_python(value: Any) -> Any:
    match value:
        case {"language": [*labels], "solution": [*codes]}:
            labelled = zip(labels, codes, strict=False)
            value = [code for label, code in labelled if label in _PYTHON_3]
    if isinstance(value, list | tuple) and all(isinstance(code, str) for code in value):
        return next(filter(parse, value), "")
    return value


SHAPE = Shape(_convert)
