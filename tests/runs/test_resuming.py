import importlib
import json
import os
import re
import shutil
import signal
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.commands import (
    learner,
    number_of,
    read_lines,
    right,
    run_arguments,
    start,
    write_lines,
    write_task,
)
from tests.server import FAULTS, ScriptedServer

FOUR = ("--limit", 4, "--json")


def answering_only(count):
    """Answers so many requests; the event is set when the next one has begun to wait."""
    answered, waiting = [], threading.Event()

    def script(request):
        if len(answered) == count and not waiting.is_set():
            waiting.set()
            return FAULTS["stall"]
        answered.append(request)
        return learner(request)

    return script, waiting


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
)
def test_a_stopped_run_asks_again_only_for_what_was_in_flight(redraft, ending, status):
    script, waiting = answering_only(5)
    with ScriptedServer(script) as server:
        with start(*run_arguments(server), *FOUR, "--concurrency", 1) as process:
            try:
                assert waiting.wait(120)
                assert "another redraft process" in redraft.run(server, *FOUR).complaint(2)
            finally:
                process.send_signal(ending)
            assert "Traceback" not in process.communicate()[1]
        assert process.returncode == status
        assert len(read_lines("out/replies.jsonl")) == 5
        assert redraft("report", "out", "--json").json["complete"] is False

        resumed = redraft.run(server, *FOUR)
        assert len(server.requests) == 9 + 1
        assert resumed.json == redraft.run(server, *FOUR, "--out", "unbroken").json
    assert resumed.json == json.loads(Path("out/summary.json").read_text())


def test_files_cut_at_any_byte_resume_to_the_same_summary(redraft):
    with ScriptedServer(learner) as server:
        whole = redraft.run(server, *FOUR).json
        files = {
            name: Path("out", name).read_bytes() for name in ("replies.jsonl", "attempts.jsonl")
        }
        for replies, attempts in [(0, 0), (0.31, 0.1), (0.6, 0.55), (1, 0.97), (0.9999, 0.5)]:
            for (name, data), share in zip(files.items(), (replies, attempts), strict=True):
                Path("out", name).write_bytes(data[: int(share * len(data))])
            kept = len(re.findall(rb"(?m)^.*}$", Path("out/replies.jsonl").read_bytes()))
            server.requests.clear()
            assert redraft.run(server, *FOUR).json == whole
            assert len(server.requests) == 9 - kept
            assert len(read_lines("out/attempts.jsonl")) == 9


def test_a_deleted_reply_is_asked_for_again_with_all_that_followed_it(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--ids", 3)
    write_lines("out/replies.jsonl", read_lines("out/replies.jsonl")[1:])
    with ScriptedServer(lambda request: right(3)) as server:
        assert redraft.run(server, "--ids", 3, "--json").scores == [1, 1, 1]
    kept = [len(read_lines(f"out/{name}.jsonl")) for name in ("replies", "attempts", "orphans")]
    assert kept == [1, 1, 5]


def test_a_damaged_line_is_named_and_deleting_it_mends_the_run(redraft):
    with ScriptedServer(learner) as server:
        whole = redraft.run(server, *FOUR).json
        first, _, *rest = Path("out/attempts.jsonl").read_text().splitlines(keepends=True)
        Path("out/attempts.jsonl").write_text("".join([first, "{oops\n", *rest]))
        assert "attempts.jsonl, line 2" in redraft.run(server, *FOUR).complaint(2)
        Path("out/attempts.jsonl").write_text("".join([first, *rest]))
        assert redraft.run(server, *FOUR).json == whole
    assert len(server.requests) == 9


@pytest.mark.parametrize(
    "change",
    [
        ("--model", "other"),
        ("--temperature", "0.7"),
        ("--feedback", "retry"),
        ("--feedback-tests", "visible"),
        ("--tests", "base"),
        ("--extract", "none"),
        ("--max-new-tokens", "77"),
        ("--mode", "base"),
        ("--seed", "5"),
        ("--system-prompt", "Be brief"),
        ("--extra-body", '{"top_k": 3}'),
    ],
    ids=lambda change: change[0],
)
def test_a_setting_that_changes_answers_or_verdicts_is_refused_by_name(redraft, change):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 1)
        before = {path: path.read_bytes() for path in Path("out").glob("*.json*")}
        assert change[0] in redraft.run(server, "--limit", 2, *change).complaint(2)
    assert len(server.requests) == 1
    assert {path: path.read_bytes() for path in Path("out").glob("*.json*")} == before


