"""What the published benchmarks of projects share."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from redraft.benchmarks.task import Choices, Task
from redraft.data.files import DataFile
from redraft.data.places import Place
from redraft.errors import InvalidRow, InvalidRows, NotReady, NotSetUp, RedraftError
from redraft.projects.project import Project
from redraft.runtimes.dependencies import Dependency
from redraft.sandbox.base import NeedsOtherSandbox, Sandbox
from redraft.taskfiles.benchmark import OwnTasks
from redraft.taskfiles.kinds.edits import EditsRow
from redraft.taskfiles.origin import Origin
from redraft.taskfiles.project_trials import ProjectTrial
from redraft.taskfiles.trials import Findings

Bring = Callable[[DataFile | Dependency], str | None]  # says why it failed, if it did


def origin_of(task: Task) -> Origin:
    return Origin(Place(Path(task.name)), {}, {}, {})


@dataclass(frozen=True, kw_only=True)
class PublishedTrial(ProjectTrial):
    """One pair of runs proves a problem, whose tests its makers have already chosen."""

    runs: int = 1

    def run(self, sandbox: Sandbox) -> Findings:
        try:
            return super().run(sandbox)
        except NeedsOtherSandbox:
            raise
        except NotReady as error:
            raise NotSetUp(f"{self.task_id} is not set up: {error}") from error


class ProjectSet(OwnTasks):
    """A problem that cannot be judged here is left out by name, and the score gets its bounds."""

    has_leaderboard = True
    # Else a machine that lacks a problem's tools stops the command, unless under --skip-invalid.
    expects_unready: ClassVar[bool] = False

    def __init__(self, task: Task, choices: Choices, rows: Iterable[EditsRow]) -> None:
        super().__init__(task, choices, rows)
        self.task = task
        self.paths_read = set()

    def set_up(self, task_ids: Collection[str], bring: Bring) -> Iterator[tuple[str, str | None]]:
        """Brings what each problem needs, and yields its id with the first failure."""
        for task_id in task_ids:
            failure = next(filter(None, map(bring, self._downloads(task_id))), None)
            try:
                parts = () if failure else self.project_of(task_id).dependencies
                failure = failure or next(filter(None, map(bring, parts)), None)
            except RedraftError as error:
                failure = str(error)
            yield task_id, failure

    def bytes_needed(self, task_ids: Collection[str]) -> int | None:
        """Returns about how much disk those problems take once proved, if that is known."""
        return None

    def unprepared_copy(self) -> Self:
        """Returns a benchmark with the same rows, of which others can be chosen and prepared."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), skipped=list(self.skipped), versions={})
        other._choose_none()
        return other

    def project_of(self, task_id: str) -> Project:
        project = self._problems.built(task_id).trial.project
        assert project
        return project

    def _downloads(self, task_id: str) -> Iterable[DataFile]:
        return ()

    def _note_versions(self, project: Project, sandbox: Sandbox) -> None:
        if self.expects_unready or self.choices.skip_invalid:
            with suppress(NotReady):  # its trial says so
                super()._note_versions(project, sandbox)
        else:
            super()._note_versions(project, sandbox)

    def _leave_out(self, rows: list[InvalidRow], *, is_all: bool) -> None:
        rows = list(map(_with_its_name, rows))
        if rows and is_all:
            raise InvalidRows(rows, "No chosen problem is left")
        self.skipped += rows
        for row in rows:
            self._problems.refuse(row)


def _with_its_name(row: InvalidRow) -> InvalidRow:
    """Puts the problem's id before a cause that lacks it, as a complaint of git's does."""
    is_named = not row.task_id or row.task_id in row.cause
    return row if is_named else row._replace(cause=f"{row.task_id}: {row.cause}")
