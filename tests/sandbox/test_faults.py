"""A fault of the sandbox is never a verdict. A program that kills its supervisor gets one."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from redraft.errors import RunStopped, SampleFault
from redraft.sandbox.base import Job, Kit, Step
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.pool import TRIES, WarmSandbox
from redraft.sandbox.process import launch_unisolated
from tests.sandbox.programs import (
    DOCKER,
    IMAGE,
    WITH_NAMESPACES,
    Tag,
    eventually,
    job,
    printed,
    run,
)

# Process 1 ignores signals from inside, but the kernel holds it to a limit that is set from there.
# It checks CPU time only at a tick that finds the process running, so the output keeps it busy.
LOWER_A_LIMIT = """
import os, resource
resource.prlimit(os.getppid(), resource.{}, (0, 0))
while True: os.write(1, bytes(4096))
"""


class Launcher:
    """Starts real supervisors, except for the launches that are set to fail."""

    def __init__(self):
        self.failures = 0
        self.channels = []
        self.calls = 0

    def __call__(self, kit):
        self.calls += 1
        if self.failures:
            self.failures -= 1
            raise OSError("no more processes")
        self.channels.append(launch_unisolated(kit))
        return self.channels[-1]


@pytest.fixture
def launcher():
    return Launcher()


@pytest.fixture
def pool(launcher):
    with closing(WarmSandbox("test", launcher)) as sandbox:
        yield sandbox


@pytest.mark.parametrize("kind", ["bubblewrap", DOCKER, "landlock", "unsafe-local"])
def test_a_check_whose_sandbox_is_killed_from_outside_is_run_again(kind):
    tag = Tag()
    program = f"""
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        {tag.statement}
        signal.sigwait([signal.SIGTERM])
        print('finished')
    """
    with ThreadPoolExecutor(1) as thread, closing(open_sandbox(kind, image=IMAGE)) as sandbox:
        check = thread.submit(printed, sandbox, program, seconds=600)
        [first] = eventually(tag.processes)
        first.parent().kill()
        [second] = eventually(lambda: set(tag.processes()) - {first})
        second.terminate()
        assert check.result() == "finished"


def test_a_sandbox_that_fails_to_start_is_tried_again(pool, launcher):
    launcher.channels[0].close()
    launcher.failures = TRIES - 2
    assert printed(pool, "print('ran')") == "ran"
    assert launcher.failures == 0


def test_a_lasting_fault_is_raised_and_the_next_job_is_unharmed(pool, launcher):
    launcher.channels[0].close()
    launcher.failures = TRIES - 1
    with pytest.raises(SampleFault, match="the test sandbox failed: no more processes"):
        run(pool, "pass")
    assert launcher.calls == TRIES
    assert printed(pool, "print('ran')") == "ran"


def test_a_command_that_is_not_installed_is_a_fault(sandbox):
    with pytest.raises(SampleFault, match=r"cannot start .*no-such-compiler"):
        sandbox.run(Job((Step(("no-such-compiler",)),)))


@pytest.mark.parametrize("limit", ["RLIMIT_CPU", "RLIMIT_NOFILE"])
@pytest.mark.parametrize("kind", [*WITH_NAMESPACES, "unsafe-local"])  # under Landlock it cannot
def test_a_program_that_kills_its_supervisor_every_time_has_failed(opened, kind, limit):
    sandbox = opened(kind)
    assert run(sandbox, LOWER_A_LIMIT.format(limit)).ending == "killed_sandbox"
    assert printed(sandbox, "print('ran')") == "ran"


def test_the_report_of_a_program_that_kills_its_supervisor_is_forgotten():
    class Listener(list):
        def start(self):
            self.clear()

        def feed(self, report):
            self.append(report)
            return True

    reports = "import os, time; os.write(3, b'passed'); time.sleep(0.1)"
    program = job(reports + LOWER_A_LIMIT.format("RLIMIT_NOFILE"))
    with closing(open_sandbox("bubblewrap")) as sandbox:
        [result] = sandbox.run(program, heard := Listener([b"an earlier report"]))
    assert (result.ending, heard) == ("killed_sandbox", [])


def test_it_has_not_failed_where_the_control_program_dies_too(pool, monkeypatch):
    killer = LOWER_A_LIMIT.format("RLIMIT_CPU")
    monkeypatch.setattr("redraft.sandbox.pool.CONTROL", Job((Step(python=killer),)))
    with pytest.raises(SampleFault):
        run(pool, killer)


def test_a_program_that_is_killed_holds_up_no_other(pool, tmp_path):
    tag = Tag()
    waits = (
        f"import os, time\n{tag.statement}\nwhile not os.listdir('{tmp_path}'): time.sleep(0.01)"
    )
    with ThreadPoolExecutor(1) as thread:
        neighbour = thread.submit(run, pool, waits, seconds=600)
        eventually(tag.processes)
        assert run(pool, "import os; os.kill(os.getpid(), 9)").exit_code == -9
        (tmp_path / "go").touch()
        assert neighbour.result().exit_code == 0


@pytest.mark.parametrize("signal", [1, 2, 9, 15])
def test_a_program_that_is_killed_once_is_run_again(pool, tmp_path, signal):
    program = f"""
        import os
        if not os.path.exists('{tmp_path}/killed'):
            os.mkdir('{tmp_path}/killed')
            os.kill(os.getpid(), {signal})
    """
    assert run(pool, program).exit_code == 0
    assert (tmp_path / "killed").exists()


def test_second_tries_do_not_pile_up_supervisors(pool):
    before = len(psutil.Process().children())
    for _ in range(2):
        assert run(pool, "import os; os.kill(os.getpid(), 9)").exit_code == -9
    assert len(psutil.Process().children()) == before


def test_a_kit_that_is_slow_to_start_holds_up_no_other_and_is_closed_with_the_rest():
    slow, begun, go_on = Kit(preload=("decimal",)), threading.Event(), threading.Event()

    def launch(kit):
        if kit == slow:
            begun.set()
            go_on.wait()
        return launch_unisolated(kit)

    with ThreadPoolExecutor(2) as threads, closing(WarmSandbox("test", launch)) as sandbox:
        starting = threads.submit(sandbox.equipped, slow)
        begun.wait()
        try:
            other = threads.submit(sandbox.equipped, Kit(preload=("json",))).result(timeout=30)
            assert printed(other, "print(1)") == "1"
        finally:
            go_on.set()
    with pytest.raises(RunStopped):
        printed(starting.result(), "print(1)")
