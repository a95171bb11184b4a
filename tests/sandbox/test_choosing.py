"""Which sandbox is taken, and what a user is told when there is none."""

import os
import shutil
import subprocess
import sys
from contextlib import closing

import docker
import pytest

from redraft.cli.main import main
from redraft.judge import processes
from redraft.sandbox import bubblewrap
from redraft.sandbox.base import SandboxUnavailable
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.landlock import launching
from tests.judge.kept import WorkerInThread
from tests.sandbox.container import in_container
from tests.sandbox.programs import IMAGE, printed
from tests.server import ScriptedServer

UID_MAP = "bwrap: setting up uid map: Permission denied"
LOOPBACK = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
NO_NAMESPACE = "bwrap: Creating new namespace failed: Operation not permitted"
NO_PROC = "bwrap: Can't mount proc on /newroot/proc: Operation not permitted"
NO_SYSCTL = "bwrap: cannot open /proc/sys/user/max_user_namespaces: No such file or directory"
INSTALL, APPARMOR, CONTAINER = "apt-get install bubblewrap", "load a profile", "seccomp=unconfined"


@pytest.fixture
def break_bubblewrap(tmp_path, monkeypatch):
    def script(says, apparmor="0"):
        monkeypatch.setenv("PATH", str(tmp_path))
        if says:
            (tmp_path / "bwrap").write_text(f'#!/bin/sh\necho "{says}" >&2\nexit 1\n')
            (tmp_path / "bwrap").chmod(0o755)
        (tmp_path / "switch").write_text(apparmor + "\n")
        monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", tmp_path / "switch")
        monkeypatch.setattr(launching, "landlock_abi", lambda: 2)  # else `auto` would take it
        monkeypatch.setattr(processes, "take_process", WorkerInThread)  # which sees that switch

    return script


@pytest.fixture
def server():
    with ScriptedServer(lambda body: "def double(n): return 2 * n") as server:
        yield server


