"""What is particular to Landlock: the warden, the filter, and each exception in docs/sandbox.md."""

import errno
import os
import re
import select
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from redraft.sandbox import base
from redraft.sandbox.base import Job, Limits, SandboxUnavailable, Step, UnsupportedProgram
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.guest.answers import MAX_PROCESSES
from redraft.sandbox.landlock import launching, policy, proof
from redraft.sandbox.landlock.calls import call_numbers
from redraft.sandbox.landlock.seccomp import assemble
from redraft.sandbox.process import open_unsafe_local
from redraft.sandbox.session import Session
from tests.sandbox.hosts import SECRET
from tests.sandbox.programs import Tag, eventually, job, printed, run
from tests.sandbox.test_isolation import attempt
from tests.sandbox.test_leftovers import Footprint, with_daemon


@pytest.fixture(params=["landlock", "landlock-user"])
def anyones(request, opened):
    return opened(request.param)


@pytest.fixture
def landlock(opened):
    return opened("landlock")


@pytest.fixture(scope="module")
def in_process():
    with closing(open_sandbox("landlock")) as sandbox:
        yield sandbox


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("open('/tmp/redraft-never-made', 'w')", "writes to '/tmp/redraft-never-made'"),
        ("os.chdir('/tmp'); os.mkdir('redraft-never-made')", "writes to '/tmp/redraft-never-made'"),
        ("os.system('echo > /dev/shm/redraft-never-made')", "writes to '/dev/shm/redraft-never"),
        ("socket.create_server(('127.0.0.1', 0))", "needs a network of its own"),
        ("socket.socket(type=socket.SOCK_DGRAM)", "needs a network of its own"),
    ],
)
def test_a_program_that_needs_namespaces_gets_no_verdict(landlock, opened, program, cause):
    program = f"import os, socket\n{program}"
    assert run(opened("bubblewrap"), program).exit_code == 0
    with pytest.raises(UnsupportedProgram, match=cause):
        run(landlock, program)
    assert not any(Path(one, "redraft-never-made").exists() for one in ("/tmp", "/dev/shm"))


def test_such_a_cell_gets_none_and_its_session_goes_on(in_process):
    with closing(Session(in_process, Limits())) as session:
        session.run("x = 1")
        with pytest.raises(UnsupportedProgram):
            session.run("open('/tmp/redraft-never-made', 'w')")
        assert session.run("x").printed == "1\n"


def test_a_full_scratch_folder_gives_no_verdict(monkeypatch):
    monkeypatch.setattr(base, "SCRATCH_BYTES", 1 << 20)
    program = "import time; open('big', 'wb').write(bytes({})); time.sleep({})"
    with closing(open_sandbox("landlock")) as sandbox:
        assert run(sandbox, program.format(1 << 19, 0.3)).exit_code == 0
        with pytest.raises(UnsupportedProgram, match="keeps over 1 MiB"):
            run(sandbox, program.format(2 << 20, 600))


@pytest.mark.parametrize(
    "program",
    [
        "import tempfile; f = tempfile.NamedTemporaryFile(); print(f.write(b'ab'))",
        "import os, shutil; open('a', 'w'); os.utime('a', (1, 2)); os.chmod('a', 0o741)\n"
        "print(os.stat(shutil.copy2('a', 'b'))[0:9:8])",
        "import os; os.symlink('/', 'l'); os.utime('l', (1, 2), follow_symlinks=False)\n"
        "print(os.lstat('l').st_mtime)",
        "import os; print(os.system('mkdir d; touch a; tar cf t a; tar xf t; cp -p a b; mv b d'))",
        "import os; print({os.system(': | : | : | :') for _ in range(10)})",
        "import multiprocessing as m; m = m.get_context('fork'); n = m.Value('i', 1)\n"
        "def add():\n with n.get_lock(): n.value += 1\n"
        "p = m.Process(target=add); p.start(); p.join(); print(n.value)",
        "import asyncio; print(asyncio.run(asyncio.sleep(0, 'woke')))",
        "import os, subprocess as s; p = s.Popen(['sleep', '9'], start_new_session=True)\n"
        "os.killpg(p.pid, 15); print(p.wait())",
        "import mimetypes; print(mimetypes.guess_type('a.html'))",
        "try: import pytest\nexcept ImportError as error: print(error)",
    ],
)
def test_ordinary_programs_print_what_they_do_under_bubblewrap(landlock, opened, program):
    assert printed(landlock, program) == printed(opened("bubblewrap"), program)


