"""Proves a fix's row on the checker's workers, with as many of the project's tests as serve."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from redraft import __version__
from redraft.data.files import digest
from redraft.errors import NotReady
from redraft.history.commands.base import Commands
from redraft.history.fixes import Fix, PassedOver
from redraft.history.folder import Note, TaskFolder
from redraft.history.rows import Row, row_of, trial_of
from redraft.history.store import Store
from redraft.judge.checker import Checker
from redraft.projects.building import BuildFailed
from redraft.projects.toolsets.python.declared import Declared
from redraft.projects.toolsets.python.versions import python_for
from redraft.records import RULES_VERSION, Answer
from redraft.runs.progress import tell
from redraft.suites.base import Check
from redraft.suites.projects.proving import BreaksTest, TooSlow, Unsound
from redraft.taskfiles.trials import Trial

if TYPE_CHECKING:
    from redraft.judge.worker import Context

PATIENCE_FOR_NEAREST = 3  # times that for the whole suite
_FAILURES = {kind.__name__: kind for kind in (TooSlow, BreaksTest, Unsound, BuildFailed)}
_NO_SUCH_PROGRAM = "status 127"  # that is this machine's lack


class Made(NamedTuple):
    row: Row
    is_whole: bool  # the whole suite judges it


@dataclass(frozen=True)
class Prover:
    """Any number of threads may use it. Without a checker, it only builds the rows."""

    folder: TaskFolder
    store: Store  # that holds the fixes on trial
    checker: Checker | None
    columns: Mapping[str, Any]
    suite_seconds: float
    project: str  # tells it from the others in the folder

    def make(self, fix: Fix, commands: Commands) -> Made:
        """Returns the fix's row. Raises PassedOver if no command proves it."""
        try:
            return self._with_most_tests(fix, commands)
        except (Unsound, BuildFailed) as error:
            with suppress(Unsound, BuildFailed, NotReady):
                if other := self._on_newest_python(fix):
                    other._proved(fix, commands.own or commands.whole)
                    return other._with_most_tests(fix, commands)
            lacking = "; its submodules are left out" if fix.has_submodules else ""
            raise PassedOver(f"{error}{lacking}") from error

    def fetch(self, trial: Trial[Any], sandbox: str) -> None:
        """Brings a project's dependencies, as `redraft setup` does."""
        assert trial.project
        for dependency in trial.project.dependencies:
            if sandbox == "docker":
                dependency.build_image(None, tell)
            else:
                dependency.install(tell)

    def _on_newest_python(self, fix: Fix) -> Self | None:
        """Returns a prover with the Python of the commit's day, on which alone a fault may show."""
        is_chosen = not self.columns.keys().isdisjoint(("python", "environment", "docker_image"))
        if is_chosen or not any(name.endswith(".py") for name in fix.tests):
            return None
        declared = Declared(fix.files)
        allowed, date = declared.pythons, datetime.fromtimestamp(fix.commit.seconds, UTC)
        newest = python_for(allowed, date, newest=True)
        if newest == python_for(allowed, date) or not declared.may_be_package:
            return None
        return replace(self, columns={**self.columns, "python": newest})

    def _with_most_tests(self, fix: Fix, commands: Commands) -> Made:
        whole, near, own = commands
        if not near:
            return Made(self._proved(fix, whole), is_whole=True)
        if not self._is_slow(fix):
            try:
                row = self._proved(fix, whole, self.suite_seconds)
            except TooSlow:
                self._note_pace(fix, is_slow=True)
            except BreaksTest:  # fewer tests would only hide that
                raise
            except Unsound:
                pass
            else:
                self._note_pace(fix, is_slow=False)
                return Made(row, is_whole=True)
        if own and own != near:
            try:
                seconds = PATIENCE_FOR_NEAREST * self.suite_seconds
                return Made(self._proved(fix, near, seconds), is_whole=False)
            except BreaksTest:
                raise
            except Unsound:
                pass
        return Made(self._proved(fix, own or near), is_whole=False)

    def _proved(self, fix: Fix, command: str, seconds: float = 0) -> Row:
        """Returns a row, unless its trial fails or takes longer, now or in an earlier command."""
        row = row_of(fix, command, self.columns)
        tried = row | {"timeout": min(seconds, row.get("timeout", seconds))} if seconds else row
        trial = trial_of(tried, self.store, self.folder.task)
        if not self.checker:
            return row
        workers = self.checker.workers
        where = (fix.before, fix.after, workers.sandbox_name, __version__, RULES_VERSION)
        setting = digest(ascii((tried, where)).encode())
        for note in self.folder.notes:
            if note.kind == "failure" and note.setting == setting:
                raise _FAILURES[note.failure](note.reason)
        self.fetch(trial, workers.sandbox_name)
        try:
            workers.prove(workers.pack(partial(_run, trial)), f"prove {trial.task_id}", str)
        except (Unsound, BuildFailed) as error:
            kind = next(kind for kind in _FAILURES.values() if isinstance(error, kind))
            reason = " ".join(str(error).split(" cannot be judged: ", 1)[-1].split())
            if _NO_SUCH_PROGRAM not in reason:
                failure = Note(kind="failure", commit=fix.commit.hash, setting=setting)
                self.folder.note(failure.updated(failure=kind.__name__, reason=reason))
            raise kind(reason) from error
        return row

    @property
    def _pace_setting(self) -> str:
        return digest(ascii((self.project, self.suite_seconds, self.columns)).encode())

    def _paces(self) -> dict[str, bool]:
        """Returns whether the whole suite was slow, for each commit at which it was run."""
        setting = self._pace_setting
        notes = (one for one in self.folder.notes if one.setting == setting)
        return {note.commit: note.kind == "slow" for note in notes}

    def _is_slow(self, fix: Fix) -> bool:
        """One slow run among quick ones is taken for a hang at that commit."""
        paces = self._paces()
        lately = list(paces.values())[-2:]
        return not self.suite_seconds or paces.get(fix.commit.hash, bool(lately) and all(lately))

    def _note_pace(self, fix: Fix, *, is_slow: bool) -> None:
        if self.checker and fix.commit.hash not in self._paces():
            note = Note(kind="slow", commit=fix.commit.hash, setting=self._pace_setting)
            self.folder.note(note if is_slow else note.updated(kind="quick"))


def _run(trial: Trial[Any], context: "Context") -> None:
    Check(trial, Answer()).run(context.sandbox)
