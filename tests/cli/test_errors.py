import sys
from pathlib import Path

import pytest

from tests.commands import CONSENT, learner, right
from tests.server import ScriptedServer


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["humanevalpuls"], "unknown task 'humanevalpuls'; did you mean humanevalplus"),
        (["--rounds", "3"], "--rounds must be 0, 1 or 2, not 3"),
        (["--rounds", "two"], "--rounds should be a valid integer"),
        (["--temperature", "nan"], "--temperature"),
        (["--limit", "0"], "--limit"),
        (["--max-model-len", "0"], "or -1 for the most that fits"),
        (["--ids", ""], "--ids is empty"),
        (["--first-attempts", "f", "--n-samples", "3"], "leave out --n-samples"),
        (["--ids", "Starter/99"], "no problem 'Starter/99'"),
        (["--feedback", "humane"], "unknown feedback 'humane'"),
        (["--sandbox", "none"], "--sandbox should be 'auto'"),
        (["--backend", "hf"], "--base-url is for the openai back end"),
        (["--temprature", "1"], "--temprature"),
        (["--config", "absent.yaml"], "cannot read absent.yaml"),
        (["--no-allow-code-execution"], CONSENT),
        (["--out", "/dev/null/run"], "cannot write the run folder"),
    ],
    ids=lambda value: "=".join(value) if isinstance(value, list) else "",
)
def test_wrong_input_gets_one_line_and_sends_nothing(redraft, options, words):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, *options)
    assert words in result.complaint(2)
    assert (result.out, result.err.count("\n"), server.requests) == ("", 1, [])
    assert not Path("out").exists()


def test_an_unreachable_server_gets_one_line(redraft):
    with ScriptedServer(learner) as server:
        pass
    result = redraft.run(server)
    assert f"127.0.0.1:{server.port}" in result.complaint(1)
    assert (result.out, result.err.count("\n")) == ("", 1)


def test_a_missing_extra_gets_its_install_command(redraft, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = redraft("harness", "--tasks", "starter", "--max_memory_per_gpu", "auto")
    assert 'pip install "redraft[hf]"' in result.complaint(2)


@pytest.mark.parametrize("is_active", [True, False])
def test_the_install_command_reaches_this_environment(redraft, monkeypatch, tmp_path, is_active):
    for name in ("ours", "system"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "pip").touch(0o755)
    python = tmp_path / "ours" / "python"
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("PATH", str(tmp_path / ("ours" if is_active else "system")))
    result = redraft("harness", "--tasks", "starter", "--max_memory_per_gpu", "auto")
    pip = "pip" if is_active else f"{python} -m pip"
    assert f'`{pip} install "redraft[hf]"`' in result.complaint(2)


def test_an_environment_without_pip_is_told_to_use_uv(redraft, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    result = redraft("harness", "--tasks", "starter", "--max_memory_per_gpu", "auto")
    assert f'`uv pip install --python {sys.executable} "redraft[hf]"`' in result.complaint(2)


def test_nothing_runs_without_leave(redraft):
    Path("samples.jsonl").write_text('{"task_id": 0, "solution": "pass"}')
    assert CONSENT in redraft("score", "starter", "--samples", "samples.jsonl").complaint(2)
    assert CONSENT in redraft("check", "starter").complaint(2)
    assert redraft("check", "starter", "--limit", 1, "--allow_code_execution").status == 0


def test_what_is_not_a_run_folder_is_said_not_to_be(redraft):
    assert "no run.json" in redraft("report", ".").complaint(2)
    Path("run.json").write_text('{"format": 99}')
    assert "later redraft" in redraft("report", ".").complaint(2)
    Path("run.json").write_text("[")
    assert "damaged" in redraft("report", ".").complaint(2)


def test_text_from_outside_cannot_steer_the_terminal(redraft):
    with ScriptedServer(lambda request: right(0)) as server:
        table = redraft.run(server, "--limit", 1, "--model", "\x1b[2Jm").out
    assert table.startswith("\\x1b[2Jm")
    assert "\x1b" not in redraft("report", "\x1b[2J").err