def test_a_changed_template_or_data_file_is_refused(redraft):
    write_task({"canonical_solution": "    return x\n", "base_input": [[1]]})
    with ScriptedServer(lambda request: "def f(x):\n    return x") as server:
        redraft.run(server, task="humanevalplus")
        reworded = redraft.run(server, "--templates", '{"failure": "No."}', task="humanevalplus")
        assert "template failure" in reworded.complaint(2)
        write_task({"canonical_solution": "    return x\n", "base_input": [[2]]})
        assert "data" in redraft.run(server, task="humanevalplus").complaint(2)


@pytest.mark.parametrize(
    ("options", "used"),
    [
        (("--rounds", 0), "instruction"),
        (("--feedback", "resample", "--history", "single-message"), "instruction"),
        (
            ("--feedback", "retry", "--history", "single-message"),
            "instruction retry single_message",
        ),
        (("--feedback", "human"), "failure hint hint_again hint_request instruction"),
        (("--mode", "base"), "base_turn completion execution failure"),
    ],
)
def test_a_run_is_bound_to_the_templates_that_it_uses_and_no_others(redraft, options, used):
    def run(*replaced):
        wordings = json.dumps(dict.fromkeys(replaced, "Other words."))
        return redraft.run(
            server, "--limit", 1, "--generation-only", *options, "--templates", wordings
        )

    with ScriptedServer(lambda request: "No idea.") as server:
        run()
        assert list(json.loads(Path("out/run.json").read_text())["templates"]) == used.split()
        assert "does not use the template" in run("pal_instruction").complaint(2)
        for name in used.split():
            assert f"template {name} was" in run(name).complaint(2)
    assert len(server.requests) == 1


def test_a_template_still_binds_after_a_command_that_did_not_need_it(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--ids", 1)
        reworded = ("--ids", 1, "--templates", '{"execution": "No."}')
        assert redraft.run(server, *reworded, "--rounds", 0).status == 0
        assert "template execution" in redraft.run(server, *reworded).complaint(2)


def test_more_rounds_samples_and_problems_extend_a_run(redraft):
    grown = (*FOUR, "--n-samples", 2)
    with ScriptedServer(learner) as first:
        redraft.run(first, "--limit", 2, "--rounds", 0)
    with ScriptedServer(learner) as second:
        extended = redraft.run(second, *grown, "--concurrency", 3, "--workers", 1)
        assert len(first.requests) + len(second.requests) == 18
        assert extended.json == redraft.run(second, *grown, "--out", "direct").json
    invocations = json.loads(Path("out/run.json").read_text())["invocations"]
    assert [one["changeable"]["base_url"] for one in invocations] == [first.url, second.url]


def test_asking_for_less_loses_nothing(redraft):
    with ScriptedServer(learner) as server:
        whole = redraft.run(server, *FOUR).json
        assert redraft.run(server, "--limit", 2, "--rounds", 0, "--json").scores == [0.5]
        assert redraft.run(server, *FOUR).json == whole
    assert len(server.requests) == 9


def test_a_full_disk_stops_new_requests_resumably(redraft, monkeypatch):
    with ScriptedServer(learner) as server:
        with monkeypatch.context() as patch:
            patch.setattr(
                shutil,
                "disk_usage",
                lambda path: SimpleNamespace(free=0 if len(server.requests) >= 3 else 1 << 40),
            )
            assert "full" in redraft.run(server, *FOUR, "--concurrency", 1).complaint(1)
        assert len(server.requests) == len(read_lines("out/replies.jsonl")) == 3
        assert redraft.run(server, *FOUR).scores == [0.25, 0.5, 0.75]
    assert sorted(map(number_of, server.requests)) == [0, 1, 1, 2, 2, 2, 3, 3, 3]


def test_a_write_that_fails_midway_stops_the_run_resumably(redraft):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def script(request):
        return learner(request) + "\nThat is all." * 300

    with ScriptedServer(script) as server:
        whole = redraft.run(server, *FOUR, "--out", "unbroken").json
        with start(*run_arguments(server), *FOUR, "--concurrency", 1) as process:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (15_000, limits[1]))
            assert "cannot write" in process.communicate()[1]
        assert process.returncode == 1
        assert redraft.run(server, *FOUR).json == whole


