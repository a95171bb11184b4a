"""Rows that ask a question, from the file to the report."""

import json
import re
import shlex
from pathlib import Path

import pytest

from redraft import Checker
from redraft.benchmarks import questions
from redraft.rewards import compute_score, trl_reward
from redraft.runtimes.environments import data_science
from tests.agent.test_cells import calling, cells, execute, in_order, told
from tests.commands import fenced, read_lines, round_of, text_of, write_lines
from tests.conftest import ROOT
from tests.needs import require
from tests.server import ScriptedServer
from tests.taskfiles.tasks import check, write
from tests.test_docs import blocks, commands

PAGE = ROOT / "docs/questions.md"
MEAN = {"prompt": "What is the mean?", "expected_answer": 42.5}
SAVED = "def check(stated, expected):\n    import csv\n    return open('out').read() == str(stated)"


def ask(redraft, server, *options, **columns):
    task = write_lines("questions.jsonl", [MEAN | columns])
    return redraft.run(server, "--json", *options, task=task)


def test_the_manual_goes_from_a_csv_to_a_report(redraft):
    write({"sales.csv": blocks(PAGE, "csv")[0], "sales.yaml": blocks(PAGE, "yaml")[0]})
    rows = "import csv; rows = list(csv.reader(open('sales.csv')))[1:]\n"
    rows += "amounts = [float(row[2]) for row in rows]\n"
    ways = {
        "total": "print(sum(amounts))",
        "city": "print(max('Bergen', 'Oslo', key=lambda city: sum("
        "float(row[2]) for row in rows if row[0] == city)))",
        "lowest": "print(f'lowest: {min(amounts)}, highest: {max(amounts)}')",
    }

    def analyst(request):
        if "tools" not in request:
            return "I cannot see the table."
        if round_of(request):
            return f"Answer: {request['messages'][-1]['content']}"
        return calling(rows + ways[re.search("total|city|lowest", text_of(request))[0]])

    with ScriptedServer(analyst) as server:
        for command in commands(PAGE):
            result = redraft(*shlex.split(command.replace("URL", server.url)))
            assert result.status == 0, result.err
    assert re.search(r"single turn +0\.0.*\n *with cells +100\.0", result.out), result.out
    assert "first draft" not in result.out
    assert list(Path("sales-run").rglob("*.html"))


def test_init_writes_a_question(redraft):
    assert redraft("init").status == 0
    assert "1 of 1 reference" in check(redraft, "my-tasks/question.yaml").out


def test_what_was_said_counts_and_feedback_gives_nothing_away(redraft):
    replies = (execute("85 / 2"), "Answer: 99", "<solution>1 or 2</solution>", "\\boxed{85/2}")
    with in_order(*replies) as server:
        result = ask(redraft, server, "--cells", 2, "--cell-style", "tags")
    assert result.scores == [0, 0, 1]
    _, wrong, unread = told(server)
    assert wrong.startswith("The answer is wrong.\n\nAnswer the question again.")
    assert unread.startswith("The answer could not be read")
    assert "42.5" not in text_of(server.requests[0]) + wrong + unread
    assert "complete code" not in text_of(server.requests[0])
    assert any("yes-or-no" in warning for warning in result.json["warnings"])


def test_an_answer_after_a_quoted_cell_and_its_output_is_kept(redraft):
    cell = fenced("print(85 / 2)")
    with in_order(cell, f"{cell}\nOutput: 42.5\n\nAnswer: 42.5") as server:
        assert ask(redraft, server, "--cells", 2, "--cell-style", "fence").scores[0] == 1


@pytest.mark.parametrize("format", ["evalplus", "harness"])
def test_an_export_is_scored_as_its_run_was(redraft, format):
    with in_order("Answer: The mean is 42.5 kg.\n\n\\boxed{42.5}") as server:
        assert ask(redraft, server).scores[0] == 1
    Path("samples.json").write_text(redraft("export", "out", "--format", format).out)
    options = ("--samples", "samples.json", "--allow-code-execution", "--out", "again")
    assert redraft("score", "questions.jsonl", *options).status == 0
    assert read_lines("again/attempts.jsonl")[0]["status"] == "passed"


def test_oracle_hints_are_refused(redraft):
    with in_order("Answer: 1") as server:
        assert "give away" in ask(redraft, server, "--feedback", "oracle").complaint(2)


