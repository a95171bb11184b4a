"""Takes commits one by one, has them proved side by side, and adds the tasks in their order."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from redraft.errors import InputError, NotReady, SampleFault
from redraft.history.commands import commands_for
from redraft.history.fixes import Fix, PassedOver, fix_of
from redraft.history.folder import Note, TaskFolder
from redraft.history.proving import Made, Prover
from redraft.history.rows import trial_of
from redraft.history.source import Source
from redraft.history.store import borrowing_from
from redraft.history.walking import Logged
from redraft.judge.checker import Checker
from redraft.judge.settings import CheckerSettings
from redraft.plurals import counted
from redraft.runs.progress import tell
from redraft.sandbox.base import NeedsOtherSandbox

AHEAD = 4  # commits for each worker, so that a slow one holds up no other


class Task(NamedTuple):
    fix: Fix
    is_whole: bool  # the whole suite judges it
    is_new: bool


@dataclass
class Result:
    tasks: list[Task] = field(default_factory=list)
    passed_over: list[tuple[Logged, str]] = field(default_factory=list)  # each with the reason
    undecided: list[tuple[Logged, str]] = field(default_factory=list)  # through no fault of theirs


class Maker:
    """Makes the tasks of one command."""

    def __init__(self, source: Source, prover: Prover) -> None:
        self.result = Result()
        self._source = source
        self._prover = prover
        self._folder = prover.folder
        self._present = set(self._folder.prompts())

    def add_range(self, commits: Iterable[Logged], limit: int | None) -> None:
        """Adds each commit that can be proved, until there are so many tasks among them."""
        checker = self._prover.checker
        assert checker
        cores = checker.workers.cores
        waiting: deque[tuple[Fix, Future[Made]]] = deque()

        def has_room() -> bool:
            return limit is None or len(self.result.tasks) + len(waiting) < limit

        with self._threads() as threads:
            for commit in commits:
                if begun := self._begin(commit, threads):
                    waiting.append(begun)
                while waiting and (
                    waiting[0][1].done() or len(waiting) >= AHEAD * cores or not has_room()
                ):
                    self._finish(*waiting.popleft())
                if not has_room():
                    break
            while waiting:
                self._finish(*waiting.popleft())
        self._folder.store.compact()

    def add_all(self, commits: Mapping[str, Logged], sandbox: str) -> None:
        """Adds all of these commits, which go by the user's names for them, or else none."""
        checker = self._prover.checker
        fixes, futures = {}, {}
        with self._threads() as threads:
            for revision, commit in commits.items():
                with _blaming(revision):
                    fixes[revision] = fix = self._fix_of(commit)
                    if not self._take_if_present(fix):
                        futures[revision] = self._submit(fix, threads)
            made = {}
            for revision, future in futures.items():
                with _blaming(revision):
                    made[revision] = future.result()
        self._add([(fixes[revision], one) for revision, one in made.items()])
        self._folder.store.compact()
        for one in () if checker else made.values():
            try:
                self._prover.fetch(
                    trial_of(one.row, self._folder.store, self._folder.task), sandbox
                )
            except NotReady as error:
                tell(f"{one.row['task_id']} needs `redraft setup {self._folder.task}`: {error}")

    @contextmanager
    def _threads(self) -> Iterator[ThreadPoolExecutor]:
        checker = self._prover.checker
        with ThreadPoolExecutor(checker.workers.cores if checker else 1) as threads:
            try:
                yield threads
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                if checker:
                    checker.close()  # which ends the trials that the threads wait for
                raise

    def _begin(
        self, commit: Logged, threads: ThreadPoolExecutor
    ) -> tuple[Fix, Future[Made]] | None:
        try:
            if commit.objection and commit.task_id not in self._present:
                raise PassedOver(commit.objection)
            fix = self._fix_of(commit)
            if self._take_if_present(fix):
                return None
            self._refuse_repeat(fix)
            return fix, self._submit(fix, threads)
        except PassedOver as reason:
            self.result.passed_over.append((commit, str(reason)))
        except InputError as error:  # git lacks some object, as in a partial clone
            self.result.undecided.append((commit, str(error)))
        return None

    def _submit(self, fix: Fix, threads: ThreadPoolExecutor) -> Future[Made]:
        commands = commands_for(fix)
        self._prover.store.add(fix)

        def make() -> Made:
            if self._prover.checker:
                tell(f"{fix.commit.task_id} is being tried: {fix.commit.subject}")
            return self._prover.make(fix, commands)

        return threads.submit(make)

    def _finish(self, fix: Fix, future: Future[Made]) -> None:
        commit = fix.commit
        try:
            made = future.result()
            self._refuse_repeat(fix)
        except PassedOver as reason:
            self.result.passed_over.append((commit, str(reason)))
            outcome = "is passed over"
        except NeedsOtherSandbox:
            raise
        except (NotReady, SampleFault) as error:
            self.result.undecided.append((commit, str(error)))
            outcome = "could not be tried"
        else:
            self._add([(fix, made)])
            outcome = "is a task"
        tell(f"{commit.task_id} {outcome} ({counted(len(self.result.tasks), 'task')} so far)")

    def _fix_of(self, commit: Logged) -> Fix:
        return fix_of(commit, *self._source, self._prover.columns.get("test_command", ""))

    def _take_if_present(self, fix: Fix) -> bool:
        if fix.commit.task_id not in self._present:
            return False
        notes = (one for one in self._tasks_noted() if one.commit == fix.commit.hash)
        note = next(notes, None) or self._note(fix, is_whole=True)  # a kill came before the note
        self.result.tasks.append(Task(fix, note.is_whole, is_new=False))
        return True

    def _refuse_repeat(self, fix: Fix) -> None:
        own = {fix.commit.hash, *(one.hash for one in fix.commit.merged)}
        for note in self._tasks_noted():
            if note.commit == fix.commit.hash:
                raise PassedOver(f"its task was removed from {self._folder.task.name}")
            if note.fingerprint == fix.fingerprint or own & {note.commit, *note.merged}:
                raise PassedOver(f"the task {note.task_id} has that fix")

    def _tasks_noted(self) -> list[Note]:
        return [note for note in self._folder.notes if note.kind == "task"]

    def _add(self, made: Sequence[tuple[Fix, Made]]) -> None:
        """Writes the objects first, so that no row is ever without them."""
        if not made:
            return
        self._folder.store.create(self._source.repository)
        for fix, _ in made:
            self._folder.store.copy(fix, self._prover.store)
        self._folder.add(*(one.row for _, one in made))
        for fix, one in made:
            self._note(fix, is_whole=one.is_whole)
            self.result.tasks.append(Task(fix, one.is_whole, is_new=True))

    def _note(self, fix: Fix, *, is_whole: bool) -> Note:
        note = Note(
            kind="task",
            commit=fix.commit.hash,
            fingerprint=fix.fingerprint,
            merged=tuple(one.hash for one in fix.commit.merged),
            is_whole=is_whole,
        )
        self._folder.note(note)
        return note


@contextmanager
def open_maker(
    source: Source,
    tip: str,
    folder: TaskFolder,
    checking: CheckerSettings,
    columns: Mapping[str, Any],
    suite_seconds: float,
) -> Iterator[Maker]:
    """Gives a maker, which proves its tasks if the settings allow it to run code."""
    first = source.repository.text("rev-list", "--first-parent", "--max-parents=0", tip, "--")
    with ExitStack() as stack:
        store = stack.enter_context(borrowing_from(source.repository))
        checker = None
        if checking.allow_code_execution:
            private = (source.repository.path, folder.task.parent, store.repository.path)
            checker = Checker.from_settings(replace(checking, private=private), tell)
            stack.callback(checker.close)
        project = f"{first}:{source.folder}"
        yield Maker(source, Prover(folder, store, checker, columns, suite_seconds, project))


@contextmanager
def _blaming(revision: str) -> Iterator[None]:
    try:
        yield
    except PassedOver as reason:
        raise InputError(f"{revision} cannot be made a task: {reason}") from reason