@pytest.mark.parametrize(
    "change",
    [
        "os.chmod(path, 0o600)",
        "os.symlink(path, 'link') or os.chmod('link', 0o600)",
        "os.chmod(f'/proc/self/fd/{os.open(path, os.O_PATH)}', 0o600)",
        "os.utime(path, (1, 1))",
        "os.setxattr(path, 'user.note', b'x')",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.link(path, 'link')",
        "os.rename(path, 'moved')",
    ],
)
def test_a_file_outside_cannot_be_changed(landlock, host, change):
    path = host.places["data"] / "secret"
    before = path.stat()
    assert printed(landlock, f"path = '{path}'\n{attempt(change)}") == "refused"
    assert path.stat().st_ctime_ns == before.st_ctime_ns


def test_a_connection_cannot_be_opened_by_sending(landlock):
    with socket.create_server(("127.0.0.1", 0)) as server:
        sending = f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, {server.getsockname()})"
        assert printed(landlock, attempt(sending)) == "refused"
        assert not select.select([server], [], [], 0)[0]


@pytest.mark.parametrize(
    "reach",
    [
        "os.kill(pid, 0)",
        "os.killpg(pid, 0)",
        "os.pidfd_open(pid)",
        "os.open(f'/proc/{pid}', os.O_RDONLY)",
        "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    ],
)
def test_another_process_of_the_user_is_out_of_reach(in_process, unguarded, reach):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other:
        program = f"pid = {other.pid}\n{attempt(reach)}"
        assert printed(in_process, program) == "refused"
        assert printed(unguarded, program) != "refused"


def test_a_program_cannot_clone_itself_into_a_namespace(landlock):
    clone = call_numbers(os.uname().machine)["clone"]
    program = f"""
import ctypes, os
libc = ctypes.CDLL(None, use_errno=True)
pid = libc.syscall({clone}, {policy.CLONE_NEWUSER}, 0, 0, 0, 0) or os._exit(0)
print(pid, ctypes.get_errno())
"""
    assert printed(landlock, program) == f"-1 {errno.EPERM}"


def test_a_program_starts_with_no_signal_blocked(anyones):
    program = "import signal as s; print(s.pthread_sigmask(0, []), s.getsignal(s.SIGCHLD).name)"
    assert printed(anyones, program) == "set() SIG_DFL"


def test_the_supervisors_limits_are_out_of_reach(anyones):
    lowering = "__import__('resource').prlimit(os.getppid(), 0, (0, 0))"
    assert printed(anyones, attempt(lowering)) == "refused"


def test_a_command_has_no_capabilities_even_if_redraft_has(in_process):
    tag = Tag()
    command = f"import ctypes, signal; {tag.statement}; signal.pause()"
    program = f"import os, sys; os.execv(sys.executable, ['python', '-S', '-c', {command!r}])"
    with ThreadPoolExecutor(1) as thread:
        thread.submit(run, in_process, program)
        [process] = eventually(tag.processes)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.send_signal(10)
    assert re.search(r"CapPrm:\s+0+\n", status) and re.search(r"NoNewPrivs:\s+1", status)


def test_a_siblings_files_cannot_be_read(in_process):
    with closing(Session(in_process, Limits(), {"secret": SECRET.encode()})) as sibling:
        folder = sibling.run("import os; print(os.getcwd())").printed.strip()
        assert printed(in_process, attempt(f"open('{folder}/secret').read()")) == "refused"


def test_a_session_cannot_have_its_supervisor_read_for_it(in_process):
    with closing(Session(in_process, Limits(), {"own": b"x"}, watched=bool)) as session:
        result = session.run(
            f"import os; os.symlink('/proc/{os.getpid()}/cmdline', 'link')\n"
            "os.rename('own', 'moved')"
        )
    assert result.files == {"own": None, "moved": b"x", "link": None}


@pytest.mark.parametrize("afterwards", ["pass", "os.chmod('left', 0o500)", "os.chmod('.', 0)"])
def test_an_earlier_jobs_files_are_gone(anyones, afterwards):
    write = "import os; os.chdir(os.environ['TMPDIR']); os.mkdir('left'); open('left/file', 'w')"
    folder = printed(anyones, f"{write}; print(os.getcwd()); {afterwards}")
    assert printed(anyones, "import os; print(os.listdir(os.environ['TMPDIR']))") == "[]"
    assert not Path(folder, "left").exists()


def test_kill_9_leaves_no_scratch_folder(host):
    with host.open("landlock") as sandbox:
        folder = Path(printed(sandbox, "import os; print(os.getcwd())")).parent
        assert folder.exists()
        sandbox.process.kill()
    eventually(lambda: not folder.exists())


def test_a_check_whose_warden_is_killed_leaves_nothing_and_is_run_again():
    tag = Tag()
    with ThreadPoolExecutor(1) as thread, closing(open_sandbox("landlock")) as sandbox:
        thread.submit(sandbox.run, job(with_daemon(tag, "time.sleep(600)"), seconds=600))
        footprint = Footprint(tag, "landlock")
        footprint.supervisor.parent().kill()
        eventually(lambda: not footprint.left())
        assert Footprint(tag, "landlock").left()


def test_the_warden_ends_a_program_that_forks_faster_than_it_is_metered(in_process):
    forks = f"for _ in $(seq {MAX_PROCESSES + 50}); do read _ <&4 & done; echo all"
    step = Step(("sh", "-c", f"mkfifo f; exec 4<>f; {forks}"), limits=Limits(processes=9999))
    with in_process.connection() as connection:  # one try
        [result] = connection.run(Job((step,)), None)
    assert (result.exit_code, result.stdout) == (-9, b"")


def test_every_attempt_of_the_proof_succeeds_without_a_sandbox():
    with closing(open_unsafe_local()) as sandbox:
        assert proof.allowed_attempts(sandbox) == list(proof.ATTEMPTS)


def test_it_does_not_open_if_the_kernel_rejects_its_filter(monkeypatch):
    monkeypatch.setattr(launching, "_filter", lambda: "ff" * 8)
    with pytest.raises(SandboxUnavailable, match="no seccomp filter with a listener"):
        open_sandbox("landlock")


def test_it_does_not_open_if_a_refusal_fails(monkeypatch):
    leaky = [rule for rule in policy.rules() if rule.calls != "connect"]
    monkeypatch.setattr(launching, "_filter", lambda: assemble(leaky, os.uname().machine).hex())
    with pytest.raises(SandboxUnavailable, match="not safe here: a program could connect to loop"):
        open_sandbox("landlock")


@pytest.mark.parametrize(
    ("target", "value", "words"),
    [
        ("redraft.sandbox.landlock.launching.landlock_abi", 2, r"too old .*ABI 2.*Linux 6\.2"),
        ("platform.machine", "riscv64", "x86-64 or ARM64"),
    ],
)
def test_it_refuses_a_machine_that_it_cannot_guard(monkeypatch, target, value, words):
    monkeypatch.setattr(target, lambda: value)
    with pytest.raises(SandboxUnavailable, match=words):
        open_sandbox("landlock")


@pytest.mark.parametrize(
    ("processor", "header"),
    [("x86_64", "x86_64-linux-gnu/asm/unistd_64.h"), ("aarch64", "asm-generic/unistd.h")],
)
def test_the_calls_numbers_are_the_kernels(processor, header):
    path = Path("/usr/include", header)
    if not path.exists():
        pytest.skip("needs the kernel's headers")
    found = re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", path.read_text())
    kernels = {name: int(number) for name, number in found}
    ours = call_numbers(processor)
    assert ours == {name: kernels.get(name) for name in ours}
    assert assemble(policy.rules(), processor)