def test_a_large_file_is_mounted_read_only(redraft):
    write({"big/rows.bin": bytes(questions.MAX_COPIED_BYTES + 1), "big/small.txt": "1"})
    look = "import os; os.path.islink('big/rows.bin'), len(open('big/rows.bin', 'rb').read())"
    with in_order(calling(look, "open('big/rows.bin', 'w')"), "Answer: 42.5") as server:
        assert ask(redraft, server, "--cells", 2, files="big").scores[0] == 1
    [(seen,), (refused,)] = cells("output")
    assert seen == f"(True, {questions.MAX_COPIED_BYTES + 1})"
    assert "Read-only" in refused or "Permission denied" in refused


def test_only_cells_need_the_environment(redraft, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    with in_order("Answer: 42.5") as server:
        refused = ask(redraft, server, "--cells", 1, requirements=["pandas"])
        assert refused.status and "redraft setup" in refused.err
        assert not server.requests
        assert ask(redraft, server, "--out", "plain", requirements=["pandas"]).scores[0] == 1


def test_a_checker_judges_the_files_that_the_session_left(redraft):
    shadow = "open('csv.py', 'w').write('raise ImportError')"
    replies = (
        "Answer: 42.5",
        calling(f"open('out', 'w').write('42.5'); {shadow}"),
        "Answer: $42.50",
    )
    with in_order(*replies) as server:
        assert ask(redraft, server, "--cells", 2, answer_checker=SAVED).scores == [0, 1, 1]
    assert "with the files that your cells wrote" in text_of(server.requests[0])
    shown = redraft("show", "out", "0").out
    assert "== Cell 1" in shown and "== Cell 0" not in shown
    assert "The answer that was judged" in shown


@pytest.mark.parametrize("written", ["4000,5", "-0,250", "1.449,50", "12,5 %"])
def test_a_decimal_comma_is_refused(redraft, written):
    write({"questions.csv": f'prompt,expected_answer\nHow much?,"{written}"\n'})
    assert "write a decimal point" in check(redraft, "questions.csv").complaint(2)


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"expected_answer": [1, 2]}, "should be a number, a text, or a mapping"),
        ({"test": "assert True"}, "test does not apply to a question"),
        ({"answer_checker": "def check(one): pass"}, "defines check(stated, expected)"),
        ({"answer_checker": "def check(a, b): return unknown"}, "NameError"),
        ({"answer_checker": "def check(a, b): return True"}, "passes any answer"),
        ({"answer_checker": SAVED, "tolerance": 0.1}, "cannot go with"),
    ],
)
def test_a_faulty_question_is_refused(redraft, columns, complaint):
    result = check(redraft, write_lines("questions.jsonl", [MEAN | columns]))
    assert result.status == 2
    assert complaint in result.err


def test_the_checker_and_the_rewards_take_questions(redraft):
    both = {"prompt": "Both?", "expected_answer": json.dumps({"a": 1, "b": "x"})}
    with Checker(allow_code_execution=True, workers=1) as checker:
        right, half = checker.check([MEAN, both], ["42.5", "Answer: a: 1, b: y"], partial=True)
    assert (right.passed, half.score) == (True, 0.5)
    reward = trl_reward(allow_code_execution=True, workers=1)
    assert reward(["?", "?"], ["\\boxed{3}"] * 2, expected_answer=[3, 4]) == [1, 0]
    for source in ("openai/gsm8k", "gsm8k"):
        assert compute_score(source, "#### 1,250", "1250", allow_code_execution=True) == 1


@pytest.mark.parametrize(
    ("truth", "reward"),
    [
        *((one, 1) for one in (r"2\sqrt{2}", "x^2+1", "(3, 4]", "[1, 2]", r"\text{even}", "3x-2")),
        *((one, -1) for one in ("HumanEval/0", "assert f(x^2", "[]", "")),
    ],
)
def test_verls_ground_truth_may_be_a_formula(truth, reward):
    options = {"allow_code_execution": True, "on_fault": -1}
    assert compute_score("math", f"\\boxed{{{truth}}}", truth, **options) == reward


@pytest.mark.environment
@pytest.mark.parametrize("options", [(), ("--cell-images",)])
def test_pictures_are_kept_and_shown_on_request(redraft, options):
    require(data_science())
    draw = "import IPython.display, matplotlib.pyplot as plt\nfor n in range(6):\n"
    draw += "    plt.bar([1], [n + 1]); plt.show(); plt.close()"
    with in_order(calling(draw), "Answer: 42.5") as server:
        result = ask(redraft, server, "--cells", 2, *options, requirements=["matplotlib"])
    assert result.scores[0] == 1
    [cell] = read_lines("out/cells.jsonl")
    assert [Path("out", name).read_bytes()[1:4] for name in cell["pictures"]] == [b"PNG"] * 4
    sent = json.dumps(server.requests[-1]["messages"])
    assert sent.count("data:image/png;base64,") == (4 if options else 0)
    assert ("only text can be shown" in sent) == (not options)
