"""A task's problems. Those past the first megabytes wait on disk as rows, until they are needed."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from redraft.benchmarks.problem import Problem
from redraft.data.places import Place, Placed, Row
from redraft.errors import InputError, InvalidRow
from redraft.runtimes.dependencies import Dependency
from redraft.suites.text_store import TextStore
from redraft.taskfiles.columns import Renamed, lift_nested, spelt, typed_row, written_id
from redraft.taskfiles.kinds.base import Built, TaskRow
from redraft.taskfiles.origin import TOO_DEEP_CODE, MissingColumn, bad_column
from redraft.taskfiles.project_trials import ProvedReference
from redraft.taskfiles.sending import require_self_contained
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import Findings

MAX_BYTES_KEPT = 8 << 20  # of the rows whose problems stay in memory
MAX_REBUILT_KEPT = 16
MAX_HEADINGS_LISTED = 40


class Problems(Mapping[str, Problem]):
    """The problems of a task's rows, by id. A row that cannot be used joins `invalid`."""

    def __init__(
        self,
        source: Path,
        rows: Iterable[Row | TaskRow],
        renamed: Renamed,
        timeout: float | None = None,
        *,
        self_contained: bool = False,
    ) -> None:
        """`timeout` is for the rows that state none. `self_contained` ones may name no file."""
        self.digests: dict[str, str] = {}
        self.invalid: list[InvalidRow] = []
        self.needs: dict[Dependency, None] = {}  # an ordered set
        self.languages: set[str] = set()
        self.roots: set[Path] = set()  # that rows name
        self.longest_file: int | None = None  # in characters, where an answer is or edits files
        self.spares_references = False  # of projects, which their trials have run

        self._timeout = timeout
        self._self_contained = self_contained
        self._support = Support(source)
        self._places: dict[str, Place] = {}
        self._bytes_read = 0
        self._kept: dict[str, Built] = {}
        self._kept_rows: dict[str, TaskRow] = {}
        self._refused: dict[str, InvalidRow] = {}
        self._late: dict[str, None] = {}  # the ids of the rows that are built only when used
        self._store: TextStore | None = None
        self._stored: dict[str, tuple[int, int]] = {}  # the start and size of each pickled row
        self._findings: dict[str, Findings] = {}  # of the stored rows
        self._rebuilt = lru_cache(MAX_REBUILT_KEPT)(self._rebuild)
        self._read(source, rows, renamed)

    def __getitem__(self, task_id: str) -> Problem:
        return self.built(task_id).problem

    def __contains__(self, task_id: object) -> bool:
        return task_id in self.digests

    def __iter__(self) -> Iterator[str]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    @property
    def data_hash(self) -> str:
        return self.hash_of(self.digests)

    def hash_of(self, task_ids: Iterable[str]) -> str:
        """Returns the data hash of a task that has just those problems."""
        joined = "".join(self.digests[task_id] for task_id in task_ids)
        return hashlib.md5(joined.encode(), usedforsecurity=False).hexdigest()

    @property
    def paths_read(self) -> set[Path]:
        """The files and folders that the problems were made from."""
        return self._support.paths_read

    def built(self, task_id: str) -> Built:
        """Returns a built problem.

        Raises InputError if a row that has waited on disk turns out to be faulty.
        """
        if task_id in self._refused:
            raise self._refused[task_id].error
        if task_id in self._late and task_id not in self._kept:
            self._kept[task_id] = self._build(self._kept_rows[task_id])
        if task_id in self._kept:
            return self._kept[task_id]
        built = self._rebuilt(task_id)
        return built.knowing(self._findings[task_id]) if task_id in self._findings else built

    def refuse(self, row: InvalidRow) -> None:
        """Sees to it that a problem which has failed its trial judges no answer."""
        self._refused[str(row.task_id)] = row

    def forgo_feedback(self) -> None:
        self._support.gives_feedback = False

    def is_built_late(self, task_id: str) -> bool:
        return task_id in self._late

    def build_all(self) -> list[InvalidRow]:
        """Builds the rows that wait until they are used, and returns those that cannot be."""
        invalid = []
        for task_id in self._late:
            try:
                self.built(task_id)
            except InputError as error:
                invalid.append(InvalidRow.of(task_id, error))
        return invalid

    def row(self, task_id: str) -> TaskRow:
        if task_id in self._kept_rows:
            return self._kept_rows[task_id]
        assert self._store
        row: TaskRow = pickle.loads(self._store.read(*self._stored[task_id]))
        return row

    def place(self, task_id: str) -> Place:
        return self._places[task_id]

    def learn(self, task_id: str, findings: Findings) -> None:
        """Takes what a problem's trial has found."""
        if task_id in self._kept:
            built = self._kept[task_id].knowing(findings)
            is_spared = self.spares_references and findings.has_run_reference
            if is_spared and built.trial.project and built.trial.reference:
                suite = ProvedReference(built.problem.suite, built.trial.reference)
                built = replace(built, problem=replace(built.problem, suite=suite))
            self._kept[task_id] = built
        else:
            self._findings[task_id] = findings

    def _read(self, source: Path, rows: Iterable[Row | TaskRow], renamed: Renamed) -> None:
        headings: dict[str, None] = {}
        first_error: InputError | None = None
        has_ids = False
        shared_columns = _SharedColumns()
        for number, row in enumerate(rows):
            task_id = None
            try:
                if isinstance(row, TaskRow):
                    self._add(row)
                    continue
                if not isinstance(row, Placed):
                    raise row
                lift_nested(row, renamed)
                headings |= dict.fromkeys(row)
                task_id = written_id(row, renamed)
                has_ids = has_ids or task_id is not None
                if not has_ids:
                    task_id = str(number)
                typed = typed_row(row, renamed, default_id=None if has_ids else task_id)
                if self._timeout and "timeout" not in typed.model_fields_set:
                    typed = typed.updated(timeout=self._timeout)
                if row.shared:
                    shared_columns.note(typed)
                self._add(typed)
            except InputError as error:
                first_error = first_error or error
                printable_id = _printable(task_id) if task_id else None
                self.invalid.append(InvalidRow(printable_id, _printable(str(error))))

        self._hash_late_rows()
        if not self.invalid:  # else the row that would use a column may be among those
            shared_columns.require_used()
        listed = ", ".join(filter(None, list(headings)[:MAX_HEADINGS_LISTED]))
        for theirs in filter(None, renamed.values()):
            if headings and spelt(theirs) not in map(spelt, headings):
                raise InputError(f"--columns: {source} has no column {theirs}; it has {listed}")
        is_foreign = len(self.invalid) > 1 or "prompt" not in map(spelt, [*headings, *renamed])
        if not self.digests and is_foreign and isinstance(first_error, MissingColumn):
            raise InputError(
                f"{first_error}. No row can be used; say with --columns, as in prompt=question, "
                f"which of these are ours: {listed}"
            )

    def _hash_late_rows(self) -> None:
        for task_id in list(self._late):
            try:
                self.digests[task_id] = self._kept_rows[task_id].late_digest(self._support)
            except InputError as error:
                self.invalid.append(InvalidRow(task_id, _printable(str(error))))
                del self.digests[task_id], self._late[task_id]

    def _add(self, row: TaskRow) -> None:
        if self._self_contained:
            require_self_contained(row)
        row = row.checked(self._support)
        task_id = row.task_id
        place = row.origin.at("task_id")
        if first := self._places.get(task_id):
            raise place.error(f"the task_id {task_id} is used twice; the first is at {first}")
        pickled = pickle.dumps(row)
        self._bytes_read += len(pickled)
        if row.is_built_late:
            self._late[task_id] = None
            self._kept_rows[task_id] = row
            self.digests[task_id] = ""  # this keeps its place
            self.longest_file = self.longest_file or 0
        elif self._bytes_read < MAX_BYTES_KEPT:
            built = self._kept[task_id] = self._build(row)
            self._kept_rows[task_id] = row
            self.digests[task_id] = built.digest
        else:
            self.digests[task_id] = row.quick_digest() or self._build(row).digest
            self._store = self._store or TextStore()
            self._stored[task_id] = self._store.write(pickled)

        self._places[task_id] = place
        self._support.paths_read.update(one.path for one in row.origin.places.values())
        if not row.is_built_late:
            self.languages.add(row.language)
        if dependency := row.dependency:
            self.needs[dependency] = None
        if "root" in row.model_fields_set or row.is_built_late:
            self.roots.add(row.find_root().folder)

    def _build(self, row: TaskRow) -> Built:
        try:
            built = row.build(self._support)
        except RecursionError as error:
            raise row.origin.place.error(TOO_DEEP_CODE) from error
        if project := built.trial.project:
            self.languages.add(built.problem.language)
            self.needs |= dict.fromkeys(project.dependencies)
        if built.file_characters is not None:
            self.longest_file = max(self.longest_file or 0, built.file_characters)
        return built

    def _rebuild(self, task_id: str) -> Built:
        row = self.row(task_id)
        built = self._build(row)
        if built.digest != self.digests[task_id]:
            raise row.origin.place.error(f"the files of {task_id} have changed during the run")
        return built


class _SharedColumns:
    """Sees to it that a column which several rows share is used by at least one of them."""

    def __init__(self) -> None:
        self._used: set[tuple[str, Place]] = set()
        self._passed_over: dict[tuple[str, Place], str] = {}  # each with the kind that did so

    def note(self, row: TaskRow) -> None:
        self._used.update(row.origin.places.items())
        for column in row.origin.passed_over.items():
            self._passed_over[column] = row.describes

    def require_used(self) -> None:
        for (name, place), kind in self._passed_over.items():
            if (name, place) not in self._used:
                raise bad_column(place, name, f"{name} does not apply to {kind}")


def _printable(text: str) -> str:
    """Escapes lone surrogates, which could be neither printed nor stored."""
    return text.encode(errors="backslashreplace").decode()
