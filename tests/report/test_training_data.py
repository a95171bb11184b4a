"""Exports hold what the model was really sent: each test compares them with a server's requests."""

import json
import shutil

import pytest

from tests.commands import fenced, right, starter, wrong
from tests.conftest import ROOT
from tests.server import Answer, ScriptedServer

SYSTEM = ("--system-prompt", "Be brief.")
FOLDED = ("--history", "single-message")
CELL = "<execute>print(6 * 7)</execute>"
CALL = {
    "id": "call_1",
    "type": "function",
    "function": {"name": "python", "arguments": '{"code": "print(6 * 7)"}'},
}


def run(redraft, replies, *options):
    """Gives these replies to one problem in turn, and returns the requests that they answered."""
    left = list(replies)

    def script(request):
        return "Look at the end of the text." if request["model"] == "hinter" else left.pop(0)

    with ScriptedServer(script) as server:
        result = redraft.run(server, "--ids", "1", "--concurrency", 1, *options)
    assert result.status == 0, result.err
    assert not left
    return [request for request in server.requests if request["model"] != "hinter"]


def export(redraft, format):
    result = redraft("export", "out", "--format", format)
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def said(text):
    return {"role": "assistant", "content": text}


def solution(reply):
    return f"<solution>\n{reply}\n</solution>"


@pytest.mark.parametrize(
    "options",
    [
        (),
        (*SYSTEM, "--prefix", "Mind: "),
        FOLDED,
        (*FOLDED, *SYSTEM),
        ("--feedback", "human", "--hint-model", "hinter"),
        ("--feedback", "human", "--hint-model", "hinter", *FOLDED),
    ],
    ids=" ".join,
)
def test_a_repair_is_the_last_request_and_its_reply(redraft, options):
    requests = run(redraft, [wrong(1), wrong(1, "None"), right(1)], *options)
    [row] = export(redraft, "sft")
    assert (row["prompt"], row["completion"]) == (requests[-1]["messages"], [said(right(1))])
    assert export(redraft, "chat") == [{"messages": [*requests[-1]["messages"], said(right(1))]}]
    [pair] = export(redraft, "preference")
    assert pair["prompt"] == requests[0]["messages"]


def test_a_resampled_pass_has_no_history(redraft):
    requests = run(redraft, [wrong(1), right(1)], "--feedback", "resample", *SYSTEM)
    [row] = export(redraft, "sft")
    assert row["prompt"] == requests[1]["messages"] == requests[0]["messages"]


def test_a_later_sample_has_the_first_ones_prompt(redraft):
    requests = run(
        redraft, [wrong(1), right(1)], "--n-samples", 2, "--temperature", 1, "--rounds", 0
    )
    [row] = export(redraft, "sft")
    assert row["prompt"] == requests[1]["messages"]


def test_a_base_models_prompt_is_the_text_that_it_continued(redraft):
    body = starter()[1].reference.removeprefix(starter()[1].prompt)
    replies = ["    return 0\n", "    return 1\n", body]
    requests = run(redraft, replies, "--mode", "base", "--prefix", "# Python\n")
    [row] = export(redraft, "sft")
    assert row["prompt"] == [{"role": "user", "content": requests[-1]["prompt"]}]
    assert row["completion"] == [said(body)]


@pytest.mark.parametrize(
    ("style", "cell", "answer"),
    [
        ("tags", CELL, solution),
        ("tool", Answer(None, "tool_calls", {"tool_calls": [CALL]}), str),
        ("fence", fenced("print(6 * 7)"), str),
    ],
)
def test_a_completion_holds_its_rounds_cells(redraft, style, cell, answer):
    replies = [cell, answer(wrong(1)), cell, answer(right(1))]
    if style == "fence":  # the same cell again would end the round
        replies[2] = fenced("print(42)")
    requests = run(redraft, replies, "--cells", 1, "--cell-style", style, *SYSTEM)
    [row] = export(redraft, "sft")
    for message in requests[2]["messages"] + requests[3]["messages"]:
        message["content"] = message["content"] or ""  # null is sent, but chat templates want text
        for call in message.get("tool_calls", ()):  # and they want an object here
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    assert row["prompt"] == requests[2]["messages"]
    assert row["prompt"] + row["completion"] == [*requests[3]["messages"], said(replies[-1])]
    assert row.get("tools") == requests[3].get("tools")


def test_folded_cells_give_a_row_for_each_request(redraft):
    replies = [CELL, solution(wrong(1)), CELL, solution(right(1))]
    requests = run(redraft, replies, "--cells", 1, *FOLDED)
    assert [(row["prompt"], row["completion"]) for row in export(redraft, "sft")] == [
        (requests[2]["messages"], [said(CELL)]),
        (requests[3]["messages"], [said(replies[3])]),
    ]


def test_a_preference_of_folded_cells_is_of_code_under_the_first_prompt(redraft):
    replies = [CELL, solution(wrong(1)), CELL, solution(right(1))]
    requests = run(redraft, replies, "--cells", 1, *FOLDED, "--feedback", "resample")
    [pair] = export(redraft, "preference")
    assert pair["prompt"] == requests[0]["messages"]
    assert [len(pair["chosen"]), len(pair["rejected"])] == [1, 1]
    assert starter()[1].reference.strip() in pair["chosen"][0]["content"]


def test_show_prints_the_folded_message(redraft):
    requests = run(redraft, [wrong(1), right(1)], *FOLDED)
    assert requests[1]["messages"][0]["content"] in redraft("show", "out", "1").out


def test_passes_without_a_recorded_prompt_are_left_out(redraft):
    shutil.copytree(ROOT / "tests" / "cases" / "format-1", "out")
    result = redraft("export", "out", "--format", "sft")
    assert result.out == ""
    assert "the run lacks their first prompt" in result.err
