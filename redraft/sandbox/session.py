"""A Python process and its files, kept from cell to cell in a sandbox of their own."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Literal, NamedTuple

from pydantic import ValidationError

from redraft.errors import ProvokedFault, RunStopped, SampleFault
from redraft.records import CellStatus, Lost, Record
from redraft.sandbox.base import Job, Limits, Sandbox, Step
from redraft.sandbox.connection import Connection, SupervisorFault, SupervisorLost
from redraft.sandbox.landlock.refusals import require_no_refusal_in
from redraft.sandbox.limited import MemoryLimited
from redraft.sandbox.notebook import as_python, kernel_source
from redraft.sandbox.pool import TRIES, WarmSandbox, may_have_been_killed

# A first table loads more of pandas, and touches many pages. This binds no name.
_REHEARSAL = """
if "pandas" in __import__("sys").modules:
    repr(__import__("pandas").DataFrame({"text": ["a"], "number": [1]}).describe())
"""
Files = Mapping[str, str | None]  # None where there is no such file
MAX_PICTURES = 4  # of one cell. The kernel keeps to this and the next too.
MAX_PICTURE_BYTES = 256 << 10
_STATUSES: dict[str, CellStatus] = {"time": "timeout", "memory": "out_of_memory"}


class _NotRepeatable(SupervisorFault):
    """A session cannot be rebuilt, since one of its cells does something else the second time."""


class _Report(Record):
    """The kernel's. A cell can write one too, which misleads nobody but its own model."""

    status: Literal["ok", "error", "exited", "out_of_memory"]
    lines: int
    notes: tuple[Literal["install", "magic", "input", "plot"], ...]
    pictures: tuple[str, ...] = ()  # the files in which it has saved them


class CellResult(NamedTuple):
    status: CellStatus
    printed: str = ""
    omitted: int = 0  # bytes, between `printed` and `tail`
    tail: str = ""
    lines: int | None = None  # of the cell that ran to their end, where that is known
    notes: tuple[str, ...] = ()
    lost: Lost | None = None
    # The watched files that may differ from those at the session's start, where that is known.
    files: Mapping[str, bytes | None] | None = None
    pictures: tuple[bytes, ...] = ()  # as PNG


class PastCell(NamedTuple):
    code: str
    lost: Lost | None
    written: Files = {}  # before it ran


def _pictures(connection: Connection, paths: Sequence[str]) -> tuple[bytes, ...]:
    files = [connection.read_bytes(path) or b"" for path in paths[:MAX_PICTURES]]
    pngs = (content for content in files if content.startswith(b"\x89PNG\r\n"))
    return tuple(png for png in pngs if len(png) <= MAX_PICTURE_BYTES)


