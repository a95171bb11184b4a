"""The executor for this machine: worker processes, started as the work calls for them."""

import io
import time
from collections.abc import Callable
from typing import Any

import cloudpickle

from redraft.errors import RedraftError, RunStopped
from redraft.judge import processes
from redraft.judge.cores import local_cores
from redraft.judge.executor import Job, Machines
from redraft.judge.messages import Opened, SandboxChoice
from redraft.judge.pool import Member, Pool
from redraft.suites.text_store import StoredText

# After so many failed starts in a row, the workers that are running must do for a while.
MAX_FAILED_STARTS = 3
PAUSE_SECONDS = 10


class _LocalPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves large texts in their files, which a worker on this machine can read."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, StoredText):
            return value.reduce_for_this_machine()
        return super().reducer_override(value)


class LocalExecutor(Pool):
    def __init__(
        self, sandbox: SandboxChoice | None, workers: int | None, tell: Callable[[str], None]
    ) -> None:
        """Waits until one worker has proved its sandbox, and raises if none can."""
        super().__init__(sandbox, tell)
        self.cores = workers or local_cores()
        self._failed_starts = 0
        self._paused_until = 0.0
        try:
            with self._locked():
                self._start(1)
                self._changed.wait_for(lambda: self._first_opened() or not self._members)
                if not (opened := self._first_opened()):
                    raise self._stop()
        except BaseException:
            self.close()
            raise
        self.sandbox_name = opened.sandbox_name
        self.runtime = opened.runtime
        if sandbox:
            self._sandbox = sandbox.settled(opened.sandbox_name)

    def close(self) -> None:
        processes.end_spares()
        super().close()

    def pack(self, value: object) -> bytes:
        packed = io.BytesIO()
        _LocalPickler(packed).dump(value)
        return packed.getvalue()

    def prove(
        self, call: bytes, purpose: str, versions: Callable[[Any], str]
    ) -> tuple[Any, Machines]:
        job = Job(call)
        try:
            self.submit([job])
            return job.future.result(), None
        finally:
            job.future.cancel()

    def _first_opened(self) -> Opened | None:
        return next((member.opened for member in self._members.values() if member.opened), None)

    def _grow(self) -> None:
        wanted = min(len(self._backlog) + len(self._placed), self.cores) - len(self._members)
        if wanted <= 0 or self._is_closed:
            return
        if not self._members or time.monotonic() >= self._paused_until:
            self._start(wanted)

    def _start(self, count: int) -> None:
        try:
            for _ in range(count):
                self._add(processes.take_process())
        except (OSError, RuntimeError) as error:
            self._last_failure = RunStopped(f"cannot start a worker: {error}")
            self._pause()

    def _note_loss(self, member: Member, failure: Exception) -> None:
        if member.opened:
            self._failed_starts = 0
            self._grow()
            return
        self._failed_starts += 1
        is_killed = type(failure) is RunStopped  # rather than without a sandbox
        if is_killed and self._failed_starts < MAX_FAILED_STARTS:
            self._start(1)
        else:
            self._pause()

    def _pause(self) -> None:
        self._failed_starts = 0
        self._paused_until = time.monotonic() + PAUSE_SECONDS

    def _stop(self) -> Exception:
        failure = self._last_failure
        if isinstance(failure, RedraftError):
            return failure
        return super()._stop()
