"""The loop with an interpreter, against a scripted service and real sessions."""

import json
from pathlib import Path

import pytest

import redraft as api
from redraft.errors import SampleFault
from redraft.sandbox.session import Session
from tests.commands import fenced, read_lines, round_of, run_arguments, text_of, write_lines
from tests.server import Answer, ScriptedServer, error

HELPER, DOUBLE = "def twice(n):\n    return 2 * n", "def double(n):\n    return twice(n)"
RIGHT, WRONG = "def double(n):\n    return 2 * n", "def double(n):\n    return n"
ONE = ("--limit", 1, "--json")


def calling(*arguments, name="python", finish="tool_calls"):
    given = [one if one[0] == "{" else json.dumps({"code": one}) for one in arguments]
    calls = [
        {"id": f"c{n}", "function": {"name": name, "arguments": one}} for n, one in enumerate(given)
    ]
    return Answer(None, finish, message={"tool_calls": calls})


def execute(code):
    return f"<execute>\n{code}\n</execute>"


def solution(code):
    return f"<solution>\n{code}\n</solution>"


def in_order(*replies):
    return ScriptedServer(lambda request: replies[round_of(request)])


def told(server):
    """What the last request held, besides the prompt and the model's own turns."""
    return [m["content"] for m in server.requests[-1]["messages"][1:] if m["role"] != "assistant"]


def cells(*fields, folder="out"):
    return [tuple(cell[name] for name in fields) for cell in read_lines(f"{folder}/cells.jsonl")]


def first_draft(result):
    [task] = result.json["tasks"].values()
    return task["first_draft"]["pass@1"]


@pytest.mark.parametrize(
    ("style", "run", "end"),
    [("tool", calling, "Done."), ("tags", execute, solution(DOUBLE)), ("fence", fenced, "Done.")],
)
def test_three_cells_build_on_one_another(redraft, style, run, end):
    with in_order(run(HELPER), run(DOUBLE), run("double(21)"), end) as server:
        result = redraft.run(server, *ONE, "--cells", 5, "--cell-style", style)
    assert (result.scores, first_draft(result)) == ([1, 1, 1], 1)
    assert cells("round", "cell", "status", "output") == [
        (0, 0, "ok", ""),
        (0, 1, "ok", ""),
        (0, 2, "ok", "42"),
    ]
    last = server.requests[-1]["messages"][-1]
    assert (last["role"], last["content"][-2:]) == ("tool" if style == "tool" else "user", "42")
    assert all(("tools" in request) == (style == "tool") for request in server.requests)
    assert result.rounds[0]["usage"]["replies"] == 4


def test_every_call_is_answered_and_the_cells_run_out(redraft):
    first = calling(WRONG, '{"code": "print("a")"}', "double(4)", "print('late')")
    with in_order(first, calling("1", "2"), calling(RIGHT), "Done.") as server:
        result = redraft.run(server, *ONE, "--cells", 3)
    assert (result.scores, first_draft(result)) == ([0, 1, 1], 0)
    assert cells("round", "status") == [(0, "ok"), (0, "not_run"), (0, "ok"), (1, "ok")]
    _, broken, value, late, unanswered, feedback, _ = told(server)
    assert "valid JSON" in broken
    assert value.startswith("4\n")
    assert "not run" in late
    assert "no cells left" in late
    assert "not run" in unanswered
    assert "wrong result" in feedback
    ids = [m.get("tool_call_id") for m in server.requests[-1]["messages"] if m["role"] == "tool"]
    assert ids == ["c0", "c1", "c2", "c3", "c0", "c1", "c0"]


def test_an_invented_observation_is_neither_graded_nor_sent_back(redraft):
    dreamt = f"{execute(WRONG + chr(10) + 'double(2)')}\n\nObservation:\n4\n{solution(RIGHT)}"
    with in_order(dreamt, "I am sure.", "Quite sure.") as server:
        result = redraft.run(server, *ONE, "--cells", 2, "--cell-style", "tags", "--rounds", 0)
    assert result.scores == [0]
    assert cells("status") == [("ok",), ("not_run",)]
    assert RIGHT not in text_of(server.requests[-1])
    assert told(server)[0] == "Observation:\n2"
    assert "<execute>" in told(server)[1]
    assert RIGHT in read_lines("out/replies.jsonl")[0]["invented"]


