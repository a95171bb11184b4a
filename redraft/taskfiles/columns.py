"""Picks our columns from a row as it was written, and gives a typed row of its kind.

A column is ours by its name alone, or because `--columns` says so. It is then used or refused.
"""

import math
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from redraft.data.places import Placed, TableText
from redraft.data.plain_yaml import NULLS, Unquoted
from redraft.errors import InputError
from redraft.taskfiles.kinds import KINDS, kind_of
from redraft.taskfiles.kinds.base import TEST_COLUMNS, TaskRow
from redraft.taskfiles.kinds.edits import EditsRow
from redraft.taskfiles.origin import Origin, bad_column
from redraft.taskfiles.shapes import FOREIGN_COLUMNS, SHAPE_COLUMNS, reshape
from redraft.taskfiles.shapes.base import Draft
from redraft.taskfiles.shapes.literals import unpacked

Renamed = Mapping[str, str]  # from --columns: the file's name for each of ours, or "" for none

COLUMNS = (*dict.fromkeys(name for kind in KINDS for name in kind.columns()), *SHAPE_COLUMNS)
TESTS = (*TEST_COLUMNS, *(name for name, fills in SHAPE_COLUMNS.items() if fills == "cases"))
# What other formats call our columns. To ignore one of these would lose tests without a word.
FOREIGN_NAMES = {"hidden_test": "test", "hidden_tests": "test", "hidden_pytest": "pytest"}
# Data sets have columns of these names too, so they are ours only in a row that asks for edits.
OF_PROJECTS = frozenset(
    {"show", "commit", "python", "environment", "docker_image"}
    | {"test_command", "visible_test_command", "test_files", "test_report"}
)
MIN_RESEMBLANCE = 0.82  # `tests` is a slip for `test`, and `text` is not


@lru_cache
def spelt(heading: str) -> str:
    """Returns a column's name as we spell it: `Task-ID` is `task_id`."""
    return re.sub(r"[- ]", "_", heading.strip().lower())


def renamed_by(pairs: Iterable[str]) -> Renamed:
    """Reads the pairs of --columns. `NAME=` says that the file's column NAME is not ours."""
    renamed: dict[str, str] = {}
    for pair in pairs:
        written, equals, theirs = pair.partition("=")
        ours = spelt(written)
        theirs = theirs.strip()
        disowns_other = not theirs and (ours in FOREIGN_COLUMNS or _meant_by(ours))
        if not (equals and (ours in COLUMNS or disowns_other)):
            raise InputError(
                "--columns takes pairs such as prompt=question, with our name first, and not "
                f"{pair}. Ours are {', '.join(COLUMNS)}"
            )
        if renamed.setdefault(ours, theirs) != theirs:
            raise InputError(f"--columns names {ours} twice")
    return renamed


def top_columns(renamed: Renamed) -> list[str]:
    """Returns the file's columns that --columns reaches into with a dot."""
    return [spelt(theirs.partition(".")[0]) for theirs in renamed.values() if "." in theirs]


def lift_nested(row: Placed, renamed: Renamed) -> None:
    """Gives the row a column for each dotted name of --columns that leads to a value in it."""
    for dotted in renamed.values():
        if "." not in dotted:
            continue
        headings = {spelt(heading): heading for heading in row}
        top, *keys = dotted.split(".")
        if spelt(dotted) in headings or spelt(top) not in headings:
            continue
        place = row.place_of(headings[spelt(top)])
        value = row[headings[spelt(top)]]
        try:
            for key in keys:
                value = None if is_empty(value) else unpacked(value)[key]
        except (KeyError, TypeError):
            continue  # the column is missing
        except ValueError as error:
            raise place.error(f"{top} {error}") from error
        row.put(dotted, value, place)


def written_id(row: Placed, renamed: Renamed) -> str | None:
    """Returns the id of a row that may be faulty: "" if it is empty, None if it has no column."""
    wanted = spelt(renamed.get("task_id", "task_id"))
    for heading, value in row.items():
        if wanted and spelt(heading) == wanted:
            return "" if is_empty(value) else str(value).strip()
    return None


