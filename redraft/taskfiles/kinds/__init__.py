"""The kinds of row. Each says which columns it takes, and builds an ordinary problem from them.

To add a kind, write a module with a subclass of `TaskRow`, and list it here.
"""

from collections.abc import Mapping
from typing import Any

from redraft.taskfiles.kinds.base import TaskRow
from redraft.taskfiles.kinds.command import CommandRow
from redraft.taskfiles.kinds.function import FunctionRow
from redraft.taskfiles.kinds.program import ProgramRow
from redraft.taskfiles.kinds.project import ProjectRow
from redraft.taskfiles.kinds.question import QuestionRow
from redraft.taskfiles.kinds.replacement import ReplacementRow

KINDS: tuple[type[TaskRow], ...] = (
    FunctionRow,
    ProgramRow,
    ReplacementRow,
    ProjectRow,
    CommandRow,
    QuestionRow,
)


def kind_of(columns: Mapping[str, Any]) -> type[TaskRow]:
    """Returns the last of the kinds that claims a row. A function claims every row."""
    return next(kind for kind in reversed(KINDS) if kind.claims(columns))
