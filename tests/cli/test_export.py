import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import (
    learner,
    number_of,
    read_lines,
    right,
    round_of,
    starter,
    write_lines,
    write_task,
    wrong,
)
from tests.server import Answer, ScriptedServer


@pytest.fixture
def export(redraft):
    with ScriptedServer(learner) as server:
        assert redraft.run(server, "--ids", "1,2").status == 0
    return lambda *options: redraft("export", "out", "--format", *options)


def is_right(row):
    return row["solution"].strip() == starter()[int(row["task_id"][-1])].reference.strip()


@pytest.mark.parametrize(("round", "expected"), [(0, [0, 0]), (1, [1, 0]), (2, [1, 1])])
def test_each_round_gives_each_samples_latest_answer(export, round, expected):
    result = export("evalplus", "--round", round)
    assert [is_right(json.loads(line)) for line in result.out.splitlines()] == expected
    assert "2 of the task's 20 problems" in result.err


def test_the_harnesss_file_keeps_each_problem_in_its_place(redraft, export):
    assert export("harness", "--out", "g.json").status == 0
    assert list(map(len, json.loads(Path("g.json").read_text()))) == [0, 1, 1]
    assert redraft.score("g.json", "--json").scores == [1]


def test_bigcodebenchs_file_has_the_raw_reply(export):
    row = json.loads(export("bigcodebench").out.splitlines()[0])
    assert is_right(row) and row["raw_solution"].startswith("```python")


def test_csv_holds_every_attempt_and_no_formula(redraft):
    redraft.attempts("Starter/0", ["=cmd|' /c calc'!A0", 'x = "a,\r\nb"'])
    redraft("export", "checked", "--format", "csv", "--out", "all.csv")
    with open("all.csv", newline="") as file:
        assert [row["code"] for row in csv.DictReader(file)] == [
            "'=cmd|' /c calc'!A0",
            'x = "a,\r\nb"',
        ]


def test_unchecked_replies_are_exported_but_never_as_a_later_round(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 1, "--generation-only")
    assert is_right(redraft("export", "out", "--format", "evalplus", "--round", 0).json)
    assert "round 2 yet" in redraft("export", "out", "--format", "evalplus").complaint(2)


@pytest.mark.parametrize(
    ("options", "words"),
    [(("--out", "out/replies.jsonl"), "own record"), (("--task", "mbpp"), "a run of starter")],
)
def test_what_is_refused(export, options, words):
    assert words in export("evalplus", *options).complaint(2)


@pytest.mark.shared
def test_evalplus_accepts_the_file(redraft, monkeypatch, tmp_path):
    """It has no sandbox, so the answers are our own."""
    monkeypatch.setenv("REDRAFT_DATA", str(tmp_path / "data"))
    problem = {"canonical_solution": "    return x\n", "base_input": [[1]], "plus_input": [[2]]}
    write_task(*[problem | {"contract": ""}] * 2)
    answers = [{"task_id": n, "solution": f"def f(x):\n    return x ** {n}"} for n in (0, 1)]
    assert redraft.score(answers, "--out", "out", task="humanevalplus").status == 0
    redraft("export", "out", "--format", "evalplus", "--out", "for.jsonl")
    rows = write_lines("rows.jsonl", read_lines("data/humanevalplus/v0.1.10.jsonl.gz"))
    environment = {"HUMANEVAL_OVERRIDE_PATH": str(rows), "XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, "-m", "evalplus.evaluate", "humaneval", "--samples", "for.jsonl"]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    results = json.loads(Path("for_eval_results.json").read_text())["eval"]
    verdicts = [
        (own[0]["base_status"], own[0]["plus_status"]) for _, own in sorted(results.items())
    ]
    assert verdicts == [("pass", "fail"), ("pass", "pass")]


@pytest.fixture
def sampled(redraft):
    """Problem 0 is passed twice alike and failed twice alike; 1 is repaired; 2 is never passed."""
    replies = [right(0), right(0), wrong(0), wrong(0)]

    def script(request):
        number, round = number_of(request), round_of(request)
        text = replies.pop() if (number, round) == (0, 0) else wrong(number)
        text = f"Sorry.\n{right(1)}" if (number, round) == (1, 1) else text
        return Answer(text, message={"reasoning_content": "Hmm."})

    with ScriptedServer(script) as server:
        options = ("--limit", 3, "--n-samples", 4, "--temperature", 1, "--concurrency", 1)
        assert redraft.run(server, *options).status == 0

    def rows(*options):
        return list(
            map(json.loads, redraft("export", "out", "--format", *options).out.splitlines())
        )

    return rows


def test_sft_has_each_pass_once_and_failed_turns_only_in_the_prompt(sampled):
    first, repaired = sampled("sft")
    assert (first["task"], first["task_id"], first["round"]) == ("starter", "Starter/0", 0)
    assert [turn["role"] for turn in first["prompt"]] == ["user"]
    assert first["completion"] == [{"role": "assistant", "content": right(0)}]
    assert (repaired["round"], repaired["prompt"][1]["content"]) == (1, wrong(1))
    assert [turn["content"] for turn in repaired["completion"]] == [f"Sorry.\n{right(1)}"]
    assert sampled("sft", "--round", 0) == [first]
    thoughtful = sampled("sft", "--thoughts")[1]
    assert thoughtful["prompt"] == repaired["prompt"]
    assert thoughtful["completion"][0]["content"].startswith("<think>\nHmm.\n</think>")


def test_a_preference_sets_a_pass_against_a_failure_under_one_prompt(sampled):
    rows = sampled("preference")
    assert [len(row["prompt"]) for row in rows] == [1, 1]
    for number, row in enumerate(rows):
        assert starter()[number].reference.strip() in row["chosen"][0]["content"]
        assert row["chosen"][0]["content"].startswith("```python")
        assert row["rejected"] == [{"role": "assistant", "content": wrong(number)}]