def typed_row(row: Placed, renamed: Renamed, default_id: str | None) -> TaskRow:
    """Returns the row as one of the kinds. Raises InputError if a column of ours cannot be used."""
    headings = _our_headings(row, renamed)
    seeks_tests = not any(map(renamed.get, TESTS))
    ours = Draft(_as_written(row, renamed), seeks_tests=seeks_tests)
    for name, heading in headings.items():
        if not is_empty(row[heading]):
            ours.put(name, row[heading], row.place_of(heading))
        elif name == "show" and row[heading] in ([], (), "[]"):  # which differs from no value
            ours.put(name, [], row.place_of(heading))
    written = list(ours)
    reshape(ours)
    kind = kind_of(ours)
    if not issubclass(kind, EditsRow):
        for name in OF_PROJECTS.intersection(written).difference(renamed):
            written.remove(name)
            ours.pop(name)
            ours.places.pop(name)
    _refuse_misspellings(row, renamed, written, kind)
    passed_over = {}
    for name in written:
        if _applies(name, kind):
            continue
        place = ours.place_of(name)
        if headings[name] not in row.shared or name in TESTS or name in OF_PROJECTS:
            remedy = ", but to one with test_command, such as `test_command: pytest`"
            remedy = remedy if name in OF_PROJECTS else ""
            raise bad_column(place, name, f"{name} does not apply to {kind.describes}{remedy}")
        passed_over[name] = place
        ours.pop(name, None)
        ours.places.pop(name, None)

    if default_id is not None:
        ours.setdefault("task_id", default_id)
    origin = Origin(row.place, ours.places, headings, passed_over)
    try:
        return kind.model_validate({**ours, "origin": origin, "is_data_set": "prompt" in renamed})
    except ValidationError as error:
        raise _explained(error, ours, origin) from error


def _as_written(row: Placed, renamed: Renamed) -> Placed:
    """Returns the columns that have a value, but for those that --columns disowns."""
    written = Placed(row.place)
    written.is_from_arrow = row.is_from_arrow
    for heading, value in row.items():
        name = spelt(heading)
        if renamed.get(name) != "" and not is_empty(value):
            written.put(name, value, row.place_of(heading))
    return written


def _our_headings(row: Placed, renamed: Renamed) -> dict[str, str]:
    """Returns the row's heading for each of our columns that it has."""
    headings: dict[str, str] = {}
    for heading in row:
        for name in _our_names(spelt(heading), renamed):
            other = headings.get(name)
            if other is None or is_empty(row[other]):
                headings[name] = heading
            elif not is_empty(row[heading]):
                raise row.place_of(heading).error(f"{other} and {heading} both mean {name}")
    return headings


def _our_names(heading: str, renamed: Renamed) -> list[str]:
    """Returns those of our columns that the file's column stands for."""
    named = [ours for ours, theirs in renamed.items() if theirs and spelt(theirs) == heading]
    if named:
        return named
    return [heading] if heading in COLUMNS and heading not in renamed else []


def _applies(column: str, kind: type[TaskRow]) -> bool:
    """Says whether a kind of row takes the column, or the one that it is turned into."""
    return SHAPE_COLUMNS.get(column, column) in kind.columns()


def _refuse_misspellings(
    row: Placed, renamed: Renamed, written: list[str], kind: type[TaskRow]
) -> None:
    """Raises InputError for a column whose name is nearly one of ours.

    Any other unknown column is ignored, since data sets have columns of their own.
    """
    for heading, value in row.items():
        name = spelt(heading)
        meant = _meant_by(name)
        if not meant or is_empty(value) or name in top_columns(renamed):
            continue
        is_settled = name in renamed or meant in renamed or _our_names(name, renamed)
        is_second = meant in written and name not in FOREIGN_NAMES
        # A row of a function may have a `content`, since it could have no `context`.
        would_matter = _applies(meant, kind) or any(meant in other.marks for other in KINDS)
        would_matter |= meant in OF_PROJECTS and issubclass(kind, EditsRow)
        if would_matter and not (is_settled or is_second):
            raise row.place_of(heading).error(
                f"unknown column {name}; did you mean {meant}? If not, pass --columns {name}="
            )


@lru_cache
def _meant_by(name: str) -> str | None:
    """Returns the column of ours that another name is probably a slip for."""
    if name in COLUMNS:
        return None
    if name in FOREIGN_NAMES:
        return FOREIGN_NAMES[name]
    matches = get_close_matches(name, COLUMNS, 1, MIN_RESEMBLANCE)
    return matches[0] if matches else None


def is_empty(value: Any) -> bool:
    if isinstance(value, Unquoted) and value in NULLS:
        return True
    if isinstance(value, TableText) and value == "[]":
        return True
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, float):
        return math.isnan(value)  # pandas's empty cell
    return value is None or value in ([], ())


def _explained(error: ValidationError, ours: Placed, origin: Origin) -> InputError:
    """Returns the first of pydantic's complaints as one line, at the place that it concerns."""
    first = error.errors(include_input=False)[0]
    column, *within = first["loc"]
    column = str(column)
    if first["type"] == "missing":
        return origin.lacks(column)
    complaint = re.sub(r"^(Value error,|Input) ", "", first["msg"]).replace("valid tuple", "list")
    if column != "cases" or not within:
        return origin.bad(column, f"{column} {complaint}")

    index = int(within[0])
    key = within[1] if len(within) > 1 else None
    case = ours["cases"][index]
    place = case.place_of(key) if isinstance(case, Placed) else origin.at("cases")
    if first["type"] == "extra_forbidden":
        return place.error(f"case {index + 1} has {key}; use args and returns, or stdin and stdout")
    if key is None:
        return place.error(f"case {index + 1} {complaint}")
    return place.error(f"case {index + 1}: {key} {complaint}")
