"""A task's problems, of which those past the first megabytes wait on disk as rows."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from redraft.benchmarks.base import Problem
from redraft.data.places import Place, Placed, Row
from redraft.data.text import MAX_BYTES
from redraft.errors import InputError, InvalidRow
from redraft.runtimes.languages import TOOLCHAINS
from redraft.runtimes.needs import Need
from redraft.suites.text_store import TextStore
from redraft.taskfiles.building import OwnProblem, build, plain_digest
from redraft.taskfiles.columns import Entry, Renamed, entry_of, spelt, written_id
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import Findings, knowing


class OwnProblems(Mapping[str, OwnProblem]):
    def __init__(self, source: Path, rows: Iterable[Row], renamed: Renamed) -> None:
        self._support, self._renamed = Support(source), renamed
        self._built: dict[str, OwnProblem] = {}
        self._stored: dict[str, tuple[int, int]] = {}
        self._store: TextStore | None = None
        self._rebuilt = lru_cache(maxsize=16)(self._rebuild)
        self._findings: dict[str, Findings] = {}
        self._places: dict[str, Place] = {}
        self._size, self._hash = 0, hashlib.md5(usedforsecurity=False)
        self.digests: dict[str, str] = {}
        self.invalid: list[InvalidRow] = []
        self.needs: dict[Need | None, None] = {}
        self.languages: set[str] = set()
        self.folders: set[Path] = set()
        self.ignored: set[str] = set()  # columns
        self.longest_file: int | None = None  # in characters, where an answer is or edits files
        self._read(source, rows)
        self.data_hash = self._hash.hexdigest()

    def __getitem__(self, task_id: str) -> OwnProblem:
        own = self._built.get(task_id) or self._rebuilt(task_id)
        return knowing(own, self._findings[task_id]) if task_id in self._findings else own

    def __iter__(self) -> Iterator[str]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    def learn(self, task_id: str, findings: Findings) -> None:
        if task_id in self._built:
            self._built[task_id] = knowing(self._built[task_id], findings)
        else:
            self._findings[task_id] = findings

    def _read(self, source: Path, rows: Iterable[Row]) -> None:
        columns: dict[str, None] = {}
        has_ids = False
        for number, row in enumerate(rows):
            task_id = None
            try:
                if not isinstance(row, Placed):
                    raise row
                columns |= dict.fromkeys(row)
                task_id = written_id(row, self._renamed)
                has_ids |= task_id is not None
                task_id = task_id if has_ids else str(number)
                self._add(entry_of(row, self._renamed, None if has_ids else number))
            except InputError as error:
                self.invalid.append(InvalidRow(task_id or None, str(error)))
        listed = ", ".join(filter(None, list(columns)[:40]))
        for theirs in filter(None, self._renamed.values()):
            if columns and spelt(theirs) not in map(spelt, columns):
                raise InputError(f"--columns: {source} has no column {theirs}; it has {listed}")
        if not self.digests and self.invalid[1:] and " is missing" in self.invalid[0].cause:
            raise InputError(
                f"{self.invalid[0].cause}. No row can be used; say with --columns, as in "
                f"prompt=question, which of these are ours: {listed}"
            )

    def _add(self, entry: Entry) -> None:
        task_id, place = entry.task_id, entry.at("task_id")
        if first := self._places.get(task_id):
            raise place.error(f"the task_id {task_id} is used twice; the first is at {first}")
        packed = pickle.dumps(entry)
        self._size += len(packed)
        is_kept = self._size < MAX_BYTES // 4
        if is_kept or not (digest := plain_digest(entry)):
            own = build(entry, self._support)
            digest = own.digest
            if own.file_characters is not None:
                self.longest_file = max(self.longest_file or 0, own.file_characters)
        if is_kept:
            self._built[task_id] = own
        else:
            self._store = self._store or TextStore()
            self._stored[task_id] = self._store.write(packed)
        self._places[task_id], self.digests[task_id] = place, digest
        self._hash.update(digest.encode())
        is_python = entry.language == "python"
        self.needs[entry.environment if is_python else TOOLCHAINS[entry.language].packages] = None
        self.languages.add(entry.language)
        self.ignored.update(entry.ignored)
        if "root" in entry.row:
            self.folders.add(entry.folder)

    def _rebuild(self, task_id: str) -> OwnProblem:
        place = self._stored[task_id]
        assert self._store
        own = build(pickle.loads(self._store.read(*place)), self._support)
        if own.digest != self.digests[task_id]:
            raise own.entry.row.place.error(f"the files of {task_id} have changed during the run")
        return own


class AsProblems(Mapping[str, Problem]):
    def __init__(self, own: OwnProblems) -> None:
        self._own = own

    def __getitem__(self, task_id: str) -> Problem:
        return self._own[task_id].problem

    def __contains__(self, task_id: object) -> bool:
        return task_id in self._own.digests

    def __iter__(self) -> Iterator[str]:
        return iter(self._own)

    def __len__(self) -> int:
        return len(self._own)
