"""What every sandbox does with a well-behaved job."""

import hashlib
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from redraft.sandbox.base import MIB, Job, Step
from redraft.sandbox.choose import open_sandbox
from tests.sandbox.programs import DOCKER, IMAGE, job, printed, run


@pytest.fixture(params=["bubblewrap", DOCKER, "landlock", "unsafe-local"])
def in_process(request):
    with closing(open_sandbox(request.param, image=IMAGE)) as sandbox:
        yield sandbox


def test_steps_share_a_folder_and_stop_at_the_first_failure(sandbox):
    steps = (
        Step(("sh", "-c", 'cat > copy; echo "$WORD" >&2'), stdin="folder/given"),
        Step(python="print(open('copy').read()); raise SystemExit(3)"),
        Step(python="print('never')"),
    )
    results = sandbox.run(Job(steps, {"folder/given": b"text"}, {"WORD": "set"}))
    assert [(result.exit_code, result.stdout, result.stderr) for result in results] == [
        (0, b"", b"set\n"),
        (3, b"text\n", b""),
    ]


def test_a_large_file_arrives_whole(sandbox):
    content = random.Random(0).randbytes(3 * MIB + 1)
    step = Step(python="import hashlib; print(hashlib.sha256(open('f', 'rb').read()).hexdigest())")
    [result] = sandbox.run(Job((step,), {"f": content}))
    assert result.stdout.decode().strip() == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize(
    ("program", "exit_code"),
    [
        ("exit(4)", 4),
        ("quit()", 0),
        ("input()", 1),
        ("import ctypes; ctypes.string_at(0)", -signal.SIGSEGV),
    ],
)
def test_exit_codes(sandbox, program, exit_code):
    result = run(sandbox, program)
    assert (result.ending, result.exit_code) == ("exited", exit_code)


def test_luck_is_the_same_everywhere(sandbox, unguarded):
    program = "import random; print(random.random(), {'a', 'b', 'c', 'd', 'e', 'f'})"
    assert printed(sandbox, program) == printed(unguarded, program)


def test_a_listener_hears_the_report_and_can_cancel(in_process):
    class Listener:
        def start(self):
            self.heard = b""

        def feed(self, report):
            self.heard += report
            return self.heard != b"stop"

    program = "import os, time; os.write(3, b'stop'); time.sleep(600)"
    [result] = in_process.run(job(program), listener := Listener())
    assert (result.ending, listener.heard) == ("cancelled", b"stop")
    assert printed(in_process, "print('next')") == "next"


def test_jobs_in_flight_together_keep_apart(in_process):
    def echo(number):
        program = f"import time; open('f', 'x').write('{number}'); time.sleep(0.02)"
        return printed(in_process, program + "; print(open('f').read())")

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(echo, range(9))) == list("012345678")


def test_a_sandbox_stays_warm(sandbox):
    # The supervisor's start time tells it from any other process 1. Landlock shows no /proc.
    program = "import os; print(open(f'/proc/{os.getppid()}/stat').read().split()[21])"
    if sandbox.name == "landlock":
        program = "import os; print(os.getppid())"
    assert len({printed(sandbox, program) for _ in range(3)}) == 1
