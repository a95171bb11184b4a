"""Gives each sample a session, and runs the cells that its replies ask for."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from redraft.agent.cell_styles import WantedCell, answer_in, as_meant, edits_in, wanted_cells
from redraft.agent.cell_words import CellWords
from redraft.benchmarks.base import Benchmark, Workspace
from redraft.extraction.edits.patches import Files, plain
from redraft.extraction.kinds import ProjectEdits
from redraft.records import Cell, CellCode, Role, SampleKey, StoredReply, Submission
from redraft.sandbox.base import Limits, Sandbox
from redraft.sandbox.session import CellResult, PastCell, Session, as_python
from redraft.suites.libraries import limits_of
from redraft.suites.pytests import pytest_kit

OUTPUT_BYTES = 4000
# A session that has imported pandas or PyTorch takes ten to thirty times the memory.
MAX_SESSIONS_WITH_LIBRARIES = 32


class Sessions:
    """Cells have sandboxes and threads of their own, so that no check ever waits for a session."""

    def __init__(self, sandbox: Sandbox, workers: int) -> None:
        self.workers, self._sandbox = workers, sandbox
        self.threads = ThreadPoolExecutor(2 * workers, "cell")  # some cells only sleep

    def sandbox_for(self, workspace: Workspace, task: str) -> Sandbox:
        """Raises NotReady where this machine lacks the libraries."""
        environment = workspace.environment
        if workspace.edits and not environment:  # an environment for pytest's tests has it
            return self._sandbox.equipped(replace(pytest_kit(), preload=()))
        return environment.equip(self._sandbox, task=task) if environment else self._sandbox

    def open(self, workspace: Workspace, task: str, seconds: float) -> Session:
        limits = limits_of(seconds) if workspace.environment else Limits(seconds)
        limits = replace(limits, output_bytes=OUTPUT_BYTES)
        sandbox = self.sandbox_for(workspace, task)
        watched = tuple(workspace.edits.files) if workspace.edits else ()
        return Session(sandbox, limits, workspace.files, workspace.import_from, watched)

    def close(self) -> None:
        self._sandbox.close()  # which ends any cell that still runs
        self.threads.shutdown()


class Interpreter:
    def __init__(
        self, sessions: Sessions, words: CellWords, benchmarks: Mapping[str, Benchmark], seats: int
    ) -> None:
        """A sample holds one of the `seats` from its first request to its last verdict."""
        self.words, self._sessions, self._benchmarks = words, sessions, benchmarks
        self._seats = asyncio.Semaphore(seats)

    @asynccontextmanager
    async def session(self, key: SampleKey) -> AsyncIterator[Session]:
        async with self._seats:
            benchmark = self._benchmarks[key.task]
            workspace = benchmark.workspace(benchmark.problems[key.task_id])
            session = self._sessions.open(workspace, key.task, self.words.seconds)
            try:
                yield session
            finally:
                self._sessions.threads.submit(session.close)

    def labelled(self, past: Sequence[Cell], reply: StoredReply) -> StoredReply:
        """A new reply as it is stored: one that asks for cells, or the attempt."""
        reply = as_meant(reply, self.words.style)
        if self._left(past, reply) and wanted_cells(reply, self.words.style, _last_run(past)):
            return reply.updated(role=Role.cell(reply.step))
        if self._edits(reply):
            patches = tuple(c.patch for c in past if c.round == reply.round and c.patch is not None)
            submission = Submission(text=edits_in(reply), cells=(), patches=patches)
            return reply.updated(submission=submission)
        text, cells = answer_in(reply, self.words.style), tuple(map(_code_of, past))
        return reply.updated(submission=Submission(text=text, cells=cells))

    def wanted(self, past: Sequence[Cell], reply: StoredReply) -> list[WantedCell]:
        wanted = wanted_cells(reply, self.words.style) or [WantedCell("", "format")]
        return wanted[: self._left(past, reply)]

    async def run(
        self, session: Session, past: Sequence[Cell], reply: StoredReply, wanted: WantedCell
    ) -> Cell:
        result, edits, given, patch = CellResult("not_run", lines=0), self._edits(reply), None, None
        if not wanted.obstacle:
            ran = [cell for cell in past if cell.status != "not_run"]
            if edits and (not ran or ran[-1].round < reply.round or ran[-1].lost == "everything"):
                given = reply.builds_on
            replayed = [PastCell(cell.code, cell.lost, _files(edits, cell.given)) for cell in ran]
            run = partial(session.run, wanted.code, replayed, _files(edits, given))
            result = await asyncio.wrap_future(self._sessions.threads.submit(run))
            if edits:
                left = {path: text and plain(text) for path, text in result.files.items()}
                patch = edits.answer(left).patch if left else reply.builds_on
        return Cell(
            **reply.key._asdict(),
            round=reply.round,
            cell=self.words.cells - self._left(past, reply),
            code=wanted.code,
            output=self.words.output(result, wanted.obstacle),
            status=result.status,
            step=reply.step,
            lines=result.lines,
            lost=result.lost,
            given=given,
            patch=patch,
        )

    def _edits(self, reply: StoredReply) -> ProjectEdits | None:
        benchmark = self._benchmarks[reply.task]
        return benchmark.edits(benchmark.problems[reply.task_id])

    def _left(self, past: Sequence[Cell], reply: StoredReply) -> int:
        return self.words.cells - sum(cell.round == reply.round for cell in past)


def _files(edits: ProjectEdits | None, patch: str | None) -> Files:
    """All that may change, as they are saved after the patch."""
    if edits is None or patch is None:
        return {}
    return {**edits.files, **edits.answer(edits.patched(patch)).files}


def _last_run(past: Sequence[Cell]) -> str:
    return next((cell.code for cell in reversed(past) if cell.status != "not_run"), "")


def _code_of(cell: Cell) -> CellCode:
    written = as_python(cell.code)
    return CellCode(written=written, ran="\n".join(written.split("\n")[: cell.lines]))
