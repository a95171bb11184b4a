"""A samples file with a `round` key is scored as rounds."""

import re
import shlex
from pathlib import Path

import pytest

from tests.commands import CONSENT, fenced, read_lines, right, write_lines, wrong
from tests.conftest import ROOT
from tests.server import ScriptedServer


def line(number, answer, round=0, **more):
    return {"task_id": f"Starter/{number}", "solution": answer(number), "round": round, **more}


LINES = [
    line(0, right),
    line(1, wrong),
    line(2, wrong),
    line(3, wrong),
    line(1, right, 1),
    line(2, wrong, 1),
    line(2, right, 2),
]


def verdicts():
    attempts = read_lines("out/attempts.jsonl")
    return {(one["sample"], one["round"]): one["status"] == "passed" for one in attempts}


@pytest.mark.parametrize("lines", [LINES, LINES[::-1]], ids=["in order", "reversed"])
def test_rounds_are_rounds_and_a_sample_ends_with_its_lines(redraft, lines):
    result = redraft.score(lines, "--json")
    assert result.scores == [0.25, 0.5, 0.75]
    assert result.json["complete"] and result.json["tasks"]["starter"]["samples"] == 4


@pytest.mark.parametrize(("first", "later"), [(None, 1.0), ("0", "1")])
def test_a_round_may_be_written_as_other_tools_do(redraft, first, later):
    assert redraft.score([line(0, wrong, first), line(0, right, later)], "--json").scores == [0, 1]


def test_a_round_with_a_capital_is_no_second_sample(redraft):
    repair = {"task_id": "Starter/0", "solution": right(0), "Round": 1}
    assert redraft.score([line(0, wrong), repair], "--json").scores == [0, 1]


def test_the_nth_line_continues_the_nth_failing_sample(redraft):
    first = [line(0, right), line(0, wrong), line(0, wrong)]
    later = [line(0, right, 1), line(0, wrong, 1), line(0, right, 2)]
    assert redraft.score(first + later, "--out", "out").status == 0
    repairs = {slot: passed for slot, passed in verdicts().items() if slot[1] > 0}
    assert repairs == {(1, 1): True, (2, 1): False, (2, 2): True}


@pytest.mark.parametrize(("names", "second"), [((None, None), 1), ((1, 2), 2), ((1, 0), 0)])
def test_sample_says_which_is_continued(redraft, names, second):
    first = [line(0, wrong, sample=name) for name in names]
    assert redraft.score([*first, line(0, right, 1, sample=second)], "--out", "out").status == 0
    assert verdicts() == {(0, 0): False, (1, 0): False, (1, 1): True}


def test_a_line_after_a_pass_is_left_out_and_counted(redraft):
    result = redraft.score([line(0, right), line(0, wrong, 1)], "--json")
    assert result.scores == [1, 1]
    assert "Left out: 1 line of later rounds" in result.err


@pytest.mark.parametrize(
    ("later", "complaint"),
    [
        ([line(0, right, 3)], "`round` should be 0, 1 or 2, not 3"),
        ([line(0, right, True)], "`round` should be 0, 1 or 2, not True"),
        ([line(0, right, 2)], "has a round 2 but no round 1"),
        ([line(1, right, 1)], "has a round 1 but no round 0"),
        ([line(0, right, 1)] * 3, "more lines than the round before"),
        ([line(0, right, 1, sample=2)], "whose samples are 0, 1"),
        ([line(0, right, 1, sample=0)] * 2, "continues one `sample` twice"),
        ([line(0, right, 1, sample=0), line(0, right, 1)], "`sample` on only some lines"),
    ],
)
def test_lines_that_fit_no_sample_are_refused(redraft, later, complaint):
    assert complaint in redraft.score([line(0, wrong), line(0, wrong), *later]).complaint(2)


def test_rounds_can_be_added_to_a_scored_folder(redraft):
    assert redraft.score(LINES[:4], "--out", "out", "--json").scores == [0.25]
    assert redraft.score(LINES, "--out", "out", "--json").scores == [0.25, 0.5, 0.75]
    assert redraft("score", "--samples", "out", CONSENT, "--json").scores == [0.25, 0.5, 0.75]


def test_another_repair_is_not_scored_as_the_stored_one(redraft):
    assert redraft.score([line(0, wrong), line(0, right, 1)], "--out", "out").status == 0
    result = redraft.score([line(0, wrong), line(0, wrong, 1)], "--out", "out")
    assert "another answer in round 1" in result.complaint(2)


def test_an_interrupted_folder_needs_its_samples_file(redraft):
    assert redraft.score(LINES, "--out", "out").status == 0
    replies = read_lines("out/replies.jsonl")
    write_lines("out/replies.jsonl", [reply for reply in replies if reply["round"] == 0])
    write_lines("out/attempts.jsonl", [])
    assert "samples file again" in redraft("score", "--samples", "out", CONSENT).complaint(2)
    assert redraft.score(LINES, "--out", "out", "--json").scores == [0.25, 0.5, 0.75]


def test_recorded_edits_build_on_the_round_before(redraft):
    Path("project").mkdir()
    Path("project/sizes.py").write_text("WIDTH = 0\nHEIGHT = 0\n")
    test = "import sizes\ndef test_both():\n    assert (sizes.WIDTH, sizes.HEIGHT) == (1, 1)"
    row = {"task_id": "a", "prompt": "Set both.", "root": "project", "edit": ["sizes.py"]}
    write_lines("own.jsonl", [row | {"test": test}])
    lines = []
    for round, name in enumerate(["WIDTH", "HEIGHT"]):
        edit = f"<<<<<<< SEARCH\n{name} = 0\n=======\n{name} = 1\n>>>>>>> REPLACE"
        lines.append({"task_id": "a", "round": round, "solution": f"sizes.py\n{fenced(edit)}"})
    assert redraft.score(lines, "--json", task="own.jsonl").scores == [0, 1]


def test_first_attempts_are_round_0_alone(redraft):
    options = ("--first-attempts", write_lines("given.jsonl", LINES), "--rounds", 0, "--json")
    with ScriptedServer(lambda request: "") as server:
        result = redraft.run(server, *options)
    assert result.scores == [0.25] and "Only round 0" in result.err


def test_the_recipe(redraft):
    manual = (ROOT / "docs" / "recipes.md").read_text()
    recipe = manual.partition("## Recorded repairs")[2].partition("\n## ")[0]
    write_lines("rounds.jsonl", LINES)
    commands = re.findall(r"^redraft (.*)", recipe.replace("humanevalplus", "starter"), re.M)
    scored, reported = (redraft(*shlex.split(command)) for command in commands)
    assert re.search(r"pass@1 plus +25\.0 .* 50\.0 .* 75\.0", scored.out)
    assert "after 2 rounds" in reported.out and Path("runs/repairs/report.html").exists()


def test_show_does_not_say_that_a_recorded_round_had_no_feedback(redraft):
    redraft.score([line(0, wrong, 0), line(0, right, 1)], "--out", "out")
    assert "its feedback was not recorded" in redraft("show", "out", 0).out