@pytest.mark.parametrize("mode", ["execution", "retry", "human", "oracle", "resample"])
def test_the_session_lasts_across_rounds_unless_the_model_starts_afresh(redraft, mode):
    def script(request):
        if "tools" not in request:
            return "Think about what doubling means."
        if request["messages"][-1]["role"] == "tool":
            return fenced(WRONG)
        return calling("n = globals().get('n', 0) + 1\nn")

    with ScriptedServer(script) as server:
        assert redraft.run(server, *ONE, "--cells", 1, "--feedback", mode).scores == [0, 0, 0]
    assert "".join(output for (output,) in cells("output")) == (
        "111" if mode == "resample" else "123"
    )
    if mode == "resample":
        assert [request["temperature"] for request in server.requests] == [0, 0, *[0.8] * 4]


def test_arms_show_the_single_turn_the_cells_and_the_feedback_apart(redraft):
    def script(request):
        if "tools" not in request:
            return fenced(RIGHT if round_of(request) else WRONG)
        return [calling(WRONG), calling(RIGHT), "Done."][round_of(request)]

    options = ("--limit", 1, "--cells", "0,5", "--feedback", "execution,retry")
    with ScriptedServer(script) as server:
        most = redraft.run(server, *options, "--dry-run", "--json").json["most"]
        arms = redraft.run(server, *options, "--json").json["arms"]
        assert len(server.requests) == 1 + 2 + 3  # arms with as many cells share round 0
        assert redraft.run(server, *ONE, "--feedback", "retry").scores == [0, 1, 1]
        assert len(server.requests) == 6
    assert (most["cells"], most["requests"]) == (5 * 5, 5 + 5 * 6)
    tasks = {Path(name).name: arm["tasks"]["starter"] for name, arm in arms.items()}
    assert {name: task["rounds"][0]["metrics"]["pass@1"] for name, task in tasks.items()} == {
        "execution": 0,
        "retry": 0,
        "execution-cells-5": 1,
        "retry-cells-5": 1,
    }
    assert "first_draft" not in tasks["retry"]
    assert tasks["retry-cells-5"]["first_draft"]["pass@1"] == 0
    assert tasks["retry-cells-5"]["rounds"][0]["cells"]["per_problem"] == 2


def test_nothing_calls_an_attempt_with_cells_a_single_turn(redraft):
    def script(request):
        if "tools" not in request:
            return fenced(WRONG)
        return [calling(WRONG), calling("double(4)"), fenced(WRONG), fenced(RIGHT)][
            round_of(request)
        ]

    with ScriptedServer(script) as server:
        both = redraft.run(server, "--limit", 1, "--cells", "0,5")
    steps = [line.split("  ")[0] for line in both.out.splitlines() if "  " in line]
    assert steps[-3:] == ["single turn", "with cells", "with feedback too"]
    assert both.out.count("single") == 1
    assert "differ in" not in both.out
    [added] = redraft("compare", "out", "--json").json["added_by_cells"]
    assert (added["round"], added["difference"]) == (0, 0)
    for options in (["--format", "text"], ["--format", "latex"]):
        alone = redraft("report", "out/execution-cells-5", *options).out
        assert "first draft" in alone
        assert "single" not in alone
    assert redraft("report", "out/execution-cells-5", "--out", "page.html").status == 0
    assert "single turn" not in Path("page.html").read_text()


