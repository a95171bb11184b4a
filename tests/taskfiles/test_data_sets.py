"""Data sets as people have them: their formats, their shapes and their faulty rows."""

import csv
import json
from pathlib import Path

import pandas
import pytest
from pyarrow import Table, parquet

from redraft.registry import TASKS
from redraft.taskfiles import problems, proving
from tests.commands import CONSENT, fenced, read_lines, write_lines
from tests.server import ScriptedServer
from tests.taskfiles.tasks import ADD, check, checked, load, statuses

ASSERTS = [
    {
        "question": f'Multiply by {n}, "quoted";\nand é.',
        "code": f"def times(x):\r\n    return x * {n}",
        "test_list": [f"assert times(2) == {2 * n}", f"assert times('a') == {'a' * n!r}"],
    }
    for n in (2, 3)
]
COLUMNS = "prompt=question,test=test_list,canonical_solution=code"


def as_spreadsheet(encoding, **dialect):
    def save(rows, path):
        with open(path, "w", encoding=encoding, newline="") as file:
            writer = csv.DictWriter(file, rows[0], **dialect)
            writer.writeheader()
            for row in [*rows, {}]:
                writer.writerow(
                    {k: json.dumps(v) if type(v) is list else v for k, v in row.items()}
                )

    return save


def by_way_of_parquet(rows, path):
    """Its lists are then NumPy's arrays, which print with no commas."""
    Table.from_pylist(rows).to_pandas().to_csv(path)


def by_datasets(rows, path):
    import datasets

    splits = {"train": rows[:1], "test": rows}
    saved = datasets.DatasetDict({k: datasets.Dataset.from_list(v) for k, v in splits.items()})
    saved.save_to_disk(path, num_shards={"train": 1, "test": 2})


