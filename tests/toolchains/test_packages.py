"""A toolchain that is missing, broken, or in an image."""

import os
from contextlib import closing

import pytest

from redraft.errors import NotReady
from redraft.registry import TASKS
from redraft.runtimes.jobs import Program
from redraft.runtimes.languages import TOOLCHAINS
from redraft.runtimes.runner import runner_for
from redraft.runtimes.toolchains import Packages, Probe
from redraft.sandbox.choose import open_sandbox
from tests.benchmarks.specimens import specimen_of, write_data
from tests.server import ScriptedServer

ABSENT = Packages("absent", ("no-such-compiler",), apt=("no-such-package",))
SHELL = TOOLCHAINS["bash"]._replace(
    packages=Packages("shell", ("bash",), apt=("bash",)),
    probe=Probe("add() { echo $(($1 + $2)); }", 'set -e\n[[ $(add 2 3) = "5" ]]'),
)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"packages": ABSENT, "version": "no-such-compiler"}, "needs no-such-compiler"),
        ({"run": ("false",)}, "a right bash program failed"),
        ({"probe": SHELL.probe._replace(tests="add 2 3")}, "a wrong program passed"),
    ],
)
def test_a_toolchain_that_cannot_judge_is_found_before_any_request(
    redraft, monkeypatch, change, cause
):
    monkeypatch.setitem(TOOLCHAINS, "bash", SHELL._replace(**change))
    task = TASKS["multiple-sh"]
    write_data(task, specimen_of(task).files)
    with ScriptedServer(lambda request: "") as server:
        complaint = redraft.run(server, task=task.name).complaint(1)
    assert cause in complaint and "redraft setup multiple-sh" in complaint
    assert server.requests == []


def test_without_root_setup_gives_the_one_apt_command(redraft, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(NotReady, match=r"run `sudo apt-get install .* no-such-package`"):
        ABSENT.install(print)


@pytest.mark.docker
def test_a_toolchain_runs_in_its_own_image(redraft):
    if not (base := os.environ.get("REDRAFT_TEST_DOCKER_IMAGE")):
        pytest.skip("REDRAFT_TEST_DOCKER_IMAGE is not set: use scripts/with-docker-engine")
    SHELL.packages.build_image(base, print)
    with closing(open_sandbox("docker", image=base)) as sandbox:
        runner = runner_for(SHELL, sandbox, print)
        assert runner.sandbox is not sandbox and "GNU bash" in runner.version
        assert not runner.run(Program("exit 0\n", SHELL.probe.tests)).passed