def test_a_folder_of_other_files_is_left_alone(redraft):
    Path("out").mkdir()
    Path("out/summary.json").write_text("mine")
    with ScriptedServer(learner) as server:
        assert "another --out" in redraft.run(server, *FOUR).complaint(2)
    assert Path("out/summary.json").read_text() == "mine"


OWN_FEEDBACK = """
from redraft.feedback import Feedback, Told

WORDS = {words!r}

class Mine(Feedback):
    async def respond(self, situation):
        return Told(WORDS)
"""


@pytest.fixture
def write_feedback(monkeypatch):
    """Writes a user's feedback class, to be imported afresh as a new command would."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(words):
        sys.modules.pop("mine", None)
        Path("mine.py").write_text(OWN_FEEDBACK.format(words=words))
        importlib.invalidate_caches()

    yield write
    sys.modules.pop("mine", None)


def test_an_edited_feedback_class_does_not_resume_a_run_that_used_it(redraft, write_feedback):
    with ScriptedServer(learner) as server:
        write_feedback("No.")
        redraft.run(server, "--ids", 2, "--feedback", "mine:Mine", "--rounds", 1)
        write_feedback("Not yet.")
        edited = redraft.run(server, "--ids", 2, "--feedback", "mine:Mine")
        write_feedback("No.")
        restored = redraft.run(server, "--ids", 2, "--feedback", "mine:Mine", "--json")
    assert "feedback class mine:Mine has changed" in edited.complaint(2)
    assert restored.scores == [0, 0, 1]


def test_a_feedback_class_can_be_edited_until_it_has_given_feedback(redraft, write_feedback):
    with ScriptedServer(learner) as server:
        write_feedback("No.")
        redraft.run(server, "--ids", 1, "--feedback", "mine:Mine", "--rounds", 0)
        write_feedback("Not yet.")
        redraft.run(server, "--ids", 1, "--feedback", "mine:Mine")
    assert server.requests[-1]["messages"][-1]["content"] == "Not yet."


def test_records_are_on_disk_among_the_orphans_before_they_leave_their_journal(
    redraft, monkeypatch
):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--ids", 1)
        write_lines("out/replies.jsonl", read_lines("out/replies.jsonl")[1:])
        synced, sync = [], os.fsync

        def note_sync(descriptor):
            has_the_old_reply = Path("out/replies.jsonl").stat().st_size > 0
            synced.append((os.fstat(descriptor).st_ino, has_the_old_reply))
            sync(descriptor)

        monkeypatch.setattr(os, "fsync", note_sync)
        redraft.run(server, "--ids", 1)
    orphans, folder = Path("out/orphans.jsonl").stat().st_ino, Path("out").stat().st_ino
    assert synced[:2] == [(orphans, True), (folder, True)]


def test_a_command_that_is_refused_sets_nothing_aside(redraft):
    first = write_lines("first.jsonl", [{"task_id": "Starter/1", "solution": "Nothing."}])
    with ScriptedServer(learner) as server:
        redraft.run(server, "--first-attempts", first)
        write_lines("out/replies.jsonl", read_lines("out/replies.jsonl")[:1])
        write_lines(first, [{"task_id": "Starter/1", "solution": "Something else."}])
        assert "another answer" in redraft.run(server, "--first-attempts", first).complaint(2)
    assert not Path("out/orphans.jsonl").exists()


def test_a_sandbox_is_named_only_once_it_has_judged(redraft):
    options = ("--rounds", 0, "--json", "--sandbox")
    with ScriptedServer(learner) as server:
        first = redraft.run(server, "--limit", 1, *options, "bubblewrap")
        assert redraft.run(server, "--limit", 1, *options, "unsafe-local").json == first.json
        redraft.run(server, "--limit", 2, *options, "landlock")
    protocol = redraft("report", "out", "--json").json["protocol"]
    assert protocol["sandboxes"] == ["bubblewrap", "landlock"]
