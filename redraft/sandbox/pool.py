"""Keeps supervisors warm, and tells their faults from a program's."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from redraft.errors import RunStopped, SampleFault
from redraft.sandbox.base import Job, Kit, Listener, SandboxUnavailable, Step, StepResult, last_line
from redraft.sandbox.connection import Channel, Connection, SupervisorFault, SupervisorLost

# This uses what programs are promised: a scratch folder and threads.
_CONTROL = "import threading; open('control', 'w'); threading.Thread(target=int).start()"
CONTROL = Job(steps=(Step(python=_CONTROL),))
PROBE = Job(steps=(Step(python="import numpy; print(numpy.__version__)"), *CONTROL.steps))
NO_KIT = Kit()
TRIES = 3
CLOSED = "the sandbox has been closed"
# SIGHUP, SIGINT, SIGKILL and SIGTERM. A shell or the JVM reports one as 128 plus its number.
_SIGNALS_FROM_OUTSIDE = (1, 2, 9, 15)


def may_have_been_killed(exit_code: int | None) -> bool:
    """Says whether a process may have been ended from outside, as the system does for memory."""
    return any(exit_code in (-number, 128 + number) for number in _SIGNALS_FROM_OUTSIDE)


class WarmSandbox:
    """Has one supervisor for each job in flight, and reuses it for as long as it stays clean."""

    def __init__(self, name: str, launch: Callable[[Kit], Channel], kit: Kit = NO_KIT) -> None:
        """Starts the sandbox. Raises SupervisorFault unless a real program runs."""
        self.name = name
        self.limits = kit.limits
        self.closed = False
        self._launch, self._kit = launch, kit
        self._equipped: dict[Kit, WarmSandbox] = {kit: self}
        self._equipping: dict[Kit, threading.Lock] = {}
        self._idle: list[Connection] = []
        self._connections: set[Connection] = set()
        self._lock = threading.Lock()
        self.runtime = ""
        if kit.layers:  # a supervisor serves one job, so a probe would double a check's cost
            return
        try:
            with self.connection() as connection:
                results = _must_pass(connection, CONTROL if kit.python else PROBE)
        except BaseException:
            self.close()
            raise
        self.runtime = connection.interpreter
        if not kit.python:
            self.runtime += f", numpy {results[0].stdout.decode().strip()}"

    def equipped(self, kit: Kit) -> "WarmSandbox":
        with self._lock:
            # A lock for each kit: one that takes seconds to start must not hold up the others.
            equipping = self._equipping.setdefault(kit, threading.Lock())
        with equipping:
            if self.closed:
                raise RunStopped(CLOSED)
            if kit not in self._equipped:
                try:
                    self._equipped[kit] = WarmSandbox(self.name, self._launch, kit)
                except SupervisorFault as error:
                    raise SandboxUnavailable(f"{self.name} cannot start: {error}") from error
            return self._equipped[kit]

    def run(self, job: Job, listener: Listener | None = None) -> list[StepResult]:
        """Runs a job. An end that may not be the program's own doing counts only if it recurs."""
        cause = None  # of the last fault
        losses_after_control = 0
        for tries_left in reversed(range(TRIES)):
            is_suspect = cause is not None
            has_control = is_suspect and not self._kit.layers  # which would use up an overlay
            try:
                with self.connection(fresh=is_suspect) as connection:
                    if has_control:
                        _must_pass(connection, CONTROL)
                    results = connection.run(job, listener)
            except SupervisorLost as error:
                if has_control:
                    losses_after_control += 1
                cause = str(error)
            except SupervisorFault as error:
                cause = str(error)
            else:
                if not any(may_have_been_killed(result.exit_code) for result in results):
                    return results
                if not tries_left and cause is None:
                    return results
        if self.closed:
            raise RunStopped(CLOSED)
        if losses_after_control == TRIES - 1:
            if listener:
                listener.start()  # how much of the report got out before the end is chance
            return [StepResult("killed_sandbox")]
        raise SampleFault(f"the {self.name} sandbox failed: {cause}")

    def close(self) -> None:
        """Ends every supervisor, from any thread. A job that is running raises RunStopped."""
        with self._lock:
            self.closed = True
            connections, self._connections = self._connections, set()
            kits = dict(self._equipping)
        for connection in connections:
            connection.channel.close()
        for kit, equipping in kits.items():
            with equipping:
                other = self._equipped.get(kit, self)
                if other is not self:
                    other.close()

    @contextmanager
    def connection(self, fresh: bool = False) -> Iterator[Connection]:
        """Lends an idle supervisor, or a new one."""
        connection = self._take_idle()
        if connection and (fresh or not connection.is_reusable):
            self._retire(connection)
            connection = None
        connection = connection or self._connect()
        try:
            yield connection
        finally:
            with self._lock:
                # Idle supervisors for each question's files, or each project's, would add up.
                is_for_one_problem = self._kit.files or self._kit.layers
                is_kept = connection.is_reusable and not (self.closed or is_for_one_problem)
                if is_kept:
                    self._idle.append(connection)
            if not is_kept:
                self._retire(connection)

    def _take_idle(self) -> Connection | None:
        with self._lock:
            if self.closed:
                raise RunStopped(CLOSED)
            connection = self._idle.pop() if self._idle else None
        if connection:
            connection.wait_until_idle()
        return connection

    def _connect(self) -> Connection:
        try:
            connection = Connection(self._launch(self._kit))
        except OSError as error:
            raise SupervisorFault(str(error)) from error
        with self._lock:
            if not self.closed:
                self._connections.add(connection)
                return connection
        connection.channel.close()
        raise RunStopped(CLOSED)

    def _retire(self, connection: Connection) -> None:
        with self._lock:
            self._connections.discard(connection)
        connection.channel.close()


def _must_pass(connection: Connection, job: Job) -> list[StepResult]:
    """Runs a job of ours, whose failure is the sandbox's."""
    try:
        results = connection.run(job, None)
    except SupervisorLost as error:
        raise SupervisorFault(str(error)) from error
    last = results[-1]
    if last.exit_code != 0:
        said = last_line(last.stderr)
        raise SupervisorFault(f"a control program failed: {said or last.ending}")
    return results
