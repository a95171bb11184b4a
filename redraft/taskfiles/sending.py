"""Rows that go to a service. Such a row holds all that it needs, and names nothing on a machine."""

from typing import Any

from pydantic import ValidationError

from redraft.data.places import Place
from redraft.taskfiles.kinds import KINDS
from redraft.taskfiles.kinds.base import TaskRow
from redraft.taskfiles.origin import Origin
from redraft.taskfiles.values import WrittenCase

# Any other field is refused, so a new one is safe until somebody has thought about it.
SELF_CONTAINED = frozenset(
    {"origin", "is_data_set", "task_id", "prompt", "language", "timeout", "groups", "entry_point"}
    | {"test", "visible_test", "test_start", "test_ends", "cases", "input_output", "preamble"}
    | {"canonical_solution", "starter_code", "checker", "tolerance", "ignore_case"}
    | {"timeouts_in_all", "expected_answer", "answer_checker"}
)
_KINDS = {kind.__name__: kind for kind in KINDS}


class TypedColumns(dict[str, Any]):
    """A row that its sender has already typed: the name of its `kind`, and its `fields`."""


def require_self_contained(row: TaskRow) -> None:
    """Raises InputError if a row names a file, a folder or a package. It looks at none."""
    if named := sorted(row.model_fields_set - SELF_CONTAINED):
        raise row.origin.error(
            named[0],
            f"a row with {' and '.join(named)} cannot be judged by a service, which takes no path "
            "and no package; write the tests in the row, or check it where there is a sandbox",
        )


def typed_columns(row: TaskRow) -> TypedColumns:
    """Returns a row as plain data. Raises InputError unless it is self-contained."""
    require_self_contained(row)
    fields = {name: getattr(row, name) for name in sorted(row.model_fields_set - {"origin"})}
    if "cases" in fields:
        fields["cases"] = list(map(_written, fields["cases"]))
    return TypedColumns(kind=type(row).__name__, fields=fields)


def row_from(columns: TypedColumns, place: Place) -> TaskRow:
    """Returns the row that `typed_columns` was given. Raises InputError for anything else."""
    try:
        origin = Origin(place, {}, {}, {})
        return _KINDS[columns["kind"]].model_validate({**columns["fields"], "origin": origin})
    except (KeyError, TypeError, ValidationError) as error:
        raise place.error("this is no typed row") from error


def _written(case: WrittenCase) -> dict[str, Any]:
    return {name: getattr(case, name) for name in sorted(case.model_fields_set)}
