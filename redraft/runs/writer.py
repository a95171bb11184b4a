"""Writes a run folder, so that nothing that was paid for is ever lost."""

import asyncio
import errno
import json
import shutil
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError, NotReady, RedraftError, RunStopped
from redraft.manifest import Manifest, Run
from redraft.models.batches import SentBatch
from redraft.models.symptoms import broken_steps, suspects_among
from redraft.paths import atomic_write, write_file
from redraft.plurals import counted
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    RULES_VERSION,
    Attempt,
    Cell,
    DiscardedReply,
    Execution,
    Record,
    Role,
    SampleKey,
    Stop,
    StoredReply,
)
from redraft.runs.folder import (
    ATTEMPTS,
    BATCHES,
    CELLS,
    DISCARDED,
    EXECUTIONS,
    MANIFEST,
    ORPHANS,
    REPLIES,
    STOPS,
    SUMMARY,
    has_content,
    is_run_folder,
    open_manifest,
    read_records,
    take_orphans,
)
from redraft.runs.journal import Journal, read_journal, rewrite_journal, sync_folder
from redraft.runs.memory import RunInMemory
from redraft.runs.migrations import rebind_data
from redraft.runs.progress import tell
from redraft.runs.resuming import hint_differences, other_sample, resumed
from redraft.runs.stored_data import require_same_prompts


