"""Gives each sample a session, and runs the cells that its replies ask for."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from redraft.agent.cell_styles import WantedCell, answer_in, as_meant, edits_in, wanted_cells
from redraft.agent.cell_words import CellWords
from redraft.agent.sessions import Sessions
from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.problem import Problem
from redraft.extraction.edits.patches import Files
from redraft.extraction.kinds import Statement
from redraft.extraction.project_edits import ProjectEdits
from redraft.records import Cell, Role, SampleKey, StoredReply, Submission, codes_of, picture_path
from redraft.sandbox.session import CellResult, PastCell, Session


class Interpreter:
    """The code interpreter of one arm of a run."""

    def __init__(
        self,
        sessions: Sessions,
        words: CellWords,
        benchmarks: Mapping[str, Benchmark],
        max_sessions: int,
    ) -> None:
        self.words = words
        self._sessions = sessions
        self._benchmarks = benchmarks
        self._slots = asyncio.Semaphore(max_sessions)

    @asynccontextmanager
    async def session(self, key: SampleKey) -> AsyncIterator[Session]:
        """A sample's session, which it holds from its first request to its last verdict."""
        async with self._slots:
            workspace = self._problem(key).workspace()
            session = self._sessions.open(workspace, key.task, self.words.seconds)
            try:
                yield session
            finally:
                self._sessions.threads.submit(session.close)

    def warm(self, session: Session) -> None:
        """Starts a session in the background, while the model writes its first cell."""
        self._sessions.starters.submit(session.warm)

    def labelled(self, past: Sequence[Cell], was_asked: bool, reply: StoredReply) -> StoredReply:
        """A new reply as it is stored: one that asks for cells or lacks its code, or the attempt.

        `was_asked` says that the reply before it lacked its code.
        """
        style = self.words.style
        whole, reply = reply, as_meant(reply, style)
        may_run = self._cells_left(past, reply) and not was_asked
        wanted = wanted_cells(reply, style, _last_code_run(past)) if may_run else []
        if wanted and not (wanted[0].obstacle == "format" and self._states_answer(reply)):
            return reply.updated(role=Role.cell(reply.step))
        if reply.invented and self._states_answer(whole) and not self._states_answer(reply):
            reply = whole  # no cell will run, and the answer follows an output that it quotes
        submission = self._submission(past, reply)
        if not was_asked and reply.finish == "stop" and self.lacks_answer(reply.key, submission):
            return reply.updated(role=Role.cell(reply.step), lacked_answer=True)
        return reply.updated(submission=submission)

    def _states_answer(self, reply: StoredReply) -> bool:
        """Whether a reply states the answer to a question, with tags or without."""
        kind = self._problem(reply.key).kind
        return isinstance(kind, Statement) and bool(kind.statements(reply.text))

    def _submission(self, past: Sequence[Cell], reply: StoredReply) -> Submission:
        if self._edits(reply):
            this_round = [cell for cell in past if cell.round == reply.round]
            patches = tuple(cell.patch for cell in this_round if cell.patch is not None)
            return Submission(text=edits_in(reply), cells=(), patches=patches)
        return Submission(
            text=answer_in(reply, self.words.style),
            cells=codes_of(past),
            seconds=self.words.seconds,
            import_from=self._problem(reply.key).workspace().import_from,
        )

    def lacks_answer(self, key: SampleKey, submission: Submission) -> bool:
        """Whether the model must be asked for code that no cell can stand in for."""
        problem = self._problem(key)
        reader = problem.kind.session_reader("answer", problem.stops, problem.entry_point)
        return reader.lacks_answer(submission)

    def wanted(self, past: Sequence[Cell], reply: StoredReply) -> list[WantedCell]:
        """The cells that a reply asks for, as far as the round has any left."""
        if reply.lacked_answer:
            return []
        wanted = wanted_cells(reply, self.words.style) or [WantedCell("", "format")]
        return wanted[: self._cells_left(past, reply)]

    async def run(
        self, session: Session, past: Sequence[Cell], reply: StoredReply, wanted: WantedCell
    ) -> Cell:
        """Runs one cell, unless something stands in its way, and gives its record."""
        if wanted.obstacle:
            return self._record(past, reply, wanted, CellResult("not_run", lines=0))
        edits = self._edits(reply)
        ran = [cell for cell in past if cell.status != "not_run"]
        given = reply.builds_on if edits and _must_reset_files(ran, reply.round) else None
        *earlier, written = _resets(edits, ran, given)
        history = [
            PastCell(one.code, one.lost, files) for one, files in zip(ran, earlier, strict=True)
        ]
        running = self._sessions.threads.submit(session.run, wanted.code, history, written)
        try:
            result = await asyncio.wrap_future(running)
        except asyncio.CancelledError:  # else the cell would hold its thread to its time limit
            session.abandon()
            raise
        patch = _patch_after(result, edits, reply) if edits else None
        cell = self._record(past, reply, wanted, result).updated(given=given, patch=patch)
        rerun = session.take_rerun()
        changed = tuple(place + 1 for place in rerun if self._differs(ran[place], rerun[place]))
        return cell.updated(changed=changed, output=self.words.changed(changed) + cell.output)

    def _differs(self, cell: Cell, again: CellResult) -> bool:
        """Whether a cell that was run again gave another output than the model was shown."""
        shown = cell.output.removeprefix(self.words.changed(cell.changed))
        return self.words.output(again) != shown

    def _record(
        self, past: Sequence[Cell], reply: StoredReply, wanted: WantedCell, result: CellResult
    ) -> Cell:
        return Cell(
            **reply.key._asdict(),
            round=reply.round,
            cell=_cells_used(past, reply.round),
            code=wanted.code,
            output=self.words.output(result, wanted.obstacle),
            status=result.status,
            step=reply.step,
            lines=result.lines,
            lost=result.lost,
            pictures=tuple(map(picture_path, result.pictures)),
            pngs=result.pictures,
        )

    def _problem(self, key: SampleKey) -> Problem:
        return self._benchmarks[key.task].problems[key.task_id]

    def _edits(self, reply: StoredReply) -> ProjectEdits | None:
        """The project that the reply is to edit, if its problem is of that kind."""
        kind = self._problem(reply.key).kind
        return kind if isinstance(kind, ProjectEdits) else None

    def _cells_left(self, past: Sequence[Cell], reply: StoredReply) -> int:
        return self.words.cells - _cells_used(past, reply.round)


def _cells_used(past: Sequence[Cell], round: int) -> int:
    return sum(cell.round == round for cell in past)


def _must_reset_files(ran: Sequence[Cell], round: int) -> bool:
    """Whether the next cell is the first to run in its round, or since the files were lost."""
    if not ran:
        return True
    return ran[-1].round < round or ran[-1].lost == "everything"


def _resets(edits: ProjectEdits | None, ran: Sequence[Cell], given: str | None) -> list[Files]:
    """The files to write before each cell that has run, and before the next, which is `given` so.

    They undo what earlier cells left, and then make the changes of the patch.
    """
    resets: list[Files] = []
    earlier: list[str] = []
    for patch, left in [*((cell.given, cell.patch) for cell in ran), (given, None)]:
        resets.append({} if edits is None or patch is None else edits.saved(patch, earlier))
        earlier += filter(None, (patch, left))
    return resets


def _patch_after(result: CellResult, edits: ProjectEdits, reply: StoredReply) -> str:
    """The patch that gives the files as a cell left them."""
    return reply.builds_on if result.files is None else edits.left_by_cells(result.files).patch


def _last_code_run(past: Sequence[Cell]) -> str:
    return next((cell.code for cell in reversed(past) if cell.status != "not_run"), "")
