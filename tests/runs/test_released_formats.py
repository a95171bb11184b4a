"""A run folder that a release wrote opens, whole, in every later one. Never rewrite these."""

import json
import shutil
from pathlib import Path

import pytest

from tests.commands import learner, number_of, read_lines, round_of, write_lines
from tests.conftest import ROOT
from tests.server import ScriptedServer

FORMAT_1 = ROOT / "tests" / "cases" / "format-1"
# Both were stopped by a refused key: `run starter --limit 3`, and `harness --tasks parity`.
UNFINISHED = ROOT / "tests" / "cases" / "unfinished-0.1.0"
THREE = ("--limit", 3, "--json")


def holds(new, old):
    """A later summary may say more."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_format_1_gives_the_summary_that_it_was_written_with(redraft):
    written = json.loads((FORMAT_1 / "summary.json").read_text())
    shutil.copytree(FORMAT_1, "out")  # `report` writes its page into the folder
    assert holds(redraft("report", "out", "--json").json, written)


def test_format_1_can_be_extended(redraft):
    shutil.copytree(FORMAT_1, "out")
    with ScriptedServer(learner) as server:
        hints = ("--feedback", "human", "--hint-model", "teacher")
        result = redraft.run(server, "--ids", "0,1,3,4", *hints, "--json")
    assert (result.scores, len(server.requests)) == ([0.5, 0.75, 0.75], 1)
    assert read_lines("out/replies.jsonl")[:-1] == read_lines(FORMAT_1 / "replies.jsonl")


@pytest.fixture
def unfinished(redraft):
    shutil.copytree(UNFINISHED / "run", "out")


def test_an_unfinished_run_resumes_and_says_that_it_mixes_two_versions(redraft, unfinished):
    before = redraft("report", "out")
    assert "version 1 of the judging rules" in before.out and "mixes" not in before.out
    with ScriptedServer(learner) as server:
        result = redraft.run(server, *THREE)
        assert [(number_of(one), round_of(one)) for one in server.requests] == [(2, 2)]
        assert redraft.run(server, *THREE).json == result.json
        clean = redraft.run(server, *THREE, "--out", "clean")
    assert result.scores == clean.scores == [1 / 3, 2 / 3, 1]
    assert read_lines("out/replies.jsonl")[:-1] == read_lines(UNFINISHED / "run/replies.jsonl")
    assert [attempt["rules_version"] for attempt in read_lines("out/attempts.jsonl")] == [3] * 6
    assert [attempt["rules_version"] for attempt in read_lines("out/orphans.jsonl")] == [1] * 5

    assert [round["rules_versions"] for round in result.rounds] == [[3], [1, 3], [1, 3]]
    assert "judging rules" not in redraft("report", "clean").out
    mixed = "mixes versions 1 and 3"
    assert mixed in redraft("report", "out").out and mixed in Path("out/report.html").read_text()
    compared = redraft("compare", "out", "clean").out
    assert mixed in compared and "differ in the version of the judging rules" in compared
    assert "differ in" not in redraft("compare", "out", "clean", "--round", 0).out


def test_scoring_in_place_corrects_an_old_verdict_and_loses_no_reply(redraft, unfinished):
    shutil.copytree("out", "old")
    attempts = read_lines("out/attempts.jsonl")
    write_lines("out/attempts.jsonl", [a | {"status": "passed", "failure": None} for a in attempts])
    assert redraft("report", "out", "--json").scores == [1, 1, 1]
    assert redraft.score("out", "--json").scores == [1 / 3, 2 / 3, 2 / 3]
    assert read_lines("out/replies.jsonl") == read_lines("old/replies.jsonl")
    assert "judging rules (1 and 3)" in redraft("compare", "old", "out", "--round", 0).out


def test_generating_without_a_sandbox_keeps_the_old_verdicts(redraft, unfinished):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, *THREE, "--generation-only")
    assert result.json["protocol"]["rules_versions"] == [1] and len(server.requests) == 1
    assert read_lines("out/replies.jsonl")[-1]["rules_version"] == 1


def test_a_new_arm_beside_an_old_one_takes_its_replies_but_not_its_verdicts(redraft):
    shutil.copytree(UNFINISHED / "run", "out/execution")
    with ScriptedServer(learner) as server:
        result = redraft.run(server, *THREE, "--feedback", "retry")
    assert all(map(round_of, server.requests))
    assert result.json["protocol"]["rules_versions"] == [3]


def test_the_harness_command_finds_its_unfinished_folder(redraft):
    shutil.copytree(UNFINISHED / "harness", "runs/harness")
    with ScriptedServer(lambda request: "\n    return 0") as server:
        command = ("harness", "--tasks", "parity", "--model", "m", "--base-url", server.url)
        for _ in range(2):
            assert redraft(*command, "--allow_code_execution").status == 0
    assert len(server.requests) == 5 - 2 and len(list(Path("runs/harness").iterdir())) == 1
