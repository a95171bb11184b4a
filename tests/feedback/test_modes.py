"""`unrelated`, joined modes, and what a user's own mode can do."""

import json
import re
import sys
from pathlib import Path

import pytest

from redraft.benchmarks.questions import MAX_COPIED_BYTES
from tests.commands import (
    fenced,
    learner,
    number_of,
    read_lines,
    right,
    round_of,
    starter,
    text_of,
    write_lines,
    wrong,
)
from tests.conftest import ROOT
from tests.server import ScriptedServer, error
from tests.test_docs import blocks

UNRELATED = ("--limit", 6, "--feedback", "unrelated", "--json")
ASK_AGAIN = "Fix the code, and give it again in full."


def feedback_in(folder):
    attempts = read_lines(f"{folder}/attempts.jsonl")
    return {(one["task_id"], one["round"]): one["feedback"] for one in attempts if one["round"]}


def test_unrelated_shows_the_failure_of_another_problem(redraft):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, *UNRELATED)
    assert result.scores == pytest.approx([2 / 6, 4 / 6, 5 / 6])
    failed = {starter()[number].entry_point: f"Starter/{number}" for number in (1, 2, 3, 5)}
    for (task_id, _), told in feedback_in("out").items():
        assert failed[re.search(r"Input: (\w+)\(", told)[1]] != task_id


def test_unrelated_is_the_same_after_a_resume(redraft):
    def dying(request):
        return error(401, "No key") if number_of(request) == 3 else learner(request)

    with ScriptedServer(learner) as server:
        redraft.run(server, *UNRELATED, "--out", "whole")
    with ScriptedServer(dying) as server:
        redraft.run(server, *UNRELATED, "--concurrency", 1).complaint(1)
    with ScriptedServer(learner) as server:
        assert redraft.run(server, *UNRELATED).status == 0
    assert feedback_in("out") == feedback_in("whole")


def test_unrelated_never_shows_a_lone_failure_to_its_own_problem(redraft):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--limit", 2, "--feedback", "unrelated", "--json")
    assert feedback_in("out") == {("Starter/1", 1): f"The code is not correct.\n\n{ASK_AGAIN}"}
    assert "no unrelated failure" in str(result.json["warnings"])


def test_joined_modes_are_given_together(redraft):
    def script(request):
        return "Think of zero." if "Give them a hint" in text_of(request) else learner(request)

    with ScriptedServer(script) as server:
        result = redraft.run(server, "--ids", 1, "--feedback", "execution+human", "--json")
    [told] = feedback_in("out").values()
    assert told.startswith("The code gave a wrong result.")
    assert told.endswith(f"'try 0'\n\nThink of zero.\n\n{ASK_AGAIN}")
    assert result.rounds[1]["hints"]["given"] == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("execution+resample", "cannot be joined"),
        ("human+oracle", "only one"),
        ("retry+retry", "twice"),
        ("execution+", "unknown feedback ''"),
    ],
)
def test_modes_that_cannot_be_joined_are_refused(redraft, name, cause):
    with ScriptedServer(learner) as server:
        assert cause in redraft.run(server, "--feedback", name).complaint(2)
    assert server.requests == []


@pytest.fixture
def own_mode(redraft, monkeypatch, tmp_path):
    """Runs Starter/0 with a mode that has the given body, and gives what it told the model."""

    monkeypatch.syspath_prepend(tmp_path)

    def run(body, answer=None, settings="", joined_with="", task="starter"):
        Path("own_calls.py").write_text(
            "import asyncio, json\nfrom redraft.feedback import STOP, Feedback, Told\n"
            f"class Mode(Feedback):\n    {settings}\n"
            f"    async def respond(self, situation):\n        {body}\n"
        )
        options = ("--limit", 1, "--rounds", 1, "--feedback", f"own_calls:Mode{joined_with}")
        with ScriptedServer(lambda request: answer or wrong(0)) as server:
            result = redraft.run(server, *options, "--json", task=task)
        assert result.status == 0 and result.json["complete"], result.err
        return read_lines("out/attempts.jsonl")[-1]["feedback"], server.requests

    yield run
    sys.modules.pop("own_calls", None)


