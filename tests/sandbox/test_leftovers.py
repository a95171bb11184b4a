"""Nothing outlives its check, its sandbox or the redraft process."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from redraft.errors import RunStopped
from redraft.sandbox.choose import open_sandbox
from tests.sandbox.programs import (
    DOCKER,
    EVERY,
    IMAGE,
    Tag,
    alive,
    containers,
    eventually,
    job,
    run,
)


def with_daemon(tag, then):
    """Leaves a process in a session of its own that ignores SIGTERM and holds no pipe of ours."""
    return f"""
import os, signal, time
{tag.statement}
ready, tell = os.pipe()
if not os.fork():
    os.setsid()
    if not os.fork():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.closerange(0, tell + 1)
        time.sleep(600)
    os._exit(0)
os.close(tell)
os.read(ready, 1)
os.wait()
{then}
"""


class Footprint:
    """Waits for the program and its daemon to show, and notes all that runs on their behalf."""

    def __init__(self, tag, kind):
        def settled():
            found = tag.processes()
            try:
                parents = {process.parent() for process in found}
            except psutil.NoSuchProcess:
                return None
            return len(found) == 2 and len(parents) == 1 and parents.isdisjoint(found) and found

        self.program, daemon = sorted(eventually(settled), key=lambda one: one.num_fds() == 0)
        self.supervisor = self.program.parent()
        self.processes = [self.program, daemon, self.supervisor]
        self.container = None
        if kind == "docker":
            [self.container] = [
                id for id, pid in containers().items() if pid == self.supervisor.pid
            ]
        elif kind != "unsafe-local":
            self.processes.append(self.supervisor.parent())

    def left(self):
        return alive(self.processes) or (self.container and self.container in containers())


@pytest.mark.parametrize(("then", "ending"), [("", "exited"), ("time.sleep(600)", "time")])
def test_no_process_outlives_its_check(sandbox, then, ending):
    tag = Tag()
    assert run(sandbox, with_daemon(tag, then), seconds=0.2 if then else 10).ending == ending
    assert not tag.processes()


def test_without_a_sandbox_the_daemon_does_outlive_its_program():
    tag = Tag()
    subprocess.run([sys.executable, "-c", with_daemon(tag, "")], check=True)
    [daemon] = tag.processes()
    daemon.kill()


@pytest.mark.parametrize("kind", ["bubblewrap", DOCKER, "landlock", "unsafe-local"])
def test_close_ends_a_check_in_flight_without_a_verdict_and_leaves_nothing(kind):
    tag = Tag()
    with ThreadPoolExecutor(1) as thread, closing(open_sandbox(kind, image=IMAGE)) as sandbox:
        check = thread.submit(run, sandbox, with_daemon(tag, "time.sleep(600)"), seconds=600)
        footprint = Footprint(tag, kind)
        assert footprint.left()
        sandbox.close()
        assert not footprint.left()
        with pytest.raises(RunStopped):
            check.result()


@pytest.mark.parametrize("busy", [True, False], ids=["busy", "idle"])
@pytest.mark.parametrize("kind", EVERY)
def test_kill_9_leaves_nothing(host, kind, busy):
    tag = Tag()
    with host.open(kind) as sandbox:
        sandbox.start(job(with_daemon(tag, "time.sleep(600)"), seconds=600))
        footprint = Footprint(tag, kind)
        if not busy:
            footprint.program.send_signal(signal.SIGUSR1)  # one that is not tried again
            eventually(lambda: not tag.processes())
        assert footprint.left()
        sandbox.process.kill()
    eventually(lambda: not footprint.left())


@pytest.mark.parametrize("kind", ["bubblewrap", DOCKER, "landlock"])
def test_kill_9_of_the_command_leaves_nothing(kind, tmp_path, monkeypatch):
    tag = Tag()
    sample = {"task_id": "Starter/0", "solution": with_daemon(tag, "time.sleep(600)")}
    (tmp_path / "samples.jsonl").write_text(json.dumps(sample))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    command = [sys.executable, "-m", "redraft", "score", "starter", "--samples", "samples.jsonl"]
    command += ["--extract", "none", "--allow-code-execution", "--sandbox", kind]
    command += ["--docker-image", IMAGE] * (kind == "docker")
    with subprocess.Popen(command, cwd=tmp_path) as redraft:
        try:
            footprint = Footprint(tag, kind)
            assert footprint.left()
        finally:
            redraft.kill()
    eventually(lambda: not footprint.left())
