"""A problem's digest: of all that bears on a prompt or a verdict, and not of how it was saved.

A run resumes only while its problems' digests are the same, so what is hashed here must not change.
"""

import codecs
import hashlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from redraft.errors import InputError
from redraft.suites.base import Suite
from redraft.taskfiles.pytest_files import Files
from redraft.taskfiles.stages import RowStage

# The order in which columns are hashed. Any others follow, by name.
_ORDER = (
    *("task_id", "prompt", "entry_point", "canonical_solution", "language"),
    *("test", "visible_test", "cases", "replace", "requirements", "timeout", "groups"),
    *("input_output", "starter_code", "checker", "tolerance", "ignore_case"),
    *("edit", "context", "canonical_patch", "test_ends"),
)


def in_hashed_order(columns: Mapping[str, Any]) -> dict[str, Any]:
    names = [name for name in _ORDER if name in columns] + sorted(columns.keys() - set(_ORDER))
    return {name: columns[name] for name in names}


def digest_of(
    columns: Mapping[str, Any],
    stages: Iterable[RowStage[Suite]],
    files: Files,
    module: tuple[object, ...] | None = None,
) -> str:
    """Returns the digest. `module` is what a row takes from a file that is not among `files`.

    No path of this machine goes into it, so a task can be moved.
    """
    selections = [selection for stage in stages for selection in stage.selections()]
    digest = hashlib.sha256(ascii((columns, selections, module)).encode())
    for name, content in files.items():
        if name.endswith(".py"):
            content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        digest.update(ascii((name, len(content))).encode())
        digest.update(content)
    return digest.hexdigest()


def digest_of_file(path: Path) -> str:
    """Returns the digest of a file of any size. Rows that share a file have it read once."""
    try:
        status = path.stat()
        return _digest_of_file(path, (status.st_ctime_ns, status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


@lru_cache(maxsize=8192)
def _digest_of_file(path: Path, version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
