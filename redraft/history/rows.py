"""Writes a fix as a row of a task file, and builds that row as any command would."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from redraft.data.places import Place, placed_row
from redraft.errors import InputError
from redraft.history.fixes import Fix, PassedOver
from redraft.history.folder import STORE
from redraft.history.messages import prompt_from
from redraft.history.store import Store, tag_of
from redraft.options import flag
from redraft.taskfiles.columns import typed_row
from redraft.taskfiles.kinds.edits import MAX_SHOWN_CHARACTERS
from redraft.taskfiles.problems import Problems
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import Trial

Row = dict[str, Any]


def checked_columns(given: Mapping[str, Any]) -> Row:
    """Returns the columns that flags give, or raises InputError: no commit is to blame for one."""
    columns = dict(given)
    if "environment" in columns:
        columns["environment"] = os.path.abspath(os.path.expanduser(columns["environment"]))
        if not os.path.lexists(Path(columns["environment"], "bin/python")):
            raise InputError(f"--environment: {given['environment']} is no virtual environment")
    if blank := [name for name, value in given.items() if not str(value).strip()]:
        raise InputError(f"{flag(blank[0])} is empty")
    place = Place(Path("the flags"))
    least = {"task_id": "any", "prompt": "any", "edit": "any", "test_command": "true"}
    row = typed_row(placed_row(least | columns, place), {}, default_id=None)
    row.checked(Support(place.path))
    return columns | ({"timeout": row.timeout} if "timeout" in columns else {})


def row_of(fix: Fix, command: str, columns: Mapping[str, Any]) -> Row:
    """`columns` are the user's, for every row."""
    return {
        "task_id": fix.commit.task_id,
        "prompt": prompt_from(fix.commit, fix.added),
        "root": STORE,
        "commit": tag_of(fix),
        "edit": fix.edit,
        "show": _shown(fix),
        "test_files": fix.given,
        **columns,
        "test_command": command,
    }


def trial_of(row: Row, store: Store, task: Path) -> Trial[Any]:
    """Returns the trial of a row whose commit is in that store. Raises PassedOver if it is bad."""
    place = Place(task.resolve())
    placed = placed_row(row | {"root": str(store.repository.path)}, place)
    try:
        problems = Problems(place.path, [placed], {})
        if problems.invalid:
            raise InputError(problems.invalid[0].cause)
        return problems.built(row["task_id"]).trial
    except InputError as error:
        raise PassedOver(str(error).replace(f"{place}: ", "")) from error


def _shown(fix: Fix) -> list[str]:
    """Returns the files that the fix changes, less the stubs of types if there is no room."""
    old = fix.old_files.read(filter(fix.old_files.__contains__, fix.sources))
    sizes = {name: len(content.decode()) for name, content in old}
    for names in (fix.sources, [one for one in fix.sources if not one.endswith((".pyi", ".d.ts"))]):
        if names and sum(sizes.get(name, 0) for name in names) <= MAX_SHOWN_CHARACTERS:
            return list(names)
    raise PassedOver(
        f"the files that it changes hold {sum(sizes.values()):,} characters, and a prompt may show "
        f"{MAX_SHOWN_CHARACTERS:,}"
    )
