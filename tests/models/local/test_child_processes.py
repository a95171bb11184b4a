"""The processes that an engine spawns end with it."""

import multiprocessing
import signal
import subprocess
import sys
import time

import pytest

from redraft.errors import RunStopped
from redraft.models.local.child_processes import ChildProcesses
from tests.conftest import ROOT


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


UNGUARDED = f"""
import inspect, multiprocessing, sys
sys.path.insert(0, {str(ROOT)!r})
from redraft.models.local.child_processes import ChildProcesses
with ChildProcesses().tracking():
    inspect.getmodule(compile("", "other.py", "exec"))  # looks at every module, as torch does
    child = multiprocessing.get_context("spawn").Process(target=int)
    child.start()
child.join()
print(child.exitcode, __file__.endswith("script.py"))
"""


@pytest.mark.parametrize("way", [["script.py"], ["-m", "script"]])
def test_a_script_with_no_main_guard_is_not_run_again(tmp_path, way):
    (tmp_path / "script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, *way], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0 True\n", "")