class Session:
    """A Python interpreter in a sandbox, which keeps its state from one cell to the next.

    It starts with `warm` or its first cell. After a fault, its cells are run again to rebuild it.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        limits: Limits,
        files: Mapping[str, bytes] = {},
        import_from: Sequence[str] = (".",),
        watched: Callable[[str], bool] | None = None,
        root: str = ".",
    ) -> None:
        """`limits` bind each cell. Of its output, half is kept from the start and half the end.

        Cells start in the folder `root`, and so do the paths that are `watched`.
        """
        if isinstance(sandbox, MemoryLimited):  # all that it changes is in `limits`
            sandbox = sandbox.inner
        assert isinstance(sandbox, WarmSandbox)
        self._sandbox, self._limits, self._watched = sandbox, limits, watched
        self._root = root
        environment = {"REDRAFT_IMPORT_FROM": json.dumps(list(import_from)), "REDRAFT_ROOT": root}
        self._job = Job((Step(python=kernel_source(), limits=limits),), files, environment)
        self._past: list[PastCell] = []
        self._rerun: dict[int, CellResult] = {}
        self._connection: Connection | None = None
        self._held = ExitStack()
        self._lock = threading.Lock()
        self._closed = False

    def warm(self) -> None:
        """Starts the sandbox and its kernel, so that the first cell need not wait for them."""
        with self._lock:
            if self._closed or self._connection or self._past:
                return
            try:
                self._run(self._rebuilt(fresh=False), _REHEARSAL, {}, 0)
            except (SupervisorLost, SupervisorFault):  # the first cell will try again
                self._connection = None
                self._release()

    def take_rerun(self) -> dict[int, CellResult]:
        """Returns the results of the cells that were run again since the last call, by place."""
        rerun, self._rerun = self._rerun, {}
        return rerun

    def run(
        self,
        code: str,
        past: Sequence[PastCell] | None = None,
        written: Mapping[str, str | None] = {},
    ) -> CellResult:
        """Runs a cell and waits for its result.

        `past` is every earlier cell, where some were run by another process.
        """
        with self._lock:
            self._require_open()
            if past is not None and list(past) != self._past:
                self._release()
                self._past = list(past)
            result = self._despite_faults(code, written)
            self._past.append(PastCell(code, result.lost, written))
            if self._sandbox.name == "landlock":
                require_no_refusal_in(result.printed + result.tail)
            return result

    def abandon(self) -> None:
        """Ends a cell that is running, from another thread. Only `close` may follow."""
        self._closed = True
        if connection := self._connection:
            connection.channel.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._release()

    def _require_open(self) -> None:
        if self._closed:
            raise RunStopped("the session has been closed")

    def _despite_faults(self, code: str, written: Files) -> CellResult:
        losses = 0
        for earlier_tries in range(TRIES):
            try:
                connection = self._connection or self._rebuilt(fresh=earlier_tries > 0)
                self._require_open()
                try:
                    result, was_killed = self._run(connection, code, written, len(self._past))
                except SupervisorLost:
                    losses += earlier_tries > 0
                    raise
                # The system's own killer may have chosen this session for a neighbour's greed.
                if earlier_tries or not was_killed:
                    return result._replace(files=self._changes(connection))
            except (SupervisorLost, SupervisorFault) as error:
                cause = error
                self._connection = None  # it cannot be asked to close
            self._release()
            self._require_open()
        if losses == TRIES - 1 and not self._sandbox.closed:
            return CellResult("crashed", lost="everything")
        fault = ProvokedFault if isinstance(cause, _NotRepeatable) else SampleFault
        raise fault(f"a session in the {self._sandbox.name} sandbox failed: {cause}")

    def _changes(self, connection: Connection) -> dict[str, bytes | None] | None:
        if not self._watched:
            return None
        names = filter(self._watched, connection.changed_files(self._root))
        return {name: connection.read_bytes(f"{self._root}/{name}") for name in names}

    def _rebuilt(self, fresh: bool) -> Connection:
        connection = self._connection = self._held.enter_context(self._sandbox.connection(fresh))
        connection.open_session(self._job)
        self._changes(connection)  # from which later ones are counted
        ends = [n + 1 for n, cell in enumerate(self._past) if cell.lost == "everything"]
        for number in range(max(ends, default=0), len(self._past)):
            code, lost, written = self._past[number]
            result, _ = self._run(connection, code, written, number)
            self._rerun[number] = result
            if result.lost and not lost:
                raise _NotRepeatable(f"cell {number + 1} ended its process when it was run again")
            if lost and not result.lost:
                connection.restart_kernel()
        return connection

    def _run(
        self, connection: Connection, code: str, written: Files, number: int
    ) -> tuple[CellResult, bool]:
        python = as_python(code)
        cell = {"name": f"<cell {number + 1}>", "code": code, "python": python, "files": written}
        end, output = connection.run_cell(json.dumps(cell).encode() + b"\n")
        half = self._limits.output_bytes // 2 if end["omitted"] else len(output)
        printed, tail = (part.decode(errors="replace") for part in (output[:half], output[half:]))
        result = CellResult("crashed", printed, end["omitted"], tail)
        if end["report"] is None:
            exit_code = end["exit_code"]
            status = "exited" if exit_code is not None and exit_code >= 0 else result.status
            result = result._replace(status=status, lost="variables")
        else:
            with suppress(ValidationError):
                report = _Report.model_validate_json(end["report"])
                result = result._replace(
                    status=report.status,
                    lines=report.lines,
                    notes=report.notes,
                    pictures=_pictures(connection, report.pictures),
                )
        status = _STATUSES.get(end["ending"], result.status)
        return result._replace(status=status), may_have_been_killed(end["exit_code"])

    def _release(self) -> None:
        connection, self._connection = self._connection, None
        with self._held, suppress(SupervisorLost, SupervisorFault):
            if connection:
                connection.close_session()
