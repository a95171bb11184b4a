"""Runs of release 0.1.0 go on, though more of their unchanged task files is read today."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.commands import read_lines, write_lines
from tests.runs.fuller_rows import COMMANDS, PLAIN, SCRIPT, model, rows_of, write_inputs
from tests.runs.test_migrations import STORED
from tests.server import ScriptedServer


@pytest.fixture
def server():
    with ScriptedServer(model) as server:
        yield server


@pytest.fixture
def stored(redraft, server):
    """Puts a stored folder at `out`, and gives what runs its command again."""

    def copy(name):
        write_inputs(name)
        shutil.copytree(STORED / "3233390" / name, "out")
        task, *usual = COMMANDS[name].split()
        return lambda *options: redraft.run(server, *usual, *options, "--json", task=task)

    return copy


def asked(server):
    """The id and the round of each request."""
    chats = [request["messages"] for request in server.requests]
    return sorted(
        (re.search(r"\((\w+)\)", chat[0]["content"])[1], len(chat) // 2) for chat in chats
    )


def follow(redraft, complaint):
    """Runs the command that a refusal gives."""
    result = redraft(*shlex.split(re.search("`redraft (.*)`", complaint)[1]))
    assert result.status == 0, result.err


def test_a_run_with_the_same_prompts_resumes_and_is_judged_by_the_whole_rows(stored, server):
    resume = stored("same-prompts")
    assert resume().scores == pytest.approx([2 / 7, 1, 1], abs=1e-3)
    assert asked(server) == [("beside", 1)]  # it had passed without its private tests
    attempts = read_lines("out/attempts.jsonl")
    passed = {one["task_id"] for one in attempts if (one["round"], one["status"]) == (0, "passed")}
    assert passed == {"generated", "inner"}


@pytest.mark.parametrize(
    "change",
    [{"prompt": "Treble it."}, {"input_output": {"inputs": ["1"], "outputs": ["3"]}}, None],
    ids=["prompt", "tests", "row added"],
)
@pytest.mark.parametrize("name", ["same-prompts", "skipped-rows"])
def test_a_changed_file_is_refused(stored, server, name, change):
    resume = stored(name)
    *rows, last = rows_of(name)
    rows += [last | change] if change else [last, last | {"task_id": "new"}]
    write_lines("rows.jsonl", rows)
    assert "the hash of rows's data" in resume().complaint(2)
    assert "not the data" in resume("--first-attempts", "out", "--out", "new").complaint(2)
    assert not server.requests


def test_a_checker_that_is_added_after_the_upgrade_is_a_change(stored):
    resume = stored("skipped-rows")
    assert resume("--ids", "plain").status == 0
    first, last = rows_of("skipped-rows")
    write_lines("rows.jsonl", [first, last | {"generated_checker": SCRIPT}])
    assert "the hash of rows's data" in resume().complaint(2)


def test_rows_that_were_skipped_and_can_now_be_read_join_the_run(stored, server):
    assert stored("skipped-rows")().scores == [0, 1, 1]
    assert asked(server) == [("list", 0), ("list", 1), ("plain", 1)]


def test_refusals_lead_past_refused_rows_and_other_prompts(redraft, stored, server):
    resume = stored("other-prompts")
    before = read_lines("out/replies.jsonl")
    complaint = resume().complaint(2)
    assert "interactive" in complaint
    assert complaint.endswith("add --skip-invalid")
    elsewhere = resume("--skip-invalid", "--first-attempts", "out", "--out", "new")
    complaint = resume("--skip-invalid").complaint(2)
    assert complaint == elsewhere.complaint(2)
    assert "another prompt for asserts, calls, named" in complaint
    assert read_lines("out/replies.jsonl") == before

    follow(redraft, complaint)
    assert not server.requests
    orphans = [one for one in read_lines("out/orphans.jsonl") if "text" in one]
    misasked = ["asserts", "calls", "named", "typed"]
    assert {one["task_id"] for one in orphans} == set(misasked)
    assert len(orphans) + len(read_lines("out/replies.jsonl")) == len(before)
    assert resume("--skip-invalid").scores == [0, 1, 1]
    assert [id for id, round in asked(server) if round == 0] == misasked


def test_an_edit_that_was_taken_for_a_module_is_asked_again(redraft, stored):
    resume = stored("edit-that-names-solution")
    follow(redraft, resume().complaint(2))
    assert resume().scores == [1, 1, 1]


def test_first_replies_are_kept_for_a_mended_file(redraft, stored, server):
    complaint = stored("padded-rows")().complaint(2)
    assert "JSON text" in complaint
    keep = re.search("add (--first-attempts .*) and another --out", complaint)[1].split()
    [row] = rows_of("padded-rows")
    write_lines("rows.jsonl", [row | {"cases": json.dumps(row["cases"])}])
    result = redraft.run(server, *keep, "--out", "new", "--rounds", "1", task="rows.jsonl")
    assert result.status == 0, result.err
    assert asked(server) == [("padded", 1)]


def test_a_journal_gives_the_first_replies_that_it_has(redraft, server):
    write_lines("rows.jsonl", [{"task_id": "a", "prompt": "Double it (a)."} | PLAIN])
    redraft.run(server, "--n-samples", "3", "--rounds", "0", task="rows.jsonl")
    replies = read_lines("out/replies.jsonl")
    write_lines("out/replies.jsonl", [one for one in replies if one["sample"] != 1])
    assert "finish it" in redraft.score("out", "--out", "new", task="rows.jsonl").complaint(2)
    assert redraft.score("out/replies.jsonl", "--out", "new", task="rows.jsonl").status == 0
    assert sorted(one["sample"] for one in read_lines("new/attempts.jsonl")) == [0, 1]
    assert "no first replies for starter" in redraft.score("out/replies.jsonl").complaint(2)


def test_a_reply_with_no_verdict_is_exported_by_the_rows_that_it_was_made_from(redraft, stored):
    stored("other-prompts")
    Path("out/attempts.jsonl").write_text("")
    result = redraft("export", "out", "--format", "evalplus", "--round", "0")
    assert result.out.count("int(input()) * -2") == 7, result.err


def test_a_packages_class_with_a_bundled_name_goes_on_under_its_new_one(
    redraft, stored, server, monkeypatch, tmp_path
):
    stored("package-with-a-bundled-name")
    monkeypatch.syspath_prepend(tmp_path)
    result = redraft.run(server, "--json", task="own-cruxeval-input")
    assert result.scores == [0, 1, 1]
    assert len(server.requests) == 1
    assert {one["task"] for one in read_lines("out/replies.jsonl")} == {"own-cruxeval-input"}


def test_a_program_that_passed_from_a_cell_is_asked_for_once(redraft, stored, server):
    resume = stored("programs-in-cells")
    assert resume().status == resume().status == 0
    [request] = server.requests
    assert request["messages"][-2]["content"] == "That is all."
    for arm in ("retry-cells-1", "execution-cells-1"):
        assert [one["status"] for one in read_lines(f"out/{arm}/attempts.jsonl")] == ["passed"]
        assert len(read_lines(f"out/{arm}/replies.jsonl")) == 3
