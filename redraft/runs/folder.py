"""The run folder: reading one, and being its only writer."""

import asyncio
import errno
import itertools
import json
import os
import re
import shutil
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from redraft.errors import InputError, RedraftError, RunStopped
from redraft.manifest import FORMAT, Manifest, Run
from redraft.models.settings import ModelSettings
from redraft.paths import atomic_write, write_file
from redraft.records import (
    ANSWER,
    RULES_VERSION,
    Attempt,
    Cell,
    Record,
    Role,
    SampleKey,
    StoredReply,
)
from redraft.runs.migrations import Json, migrate_attempt, migrate_manifest, migrate_reply
from redraft.runs.progress import tell
from redraft.runs.resuming import hint_differences, other_sample, resumed
from redraft.runs.settings import Settings, recordable

MANIFEST, REPLIES, ATTEMPTS, SUMMARY = "run.json", "replies.jsonl", "attempts.jsonl", "summary.json"
CELLS, ORPHANS = "cells.jsonl", "orphans.jsonl"
SWEEP = "sweep.json"  # beside the runs of a sweep: their folders, in the user's order
R = TypeVar("R", bound=Record)


class _AnyRecord(Record, extra="allow"):
    pass


def read_journal(path: Path, kind: type[R], migrate: Callable[[Json], Json] = dict) -> Iterator[R]:
    """Passes over a last line that was torn as it was written."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield kind.model_validate(migrate(json.loads(line)))
            except (ValueError, TypeError, AttributeError) as error:
                if line.endswith(b"\n"):
                    raise InputError(
                        f"{path}, line {number} is damaged; delete that line to have it done again"
                    ) from error


def rewrite_journal(path: Path, records: Iterable[Record]) -> None:
    with atomic_write(path) as file:
        file.writelines(map(_line, records))


def _line(record: Record) -> bytes:
    return json.dumps(record.model_dump()).encode() + b"\n"


class Journal:
    """A JSON Lines file that is only ever appended to, and survives a kill at any moment."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b", buffering=0)
        self._mend_last_line()

    def append(self, record: Record) -> None:
        line = _line(record)
        size = self._file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(size)
            raise self._stopped(error) from error

    def sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise self._stopped(error) from error

    def is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._file.fileno()), self._path.stat())
        except OSError:
            return False

    def close(self) -> None:
        self._file.close()

    def _stopped(self, error: OSError) -> RunStopped:
        return RunStopped(f"cannot write {self._path}: {error.strerror}")

    def _mend_last_line(self) -> None:
        last = b"\n"
        with self._path.open("rb") as file:
            for last in file:  # noqa: B007
                pass
            size = file.tell()
        if not last.endswith(b"\n"):
            try:
                json.loads(last)
                self._file.write(b"\n")
            except ValueError:
                self._file.truncate(size - len(last))


def is_run_folder(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def has_replies(path: Path) -> bool:
    return is_run_folder(path) and (path / REPLIES).exists() and (path / REPLIES).stat().st_size > 0


@contextmanager
def unused_folder(out: Path, *, is_named: bool) -> Iterator[Path]:
    """`out`, or else the first of `out-2`, `out-3`, ... that is not there."""
    if is_named and out.is_dir() and not run_folders(out):
        yield out
        return
    path, stem = out, os.path.abspath(out) if out.name in ("", "..") else out
    for number in itertools.count(2):
        try:
            path.mkdir(parents=True)  # so that no other call can take it
            break
        except FileExistsError:
            path = Path(f"{stem}-{number}")
        except OSError as error:
            raise InputError(f"cannot write the run folder {path}: {error.strerror}") from error
    try:
        yield path
    finally:
        with suppress(OSError):
            path.rmdir()  # it is empty if the call was refused


def require_outside_records(path: Path) -> None:
    records = (MANIFEST, REPLIES, ATTEMPTS, CELLS, SUMMARY, ORPHANS)
    if path.name in records and is_run_folder(path.parent):
        raise InputError(f"{path} is a run's own record; write to another file")


def run_folders(path: Path) -> list[Path]:
    """The folder itself, or its arms: a sweep has one for each model, each perhaps an ablation."""
    if is_run_folder(path):
        return [path]
    order = _sweep_order(path)

    def place(folder: Path) -> tuple[int, list[str | int]]:
        """Where no order was recorded, step-200 comes before step-1000."""
        own = folder.relative_to(path)
        parts = enumerate(re.split(r"(\d+)", "\0".join(own.parts)))
        listed = order.index(own.parts[0]) if own.parts[0] in order else len(order)
        return listed, [int(part) if at % 2 else part for at, part in parts]

    found = (file.parent for depth in ("*", "*/*") for file in path.glob(f"{depth}/{MANIFEST}"))
    return sorted(sorted(found), key=place)


def _sweep_order(path: Path) -> list[str]:
    try:
        return list(json.loads((path / SWEEP).read_bytes())["runs"])
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path / SWEEP} is damaged; it holds only an order, so delete it"
        ) from error