def test_show_and_the_exports_hold_the_cells_as_the_model_saw_them(redraft):
    replies = calling(HELPER, "twice(21)"), fenced(WRONG), calling(DOUBLE), "Done."
    with in_order(*replies) as server:
        assert redraft.run(server, *ONE, "--cells", 3).scores == [0, 1, 1]
    shown = redraft("show", "out", 0).out
    assert shown.index("twice(21)") < shown.index("42") < shown.index("Feedback")
    steps = redraft("show", "out", 0, "--json").json["rounds"][0]["steps"]
    assert [cell["output"] for cell in steps[0]["cells"]] == ["", "42"]
    sent = [m | {"content": m["content"] or ""} for m in server.requests[-1]["messages"]]
    sent.append({"role": "assistant", "content": "Done."})
    for call in (call for message in sent for call in message.get("tool_calls", ())):
        call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    chat = redraft("export", "out", "--format", "chat").json
    assert chat == {"messages": sent, "tools": server.requests[-1]["tools"]}
    row = redraft("export", "out", "--format", "sft").json
    assert (row["prompt"], row["completion"]) == (sent[:-3], sent[-3:])
    assert row["tools"] == server.requests[-1]["tools"]


def test_resuming_rebuilds_the_session_and_shows_what_was_first_seen(redraft):
    replies = [calling("import os; x = 20; os.urandom(8)"), calling("x + 1"), fenced(RIGHT)]
    with in_order(replies[0], error(401, "No such key")) as server:
        assert redraft.run(server, *ONE, "--cells", 5).status != 0
    refused = server.requests[-1]
    with in_order(*replies) as server:
        assert "--cells was '5'" in redraft.run(server, *ONE, "--cells", 4).complaint(2)
        assert redraft.run(server, *ONE, "--cells", 5).scores == [1, 1, 1]
    assert server.requests[0] == refused
    notice, value = told(server)[1].split("\n")
    assert (len(server.requests), value) == (2, "21")
    assert "the output of cell 1 was different" in notice

    write_lines("out/replies.jsonl", read_lines("out/replies.jsonl")[::2])
    with in_order(replies[0], calling("x + 2"), fenced(RIGHT)) as server:
        assert redraft.run(server, *ONE, "--cells", 5).scores == [1, 1, 1]
    assert (len(server.requests), cells("output")[1:]) == (2, [(f"{notice}\n22",)])


def test_a_rebuilt_session_that_gives_the_same_outputs_is_not_remarked_on(redraft):
    first = calling("import random; x = 20; random.random()", "1 / 0")
    with in_order(first, error(401, "No such key")) as server:
        assert redraft.run(server, *ONE, "--cells", 5).status != 0
    with in_order(first, calling("x + 1"), fenced(RIGHT)) as server:
        assert redraft.run(server, *ONE, "--cells", 5).scores == [1, 1, 1]
    assert told(server)[-1] == "21"


def test_a_sessions_fault_leaves_the_sample_unfinished(redraft, monkeypatch):
    def fail(*arguments):
        raise SampleFault("the sandbox failed")

    with in_order(calling(RIGHT), "Done.") as server:
        with monkeypatch.context() as broken:
            broken.setattr(Session, "run", fail)
            assert not redraft.run(server, *ONE, "--cells", 1).json["complete"]
        assert cells("status") == []
        assert redraft.run(server, *ONE, "--cells", 1).scores == [1, 1, 1]
    assert len(server.requests) == 2


def test_scoring_in_place_reads_the_cells_again_but_they_are_no_first_attempts(redraft):
    with in_order(calling(HELPER), calling(DOUBLE), "Done.") as server:
        summary = redraft.run(server, *ONE, "--cells", 2).json
        elsewhere = redraft.run(server, "--first-attempts", "out", "--out", "other")
    assert "single turns" in elsewhere.complaint(2)
    Path("out/attempts.jsonl").unlink()
    assert redraft.score("out", "--json").json == summary


def test_the_model_is_told_what_was_lost(redraft):
    codes = ["x = 1\nwhile x: pass", "import os\nos._exit(x)", "x", "input()", "!pip install a"]
    with in_order(*map(calling, codes), "Done.") as server:
        redraft.run(server, *ONE, "--cells", 6, "--cell-timeout", 0.3, "--rounds", 0)
    expected = ["0.3 seconds.]\n[The session's variables are kept", "are lost", "NameError"]
    for words, message in zip(
        [*expected, "Nobody can type", "no network"], told(server), strict=True
    ):
        assert words in message


