"""The task folder that `redraft init` adds to: its task file, and its record of the commits."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import yaml
from filelock import FileLock, Timeout

from redraft.data.files import digest
from redraft.data.plain_yaml import read_yaml
from redraft.data.text import read_text
from redraft.errors import InputError
from redraft.history.store import Store
from redraft.history.walking import ID_CHARACTERS
from redraft.paths import cache_dir, write_file
from redraft.records import Record, Reply
from redraft.runs.journal import Journal, read_lines, record_in, rewrite_journal

STORE = "repository.git"


class Note(Record):
    """One thing that is known of a commit, and that would be slow or dear to learn again."""

    kind: Literal["task", "failure", "slow", "quick", "draft"]
    commit: str
    setting: str = ""  # a hash of the options under which it holds
    failure: str = ""  # the name of its type
    reason: str = ""
    fingerprint: str = ""  # this and the next two are of a task
    merged: tuple[str, ...] = ()
    is_whole: bool = True
    reply: Reply | None = None  # a model's draft
    tokens: int = 0  # the limit on that

    @property
    def task_id(self) -> str:
        return self.commit[:ID_CHARACTERS]


class TaskFolder:
    """The task file is read again for each change, since its user may be editing it."""

    def __init__(self, task: Path) -> None:
        self.task = task
        self.store = Store(task.parent.resolve() / STORE)
        self.record = task.with_suffix(".history.jsonl")
        self.notes = list(read_lines(self.record, lambda line: record_in(line, Note)))
        if not task.exists():  # the user has begun again
            self.notes = [note for note in self.notes if note.kind != "task"]
            if self.record.exists():
                rewrite_journal(self.record, self.notes)
        self._lock = Lock()
        self.prompts()  # refuses a file that cannot be added to

    def note(self, note: Note) -> None:
        with self._lock:
            if not self.record.exists():
                write_file(self.record, "")
            with closing(Journal(self.record)) as journal:
                journal.append(note)
                journal.sync()
            self.notes.append(note)

    def prompts(self) -> dict[str, object]:
        """Returns the prompts in the task file, by their problems' ids."""
        documents = list(filter(None, read_yaml(text := self._text(), self.task)))
        if re.search(r"(?m)^[^-#\s]|\A(?:\s*#.*\n)*\s* -", text) or not all(
            isinstance(one, list) for one in documents
        ):
            raise InputError(
                f"{self.task} is no plain list of problems, so none can be added to it"
            )
        rows = (row for document in documents for row in document if isinstance(row, dict))
        return {str(row.get("task_id")): row.get("prompt") for row in rows}

    def add(self, *rows: Mapping[str, Any]) -> None:
        self.prompts()
        entries = [self._text().removesuffix("\n"), *(_as_yaml(row).rstrip() for row in rows)]
        write_file(self.task, "\n\n".join(filter(None, entries)) + "\n")

    def replace_prompt(self, task_id: str, old: str, new: str) -> bool:
        """Replaces a prompt that stands just as it was written, and says whether it did."""
        before, after = (_as_yaml({"task_id": task_id, "prompt": one}) for one in (old, new))
        text = self._text()
        if self.prompts().get(task_id) != old or before not in text:
            return False
        write_file(self.task, text.replace(before, after, 1))
        return True

    def _text(self) -> str:
        return read_text(self.task) if self.task.exists() else ""


@contextmanager
def opened(task: Path) -> Iterator[TaskFolder]:
    """Gives a task's folder, to one command at a time. Nothing is written there yet."""
    lock = FileLock(cache_dir() / "locks" / digest(bytes(task.parent.resolve())))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another `redraft init` is writing in {task.parent}") from None
    try:
        yield TaskFolder(task)
    finally:
        lock.release()


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def _as_yaml(row: Mapping[str, Any]) -> str:
    return yaml.dump([dict(row)], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
