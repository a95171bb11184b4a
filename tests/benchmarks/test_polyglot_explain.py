"""HumanEvalExplain, in one command and in the harness's two."""

import json
import re
from pathlib import Path

import pytest

from redraft.registry import TASKS
from tests.benchmarks.specimens import write_data
from tests.benchmarks.specimens.polyglot import DESCRIPTION, pack_row
from tests.commands import fenced, read_lines, round_of, text_of, write_lines
from tests.server import Response, ScriptedServer

TASK = "humanevalexplainsynthesize-python"
LINE = "return sum([a, b]) + 0 * a"
ROW = pack_row("python") | {"canonical_solution": f"    {LINE}\n", "docstring": "secret" * 10}


@pytest.fixture(autouse=True)
def data(redraft):
    write_data(TASKS[TASK], [[ROW, ROW | {"task_id": "Pack/1"}]])


def is_for_description(request):
    return "Describe what" in text_of(request)


def script(request):
    if is_for_description(request):
        return f"{DESCRIPTION}{LINE}{'.' * 20}too long"
    if "prompt" in request:
        return "\n    return a + b" if DESCRIPTION in request["prompt"] else "\n    return 0"
    if request["model"] == "hinter":
        return "Think of the sign."
    return fenced(f"def plus(a, b):\n    return a {'+' if round_of(request) else '-'} b")


def test_a_description_from_an_outage_is_set_aside_with_its_answer(redraft):
    write_data(TASKS[TASK], [[ROW | {"task_id": f"Pack/{number}"} for number in range(5)]])
    with ScriptedServer(lambda request: "upstream connect error") as server:
        assert "set aside" in redraft.run(server, "--rounds", 0, task=TASK).complaint(1)
    assert read_lines("out/replies.jsonl") == []


def test_one_command_describes_once_and_refines_from_the_description(redraft):
    options = ("--limit", 1, "--json", "--feedback", "human", "--hint-model", "hinter")
    with ScriptedServer(script) as server:
        result = redraft.run(server, *options, task=TASK)
        assert result.scores == redraft.run(server, *options, task=TASK).scores == [0, 1, 1]
    describing, *later = map(text_of, server.requests)
    assert LINE in describing and "60 characters" in describing and len(later) == 3
    for text in later:
        assert DESCRIPTION in text
        assert not any(hidden in text for hidden in (LINE, "too long", "secret", "# Sum"))
    roles = [reply["role"] for reply in read_lines("out/replies.jsonl")]
    assert roles == ["description", "answer", "hint", "answer"]
    assert result.rounds[0]["usage"]["replies"] == 2


def test_a_paid_description_outlasts_a_stop_and_another_hint_model(redraft):
    def failing(request):
        return script(request) if is_for_description(request) else Response(401, {})

    options = ("--limit", 1, "--feedback", "human", "--hint-model")
    with ScriptedServer(failing) as server:
        assert redraft.run(server, *options, "mistyped", task=TASK).status != 0
    with ScriptedServer(script) as server:
        assert redraft.run(server, *options, "hinter", "--json", task=TASK).scores == [0, 1, 1]
    assert not any(map(is_for_description, server.requests))


@pytest.mark.parametrize("is_from_release", [False, True])
def test_each_sample_is_shown_with_its_own_description(redraft, is_from_release):
    def varying(request):
        if is_for_description(request):
            return f"Adds, take {request['seed']}. {LINE}"
        return script(request)

    with ScriptedServer(varying) as server:
        redraft.run(server, "--limit", 1, "--n-samples", 2, "--temperature", 1, task=TASK)
    first_requests = (r for r in server.requests if not (round_of(r) or is_for_description(r)))
    sent = set(map(text_of, first_requests))
    if is_from_release:  # which kept a prompt with sample 0 alone
        replies = read_lines("out/replies.jsonl")
        write_lines(
            "out/replies.jsonl", [r | {"prompt": None} if r["sample"] else r for r in replies]
        )
    shown = [redraft("show", "out", 0, "--sample", n, "--json").json["prompt"] for n in (0, 1)]
    chats = map(json.loads, redraft("export", "out", "--format", "chat").out.splitlines())
    assert len(sent) == 2 and set(shown) == sent
    assert [chat["messages"][0]["content"] for chat in chats] == shown
    TASKS[TASK].data.path.unlink()
    without_data = redraft("show", "out", 0, "--sample", 1).out
    assert [re.search(r"take \d+", text)[0] in without_data for text in shown] == [False, True]


def test_descriptions_alone_have_no_score_to_compare(redraft):
    with ScriptedServer(script) as server:
        for out in "ab":
            redraft.run(server, "--out", out, task="humanevalexplaindescribe-python")
    assert "with a score" in redraft("compare", "a", "b").complaint(2)


def test_a_dry_run_counts_the_descriptions(redraft):
    with ScriptedServer(script) as server:
        plan = redraft.run(server, "--dry-run", "--json", task=TASK).json
    assert plan["most"]["requests"] == 2 * 4 and LINE in plan["first_prompt"][0]["content"]


def harness(redraft, server, task, *options):
    place = ("--model", "m", "--base-url", server.url, "--prompt", "octocoder")
    return redraft("harness", "--tasks", task, *place, "--allow_code_execution", *options)


def test_the_harness_takes_two_commands(redraft):
    saved = "generations_humanevalexplaindescribe-python.json"
    with ScriptedServer(script) as server:
        first = harness(redraft, server, "humanevalexplaindescribe-python", "--generation_only")
        assert first.status == 0, first.err
        assert json.loads(Path(saved).read_text()) == [[DESCRIPTION + "." * 20]] * 2
        second = harness(redraft, server, TASK, "--load_data_path", saved)
    assert second.json[TASK] == {"pass@1": 1} and len(server.requests) == 4


def test_each_description_of_a_file_is_a_problem(redraft):
    path = Path("described.json")
    path.write_text(json.dumps([[DESCRIPTION, "Vague."], ["Vague.", "Vague."]]), "utf-16")
    options = ("--descriptions", path, "--mode", "base", "--rounds", 0, "--json")
    with ScriptedServer(script) as server:
        assert redraft.run(server, *options, task=TASK).scores == [0.25]
        path.write_text(json.dumps([["Other."]]))
        assert "data" in redraft.run(server, *options, task=TASK).complaint(2)
    passed = [a["task_id"] for a in read_lines("out/attempts.jsonl") if a["status"] == "passed"]
    assert passed == ["Pack/0"]


@pytest.mark.parametrize("text", [None, "", "[]", '["a"]', "[[1]]", '[["a"],["b"],["c"]]', "[["])
def test_a_bad_file_of_descriptions_is_refused(redraft, text):
    if text is not None:
        Path("bad.json").write_text(text)
    with ScriptedServer(script) as server:
        result = redraft.run(server, "--descriptions", "bad.json", task=TASK)
    assert "bad.json" in result.complaint(2) and not server.requests
