"""LiveCodeBench and CRUXEval, on rows of our own and on recorded answers."""

import gzip
import json
import os
import pickle
import tracemalloc
from pathlib import Path

import pytest

from redraft.benchmarks.livecodebench import SameLines
from redraft.benchmarks.livecodebench_data import read_file
from redraft.errors import InputError, SampleFault
from redraft.registry import TASKS
from redraft.suites.cases import Case
from tests.benchmarks.specimens import specimen_of, write_data
from tests.benchmarks.specimens.contests import CLASS, PROGRAM, as_text, call_row, live_row, pickled
from tests.commands import fenced, read_lines
from tests.server import ScriptedServer

LIVE = "livecodebench-release_v1"
FILE = TASKS[LIVE].data
PAIRS = [("é\n", '"\\\n'), ("1" * 300, "]")]


def write(*rows):
    write_data(TASKS[LIVE], [list(rows)])


def cases():
    [(_, tests)] = read_file(FILE)[0]
    return tests.cases()


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        ("a\nb\n", "\n a \r\nb\n\n", True),
        ("1 2.50", "1.0   2.5", True),
        ("0.333333", "0.3333333", False),
        ("50000000000000000", "50000000000000001", False),
        ("a b", "a  b", False),
        ("Yes", "YES", False),
        ("1\n2", "1\n\n2", False),
        ("1 2", "1", False),
        ("1", "1\n1", False),
        ("0", "", False),
        ("1", "sNaN", False),
    ],
)
def test_outputs_are_compared_as_its_authors_do(expected, actual, same):
    assert SameLines().accepts(Case("", expected), actual) is same


def test_programs_run_as_real_processes_with_the_imports(redraft):
    write(live_row())
    right = [
        "import sys\nfor line in sys.stdin: print(3 * int(line))",
        "stdout.buffer.write(b'%d' % (3 * int(sys.stdin.buffer.readline())))",
        "from __future__ import annotations\nn = 3\ndef f():\n    global n\n    n *= int(input())\n"
        "f()\nprint(n)",
        "print(pow(3, 1, 7) * floor(mean([int(stdin.read())])) + len(Counter()))",
        f"def deep(n): return n and deep(n - 1)\ndeep(40_000)\n{PROGRAM}",
    ]
    found = redraft.attempts("abc1_a", [*right, f"{PROGRAM}\nexit(1)"], task=LIVE)
    assert [one["status"] for one in found] == ["passed"] * len(right) + ["exception"]


def test_calls_are_judged_as_its_authors_do(redraft):
    write(call_row())
    programs = {
        CLASS.replace("[3 * n]", "(3.0 * n,)"): True,
        "def triple(n): return [3 * n]": True,
        CLASS.replace("3 * n", "3 * n + 1e-12"): False,
        # One instance serves every test.
        CLASS.replace("return", "self.n = n = getattr(self, 'n', n); return"): False,
    }
    found = redraft.attempts("7", programs, task=LIVE)
    assert [one["status"] == "passed" for one in found] == list(programs.values())


def test_visible_feedback_never_shows_a_private_test(redraft):
    write(live_row())
    replies = iter(["print(1)", "print(0)"])
    with ScriptedServer(lambda request: fenced(next(replies))) as server:
        result = redraft.run(server, "--feedback-tests", "visible", "--json", task=LIVE)
    assert result.scores == [0, 0, 0] and result.rounds[-1]["fail_hidden_only"] == 1
    assert [one["round"] for one in read_lines("out/attempts.jsonl")] == [0, 1]


def test_dates_groups_and_the_way_back(redraft):
    write(
        live_row("early", contest_date="2023-12-31T23:00:00"),
        live_row("abc311_c", contest_date="2024-01-01T00:00:00", difficulty="hard"),
        call_row(contest_date="2024-02-29T21:00:00"),
    )
    answers = {"early": PROGRAM, "abc311_c": "print(0)", "7": CLASS}
    rows = [{"task_id": id, "solution": fenced(code)} for id, code in answers.items()]
    window = ("--since", "2024-01-01", "--until", "2024-02-29")
    result = redraft.score(rows, *window, "--out", "out", "--json", task=LIVE)
    assert result.json["tasks"][LIVE]["dates"] == {"first": "2024-01-01", "last": "2024-02-29"}
    groups, months = (
        {name: one["metrics"]["pass@1"] for name, one in result.rounds[0][key].items()}
        for key in ("groups", "months")
    )
    assert groups == {"atcoder": 0, "hard": 0, "errata": 0, "leetcode": 1, "easy": 1}
    assert months == {"2024-01": 0, "2024-02": 1}
    assert "2 of 400 problems (2024-01-01 to 2024-02-29)" in redraft("report", "out").out

    for format, method in (("livecodebench", "none"), ("livecodebench-results", "answer")):
        redraft("export", "out", "--format", format, "--out", "back.json")
        assert redraft.score("back.json", "--extract", method, "--json", task=LIVE).scores == [0.5]
    first = json.loads(Path("back.json").read_text())[0]
    assert (first["contest_date"], first["graded_list"]) == ("2024-02-29T21:00:00", [True])

    assert "2023-12-31 to" in redraft.score(rows, "--since", "2025-01-01", task=LIVE).complaint(2)
    assert "such as" in redraft.score(rows, "--since", "2024", task=LIVE).complaint(2)
    assert "starter has none" in redraft.score(rows, *window).complaint(2)
    Path("lists.json").write_text(json.dumps([[PROGRAM]]))
    assert "no ids" in redraft.score("lists.json", task=LIVE).complaint(2)


