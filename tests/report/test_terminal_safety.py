"""No command prints a control character that came from a model, a service or a user's file."""

import csv
import json
import re
from pathlib import Path

import pytest

from redraft.report.formats import FORMATS as TABLE_FORMATS
from redraft.report.text import columns
from tests.commands import CONSENT, fenced
from tests.server import ScriptedServer, error

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b\u202e"
CONTROL = re.compile("[\x1b\x07\x9b\u202e]")
REPLY = HOSTILE + "\n" + fenced(f"def f():\n    raise ValueError('{HOSTILE}')")
EXPORTS = ["csv", "evalplus", "bigcodebench", "bigcodebench-results", "livecodebench"]


@pytest.fixture
def task(redraft):
    row = {
        "task_id": f"a{HOSTILE}",
        "prompt": f"Write f. {HOSTILE}",
        "entry_point": "f",
        "test": "assert f() == 1",
        "canonical_solution": f"def f():\n    raise ValueError('{HOSTILE}')",
    }
    Path("own.jsonl").write_text(json.dumps(row))
    return "own.jsonl"


@pytest.fixture
def run(redraft, task):
    row = json.loads(Path(task).read_text()) | {"canonical_solution": "def f():\n    return 1"}
    Path(task).write_text(json.dumps(row))
    with ScriptedServer(lambda _: REPLY) as server:
        result = redraft.run(server, "--model", f"m{HOSTILE}", "--rounds", 1, task=task)
    assert result.status == 0, result.err
    return result


def assert_harmless(result):
    assert not CONTROL.search(result.out + result.err)


def test_commands_that_read_a_run(redraft, run, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr("redraft.cli.report.write_outputs", lambda *_, **__: None)  # slow pages
    commands = [("report", "out", "--format", format) for format in [*TABLE_FORMATS, "json"]]
    commands += [("export", "out", "--format", format) for format in EXPORTS]
    commands += [("show", "out", f"a{HOSTILE}"), ("compare", "out", "out")]
    assert_harmless(run)
    for command in commands:
        result = redraft(*command)
        assert result.status == 0, result.err
        assert_harmless(result)


def test_a_printed_csv_says_what_it_escaped_and_a_file_keeps_it(redraft, run):
    printed = redraft("export", "out", "--format", "csv")
    assert r"\x1b]0;title\x07" in printed.out
    assert "--out FILE keeps them" in printed.err
    redraft("export", "out", "--format", "csv", "--out", "all.csv")
    with open("all.csv", newline="") as file:
        assert next(csv.DictReader(file))["reply"] == REPLY


def test_a_failing_reference(redraft, task):
    result = redraft("check", task, CONSENT)
    assert r"\x1b" in result.out + result.err
    assert_harmless(result)


def test_a_services_error(redraft):
    with ScriptedServer(lambda _: error(401, HOSTILE)) as server:
        result = redraft.run(server, "--limit", 1)
    assert "title" in result.err
    assert_harmless(result)


def test_a_dry_runs_prompt(redraft, task):
    with ScriptedServer(lambda _: "") as server:
        result = redraft.run(server, "--dry-run", task=task)
    assert "title" in result.out
    assert_harmless(result)


def test_columns_are_aligned_as_they_are_printed():
    assert columns([["\x1b", "a"], ["b", "c"]]) == "\\x1b  a\nb     c"
