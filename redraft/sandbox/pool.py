"""Keeps sandboxes warm, and tells their faults from a program's."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from redraft.errors import RunStopped, SampleFault
from redraft.sandbox.base import Job, Kit, Listener, SandboxUnavailable, Step, StepResult, last_line
from redraft.sandbox.worker import Channel, SupervisorFault, SupervisorLost, Worker

# These use what programs are promised: a scratch folder, threads and NumPy.
CONTROL = Job(
    steps=(
        Step(python="import threading; open('control', 'w'); threading.Thread(target=int).start()"),
    )
)
PROBE = Job(steps=(Step(python="import numpy; print(numpy.__version__)"), *CONTROL.steps))
NO_KIT = Kit()
TRIES = 3
SIGKILL = 9


class Turns:
    """Jobs run side by side, except for one that must be alone."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self.running = 0
        self._alone = False

    @contextmanager
    def take(self, alone: bool) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._alone)
            if alone:
                self._alone = True
                self._changed.wait_for(lambda: not self.running)
            self.running += 1
        try:
            yield
        finally:
            with self._changed:
                self.running -= 1
                if alone:
                    self._alone = False
                self._changed.notify_all()


class WarmSandbox:
    """One supervisor for each job in flight, reused for as long as it stays clean."""

    def __init__(
        self,
        name: str,
        launch: Callable[[Kit], Channel],
        kit: Kit = NO_KIT,
        turns: Turns | None = None,
    ) -> None:
        """Raises SupervisorFault unless a real program runs."""
        self.name = name
        self._launch, self._kit = launch, kit
        self._equipped: dict[Kit, WarmSandbox] = {kit: self}
        self._equipping: dict[Kit, threading.Lock] = {}
        self._idle: list[Worker] = []
        self._workers: set[Worker] = set()
        self.closed = False
        self._lock = threading.Lock()
        self.turns = turns or Turns()  # all kits share them, as they share the machine's memory
        try:
            with self.worker() as worker:
                results = _must_pass(worker, CONTROL if kit.python else PROBE)
        except BaseException:
            self.close()
            raise
        self.runtime = worker.interpreter
        if not kit.python:
            self.runtime += f", numpy {results[0].stdout.decode().strip()}"

    def equipped(self, kit: Kit) -> "WarmSandbox":
        with self._lock:
            # A lock for each kit: one that takes seconds to start must not hold up the others.
            equipping = self._equipping.setdefault(kit, threading.Lock())
        with equipping:
            if self.closed:
                raise RunStopped("the sandbox has been closed")
            if kit not in self._equipped:
                try:
                    self._equipped[kit] = WarmSandbox(self.name, self._launch, kit, self.turns)
                except SupervisorFault as error:
                    raise SandboxUnavailable(f"{self.name} cannot start: {error}") from error
            return self._equipped[kit]

    def run(self, job: Job, listener: Listener | None = None) -> list[StepResult]:
        losses_alone = 0
        for earlier_tries in range(TRIES):
            alone = earlier_tries > 0
            try:
                with self.turns.take(alone), self.worker(fresh=alone) as worker:
                    if alone:
                        _must_pass(worker, CONTROL)
                    results = worker.run(job, listener)
                # The kernel's own killer may have chosen this program for a neighbour's greed.
                if alone or results[-1].exit_code != -SIGKILL:
                    return results
            except SupervisorLost as error:
                if alone:
                    losses_alone += 1
                cause = str(error)
            except SupervisorFault as error:
                cause = str(error)
        if losses_alone == TRIES - 1 and not self.closed:
            return [StepResult("killed_sandbox")]
        raise SampleFault(f"the {self.name} sandbox failed: {cause}")

    def close(self) -> None:
        with self._lock:
            self.closed = True
            workers, self._workers = self._workers, set()
            kits = dict(self._equipping)
        for worker in workers:
            worker.channel.close()
        for kit, equipping in kits.items():
            with equipping:
                if (other := self._equipped.get(kit, self)) is not self:
                    other.close()

    @contextmanager
    def worker(self, fresh: bool = False) -> Iterator[Worker]:
        with self._lock:
            if self.closed:
                raise RunStopped("the sandbox has been closed")
            worker = self._idle.pop() if self._idle else None
        if worker and fresh:
            self._retire(worker)  # the fresh one takes its place
        if worker is None or fresh:
            worker = self._start_worker()
        try:
            yield worker
        finally:
            with self._lock:
                kept = worker.reusable and not self.closed
                if kept:
                    self._idle.append(worker)
            if not kept:
                self._retire(worker)

    def _start_worker(self) -> Worker:
        try:
            worker = Worker(self._launch(self._kit))
        except OSError as error:
            raise SupervisorFault(str(error)) from error
        with self._lock:
            if not self.closed:
                self._workers.add(worker)
                return worker
        worker.channel.close()
        raise RunStopped("the sandbox has been closed")

    def _retire(self, worker: Worker) -> None:
        with self._lock:
            self._workers.discard(worker)
        worker.channel.close()


def _must_pass(worker: Worker, job: Job) -> list[StepResult]:
    try:
        results = worker.run(job, None)
    except SupervisorLost as error:
        raise SupervisorFault(str(error)) from error
    last = results[-1]
    if last.exit_code != 0:
        said = last_line(last.stderr)
        raise SupervisorFault(f"a control program failed: {said or last.ending}")
    return results
