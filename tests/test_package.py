"""Installed outside the checkout, with no extra, redraft does its main job."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import CONSENT, learner
from tests.conftest import ROOT
from tests.server import ScriptedServer

UV = [sys.executable, "-m", "uv"]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(params=["wheel", "git"])
def source(request, tmp_path):
    """Made of the files that git tracks, as they stand."""
    copy, tracked = tmp_path / "source", call("git", "ls-files", "-z", cwd=ROOT).split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), tracked):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    if request.param == "wheel":
        call(*UV, "build", "--wheel", "--out-dir", tmp_path / "dist", copy)
        return next((tmp_path / "dist").glob("*.whl"))
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
        call("git", *step, cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.package
def test_a_fresh_install(source, tmp_path):
    venv, work = tmp_path / "venv", tmp_path / "work"
    call(*UV, "venv", "--python", sys.executable, venv)
    call(*UV, "pip", "install", "--python", venv, "-c", ROOT / "requirements.lock", source)
    shutil.rmtree(tmp_path / "source")
    work.mkdir()
    home = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    place, redraft = {"cwd": work, "env": home}, venv / "bin" / "redraft"

    [package] = venv.glob("lib/*/site-packages/redraft")
    tracked = call("git", "ls-files", "redraft", cwd=ROOT).split()
    assert [name for name in tracked if not (package.parent / name).exists()] == []
    with ScriptedServer(learner) as server:
        model = ("--config", "vllm-server", "--model", "m", "--base-url", server.url)
        out = call(redraft, "run", "starter", *model, CONSENT, "--out", "out", "--json", **place)
    rounds = json.loads(out)["tasks"]["starter"]["rounds"]
    assert [round["metrics"]["pass@1"] for round in rounds] == [0.25, 0.5, 0.75]
    call(redraft, "report", "out", **place)
    assert "<svg" in Path(work, "out", "report.html").read_text()
    count = "import redraft; print(len(redraft.load('out').attempts()))"
    assert call(venv / "bin" / "python", "-c", count, **place) == "45\n"

    for extra, options in {
        "hf": ("--backend", "hf"),
        "vllm": ("--backend", "vllm"),
        "ray": ("--ray-address", "auto"),
    }.items():
        command = [redraft, "run", "starter", "--model", "m", CONSENT, *options]
        done = subprocess.run(command, capture_output=True, text=True, **place)
        advice = f'`uv pip install --python {venv}/bin/python "redraft[{extra}]"`'  # it has no pip
        assert done.returncode == 2 and advice in done.stderr
    done = subprocess.run([redraft, "serve", CONSENT], capture_output=True, text=True, **place)
    assert done.returncode == 2 and "redraft[serve]" in done.stderr
