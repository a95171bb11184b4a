"""Workers and a sandbox that stay warm between commands: to start one takes longer than most tests.

This is also the main module of such a worker, so it imports nothing of pytest's.
"""

import os
import pickle
import threading
from contextlib import suppress
from queue import SimpleQueue

from redraft.judge import worker_main
from redraft.judge.messages import WorkerLost
from redraft.judge.processes import WorkerProcess
from redraft.judge.worker import Worker
from redraft.sandbox import bubblewrap
from redraft.sandbox.pool import WarmSandbox


class KeptSandbox(WarmSandbox):
    """A real sandbox, which `close` ends only if that must stop a program."""

    kept = None

    def __init__(self, *arguments):
        self.running = []
        super().__init__(*arguments)

    @classmethod
    def open(cls, *arguments):
        cls.kept = cls.kept or cls(*arguments)
        return cls.kept

    def run(self, job, *arguments):
        self.running.append(job)
        try:
            return super().run(job, *arguments)
        finally:
            self.running.pop()

    def close(self):
        if self.running or self is not KeptSandbox.kept:
            self.discard()

    def discard(self):
        if self is KeptSandbox.kept:
            KeptSandbox.kept = None
        super().close()


class KeptProcess(WorkerProcess):
    """A real worker process, which serves the next checker once this one has hung up."""

    main_module = __name__
    idle = []

    def __init__(self, earlier=None):
        if earlier:
            vars(self).update(vars(earlier))
        else:
            super().__init__()
        self._has_greeted = False
        self._is_unused = True
        self._hanging_up = threading.Lock()
        self._has_stopped = threading.Event()

    @classmethod
    def take(cls):
        while cls.idle:
            if (earlier := cls.idle.pop()).process.poll() is None:
                return cls(earlier)
        return cls()

    def receive(self):
        try:
            if reports := super().receive():
                return reports
            KeptProcess.idle.append(self)
            raise WorkerLost("it has hung up")
        except WorkerLost:
            self._has_stopped.set()
            raise

    def discard(self):
        if self.process.poll() is None and self._is_unused:
            KeptProcess.idle.append(self)
        else:
            WorkerProcess.close(self)

    def begin(self):
        self._is_unused = False
        super().begin()

    def hang_up(self):
        if self._hanging_up.acquire(blocking=False):
            self.send([])

    def close(self):
        self.hang_up()
        if self.process.poll() is None:
            for _ in range(600):
                if self._has_stopped.wait(0.1) or self.process.poll() is not None:
                    return


class WorkerInThread:
    """A real worker in the tests' own process, where it sees what a test has patched."""

    machine = WorkerProcess.machine

    def __init__(self):
        self._reports = SimpleQueue()
        self._worker = Worker(self._reports.put)
        self.send = self._worker.take
        threading.Thread(target=self._worker.run, daemon=True).start()

    def receive(self):
        if reports := self._reports.get():
            return reports
        raise WorkerLost("it has hung up")

    def hang_up(self):
        self._worker.close()
        self._reports.put([])

    close = hang_up


def main():
    bubblewrap.WarmSandbox = KeptSandbox.open
    orders, reports = worker_main.take_streams()
    with suppress(OSError):
        while True:
            worker_main.serve(orders, reports)
            os.write(reports.fileno(), pickle.dumps([]))
            if not orders.peek():
                break
    if KeptSandbox.kept:
        KeptSandbox.kept.discard()
    os._exit(0)