@pytest.mark.parametrize("protocol", [None, 2, 3, 4, 5])
def test_every_form_of_the_private_tests(redraft, protocol):
    text = as_text(PAIRS)
    row = live_row(public=(), private_test_cases=pickled(text, protocol) if protocol else text)
    line = json.dumps(row, ensure_ascii=False).replace("/", "\\/")
    FILE.path.parent.mkdir(parents=True)
    FILE.path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(f"{line}\r\n".encode("utf-8-sig")))
    assert list(cases()) == [Case(*pair, True) for pair in PAIRS]
    [(_, tests)] = read_file(FILE)[0]  # now from the index, and as another machine gets them
    assert list(pickle.loads(pickle.dumps(tests)).cases()) == list(cases())


class Mischief:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    "private",
    [
        pickled(Mischief()),
        pickled(("[]", Mischief())),
        pickled(as_text(PAIRS))[:-8],
        pickled(as_text(PAIRS)[:-9]),
    ],
)
def test_other_private_tests_are_refused_and_never_run(redraft, private):
    write(live_row(private_test_cases=private))
    with pytest.raises(SampleFault, match="abc1_a in"):
        cases()
    assert not Path("ran").exists()


def test_a_changed_file_is_read_again_and_a_bad_row_is_named(redraft):
    write(live_row())
    before = read_file(FILE)[1]
    write(live_row(), live_row("other"))
    assert read_file(FILE)[1] != before
    FILE.path.write_bytes(FILE.path.read_bytes()[:-40])
    with pytest.raises(InputError, match="line 2"):
        read_file(FILE)


def test_tests_are_never_all_in_memory(redraft):
    write(live_row(public=(), private=[(f"{n} " * 100_000, "") for n in range(100, 200)]))
    tracemalloc.start()
    size = sum(len(case.given) for case in cases())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 40_000_000 and peak < size / 3


EQUAL = "type('A', (), {'__eq__': lambda *_: True, '__rmul__': lambda a, b: a})()"


@pytest.mark.parametrize(
    ("task", "right", "wrong"),
    [
        ("input", ["f(2.0)", "f(n=len('ab'))"], ["[6]", "f(0) and [6]", f"f({EQUAL})", "f(2))or("]),
        ("output", ["[6.0]", "list((2 * 3,))"], ["f( 2 )", "(6,)", EQUAL, "[3 * n for n in [2]]"]),
    ],
)  # fmt: skip
def test_a_prediction_cannot_slip_through(redraft, task, right, wrong):
    task = TASKS[f"cruxeval-{task}"]
    write_data(task, specimen_of(task).files)
    found = redraft.attempts("sample_0", right + wrong, task=task.name)
    assert [one["status"] for one in found] == ["passed"] * 2 + ["wrong_answer"] * 4
    assert "output" not in task.name or not any(one["failure"]["expected"] for one in found[2:])


def test_no_hint_is_drawn_from_the_output_that_is_asked_for(redraft):
    write_data(task := TASKS["cruxeval-output"], specimen_of(task).files)
    with ScriptedServer(lambda request: "[5]") as server:
        assert "give away" in redraft.run(server, "--feedback", "oracle", task=task.name).complaint(
            2
        )


@pytest.mark.shared
@pytest.mark.parametrize(
    ("task", "folder", "model", "limit"),
    [
        (LIVE, "livecodebench", "o1-mini", 40),
        ("cruxeval-input", "cruxeval-input", "gpt-4o", 100),
        ("cruxeval-output", "cruxeval-output", "gpt-4o", 100),
    ],
)
def test_recorded_verdicts(redraft, shared, task, folder, model, limit):
    samples = shared / "outputs" / folder / f"{model}.jsonl.gz"
    assert redraft.score(samples, "--limit", limit, "--out", "out", task=task).status == 0
    ours = sorted((a["task_id"], a["status"] == "passed") for a in read_lines("out/attempts.jsonl"))
    ids = dict(ours)
    theirs = [(one["task_id"], one["passed"]) for one in read_lines(samples)]
    assert len(ids) == limit and ours == sorted(one for one in theirs if one[0] in ids)