def test_a_mode_knows_where_it_stands(own_mode):
    known = "[situation.task, situation.task_id, situation.round, situation.history]"
    told, requests = own_mode(f"return Told(json.dumps({known}))")
    history = [*requests[0]["messages"], {"role": "assistant", "content": wrong(0)}]
    assert json.loads(told) == ["starter", "Starter/0", 0, history]


def test_a_modes_code_sees_no_test_and_no_record(own_mode):
    probe = f"import os; print(os.listdir(), os.path.exists({str(Path.cwd() / 'out')!r}))"
    told, _ = own_mode(f"return Told((await situation.run({probe!r})).output)")
    assert told == "[] False\n"


def test_a_modes_code_has_a_questions_large_file(own_mode):
    Path("rows.bin").write_bytes(bytes(MAX_COPIED_BYTES + 1))
    row = {"prompt": "How many?", "expected_answer": 1, "files": "rows.bin"}
    probe = "print(len(open('rows.bin', 'rb').read()))"
    body = f"return Told((await situation.run({probe!r})).output)"
    told, _ = own_mode(body, "Answer: 2", task=write_lines("questions.jsonl", [row]))
    assert told == f"{MAX_COPIED_BYTES + 1}\n"


def test_a_modes_code_in_a_project_has_pytest_and_no_hidden_test(own_mode):
    Path("project").mkdir()
    Path("project/m.py").write_text("def f():\n    return 0\n")
    Path("project/test_m.py").write_text("from m import f\n\ndef test_f():\n    assert f() == 1\n")
    row = {"prompt": "Give 1.", "root": "project", "edit": "m.py", "pytest": "test_m.py"}
    probe = "import os, pytest; print(os.listdir())"
    body = f"return Told((await situation.run({probe!r})).output)"
    told, _ = own_mode(body, task=write_lines("project.jsonl", [row]))
    assert told == "['m.py']\n"


def test_a_modes_code_is_held_to_its_time(own_mode):
    told, _ = own_mode("return Told((await situation.run('while 1: pass', seconds=0.1)).status)")
    assert told == "timeout"


def test_equal_questions_are_paid_for_once(own_mode):
    ask = "situation.ask([{'role': 'user', 'content': 'Why?'}])"
    _, requests = own_mode(f"return Told(str(await asyncio.gather({ask}, {ask})))")
    assert [text_of(request) for request in requests].count("Why?") == 1


def test_a_mode_can_give_up(own_mode):
    told, requests = own_mode("return STOP")
    assert told is None and len(requests) == 1


@pytest.mark.parametrize(
    ("answer", "joined_with"), [(right(0), ""), (wrong(0), ""), (wrong(0), "+retry")]
)
def test_a_mode_that_stops_by_itself_is_not_told_the_verdict(own_mode, answer, joined_with):
    body = "return Told(f'{situation.failure}.')"
    told, _ = own_mode(body, answer, "stops_by_itself = True", joined_with)
    assert told.startswith("None.")


def test_the_recipe_runs_the_models_calls_and_earns_no_star(redraft, monkeypatch, tmp_path):
    [source] = [code for code in blocks(ROOT / "docs/recipes.md", "python") if "TryIt" in code]
    Path("try_it.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)

    def script(request):
        if "three calls" in request["messages"][-1]["content"]:
            return fenced("double(3)\ndouble(-1)")
        return right(0) if round_of(request) else wrong(0, 7)

    with ScriptedServer(script) as server:
        result = redraft.run(server, "--limit", 1, "--feedback", "try_it:TryIt")
    told = feedback_in("out")
    assert "double(3) -> 7\ndouble(-1) -> 7\n" in told["Starter/0", 1]
    assert "double(3) -> 6\n" in told["Starter/0", 2]
    [scores] = [line for line in result.out.splitlines() if line.startswith("pass@1 plus")]
    assert "100.0" in scores and "*" not in scores
