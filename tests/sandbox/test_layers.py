"""A job starts on a kit's layers, and nothing that it does there lasts."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from redraft.sandbox import base, bubblewrap
from redraft.sandbox.base import PROJECT_LIMITS, Job, Kit, Step
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.users import LAYERS_OWNER
from tests.sandbox.programs import DOCKER, Tag, eventually

KINDS = ["bubblewrap", "bubblewrap-user", DOCKER, "landlock", "unsafe-local"]
CHANGES = """
set -e
cat app/a app/b; ./app/tool; date -ur app/a +%Y
echo more >> app/a; chmod 600 app/b; touch -d 2010-01-01 app/b
rm -r app/deep; mkdir app/deep; ls app/deep
"""


@pytest.fixture
def layers():
    with tempfile.TemporaryDirectory(prefix="redraft-test-", dir="/var/tmp") as root:
        files = {
            "lower/app/a": "lower a\n",
            "lower/app/b": "lower b\n",
            "lower/app/deep/c": "c\n",
            "lower/app/tool": "#!/bin/sh\necho tool\n",
            "upper/app/b": "upper b\n",
        }
        for name, text in files.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            os.utime(path, (1e9, 1e9))
        for path in [Path(root), *Path(root).rglob("*")]:
            path.chmod(0o755)
        give(Path(root), LAYERS_OWNER)
        yield (Path(root, "lower"), Path(root, "upper"))


def give(folder, user):
    if os.geteuid() == 0:
        for path in folder.rglob("*"):
            os.chown(path, user, user)


def shell(script, **job):
    return Job((Step(("bash", "-c", script), limits=PROJECT_LIMITS),), **job)


@pytest.mark.parametrize("kind", KINDS)
def test_each_job_may_change_the_layers_and_the_next_finds_them_as_they_were(kind, opened, layers):
    held = opened(kind)
    give(layers[0].parent, held.user or LAYERS_OWNER)
    for _ in range(2):
        [result] = held.run((Kit(layers=layers), shell(CHANGES)))
        assert result.stdout.decode() == "lower a\nupper b\ntool\n2001\n", result.stderr
        assert result.exit_code == 0, result.stderr
    assert (layers[0] / "app/a").read_text() == "lower a\n"


@pytest.mark.parametrize("kernel", [(0, 0), (99, 0)], ids=["overlay", "copy"])
def test_a_jobs_files_replace_those_of_the_layers(monkeypatch, layers, kernel):
    monkeypatch.setattr(bubblewrap, "MIN_OVERLAY_KERNEL", kernel)
    job = shell(
        "cat app/a; ls app; app/new",
        files={"app/a": b"x\n", "app/new": b"echo new\n"},
        removed=("app/a", "app/b", "app/new"),
        executables=("app/new",),
    )
    with closing(open_sandbox("bubblewrap")) as sandbox:
        [result] = sandbox.equipped(Kit(layers=layers)).run(job)
    assert result.stdout.split() == b"x a deep new tool new".split()


def test_a_job_on_layers_has_no_privileges(layers):
    with closing(open_sandbox("bubblewrap")) as sandbox:
        job = Job((Step(python="print(open('/proc/self/status').read())"),))
        [result] = sandbox.equipped(Kit(layers=layers)).run(job)
    assert b"CapEff:\t0000000000000000" in result.stdout
    assert b"CapPrm:\t0000000000000000" in result.stdout


def test_filling_the_working_folder_ends_only_that_job(monkeypatch, layers):
    monkeypatch.setattr(base, "PROJECT_SCRATCH_BYTES", 4 << 20)
    script = "head -c {} /dev/zero > app/big && sleep 0.3"
    with closing(open_sandbox("bubblewrap")) as sandbox:
        equipped = sandbox.equipped(Kit(layers=layers))
        assert equipped.run(shell(script.format("8M")))[0].exit_code != 0
        assert equipped.run(shell(script.format("1M")))[0].exit_code == 0


def test_one_job_cannot_use_up_the_processes_of_another(layers):
    limits = PROJECT_LIMITS._replace(processes=40, seconds=60)
    threads = (
        "import threading, time\n"
        "for _ in range(30): threading.Thread(target=time.sleep, args=[60], daemon=True).start()\n"
    )
    tag = Tag()
    with ThreadPoolExecutor() as pool, closing(open_sandbox("bubblewrap")) as sandbox:
        equipped = sandbox.equipped(Kit(layers=layers))
        holding = Step(python=f"{threads}{tag.statement}; time.sleep(60)", limits=limits)
        pool.submit(equipped.run, Job((holding,)))
        eventually(tag.processes)
        [result] = equipped.run(Job((Step(python=threads, limits=limits),)))
    assert result.exit_code == 0, result.stderr
