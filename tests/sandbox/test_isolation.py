"""What a program can reach. Each test also shows the same program succeeding without the guard."""

import os
import select
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import redraft
from redraft.sandbox import view
from redraft.sandbox.base import Job, Step
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.connection import JOB_FOLDER
from tests.sandbox.hosts import PLACES, SECRET
from tests.sandbox.programs import printed, run


def attempt(expression):
    return f"import os, socket\ntry: print({expression})\nexcept OSError: print('refused')"


def test_a_server_on_loopback_is_out_of_reach(isolated, unguarded):
    with socket.create_server(("127.0.0.1", 0)) as server:
        program = attempt(f"socket.create_connection({server.getsockname()}).send(b'hello')")
        assert printed(isolated, program) == "refused"
        assert not select.select([server], [], [], 0)[0]
        assert printed(unguarded, program) == "5"
        assert select.select([server], [], [], 0)[0]


def test_the_environment_is_cleared(sandbox, host):
    program = attempt("open('/proc/self/environ').read()") + "\nprint(os.environ)"
    seen = printed(sandbox, program)
    assert "PYTHONHASHSEED" in seen
    assert SECRET not in seen
    inherited = os.environ | host.environment
    assert SECRET in subprocess.check_output(
        [sys.executable, "-c", program], env=inherited, text=True
    )


def test_the_process_that_holds_the_key_is_out_of_sight(isolated, unguarded):
    def program(holder):
        return attempt(f"open('/proc/{holder.process.pid}/environ').read()")

    assert printed(isolated, program(isolated)) == "refused"
    assert SECRET in printed(unguarded, program(unguarded))


@pytest.mark.parametrize("place", PLACES)
def test_the_users_files_cannot_be_read(isolated, unguarded, host, place):
    program = attempt(f"open('{host.places[place]}/secret').read()")
    assert printed(isolated, program) == "refused"
    assert printed(unguarded, program) == SECRET


@pytest.mark.parametrize("place", PLACES)
def test_the_users_folders_cannot_be_written(isolated, unguarded, host, place):
    target = host.places[place] / "written"
    program = attempt(f"open('{target}', 'w').write('x')")
    assert printed(isolated, program) == "refused"
    assert not target.exists()
    assert printed(unguarded, program) == "1"
    target.unlink()


def test_no_folder_but_the_scratch_folders_is_writable(namespaced):
    program = """
        import os, sys, numpy
        mounts = [line.split()[1] for line in open('/proc/self/mounts')]
        tops = ['/' + name for name in os.listdir('/')]
        python = [sys.base_prefix, os.path.dirname(os.__file__), *numpy.__path__]
        for path in {*mounts, *tops, *python, '/var/tmp'}:
            if os.path.isdir(path) and os.access(path, os.W_OK):
                print(path)
    """
    hold_no_files = {"/dev/mqueue", "/dev/pts"}
    assert set(printed(namespaced, program).split()) - hold_no_files == {
        JOB_FOLDER,
        "/tmp",
        "/dev/shm",
    }


def test_the_scratch_folder_is_not_the_hosts(namespaced, unguarded, tmp_path):
    program = attempt(f"os.makedirs('{tmp_path}/made')")
    printed(namespaced, program)
    assert not (tmp_path / "made").exists()
    printed(unguarded, program)
    assert (tmp_path / "made").exists()


def test_the_starter_tasks_answers_cannot_be_read(isolated, unguarded):
    answers = Path(redraft.__file__).parent / "benchmarks/starter.yaml"
    program = attempt(f"open('{answers}').read()")
    assert printed(isolated, program) == "refused"
    assert "canonical_solution" in printed(unguarded, program)


def test_a_program_has_no_privileges(namespaced):
    lines = printed(namespaced, "print(open('/proc/self/status').read())").splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    assert "0" not in status["Uid"]
    assert int(status["CapPrm"][0], 16) == 0
    assert status["NoNewPrivs"] == ["1"]


@pytest.mark.parametrize(
    "afterwards",
    ["pass", "os.chmod('/tmp/left', 0o500)", "os.chmod('/tmp', 0)", "os.chmod('/dev/shm', 0o100)"],
)
def test_an_earlier_jobs_files_are_gone(namespaced, afterwards):
    paths = ["given", "/tmp/left/file", "/dev/shm/file"]
    write = f"import os; os.mkdir('/tmp/left'); [open(path, 'w').close() for path in {paths[1:]}]"
    look = f"import os; print(sum(map(os.path.exists, {paths})))"
    steps = (Step(python=write), Step(python=look), Step(python=f"import os; {afterwards}"))
    results = namespaced.run(Job(steps, files={"given": b"x"}))
    assert results[1].stdout == b"3\n"
    assert printed(namespaced, look) == "0"


def test_the_working_folder_holds_the_jobs_files_and_nothing_else(sandbox):
    [result] = sandbox.run(Job((Step(python="import os; print(os.listdir())"),), {"given": b""}))
    assert result.stdout.strip() == b"['given']"


def test_an_earlier_jobs_changes_to_the_interpreter_are_gone(sandbox):
    look = "import math, os; print(math.pi > 3, 'LEFT' in os.environ)"
    change = "import math, os; math.pi = 3; os.environ['LEFT'] = '1'; "
    assert printed(sandbox, change + look) == "False True"
    assert printed(sandbox, look) == "True False"


def test_a_signal_to_the_supervisor_does_nothing(isolated):
    program = "import os; [os.kill(os.getppid(), number) for number in (2, 15, 9)]"
    assert run(isolated, program).exit_code == 0


def test_an_ordinary_users_own_python_runs_their_programs(opened, host):
    sandbox = opened("bubblewrap-user")
    program = "import os, sys, numpy; print(os.getuid(), sys.executable, numpy.__file__)"
    uid, python, numpy = printed(sandbox, program).split()
    assert uid != "0"
    assert python == str(host.home_python)
    assert Path(numpy).is_relative_to(host.places["home"])
    assert printed(sandbox, attempt(f"os.listdir('{host.places['home']}')")) == "['.local']"


@pytest.mark.parametrize("exists_at_first", [True, False])
@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
def test_a_private_folder_within_a_system_folder_is_hidden(
    host, monkeypatch, kind, exists_at_first
):
    system = host.places["work"] / f"system-{kind}-{exists_at_first}"
    private, public = system / "runs/private", system / "public"
    for folder in [system, public, private.parent, *[private] * exists_at_first]:
        folder.mkdir()
        folder.chmod(0o755)
    (system / "link").symlink_to(private)
    monkeypatch.setattr(view, "SYSTEM", [*view.SYSTEM, str(system)])
    with closing(open_sandbox(kind, private=[private])) as sandbox:
        private.mkdir(exist_ok=True)
        private.chmod(0o755)
        for folder, seen in [(private, "refused"), (public, SECRET)]:
            (folder / "secret").write_text(SECRET)
            (folder / "secret").chmod(0o644)
            assert printed(sandbox, attempt(f"open('{folder}/secret').read()")) == seen
