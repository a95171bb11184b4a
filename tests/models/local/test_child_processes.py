"""The processes that an engine spawns end with it."""

import multiprocessing
import signal
import time

import pytest

from redraft.errors import RunStopped
from redraft.models.local.child_processes import ChildProcesses


def sleeper():
    return multiprocessing.get_context("spawn").Process(target=time.sleep, args=(60,), daemon=True)


def test_closing_kills_a_process_that_was_spawned_while_tracking():
    processes = ChildProcesses()
    with processes.tracking():
        child = sleeper()
        child.start()
    processes.close()
    assert child.exitcode == -signal.SIGKILL


def test_no_process_starts_after_closing():
    processes = ChildProcesses()
    processes.close()
    with processes.tracking(), pytest.raises(RunStopped, match="closed"):
        sleeper().start()
