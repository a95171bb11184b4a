"""The columns that came after release 0.1.0, and when a row's column of that name is ours.

That release ignored what it did not know, so a file that it took may have a `checker` who is a
person. To add a column, give `Entry` a field with a default, and give it a row here.
"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from redraft.data.places import Placed
from redraft.taskfiles.shapes import CONTEST_TESTS, SETUP, is_listed

RELEASED_TESTS = ("test", "visible_test", "cases", "pytest", "visible_pytest")
ADDED_TESTS = ("input_output", *CONTEST_TESTS)
CHECK = re.compile(r"^def +check *\((?:[^:]*\*|(?:[^,]*,){2})|^check *=", re.MULTILINE)
_TAKES_SOLUTION = re.compile(rb"""(?:from|import) +solution\b|["']solution(?:\.py)?["']""")
_SWITCH = re.compile(r"true|false|yes|no|on|off|[01](\.0)?", re.IGNORECASE)


class Added(NamedTuple):
    """Both tests get the row's values as they were written, under our names, with no empty one.

    A column that --columns names is always ours.
    """

    wanted: str  # what a user is told where the column is ignored
    applies: Callable[[Placed], bool]  # else it is ignored in any row
    # Else it is ignored in a row that the release could read, and is a fault in any other.
    fits: Callable[[Placed], bool] = lambda row: True


def _has_no_other_tests(row: Placed) -> bool:
    return row.keys().isdisjoint(RELEASED_TESTS)


def _reads_input(row: Placed) -> bool:
    if "cases" in row:
        return "entry_point" not in row
    return _has_no_other_tests(row) and not row.keys().isdisjoint(ADDED_TESTS)


def _has_tolerance(row: Placed) -> bool:
    with suppress(ValueError, TypeError, OverflowError):
        return not isinstance(row["tolerance"], bool) and 0 <= float(row["tolerance"]) <= 1
    return False


def _may_edit(row: Placed) -> bool:
    return row.keys().isdisjoint(("replace", "entry_point", "canonical_solution", "cases"))


def _is_edit_task(row: Placed) -> bool:
    """In release 0.1.0, tests for pytest took their answer from a module named `solution`."""
    root = row.place_of("root").path.parent / Path(str(row.get("root", "."))).expanduser()

    def paths(*columns: str) -> Iterator[Path]:
        values = (row.get(column, []) for column in columns)
        for one in (
            one for value in values for one in (value if isinstance(value, list) else [value])
        ):
            with suppress(OSError, ValueError, NotImplementedError):
                path = str(one).strip().replace("\\", "/").partition("::")[0]
                yield from [root / path] if (root / path).exists() else root.glob(path)

    tests = list(paths("pytest", "visible_pytest"))
    if not tests:
        return any(paths("edit"))
    near = (file for one in tests for file in (one.rglob("*.py") if one.is_dir() else [one]))
    conftests = (folder / "conftest.py" for one in tests for folder in (root, one.parent))
    files = filter(Path.is_file, chain(near, conftests))
    is_named = any(paths("edit")) or ".py" in str(row["edit"])
    return is_named and not any(_TAKES_SOLUTION.search(file.read_bytes()) for file in files)


_FOR_OUTPUT = "it is for standard output, and should be "
ADDED = {
    **dict.fromkeys(ADDED_TESTS, Added("the row has other tests", _has_no_other_tests)),
    **dict.fromkeys(
        SETUP, Added("it is for a list of asserts", lambda row: is_listed(row.get("test")))
    ),
    "starter_code": Added(
        "it is for input_output", lambda row: "input_output" in row and _has_no_other_tests(row)
    ),
    "edit": Added("it is for tests that pytest runs on a project", _may_edit, _is_edit_task),
    "context": Added("it goes with edit", lambda row: "edit" in row),
    "canonical_patch": Added("it goes with edit", lambda row: "edit" in row),
    "checker": Added(
        _FOR_OUTPUT + "Python that defines check(stdin, expected, actual)",
        _reads_input,
        lambda row: bool(CHECK.search(str(row["checker"]))),
    ),
    "tolerance": Added(_FOR_OUTPUT + "a number from 0 to 1", _reads_input, _has_tolerance),
    "ignore_case": Added(
        _FOR_OUTPUT + "true or false",
        _reads_input,
        lambda row: bool(_SWITCH.fullmatch(str(row["ignore_case"]))),
    ),
}


def drop_foreign(row: Placed, may_be_released: bool, named: Collection[str]) -> list[str]:
    """Removes the columns that only share a name with one of these, and gives their names.

    It goes down the table, so a column's tests see no foreign column that stands above it.
    """
    dropped = []
    for name, added in ADDED.items():
        if name not in row or name in named:
            continue
        if not added.applies(row) or (may_be_released and not added.fits(row)):
            del row[name]
            dropped.append(name)
    return dropped
