import subprocess
import sys

import pytest

from redraft.cli.main import COMMANDS
from redraft.runs import progress
from tests.commands import CONSENT, RUN_PY, learner, write_task
from tests.server import ScriptedServer

HEAVY = {"evalplus", "langgraph", "numpy", "openai", "pydantic", "scipy", "torch"}


@pytest.mark.parametrize("argument", ["--help", "tasks"])
def test_help_and_the_task_list_import_nothing_heavy(argument):
    command = [sys.executable, "-X", "importtime", RUN_PY, argument]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "redraft.cli.main" in imported and not imported & HEAVY
    assert "tasks" in result.stdout or "humanevalplus" in result.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(redraft, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        redraft(command, "--help")
    assert "--json" in capsys.readouterr().out


def test_help_puts_each_option_under_its_heading(redraft, capsys):
    with pytest.raises(SystemExit):
        redraft("score", "--help")
    sections = capsys.readouterr().out.split("\n\n")
    [running] = [section for section in sections if section.startswith("running code:")]
    assert "--workers" in running and "--limit" not in running
    assert not any(section.startswith("hints:") for section in sections)


def test_a_run_says_how_to_get_its_page(redraft):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--limit", 1, "--out", "my run")
    assert result.err.endswith("run `redraft report 'my run'`.\n")


def test_tasks_are_listed_by_pattern_with_whether_they_are_ready(redraft):
    write_task({}, task="mbppplus")
    ready = {task["name"]: task["ready"] for task in redraft("tasks", "mbppplus*", "--json").json}
    assert ready == {"mbppplus": True, "mbppplus-v0.1.0": False}


def test_progress_gives_running_scores_and_the_time_left(redraft, monkeypatch):
    monkeypatch.setattr(progress, "PLAIN_LINE_SECONDS", 0)
    with ScriptedServer(learner) as server:
        last = redraft.run(server, "--limit", 4).err.splitlines()[8]
    assert last == "9 of about 9 attempts checked, pass@1 so far 25.0 > 50.0 > 75.0, 0:00:00 left"


def test_the_starter_references_pass(redraft):
    result = redraft("check", "starter", CONSENT)
    said = "starter: 20 of 20 reference solutions pass\nSandbox: bubblewrap\n"
    assert (result.status, result.out) == (0, said)


def test_a_reference_that_cannot_run_fails_the_check_and_scores_nobody(redraft):
    write_task({"canonical_solution": "    import absent_library\n", "base_input": [[1]]})
    assert "absent_library" in redraft("check", "humanevalplus", CONSENT).complaint(1)
    samples = [{"task_id": 0, "solution": "def f(x):\n    return x"}]
    scored = redraft.score(samples, "--json", task="humanevalplus")
    assert "absent_library" in scored.complaint(1)
    assert scored.rounds[0]["metrics"] == {}
