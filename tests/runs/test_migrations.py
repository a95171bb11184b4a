"""Folders that releases wrote open whole, and resume. Never rewrite those under cases/stored."""

import json
import shutil
from pathlib import Path

import pytest

from redraft.records import RULES_VERSION
from tests.commands import CONSENT, read_lines, write_lines
from tests.conftest import ROOT
from tests.runs.stored_runs import BOTH, CASES, arguments, model, write_inputs
from tests.runs.test_released_formats import holds
from tests.server import ScriptedServer

STORED = ROOT / "tests" / "cases" / "stored"
EVERY = [(release, name) for name, case in CASES.items() for release in case.releases]
CHANGES = [
    "gain",
    "fixed",
    "resubmitted",
    "repairs_by_first_failure",
    "tokens_per_fix",
    "special_cased",
]
RESUMABLE = [(release, name) for release, name in EVERY if not CASES[name].removed]


def copy_stored(release, name):
    """Puts the folder at `out`, beside its inputs, and gives its runs."""
    write_inputs()
    shutil.copytree(STORED / release / name, "out")
    return sorted(manifest.parent for manifest in Path("out").rglob("run.json"))


def replies_of(runs):
    return [
        (str(run), reply["task_id"], reply["sample"], reply["round"], reply["role"], reply["text"])
        for run in runs
        for reply in read_lines(run / "replies.jsonl")
    ]


@pytest.mark.parametrize(("release", "name"), EVERY)
def test_a_stored_run_gives_the_figures_that_it_was_written_with(redraft, release, name):
    for run in copy_stored(release, name):
        [written] = json.loads((run / "summary.json").read_text())["tasks"].values()
        [read] = redraft("report", run, "--json").json["tasks"].values()
        for round, stored in zip(read["rounds"], written["rounds"], strict=True):
            if round["pending"] and "gain" not in round:  # it never ran, so it changed nothing
                assert not stored.get("fixed")
                for key in CHANGES:
                    stored.pop(key, None)
        assert holds(read, written)


@pytest.mark.parametrize(("release", "name"), RESUMABLE)
def test_a_stored_run_resumes_and_asks_only_for_the_reply_that_it_lacks(redraft, release, name):
    runs = copy_stored(release, name)
    before = replies_of(runs)
    with ScriptedServer(model) as server:
        resumed = redraft(*arguments(CASES[name], server))
        again = redraft(*arguments(CASES[name], server))
    assert resumed.status == 0, resumed.err
    assert len(server.requests) == 1
    assert set(before) < set(replies_of(runs))
    assert again.json == resumed.json
    for run in runs:
        [task] = redraft("report", run, "--json").json["tasks"].values()
        assert task["rounds"][-1]["metrics"]["pass@1"] == 1


def test_resuming_under_newer_rules_judges_again_and_says_so(redraft):
    copy_stored("3233390", "task-file")
    old_verdicts = read_lines("out/attempts.jsonl")
    with ScriptedServer(model) as server:
        result = redraft(*arguments(CASES["task-file"], server))
    assert "Another version of the rules judged 3 replies in out" in result.err
    assert {one["rules_version"] for one in read_lines("out/attempts.jsonl")} == {RULES_VERSION}
    assert holds(read_lines("out/orphans.jsonl"), old_verdicts)
    assert f"mixes versions 2 and {RULES_VERSION}" in " ".join(result.json["warnings"])


@pytest.mark.parametrize("release", BOTH)
def test_a_task_file_with_a_bundled_name_is_renamed_in_every_record(redraft, release):
    name = "task-file-with-a-bundled-name"
    copy_stored(release, name)
    assert list(redraft("report", "out", "--json").json["tasks"]) == ["own-livecodebench"]
    with ScriptedServer(model) as server:
        redraft(*arguments(CASES[name], server))
    records = read_lines("out/replies.jsonl") + read_lines("out/attempts.jsonl")
    assert [record["task"] for record in records] == ["own-livecodebench"] * 4


@pytest.mark.parametrize("release", BOTH)
def test_a_run_that_used_the_python_tool_is_shown_exported_and_scored(redraft, release):
    copy_stored(release, "python-tool")
    assert "def shout" in redraft("show", "out", "Starter/1").out
    assert redraft("export", "out", "--format", "csv", "--out", "answers.csv").status == 0
    assert "def shout" in Path("answers.csv").read_text()
    assert redraft("score", "--samples", "out", CONSENT, "--json").scores[0] == 0.5


@pytest.mark.parametrize("release", BOTH)
def test_a_run_that_used_the_python_tool_gives_first_attempts_but_does_not_resume(redraft, release):
    copy_stored(release, "python-tool")
    with ScriptedServer(model) as server:
        assert "--first-attempts" in redraft.run(server, "--ids", "0,1").complaint(2)
        result = redraft.run(server, "--first-attempts", "out", "--out", "new", "--json")
    assert result.scores == [0.5, 1, 1]
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "options",
    [
        ("--python-tool",),
        ("--config", "tool.yaml"),
        ("--sweep", '[{"model": "a", "python-tool": true}]'),
        ("--feedback", "human", "--hint", '{"python_tool": true}'),
    ],
    ids=["flag", "config", "sweep", "hint"],
)
def test_a_removed_setting_is_refused_with_what_took_its_place(redraft, options):
    Path("tool.yaml").write_text("python_tool: true\n")
    with ScriptedServer(model) as server:
        assert "--cells" in redraft.run(server, *options).complaint(2)


def test_a_run_that_cannot_be_finished_gives_the_first_attempts_that_it_has(redraft):
    copy_stored("3233390", "python-tool")
    write_lines("out/replies.jsonl", read_lines("out/replies.jsonl")[:1])
    with ScriptedServer(model) as server:
        result = redraft.run(server, "--first-attempts", "out", "--out", "new")
    assert result.status == 0
    assert "1 of its 2 first replies" in result.err
    assert len(read_lines("new/attempts.jsonl")) == 1
