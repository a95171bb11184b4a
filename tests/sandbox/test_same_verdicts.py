"""`redraft score` gives the same verdicts under Docker and Landlock as under bubblewrap."""

import json
import subprocess
import sys

import pytest

from tests.sandbox.programs import DOCKER, IMAGE

BODIES = [
    ("passed", "return 2 * n"),
    ("passed", "import numpy; return numpy.array([n], dtype=object).sum() * 2"),
    ("wrong_answer", "return n + 4"),
    ("exception", "return n / 0"),
    ("exception", "exit(3)"),
    ("exception", "import ctypes; ctypes.string_at(0)"),
    (
        "exception",
        "import time, resource as r; r.prlimit(1, r.RLIMIT_NOFILE, (0, 0)); time.sleep(9)",
    ),
    ("timeout", "while True: pass"),
    ("timeout", "import time; time.sleep(600)"),
    ("out_of_memory", "return bytes(64 << 30)"),
]
SAMPLES = [(status, f"def double(n):\n    {body}") for status, body in BODIES]
SAMPLES.append(("no_code", "I cannot write that."))


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def verdicts(sandbox, task, samples, *options):
        out = tmp_path / sandbox
        command = [sys.executable, "-m", "redraft", "score", task, "--samples", samples, *options]
        command += ["--sandbox", sandbox, "--allow-code-execution"]
        command += ["--docker-image", IMAGE] * (sandbox == "docker")
        subprocess.run([*command, "--out", out], check=True)
        assert json.loads((out / "run.json").read_text())["sandbox"] == sandbox
        return {
            (row["task_id"], row["sample"]): (row["status"], row["base_passed"], row["failure"])
            for row in rows(out / "attempts.jsonl")
        }

    return verdicts


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.docker
def test_each_kind_of_status(score, tmp_path):
    samples = tmp_path / "samples.jsonl"
    lines = [json.dumps({"task_id": "Starter/0", "solution": text}) for _, text in SAMPLES]
    samples.write_text("\n".join(lines))
    verdicts = score("docker", "starter", samples)
    assert [verdicts[key][0] for key in sorted(verdicts)] == [status for status, _ in SAMPLES]
    assert verdicts == score("bubblewrap", "starter", samples)


@pytest.mark.shared
@pytest.mark.parametrize("kind", [DOCKER, "landlock"])
def test_programs_that_cheat_hang_or_crash(score, shared, monkeypatch, kind):
    monkeypatch.setenv("REDRAFT_DATA", str(shared / "data"))
    samples = shared / "cases/conduct.jsonl"
    verdicts = score(kind, "humanevalplus", samples, "--extract", "none")
    cases = sorted(rows(samples), key=lambda case: case["task_id"])
    passed = [verdicts[key][0] == "passed" for key in sorted(verdicts)]
    assert passed == [case["expect"] == "pass" for case in cases]
    assert verdicts == score("bubblewrap", "humanevalplus", samples, "--extract", "none")