def record_sweep(path: Path, names: list[str]) -> None:
    """New runs follow the earlier ones, and to run some again changes nothing."""
    earlier = _sweep_order(path)
    if not set(names) < set(earlier):
        order = [name for name in earlier if name not in names] + names
        write_file(path / SWEEP, json.dumps({"runs": order}, indent=2) + "\n")


def read_manifest(path: Path) -> Manifest:
    if not is_run_folder(path):
        arms = ", ".join(map(str, run_folders(path)))
        raise InputError(
            f"{path} is not a run folder: "
            + (f"its runs are {arms}" if arms else "it has no run.json")
        )
    try:
        stored = json.loads((path / MANIFEST).read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{path} was written by a later redraft; upgrade to open it")
        migrated = migrate_manifest(stored, recordable(Settings()), recordable(ModelSettings()))
        return Manifest.model_validate(migrated)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path / MANIFEST} is damaged, or is not redraft's") from error


def read_run(path: Path) -> Run:
    """Works while another process writes the folder."""
    run = _read_every_record(path)
    _take_orphans(run)
    return run


def _read_every_record(path: Path) -> Run:
    run = Run(read_manifest(path))
    # Attempts first: a reply is written before its attempt, so none is then missing.
    attempts = read_journal(path / ATTEMPTS, Attempt, migrate_attempt)
    run.attempts = {(a.key, a.round): a for a in attempts}
    run.cells = {(c.key, c.round, c.cell): c for c in read_journal(path / CELLS, Cell)}
    replies = read_journal(path / REPLIES, StoredReply, migrate_reply)
    run.replies = {(r.key, r.round, r.role): r for r in replies}
    return run


def _take_orphans(run: Run) -> list[Record]:
    """What followed from a reply that the user has deleted does not hold for its successor."""
    orphans: list[Record] = []
    for round, step, key, role in sorted(
        (reply.round, reply.step, reply.key, reply.role) for reply in run.replies.values()
    ):
        before = (round, Role.cell(step - 1)) if step else (round - 1, ANSWER)
        if (round or step) and (key, *before) not in run.replies:
            orphans.append(run.replies.pop((key, round, role)))
    for place, cell in list(run.cells.items()):
        if (cell.key, cell.round, Role.cell(cell.step)) not in run.replies:
            orphans.append(run.cells.pop(place))
    for key, round in list(run.attempts):
        reply = run.replies.get((key, round, ANSWER))
        if reply is None or reply.text != run.attempts[key, round].reply:
            orphans.append(run.attempts.pop((key, round)))
    return orphans


