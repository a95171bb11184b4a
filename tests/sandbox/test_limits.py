"""Each limit stops a program, and the same program finishes when the limit leaves it room."""

import errno
import signal

import pytest

from redraft.sandbox.base import MIB, SCRATCH_BYTES, Job, Limits, Step
from tests.sandbox.programs import EVERY, Tag, printed, run

BURN = "import time\nwhile time.process_time() < 0.2: pass"


def test_cpu_time(sandbox):
    endless = "while True:\n try:\n  while True: pass\n except BaseException: pass"
    assert run(sandbox, endless, seconds=0.05).ending == "time"
    assert run(sandbox, BURN).exit_code == 0


def test_cpu_time_counts_children_that_have_ended(sandbox):
    program = """
        import os, time
        for _ in range(ROUNDS):
            if not os.fork():
                while time.process_time() < 0.02: pass
                os._exit(0)
            os.wait()
    """
    assert run(sandbox, program.replace("ROUNDS", "500"), seconds=0.1).ending == "time"
    assert run(sandbox, program.replace("ROUNDS", "3")).exit_code == 0


def test_sleep(sandbox):
    assert run(sandbox, "import time; time.sleep(600)", seconds=0.1).ending == "time"
    assert run(sandbox, "import time; time.sleep(0.15)").exit_code == 0


def test_silence_between_reports(sandbox):
    program = "import os, time; os.write(3, b'x'); time.sleep({})"
    limits = {"seconds": 1000, "seconds_between_reports": 0.1}
    assert run(sandbox, program.format(600), **limits).ending == "time"
    assert run(sandbox, program.format(0), **limits).exit_code == 0


def test_memory_of_one_process(sandbox):
    program = "bytes(512 << 20)"
    assert b"MemoryError" in run(sandbox, program, address_space_bytes=256 * MIB).stderr
    assert run(sandbox, program, address_space_bytes=1024 * MIB).exit_code == 0


def test_memory_of_the_whole_tree(sandbox):
    """No one process comes near the limit, and pages that they share count once."""
    program = """
        import os, time
        shared = b'x' * (24 << 20)
        for _ in range(4):
            if not os.fork():
                own = b'x' * (OWN << 20)
                time.sleep(600)
        time.sleep(SLEEP)
    """
    greedy = program.replace("OWN", "16").replace("SLEEP", "600")
    modest = program.replace("OWN", "0").replace("SLEEP", "0.15")
    assert run(sandbox, greedy, memory_bytes=80 * MIB).ending == "memory"
    assert run(sandbox, modest, memory_bytes=80 * MIB).exit_code == 0


@pytest.mark.parametrize(
    "start",
    ["os.fork() or time.sleep(600)", "threading.Thread(target=time.sleep, args=[600]).start()"],
    ids=["processes", "threads"],
)
def test_processes(sandbox, start):
    program = f"import os, threading, time\nfor _ in range(12): {start}\n"
    result = run(sandbox, program + "time.sleep(600)", processes=6)
    # The kernel refuses where it can count a sandbox's processes; elsewhere the supervisor counts.
    refused = b"BlockingIOError" in result.stderr or b"can't start new thread" in result.stderr
    assert refused or result.ending == "processes"
    assert run(sandbox, program, processes=20).exit_code == 0


def test_file_size(sandbox):
    program = "with open('big', 'wb') as file: file.write(bytes(2 << 20))"
    assert b"File too large" in run(sandbox, program, file_bytes=MIB).stderr
    assert run(sandbox, program, file_bytes=3 * MIB).exit_code == 0


def test_file_size_binds_a_command(sandbox):
    def exit_code(file_bytes):
        argv = ("dd", "if=/dev/zero", "of=big", "bs=1M", "count=2")
        return sandbox.run(Job((Step(argv, limits=Limits(file_bytes=file_bytes)),)))[0].exit_code

    assert exit_code(MIB) == -signal.SIGXFSZ
    assert exit_code(3 * MIB) == 0


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm"])
def test_scratch_size(namespaced, folder):
    def reserve(size):
        program = f"""
            import os
            try:
                os.posix_fallocate(os.open('{folder}/big', os.O_CREAT | os.O_WRONLY), 0, {size})
            except OSError as error:
                print(error.errno)
        """
        return printed(namespaced, program, file_bytes=2 * SCRATCH_BYTES)

    assert reserve(SCRATCH_BYTES + MIB) == str(errno.ENOSPC)
    assert reserve(MIB) == ""


def test_output(sandbox):
    program = "import sys; sys.stdout.write('o' * 1_000_000); sys.stderr.write('e' * 1_000_000)"
    cut = run(sandbox, program, output_bytes=1000)
    assert (cut.exit_code, cut.stdout, cut.stderr) == (0, b"o" * 1000, b"e" * 1000)
    whole = run(sandbox, program)
    assert (whole.stdout, whole.stderr) == (b"o" * 1_000_000, b"e" * 1_000_000)


def test_endless_output_ends(sandbox):
    result = run(sandbox, "while True: print('x' * 999)", seconds=0.05, output_bytes=1000)
    assert result.ending == "time"
    assert len(result.stdout) <= 1000


def test_a_program_cannot_raise_its_limits(isolated):
    program = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (2 << 20, 2 << 20))"
    assert b"not allowed to raise" in run(isolated, program, file_bytes=MIB).stderr
    assert run(isolated, program, file_bytes=3 * MIB).exit_code == 0


@pytest.mark.parametrize("kind", [kind for kind in EVERY if isinstance(kind, str)])
def test_a_lower_hard_limit_on_the_stack_is_kept(host, opened, kind):
    """Not under Docker, where a container inherits nothing from the user's shell."""
    program = "import resource; print(resource.getrlimit(resource.RLIMIT_STACK)[0] >> 20)"
    with host.open(kind, prefix=["sh", "-c", 'ulimit -s 4096 && exec "$@"', "sh"]) as sandbox:
        assert printed(sandbox, program) == "4"
    assert printed(opened(kind), program) == "64"


def test_numpy_works_under_the_default_limits_and_starts_no_threads(sandbox):
    program = """
        import os, numpy
        print((numpy.ones((200, 200)) @ numpy.ones((200, 200))).sum())
        print(os.stat('/proc/self/task').st_nlink - 2)
    """
    assert printed(sandbox, program).split() == ["8000000.0", "1"]


def test_process_pools_that_are_never_closed_do_not_pile_up(sandbox):
    tag = Tag()
    program = f"""
        {tag.statement}
        import multiprocessing
        pool = multiprocessing.get_context('fork').Pool(2)
        print(pool.map(abs, [-1, -2]), len(multiprocessing.active_children()))
    """
    for _ in range(10):
        assert printed(sandbox, program, processes=10) == "[1, 2] 2"
        assert not tag.processes()
