from pathlib import Path

import pytest

from redraft.errors import InputError
from redraft.runs.few_shot import read_few_shot
from tests.commands import read_lines, right, write_lines, wrong
from tests.server import ScriptedServer

TURNS = [{"role": "user", "content": "Add one."}, {"role": "assistant", "content": "x + 1"}]


def with_examples(redraft, *options, reply="x + 1"):
    write_lines("shots.jsonl", [{"prompt": "Add one.", "reply": reply}])
    answers = iter([wrong(0), right(0)])
    with ScriptedServer(lambda request: next(answers)) as server:
        result = redraft.run(server, "--limit", 1, "--few-shot", "shots.jsonl", *options)
    return result, [request["messages"] for request in server.requests]


def test_the_turns_come_between_the_system_prompt_and_the_problem(redraft):
    _, (first, second) = with_examples(redraft, "--system-prompt", "Be brief.")
    assert first[:3] == [{"role": "system", "content": "Be brief."}, *TURNS]
    assert "def double" in first[3]["content"] and second[:4] == first


def test_an_export_has_the_turns_after_their_file_is_gone(redraft):
    _, (_, second) = with_examples(redraft)
    Path("shots.jsonl").unlink()
    assert redraft("export", "out", "--format", "chat", "--out", "rows.jsonl").status == 0
    assert read_lines("rows.jsonl")[0]["messages"][:-1] == second


def test_a_run_does_not_resume_with_other_turns(redraft):
    with_examples(redraft)
    assert with_examples(redraft)[0].status == 0
    assert "--few-shot" in with_examples(redraft, reply="1 + x")[0].complaint(2)


def test_a_base_model_is_refused(redraft):
    assert "--prefix" in with_examples(redraft, "--mode", "base")[0].complaint(2)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "\ufeffprompt,reply\r\nAdd one.,x + 1\r\n"),
        ("b.csv", "Prompt ,REPLY\nAdd one.,x + 1\n"),
        ("a.yaml", "- prompt: Add one.\n  reply: x + 1\n"),
        ("a.json", str(TURNS).replace("'", '"')),
        ("a.jsonl", str({"messages": TURNS}).replace("'", '"')),
    ],
)
def test_each_shape_of_file_gives_the_same_turns(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    turns = read_few_shot(tmp_path / name)
    assert [{"role": turn.role, "content": turn.content} for turn in turns] == TURNS


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "no few-shot turns"),
        (TURNS[:1], "has no reply"),
        (TURNS[::-1], "line 1: few-shot turns alternate"),
        ([{"role": "system", "content": "Be brief."}], "--system-prompt"),
        ([{"prompt": "One.", "Prompt": "Two.", "reply": "x"}], "prompt is given twice"),
        ([{"question": "Add one."}], "it has question"),
        ([{"prompt": "Add one.", "reply": None}], "some text"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_few_shot(write_lines(tmp_path / "shots.jsonl", rows))