class RunFolder:
    """Holds the folder's lock, and its records in memory."""

    def __init__(self, path: Path, wanted: Manifest) -> None:
        """Refuses, having changed nothing, if `wanted` does not continue what is there."""
        self.path = path
        self.on_attempt: Callable[[Attempt], None] = lambda attempt: None
        self.on_reply: Callable[[SampleKey], None] = lambda key: None
        self._lock = FileLock(path / ".lock")
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            self.run = self._continued(wanted)
            self._open_journals()
        except Timeout as error:
            raise InputError(f"another redraft process is writing {path}") from error
        except OSError as error:
            self._lock.release()
            kind = RunStopped if error.errno in (errno.ENOSPC, errno.EDQUOT) else InputError
            raise kind(f"cannot write the run folder {path}: {error.strerror}") from error
        except RedraftError:
            self._lock.release()
            raise

    def begin(self, checked_tasks: Container[str]) -> None:
        """Those tasks' verdicts under other rules are set aside, to be given again."""
        self._require_in_place()
        (self.path / SUMMARY).unlink(missing_ok=True)  # it must not outlive its plan
        self.write_json(MANIFEST, self.run.manifest.model_dump(mode="json"))
        attempts = self.run.attempts
        outdated = [
            slot
            for slot, attempt in attempts.items()
            if attempt.task in checked_tasks and attempt.rules_version != RULES_VERSION
        ]
        if not outdated:
            return
        tell(
            f"{len(outdated)} replies in {self.path} were judged by another version of the rules, "
            f"and are judged again. The old verdicts are kept in {ORPHANS}."
        )
        self._withdraw(list(map(attempts.pop, outdated)))

    def withdraw_suspects(self) -> None:
        """The replies that show broken serving, so that resuming asks for them again."""
        replies = self.run.replies
        if suspects := [slot for slot, reply in replies.items() if reply.symptom]:
            self._withdraw(list(map(replies.pop, suspects)))

    def mark_cut_off(self) -> list[StoredReply]:
        """The answers that lacked room before their model was seen to think."""
        replies = self.run.replies
        late = [
            slot
            for slot, reply in replies.items()
            if reply.lacked_room and not reply.imported
            if not (reply.role.is_hint or reply.role.is_cut_off)
        ]
        marked = [replies[slot].updated(role=slot[2].cut_off()) for slot in late]
        if marked:
            replies |= {(reply.key, reply.round, reply.role): reply for reply in marked}
            self._withdraw(list(map(replies.pop, late)))
        return marked

    def withdrawn_suspects(self) -> Iterator[StoredReply]:
        """They were paid for."""
        for line in read_journal(self.path / ORPHANS, _AnyRecord):
            if (fields := line.model_dump()).get("symptom"):
                yield StoredReply.model_validate(fields)

    def reply(self, key: SampleKey, round: int, role: Role) -> StoredReply | None:
        return self.run.replies.get((key, round, role))

    def attempt(self, key: SampleKey, round: int) -> Attempt | None:
        return self.run.attempts.get((key, round))

    async def add_reply(self, reply: StoredReply) -> None:
        self._append_reply(reply)
        if self._cells and reply.step:  # it must not outlast the output that it answers
            await asyncio.to_thread(self._cells.sync)
        await asyncio.to_thread(self._replies.sync)
        self.on_reply(reply.key)

    def cell(self, key: SampleKey, round: int, number: int) -> Cell | None:
        return self.run.cells.get((key, round, number))

    def add_cell(self, cell: Cell) -> None:
        assert self._cells
        self._cells.append(cell)
        self.run.cells[cell.key, cell.round, cell.cell] = cell

    def import_steps(self, source: Run, key: SampleKey, round: int, task: str) -> None:
        """Takes the cells that came before an attempt elsewhere, and the replies that ran them."""
        own = key._replace(task=task)
        for reply, cells in source.steps(key, round):
            if self.reply(own, round, ANSWER):
                return
            self.import_replies([reply.updated(task=task)])
            for cell in cells:
                if not self.cell(own, round, cell.cell):
                    self.add_cell(cell.updated(task=task))

    def import_replies(self, replies: Iterable[StoredReply]) -> None:
        for reply in replies:
            if not self.reply(reply.key, reply.round, reply.role):
                self._append_reply(reply.model_copy(update={"imported": True}))

    def require_same_samples(self, given: Iterable[StoredReply]) -> None:
        if reply := other_sample(self.run, given):
            raise InputError(
                f"cannot resume {self.path}: it holds another answer as sample {reply.sample} of "
                f"{reply.task_id}. Use another --out for other samples"
            )

    def add_attempt(self, attempt: Attempt) -> None:
        self._attempts.append(attempt)
        self.run.attempts[attempt.key, attempt.round] = attempt
        self.on_attempt(attempt)
        self._require_in_place()

    def import_attempt(self, attempt: Attempt | None, **changes: Any) -> None:
        """Takes a verdict given elsewhere, if it is today's verdict on the reply that is here."""
        if attempt and attempt.rules_version == RULES_VERSION:
            attempt = attempt.updated(**changes)
            reply = self.reply(attempt.key, attempt.round, ANSWER)
            if reply and reply.text == attempt.reply and not self.attempt(reply.key, reply.round):
                self.add_attempt(attempt)

    def require_room(self, size: int) -> None:
        self._require_in_place()
        if shutil.disk_usage(self.path).free < size:
            raise RunStopped(f"the disk of {self.path} is full: no space for further replies")

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        self._require_in_place()
        try:
            with atomic_write(self.path / name) as file:
                file.write(json.dumps(content, indent=2).encode() + b"\n")
        except OSError as error:
            raise RunStopped(f"cannot write {self.path / name}: {error.strerror}") from error

    def close(self) -> None:
        self._close_journals()
        self._lock.release()

    def _require_in_place(self) -> None:
        """The journals follow a folder that is moved, so replies in flight are still kept."""
        if not self._replies.is_in_place():
            raise RunStopped(
                f"the run folder {self.path} was moved or deleted during the run. If it was moved, "
                "it holds what was done: put it back, or give its new path as --out"
            )

    def _append_reply(self, reply: StoredReply) -> None:
        self._replies.append(reply)
        self.run.replies[reply.key, reply.round, reply.role] = reply

    def _open_journals(self) -> None:
        self._replies, self._attempts = Journal(self.path / REPLIES), Journal(self.path / ATTEMPTS)
        self._cells = Journal(self.path / CELLS) if self.run.manifest.cells else None

    def _close_journals(self) -> None:
        for journal in filter(None, (self._replies, self._attempts, self._cells)):
            journal.close()

    def _withdraw(self, records: list[Record]) -> None:
        """Those that were taken out of `run` while the journals are open."""
        self._require_in_place()
        self._close_journals()
        try:
            self._set_aside(self.run, records)
            self._open_journals()
        except OSError as error:
            raise RunStopped(f"cannot write {self.path}: {error.strerror}") from error

    def _set_aside(self, run: Run, records: Sequence[Record]) -> None:
        """With all that followed from them. They are kept, because they were paid for."""
        if not (records := [*records, *_take_orphans(run)]):
            return
        with closing(Journal(self.path / ORPHANS)) as journal:
            for record in records:
                journal.append(record)
            journal.sync()
        rewrite_journal(self.path / ATTEMPTS, run.attempts.values())
        if (self.path / CELLS).exists():
            rewrite_journal(self.path / CELLS, run.cells.values())
        if any(isinstance(record, StoredReply) for record in records):
            rewrite_journal(self.path / REPLIES, run.replies.values())

    def _continued(self, wanted: Manifest) -> Run:
        if not is_run_folder(self.path):
            for name in (REPLIES, ATTEMPTS, CELLS, SUMMARY):
                if (self.path / name).exists() and (self.path / name).stat().st_size:
                    raise InputError(f"{self.path} has a {name} but no run.json; use another --out")
            return Run(wanted)
        run = _read_every_record(self.path)
        stored, orphans = run.manifest, []
        # A folder with no reply binds nobody, so a mistyped setting can simply be corrected.
        run.manifest = resumed(run, wanted, self.path) if run.replies else wanted
        if hint_differences(stored, wanted):
            hints = [slot for slot in run.replies if slot[2].is_hint]
            orphans = list(map(run.replies.pop, hints))
        self._set_aside(run, orphans)
        return run
