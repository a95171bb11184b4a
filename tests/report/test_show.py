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
    said = [message["content"].strip() for message in requests[-1]["messages"]]
    parts = [*said[:3], "Verdict: wrong_answer", "actual     'try 0'", said[3], right(1)]
    places = [printed.index(part) for part in [*parts, "-    return 'try 0'", "Verdict: passed"]]
    assert places == sorted(places)
    assert "\x1b" not in printed
    assert redraft("show", "out", "1").out == redraft("show", "out", "starter/1").out == printed
    rounds = redraft("show", "out", "1", "--json").json["rounds"]
    assert [round["attempt"]["status"] for round in rounds] == ["wrong_answer", "passed"]

    assert "like Starter/1" in redraft("show", "out", "Starter/7").complaint(2)
    assert "its last is 0" in redraft("show", "out", "1", "--sample", 1).complaint(2)
    assert "it has starter" in redraft("show", "out", "1", "--task", "mbpp").complaint(2)

    Path("out/attempts.jsonl").write_text("")
    unchecked = redraft("show", "out", "1").out
    assert said[2] in unchecked and "Unfinished" in unchecked and "Verdict" not in unchecked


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


def test_an_older_folder_has_no_prompt(redraft):
    shutil.copytree(ROOT / "tests" / "cases" / "format-1", "out")
    assert "The prompt was not recorded." in redraft("show", "out", "1").out


def test_a_line_at_the_top_level_names_no_function():
    frames = (
        Frame(line=4, function="<module>", source="x := y"),
        Frame(line=2, function="half", source="1 / 0"),
    )
    facts = facts_of(Failure(status="exception", traceback=frames))
    assert facts == [("traceback", "line 4: x := y\nline 2, in half: 1 / 0")]
