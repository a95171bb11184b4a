"""`redraft show`."""

import shutil
from pathlib import Path

from redraft.records import Failure, Frame
from redraft.report.verdicts import facts_of
from tests.commands import fenced, learner, right
from tests.conftest import ROOT
from tests.server import ScriptedServer

HOSTILE = "[bold]x[/nothing] :smile: \x1b]0;title\x07\x1b[2J \u202e"


def run(redraft, *options, script=learner):
    with ScriptedServer(script) as server:
        assert redraft.run(server, "--ids", "1", *options).status == 0
    return server.requests


def test_a_conversation_is_printed_in_order(redraft):
    requests = run(redraft, "--system-prompt", "Be brief.")
    printed = redraft("show", "out", "Starter/1").out
    system, prompt, reply, feedback = (one["content"].strip() for one in requests[-1]["messages"])
    first_round = [system, prompt, reply, "Verdict: wrong_answer", "actual     'try 0'"]
    second_round = [feedback, right(1), "-    return 'try 0'", "Verdict: passed"]
    places = [printed.index(part) for part in first_round + second_round]
    assert places == sorted(places)
    assert "\x1b" not in printed


def test_a_problem_may_be_named_by_its_number_or_in_any_case(redraft):
    run(redraft)
    printed = redraft("show", "out", "Starter/1").out
    assert redraft("show", "out", "1").out == printed
    assert redraft("show", "out", "starter/1").out == printed


def test_the_document_has_each_rounds_attempt(redraft):
    run(redraft)
    rounds = redraft("show", "out", "1", "--json").json["rounds"]
    assert [round["attempt"]["status"] for round in rounds] == ["wrong_answer", "passed"]


def test_what_the_run_lacks_is_refused_with_what_it_has(redraft):
    run(redraft)
    assert "like Starter/1" in redraft("show", "out", "Starter/7").complaint(2)
    assert "its last is 0" in redraft("show", "out", "1", "--sample", 1).complaint(2)
    assert "it has starter" in redraft("show", "out", "1", "--task", "mbpp").complaint(2)


def test_an_unchecked_reply_is_shown_with_no_verdict(redraft):
    run(redraft)
    Path("out/attempts.jsonl").write_text("")
    printed = redraft("show", "out", "1").out
    assert "return 'try 0'" in printed
    assert "Unfinished" in printed
    assert "Verdict" not in printed


def test_a_reply_cannot_steer_the_terminal(redraft, monkeypatch):
    run(redraft, script=lambda _: HOSTILE + "\n" + fenced(f"raise ValueError({HOSTILE!r})"))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = redraft("show", "out", "1").out
    assert "\x1b[1" in coloured
    assert not any(code in coloured for code in ("\x1b]", "\x1b[2J", "\x07", "\u202e"))
    monkeypatch.setenv("NO_COLOR", "1")
    plain = redraft("show", "out", "1").out
    assert "\x1b" not in plain
    assert r"[bold]x[/nothing] :smile: \x1b]0;title\x07\x1b[2J \u202e" in plain


def test_a_prompt_that_was_not_recorded_is_said_to_be_missing(redraft):
    shutil.copytree(ROOT / "tests" / "cases" / "format-1", "out")
    assert "The prompt was not recorded." in redraft("show", "out", "1").out


def test_a_line_at_the_top_level_names_no_function():
    frames = (
        Frame(line=4, function="<module>", source="x := y"),
        Frame(line=2, function="half", source="1 / 0"),
    )
    facts = facts_of(Failure(status="exception", traceback=frames))
    assert facts == [("traceback", "line 4: x := y\nline 2, in half: 1 / 0")]
