import os
import pickle
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from redraft.benchmarks.catalog import BIGCODEBENCH, DS1000
from redraft.errors import InputError, NotReady
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Job, SandboxUnavailable, Step
from redraft.sandbox.choose import open_sandbox
from redraft.suites.libraries import PRELOADS
from tests.benchmarks.specimens.libraries import bigcode_row, use_environment
from tests.commands import CONSENT, write_lines

SMALL = Environment(("numpy==2.2.6", "pandas==2.2.3", "matplotlib==3.10.0"), name="small")


@pytest.fixture
def own_cache(redraft, monkeypatch, tmp_path):
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def printed(sandbox, program):
    [result] = sandbox.run(Job(steps=(Step(python=program),)))
    assert result.exit_code == 0, result.stderr
    return result.stdout.decode().strip()


def test_an_environment_is_known_by_what_it_holds():
    assert pickle.loads(pickle.dumps(SMALL)) in {SMALL}
    assert replace(SMALL, requirements=SMALL.requirements[::-1]).folder == SMALL.folder
    assert replace(SMALL, python="3.10").folder != SMALL.folder
    for locked in (BIGCODEBENCH, DS1000):
        assert all("==" in line and "/" not in line for line in locked.requirements)


def test_a_task_whose_environment_is_not_built_names_the_command(redraft, own_cache):
    write_lines("data/bigcodebench/v0.1.4.jsonl.gz", [bigcode_row()])
    result = redraft("check", "bigcodebench-complete", CONSENT)
    assert "`redraft setup bigcodebench-complete`" in result.complaint(1)


@pytest.mark.parametrize("version", ["3.9", "2.7", "latest", "3.11; true"])
def test_a_python_that_the_sandbox_cannot_use_is_refused(own_cache, version):
    with pytest.raises(InputError, match=r"3\.10 or later"):
        Environment((), version).install(print)


@pytest.mark.environment
def test_a_failed_build_is_not_taken_for_a_whole_one_and_can_be_repeated(
    own_cache, sandbox, monkeypatch
):
    environment = Environment(("tomli==2.2.1",))
    with monkeypatch.context() as offline, pytest.raises(NotReady, match="tomli"):
        offline.setenv("UV_OFFLINE", "1")
        environment.install(print)
    assert environment.missing()
    said = []
    environment.install(said.append)
    assert "MB" in said[-1] and environment.require(sandbox, "mine")["tomli"] == "2.2.1"
    environment.install(pytest.fail)

    writes = "import os, sys; print(os.access(sys.prefix, os.W_OK))"
    assert printed(environment.equip(sandbox), writes) == "False"
    shutil.rmtree(next(environment.folder.glob("venv/lib/*/site-packages/tomli")))
    with pytest.raises(NotReady, match="has lost tomli"):
        environment.require(sandbox, "mine")


@pytest.mark.environment
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_another_python_is_fetched(sandbox):
    environment = Environment((), "3.10", name="other")
    environment.install(print)
    assert environment.require(sandbox, "mine")["python"].startswith("3.10.")


@pytest.mark.environment
def test_forks_of_a_warm_interpreter_start_alike(sandbox):
    SMALL.install(print)
    warm = SMALL.equip(sandbox, ("this", *PRELOADS["pandas"]))  # `this` prints
    program = """
import os, sys
assert "pandas" in sys.modules
import numpy, matplotlib.pyplot as plt
cache = os.path.expanduser("~/.cache/matplotlib")
print(numpy.random.rand(), plt.get_fignums(), os.listdir(cache))
plt.plot([1]); plt.savefig(cache + "/left.png")
"""
    first = printed(warm, program)
    assert first == printed(warm, program) and first.startswith("0.5488") and "fontlist" in first


@pytest.mark.environment
def test_an_import_that_starts_threads_is_not_forked_from(own_cache, sandbox):
    (environment := Environment(())).install(print)
    packages = next(environment.folder.glob("venv/lib/*/site-packages"))
    source = "import threading as t; t.Thread(target=t.Event().wait, daemon=True).start()"
    (packages / "busy.py").write_text(source)
    with pytest.raises(SandboxUnavailable, match="busy starts threads"):
        environment.equip(sandbox, ("busy",))


@pytest.mark.environment
def test_a_problem_with_real_libraries(redraft, request):
    use_environment(request, SMALL)
    tests = """\
import unittest
class TestCases(unittest.TestCase):
    def test_bars(self):
        self.assertEqual(len(task_func([1, 1, 2]).patches), 2)
"""
    given = "import pandas as pd\ndef task_func(x):\n"
    body = "    return pd.Series(x).value_counts().plot.bar()"
    row = bigcode_row(given=given, body=body, test=tests)
    write_lines("data/bigcodebench/v0.1.4.jsonl.gz", [row])
    forgets = f"import matplotlib\nmatplotlib.pyplot.figure()\n{given}{body}"
    programs = [given + body, given + "    return pd.Series(x).plot.bar()", forgets]
    attempts = redraft.attempts("0", programs, task="bigcodebench-complete")
    assert [attempt["status"] for attempt in attempts] == ["passed", "wrong_answer", "exception"]


@pytest.mark.docker
def test_an_image_serves_under_docker(redraft):
    if not (base := os.environ.get("REDRAFT_TEST_DOCKER_IMAGE")):
        pytest.skip("REDRAFT_TEST_DOCKER_IMAGE is not set: use scripts/with-docker-engine")
    environment = Environment((), "3.11", name=f"bare-{os.getpid()}")
    with closing(open_sandbox("docker", image=base, private=[], tell=print)) as sandbox:
        with pytest.raises(NotReady, match="setup mine --sandbox docker"):
            environment.require(sandbox, "mine")
        environment.build_image(base, print)
        assert environment.require(sandbox, "mine")["python"].startswith("3.11.")
        prefix = printed(environment.equip(sandbox, ("csv",)), "import sys; print(sys.prefix)")
        assert prefix == "/opt/environment"