def test_a_session_has_the_files_that_the_problem_points_to_and_no_test(redraft):
    files = {"rates.csv": "2", "units.py": "import scale", "scale.py": "", "expected.json": "[4]"}
    files["test_double.py"] = "from solution import *\ndef test(): assert double(2) == 4"
    for name, text in files.items():
        Path(name).write_text(text)
    row = {"task_id": "a", "prompt": "Write double(n), from rates.csv and the module units."}
    row |= {"entry_point": "double", "canonical_solution": RIGHT, "files": list(files)}
    write_lines(
        "own.jsonl", [row | {"test": "assert double(2) == eval(open('expected.json').read())[0]"}]
    )
    with in_order(calling("import os, units\nsorted(os.listdir())"), fenced(RIGHT)) as server:
        assert redraft.run(server, "--json", "--cells", 1, task="own.jsonl").scores == [1, 1, 1]
    assert cells("output") == [("['rates.csv', 'scale.py', 'units.py']",)]


def test_a_session_has_the_package_without_the_body_that_is_asked_for(redraft):
    Path("shop").mkdir()
    Path("shop/rates.py").write_text("RATE = 2\n")
    Path("shop/sums.py").write_text(
        "from shop.rates import RATE\ndef double(n):\n    return RATE * n\n"
    )
    Path("shop/test_sums.py").write_text(
        "from shop.sums import *\ndef test(): assert double(2) == 4"
    )
    row = {"task_id": "a", "replace": "shop/sums.py::double", "pytest": "shop/test_sums.py"}
    write_lines("own.jsonl", [row])
    look = "import shop.sums as s, os\ns.RATE, s.double(1), sorted(os.listdir('shop'))"
    with in_order(calling(look), fenced(RIGHT)) as server:
        assert redraft.run(server, "--json", "--cells", 1, task="own.jsonl").scores == [1, 1, 1]
    assert cells("output") == [("(2, None, ['rates.py', 'sums.py'])",)]


@pytest.mark.parametrize("style", ["tags", "tool"])
def test_the_users_own_model_takes_part(redraft, style):
    call = json.dumps({"name": "python", "arguments": {"code": f"{RIGHT}\ndouble(4)"}})

    class Own:
        name = "own"

        def generate(self, request):
            if len(request.prompt) > 1:
                return f"It gave {request.prompt[-1].content}"
            return (
                f"<tool_call>{call}</tool_call>"
                if request.tools
                else execute(f"{RIGHT}\ndouble(4)")
            )

    options = {"limit": 1, "cells": 1, "cell_style": "tool" if style == "tool" else None}
    result = api.run("starter", model=Own(), allow_code_execution=True, out="out", **options)
    assert result.summary["protocol"]["cell_style"] == style
    assert (list(result.attempts()["passed"]), cells("output")) == ([True], [("8",)])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--generation-only"], "--generation-only"),
        (["--mode", "base"], "chat models"),
        (["--cells", "-1"], "--cells"),
        (["--cells", "many"], "--cells"),
        (["--history", "single-message", "--cell-style", "tool"], "--cell-style"),
        (["--templates", '{"cell_result": "{{ 1 // left }}"}'], "cell_result"),
        (["js.jsonl"], "a of js is in JavaScript"),
    ],
)
def test_what_cannot_work_is_refused_before_any_request(redraft, options, words):
    row = {"task_id": "a", "prompt": "Print 1.", "language": "js", "cases": [{"stdout": "1"}]}
    write_lines("js.jsonl", [row])
    with in_order() as server:
        assert words in redraft(*run_arguments(server), "--cells", 2, *options).complaint(2)
    assert not server.requests


def test_an_example_before_the_code_is_no_invented_observation(redraft):
    reply = f"Input:\n```text\n4\n```\nOutput:\n```text\n8\n```\n{fenced(RIGHT)}"
    with ScriptedServer(lambda request: reply) as server:
        assert redraft.run(server, "--cells", 1, "--cell-style", "fence", *ONE).scores[0] == 1