FORMATS = {
    "rows.jsonl": lambda rows, path: write_lines(path, rows),
    "rows.parquet": lambda rows, path: parquet.write_table(Table.from_pylist(rows), path),
    "pandas.csv": lambda rows, path: pandas.DataFrame(rows).to_csv(path),
    "pandas.tsv.gz": lambda rows, path: pandas.DataFrame(rows).to_csv(path, sep="\t"),
    "numpy.csv": by_way_of_parquet,
    "excel.CSV": as_spreadsheet("utf-8-sig"),
    "european.csv": as_spreadsheet("utf-8-sig", delimiter=";"),
    "unicode.txt": as_spreadsheet("utf-16", delimiter="\t"),
    "saved": by_datasets,
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_problems(tmp_path, name):
    FORMATS[name](ASSERTS, str(tmp_path / name))
    saved = load(tmp_path / name, COLUMNS)
    assert [(id, one.entry_point) for id, one in saved.problems.items()] == [
        ("0", "times"),
        ("1", "times"),
    ]
    assert saved.data_hash == load(write_lines(tmp_path / "t.jsonl", ASSERTS), COLUMNS).data_hash


def test_a_run_remembers_its_columns_and_its_trials(redraft, monkeypatch):
    options = ("--columns", COLUMNS, "--feedback-tests", "visible", "--json")
    write_lines("t.jsonl", ASSERTS)
    with ScriptedServer(lambda request: fenced("def times(x): return 4")) as server:
        assert redraft.run(server, *options, task="t.jsonl").scores == [0, 0, 0]
        assert len(server.requests) == 1 + 3  # the first assert is the visible one
        monkeypatch.setattr(proving, "Check", None)
        assert redraft.run(server, *options, task="t.jsonl").scores == [0, 0, 0]
    assert redraft("score", "--samples", "out", CONSENT).status == 0
    assert "has no column query" in check(
        redraft, "t.jsonl", "--columns", "prompt=query"
    ).complaint(2)
    assert "our name first" in check(redraft, "t.jsonl", "--columns", "code=test").complaint(2)


def pairs(*texts):
    return {"input": list(texts[::2]), "output": list(texts[1::2])}


DIVISOR = "def check(stdin, expected, actual):\n    return int(stdin) % int(actual) == 0"
SHAPES = {
    "APPS": (
        {"input_output": json.dumps({"inputs": ["6\n"], "outputs": ["2\n"]})},
        "print(2)",
        "print(3)",
    ),
    "calls": (
        {"input_output": {"fn_name": "f", "inputs": [[1, 2]], "outputs": [[3]]}},
        "class Solution:\n    def f(self, a, b): return a + b",
        "def f(a, b): return a",
    ),
    "contests": (
        {
            "public_tests": pairs("1", "1"),
            "private_tests": pairs("2", "2"),
            "generated_tests": pairs(),
        },
        "print(input())",
        "print(1)",
    ),
    "checker": (
        {"cases": [{"stdin": "6", "stdout": "2"}], "checker": DIVISOR},
        "print(3)",
        "print('x')",
    ),
    "tolerance": ({"cases": [{"stdout": "1.00"}], "tolerance": 0.02}, "print(1.01)", "print(1.03)"),
    "case": ({"cases": [{"stdout": "YES"}], "ignore_case": True}, "print('Yes')", "print('No')"),
    "private tests beside cases": (
        {"cases": [{"stdin": "1", "stdout": "1"}], "private_tests": pairs("2", "2")},
        "print(input())",
        "print(1)",
    ),
    "input_output beside a test": (
        {
            "test": "assert f(1) == 1",
            "input_output": {"fn_name": "f", "inputs": [[2]], "outputs": [2]},
        },
        "def f(x): return x",
        "def f(x): return 1",
    ),
    "set-up beside a script": (
        {"test_setup_code": "TWO = 2", "test": "assert f(TWO) == TWO"},
        "def f(x): return x",
        "def f(x): return 1",
    ),
}


def test_the_shapes_that_data_sets_have(redraft):
    rows = [{"task_id": name, "prompt": "Solve it."} | row for name, (row, *_) in SHAPES.items()]
    answers = [(name, fenced(code)) for name, (_, *codes) in SHAPES.items() for code in codes]
    attempts = checked(redraft, write_lines("t.jsonl", rows), *answers)
    assert statuses(attempts) == ["passed", "wrong_answer"] * len(SHAPES)


def test_bad_rows_are_listed_or_skipped(redraft):
    wrong = ADD | {"task_id": "wrong", "canonical_solution": "    return 0\n"}
    rows = [ADD, ADD | {"task_id": "bare", "test": ""}, wrong, ADD | {"task_id": "last"}, ADD]
    lines = list(map(json.dumps, rows))
    Path("t.jsonl").write_text("\n".join([*lines[:2], '{"task_id": "cut",', *lines[2:]]))
    result = check(redraft, "t.jsonl", "--json")
    assert "one of 3 rows" in result.complaint(2)
    assert [row["task_id"] for row in result.json["invalid"]] == ["bare", None, "Own/0"]
    assert result.err.splitlines()[:3] == [row["cause"] for row in result.json["invalid"]]

    answers = [{"task_id": row["task_id"], "solution": "def add(a, b): return 5"} for row in rows]
    result = redraft.score(answers, "--skip-invalid", "--json", task="t.jsonl")
    [task] = result.json["tasks"].values()
    assert (result.scores, task["problems"], task["of"], task["skipped"]) == ([1], 2, 6, 4)
    assert "left out 4 of its rows" in result.json["warnings"][-1]
    assert "line 4: the reference of wrong fails" in result.err


def test_rows_that_wait_on_disk_mean_the_same(redraft, monkeypatch):
    functions = ADD | {"task_id": "f", "test": "def test_it(): assert add(1, 1) == 2"}
    path = write_lines("t.jsonl", [ADD, functions])
    in_memory = load(path)
    monkeypatch.setattr(problems, "MAX_BYTES_KEPT", 0)
    assert load(path).data_hash == in_memory.data_hash
    answers = [
        (id, fenced(f"def add(a, b): return a {op} b")) for id in ("Own/0", "f") for op in "+-"
    ]
    assert statuses(checked(redraft, path, *answers)) == ["passed", "wrong_answer"] * 2


@pytest.mark.shared
@pytest.mark.parametrize(
    ("task", "columns", "name"),
    [
        ("mbpp", "prompt=text,test=test_list", "excel.CSV"),
        ("apps-introductory", "task_id=problem_id,prompt=question", "rows.parquet"),
    ],
)
def test_a_bundled_tasks_rows_give_its_verdicts(redraft, task, columns, name):
    FORMATS[name](read_lines(TASKS[task].data.path)[:30], name)
    answers = [
        {"task_id": id, "solution": fenced(code)}
        for id, one in list(TASKS[task].load().problems.items())[:30]
        for code in (one.reference, one.reference.replace("1", "2"))
    ]
    assert redraft.score(answers, "--out", "bundled", task=task).status == 0
    assert redraft.score(answers, "--out", "own", "--columns", columns, task=name).status == 0
    bundled, own = (
        {(a["task_id"], a["sample"]): a["status"] for a in read_lines(f"{out}/attempts.jsonl")}
        for out in ("bundled", "own")
    )
    assert own == bundled and {"passed", "wrong_answer"} <= set(own.values())