@pytest.fixture
def arguments(server, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    arguments = ["run", "starter", "--limit", "1", "--model", "m", "--base-url", server.url]
    return [*arguments, "--allow-code-execution", "--out", str(tmp_path / "run")]


@pytest.mark.parametrize(
    ("says", "apparmor", "remedy"),
    [
        (None, "0", INSTALL),
        (UID_MAP, "1", APPARMOR),
        (LOOPBACK, "1", APPARMOR),
        (UID_MAP, "0", CONTAINER),
        (NO_NAMESPACE, "1", CONTAINER),
        (NO_PROC, "0", CONTAINER),
    ],
)
@pytest.mark.usefixtures("own_signal_handlers")
def test_each_cause_gets_its_own_remedy_before_any_request(
    break_bubblewrap, arguments, server, capsys, says, apparmor, remedy
):
    break_bubblewrap(says, apparmor)
    assert main(arguments) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("redraft: no working sandbox: ")
    assert [each for each in (INSTALL, APPARMOR, CONTAINER) if each in line] == [remedy]
    assert "install and start Docker" in line
    assert server.requests == []


@pytest.mark.usefixtures("own_signal_handlers")
def test_with_a_sandbox_the_same_command_sends_its_request(arguments, server):
    assert main(arguments) == 0
    assert len(server.requests) == 1


def test_a_real_container_without_namespaces(arguments, server):
    if "--disable-userns" not in subprocess.check_output(["bwrap", "--help"], text=True):
        pytest.skip("bubblewrap before 0.8 cannot make such a container")
    container = ["bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL"]
    container += ["--unshare-user", "--disable-userns", *in_container(has_landlock=False)]
    command = [*container, sys.executable, "-m", "redraft"]
    finished = subprocess.run([*command, *arguments], capture_output=True, text=True)
    [line] = finished.stderr.splitlines()
    assert (finished.returncode, server.requests) == (1, [])
    assert CONTAINER in line and "has no Landlock" in line


def test_bubblewrap_goes_without_a_flag_that_the_kernel_cannot_serve(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text(
        '#!/bin/sh\ncase "$*" in\n'
        "--help) echo --disable-userns; exit;;\n"
        f'*--disable-userns*) echo "{NO_SYSCTL}" >&2; exit 1;;\n'
        f'esac\nexec {shutil.which("bwrap")} "$@"\n'
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with closing(open_sandbox("bubblewrap")) as sandbox:
        assert printed(sandbox, "print('ran')") == "ran"


@pytest.mark.parametrize(("says", "remedy"), [(None, "conda-forge"), (NO_PROC, "unsafe-local")])
def test_a_user_without_root_is_given_a_remedy(break_bubblewrap, says, remedy):
    break_bubblewrap(says)
    with pytest.raises(SandboxUnavailable, match=remedy):
        open_sandbox("bubblewrap")


def test_auto_takes_bubblewrap_where_it_works():
    with closing(open_sandbox("auto")) as sandbox:
        assert sandbox.name == "bubblewrap"


def test_auto_never_takes_unsafe_local(break_bubblewrap):
    break_bubblewrap(NO_NAMESPACE)
    with pytest.raises(SandboxUnavailable):
        open_sandbox("auto")
    with closing(open_sandbox("unsafe-local")) as sandbox:
        assert printed(sandbox, "print('ran')") == "ran"


@pytest.mark.docker
def test_auto_takes_docker_where_bubblewrap_fails_its_probe(break_bubblewrap):
    break_bubblewrap(NO_NAMESPACE)
    with closing(open_sandbox("auto", image=IMAGE)) as sandbox:
        assert (sandbox.name, printed(sandbox, "print('ran')")) == ("docker", "ran")
    with pytest.raises(SandboxUnavailable):
        open_sandbox("bubblewrap", image=IMAGE)


@pytest.mark.docker
def test_auto_takes_docker_on_a_host_without_the_calls_of_linux():
    program = f"""
import os, signal, sys
import docker, platformdirs
for name in ("fcntl", "resource", "pwd", "grp"):
    sys.modules[name] = None
del os.geteuid, os.uname, os.killpg, os.fork, os.sched_getaffinity, signal.SIGKILL
sys.platform = "darwin"
from redraft.sandbox.choose import open_sandbox
sandbox = open_sandbox("auto", image={IMAGE!r})
print(sandbox.name)
sandbox.close()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "docker\n"


@pytest.mark.parametrize("name", ["auto", "unsafe-local"])
def test_off_linux_the_remedy_is_docker(monkeypatch, name):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(SandboxUnavailable, match=r"needs Linux.*[dD]ocker") as raised:
        open_sandbox(name)
    assert "apt-get" not in str(raised.value)


@pytest.mark.docker
def test_an_image_that_is_not_there():
    with pytest.raises(SandboxUnavailable, match="no image redraft-absent: pull or build it"):
        open_sandbox("docker", image="redraft-absent")


@pytest.mark.docker
def test_the_default_image_is_built_once(recipe):
    notes = []
    for _ in range(2):
        with closing(open_sandbox("docker", tell=notes.append)) as sandbox:
            assert printed(sandbox, "print('ran')") == "ran"
    [note] = notes
    assert "Building the Docker image redraft-python:" in note


@pytest.mark.docker
def test_a_build_that_fails_names_the_way_round(recipe):
    recipe.write_text(f"FROM {IMAGE}\nRUN false\n")
    with pytest.raises(SandboxUnavailable, match=r"cannot build.*--docker-image"):
        open_sandbox("docker")


@pytest.mark.docker
def test_an_image_without_a_working_python_fails_the_probe(recipe):
    recipe.write_text(recipe.read_text() + "ENV PYTHONHOME=/nowhere\n")
    with pytest.raises(SandboxUnavailable, match="Docker cannot run a program"):
        open_sandbox("docker")


@pytest.mark.docker
def test_a_container_whose_maker_died_before_starting_it_is_removed_later(monkeypatch):
    label = f"redraft.test{os.urandom(4).hex()}"
    monkeypatch.setattr("redraft.sandbox.docker.LABEL", label)
    with closing(docker.from_env()) as client:
        orphan = client.containers.create(IMAGE, "true", labels=[label], network_mode="none")
        for patience, left in [(600, [orphan]), (-1, [])]:
            monkeypatch.setattr("redraft.sandbox.docker.STARTING_SECONDS", patience)
            open_sandbox("docker", image=IMAGE).close()
            assert client.containers.list(all=True, filters={"label": label}) == left