class RunFolder(RunInMemory):
    """The only writer of a run folder. It holds the folder's lock, and its records in memory."""

    def __init__(
        self,
        path: Path,
        wanted: Manifest,
        benchmarks: Collection[Benchmark] = (),
        *,
        only_scores: bool = False,
    ) -> None:
        """Refuses if `wanted` does not continue what is there. No record changes until `begin`.

        Replies to a prompt that `benchmarks` no longer give are refused too, since they would be
        paid for again. A command that `only_scores` sets them aside.
        """
        self.path = path
        self.on_attempt: Callable[[Attempt], None] = lambda attempt: None
        self.on_reply: Callable[[SampleKey], None] = lambda key: None
        self._lock = FileLock(path / ".lock")
        self._orphans: list[Record] = []  # taken out of the run, but still in its journals
        self._must_rewrite = False
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            super().__init__(self._continued(wanted, benchmarks, only_scores=only_scores))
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
        """Writes the plan. Those tasks' verdicts under other rules are set aside, to be redone."""
        self._require_in_place()
        (self.path / SUMMARY).unlink(missing_ok=True)  # it must not outlive its plan
        outdated = [
            slot
            for slot, attempt in self.run.attempts.items()
            if attempt.task in checked_tasks and attempt.rules_version != RULES_VERSION
        ]
        if outdated:
            tell(
                f"Another version of the rules judged {counted(len(outdated), 'reply')} in "
                f"{self.path}, and this one judges again. The old verdicts are kept in {ORPHANS}."
            )
        self._orphans += [self.run.attempts.pop(slot) for slot in outdated]
        # The journals come first: the new plan must not stand beside records that it disowns.
        if self._orphans or self._must_rewrite:
            self._withdraw(self._orphans)
            self._orphans, self._must_rewrite = [], False
        self._write_manifest(self.run.manifest)

    def set_aside(self, records: Iterable[Record]) -> None:
        """Has `begin` move to the orphans these records, which were taken out of the run."""
        self._orphans += records

    def withdraw_suspects(self, gist: Hashable = None) -> None:
        """Sets aside the replies that show broken serving, so that resuming asks for them again.

        `gist` is that of the replies at which the run was stopped.
        """
        replies, attempts = self.run.replies, self.run.attempts
        suspects = suspects_among(replies.values(), attempts)
        suspects += broken_steps(replies.values(), attempts, gist)
        for reply in suspects:
            del replies[reply.key, reply.round, reply.role]
        misled = [record for reply in suspects for record in self._take_what_followed(reply)]
        if suspects:
            self._withdraw([*suspects, *misled])

    def _take_what_followed(self, reply: StoredReply) -> list[Record]:
        """Takes out the start of the round that a hint, an ask or a description led to."""
        if not (reply.role.is_hint or reply.role.is_ask or reply.role == DESCRIPTION):
            return []
        key, round = reply.key, reply.round
        followed = (
            self.run.stops.pop((key, round), None),
            self.run.replies.pop((key, round, Role.cell(0)), None),
            self.run.replies.pop((key, round, ANSWER), None),
        )
        return [record for record in followed if record]

    def mark_cut_off(self) -> list[StoredReply]:
        """Marks the answers that lacked room as cut off, so that they are asked for again."""
        replies = self.run.replies
        originals, marked = [], []
        for slot, reply in list(replies.items()):
            is_feedback = reply.role.is_hint or reply.role.is_ask
            is_excused = reply.imported or is_feedback or reply.role.is_cut_off
            if reply.lacked_room and not is_excused:
                originals.append(replies.pop(slot))
                marked.append(reply.updated(role=reply.role.cut_off()))
        for reply in marked:
            replies[reply.key, reply.round, reply.role] = reply
        if marked:
            self._withdraw(originals)
        return marked

    def withdrawn_suspects(self) -> Iterator[StoredReply]:
        """Replies that were set aside as broken. They still count towards the cost."""
        for fields in read_journal(self.path / ORPHANS, dict):
            if fields.get("symptom"):
                yield StoredReply.model_validate(fields)

    async def add_reply(self, reply: StoredReply) -> None:
        try:
            if self._cells and reply.step > 0:  # it must not outlast the output that it answers
                await asyncio.to_thread(self._cells.sync)
        finally:
            self._append_reply(reply)  # even if the run is interrupted, since it was paid for
        await asyncio.to_thread(self._replies.sync)
        self.on_reply(reply.key)

    def add_discarded(self, reply: DiscardedReply) -> None:
        self._append_to(DISCARDED, reply)
        super().add_discarded(reply)

    def add_cell(self, cell: Cell) -> None:
        assert self._cells
        self._note_sandbox_used()
        for name, png in zip(cell.pictures, cell.pngs, strict=False):
            if not (self.path / name).exists():
                write_file(self.path / name, png)
        self._cells.append(cell)
        super().add_cell(cell)

    def add_execution(self, execution: Execution) -> None:
        self._note_sandbox_used()
        self._append_to(EXECUTIONS, execution)
        super().add_execution(execution)

    def add_stop(self, key: SampleKey, round: int) -> None:
        self._append_to(STOPS, Stop(**key._asdict(), round=round))
        super().add_stop(key, round)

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
        """Takes replies that were made elsewhere, where the folder has none in their place."""
        for reply in replies:
            if not self.reply(reply.key, reply.round, reply.role):
                self._append_reply(reply.updated(imported=True))

    def require_same_samples(self, given: Iterable[StoredReply]) -> None:
        if reply := other_sample(self.run, given):
            raise InputError(
                f"cannot resume {self.path}: it holds another answer as sample {reply.sample} of "
                f"{reply.task_id}. Use another --out for other samples"
            )

    def add_attempt(self, attempt: Attempt) -> None:
        self._note_sandbox_used()
        self._attempts.append(attempt)
        super().add_attempt(attempt)
        self.on_attempt(attempt)
        self._require_in_place()

    def import_attempt(self, attempt: Attempt | None, **changes: Any) -> None:
        """Takes a verdict given elsewhere, if it is today's verdict on the reply that is here."""
        if attempt is None or attempt.rules_version != RULES_VERSION:
            return
        attempt = attempt.updated(**changes)
        reply = self.reply(attempt.key, attempt.round, ANSWER)
        if reply and reply.text == attempt.reply and not self.attempt(reply.key, reply.round):
            self.add_attempt(attempt)

    def add_batch(self, batch: SentBatch) -> None:
        """Returns once it is on disk, and the results too by which its requests are made again."""
        self._require_in_place()
        for journal in (self._attempts, *self._rare_journals.values()):
            journal.sync()
        try:
            self._append_and_sync(BATCHES, [batch])
        except OSError as error:
            raise RunStopped(f"cannot write {self.path / BATCHES}: {error.strerror}") from error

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
        """Stops if the folder has moved. The journals follow it, so replies in flight are kept."""
        if not self._replies.is_in_place():
            raise RunStopped(
                f"the run folder {self.path} was moved or deleted during the run. If it was moved, "
                "it holds what was done: put it back, or give its new path as --out"
            )

    def _write_manifest(self, manifest: Manifest) -> None:
        self.write_json(MANIFEST, manifest.model_dump(mode="json"))
        sync_folder(self.path)
        self.run.manifest = manifest

    def _note_sandbox_used(self) -> None:
        """Comes before a result is stored, so that none outlasts the name of its sandbox."""
        invocations = self.run.manifest.invocations
        if invocations and invocations[-1].idle:
            invocations = (*invocations[:-1], invocations[-1].updated(idle=False))
            self._write_manifest(self.run.manifest.updated(invocations=invocations))

    def _append_reply(self, reply: StoredReply) -> None:
        self._replies.append(reply)
        self.run.replies[reply.key, reply.round, reply.role] = reply

    def _append_to(self, name: str, record: Record) -> None:
        """Appends to a journal that few runs have, and so is made by its first record."""
        if name not in self._rare_journals:
            self._require_in_place()
            try:
                self._rare_journals[name] = Journal(self.path / name)
            except OSError as error:
                raise RunStopped(f"cannot write {self.path / name}: {error.strerror}") from error
        self._rare_journals[name].append(record)

    def _open_journals(self) -> None:
        self._rare_journals: dict[str, Journal] = {}
        self._replies = Journal(self.path / REPLIES)
        self._attempts = Journal(self.path / ATTEMPTS)
        self._cells = Journal(self.path / CELLS) if self.run.manifest.cells else None

    def _close_journals(self) -> None:
        self._replies.close()
        self._attempts.close()
        for journal in self._rare_journals.values():
            journal.close()
        if self._cells:
            self._cells.close()

    def _withdraw(self, records: Sequence[Record]) -> None:
        """Moves records that were taken out of the run, and all that followed, to the orphans."""
        self._require_in_place()
        self._close_journals()
        try:
            orphans = [*records, *take_orphans(self.run)]
            self._keep_as_orphans(orphans)
            rewrite_journal(self.path / ATTEMPTS, self.run.attempts.values())
            if (self.path / CELLS).exists():
                rewrite_journal(self.path / CELLS, self.run.cells.values())
            if (self.path / EXECUTIONS).exists():
                rewrite_journal(self.path / EXECUTIONS, self.run.executions.values())
            if (self.path / STOPS).exists():
                rewrite_journal(self.path / STOPS, self.run.stops.values())
            if self._must_rewrite or any(isinstance(one, StoredReply) for one in orphans):
                rewrite_journal(self.path / REPLIES, self.run.replies.values())
            self._open_journals()
        except OSError as error:
            raise RunStopped(f"cannot write {self.path}: {error.strerror}") from error

    def _keep_as_orphans(self, records: Sequence[Record]) -> None:
        """Writes records to the orphans' journal, and syncs it.

        They were paid for, so they must be on disk there before they leave their own journals.
        """
        if records:
            self._append_and_sync(ORPHANS, records)

    def _append_and_sync(self, name: str, records: Sequence[Record]) -> None:
        with closing(Journal(self.path / name)) as journal:
            for record in records:
                journal.append(record)
            journal.sync()
        sync_folder(self.path)

    def _continued(
        self, wanted: Manifest, benchmarks: Collection[Benchmark], *, only_scores: bool
    ) -> Run:
        """The run that is in the folder, under the plan that `wanted` makes of it."""
        if not is_run_folder(self.path):
            for name in (REPLIES, ATTEMPTS, CELLS, EXECUTIONS, STOPS, SUMMARY):
                if has_content(self.path / name):
                    raise InputError(f"{self.path} has a {name} but no run.json; use another --out")
            return Run(wanted)
        stored, migration = open_manifest(self.path, wanted)
        run = read_records(self.path, stored, migration)
        for benchmark in benchmarks:
            _require_still_set_up(run, benchmark, self.path)
        if only_scores:
            misasked = {(one.name, id) for one in benchmarks for id in rebind_data(run, one)}
        else:
            misasked = set()
            require_same_prompts(run, benchmarks, self.path)
        # A folder with no reply binds nobody, so a mistyped setting can simply be corrected.
        run.manifest = resumed(run, wanted, self.path) if run.replies else wanted
        if misasked:
            slots = [
                slot for slot, one in run.replies.items() if (one.task, one.task_id) in misasked
            ]
            self._orphans += [run.replies.pop(slot) for slot in slots]
            tell(
                f"The replies in {self.path} to a prompt that their rows no longer give move to "
                f"{ORPHANS}: {len(slots)} in all. Resuming the run asks for them again."
            )
        if hint_differences(stored, wanted):  # none has been used, or `resumed` would have refused
            hints = [slot for slot, reply in run.replies.items() if reply.role.is_hint]
            self._orphans += [run.replies.pop(slot) for slot in hints]
        self._orphans += take_orphans(run)
        self._must_rewrite = migration.needs_rewritten_journals
        return run


def _require_still_set_up(run: Run, benchmark: Benchmark, path: Path) -> None:
    """Refuses to leave out a problem that has a reply, for what this machine lacks."""
    lacking = [row for row in benchmark.skipped if row.lacks_setup]
    if lacking and not benchmark.choices.skip_invalid:
        answered = {one.task_id for one in run.replies.values() if one.task == benchmark.name}
        if row := next((row for row in lacking if row.task_id in answered), None):
            raise NotReady(f"{path} holds a reply, but {row.cause}. Or pass --skip-invalid")
