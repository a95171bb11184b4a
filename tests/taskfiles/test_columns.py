"""What a user writes in a column of ours is used or refused, and never dropped."""

import csv
import json
from datetime import date
from pathlib import Path

import pytest
import yaml
from pyarrow import Table, parquet

import redraft as package
from redraft.errors import InputError
from tests.commands import fenced, write_lines
from tests.taskfiles.samples import FILES, ROWS
from tests.taskfiles.tasks import ADD, check, checked, load, statuses, write

PROGRAM = {"task_id": "p", "prompt": "Print 2.", "cases": [{"stdin": "1", "stdout": "2"}]}
EDIT = ROWS["edit"] | {"task_id": "e"}
REPLACE = ROWS["method"] | {"task_id": "r"}
CHECKER = "def check(stdin, expected, actual):\n    return True"

# A sound row, a column that spoils it, and what the user is told.
SPOILT = [
    (PROGRAM, {"checker": "Ann"}, "checker should be Python that defines check(stdin"),
    (PROGRAM, {"checker": "def check(expected, actual): return True"}, "checker should be"),
    (PROGRAM, {"checker": "def check(a, b, c, d): return True"}, "checker should be"),
    (PROGRAM, {"checker": "def check(a, b, c) return True"}, "checker should be"),
    (PROGRAM, {"tolerance": "5%"}, "tolerance should be a valid number"),
    (PROGRAM, {"tolerance": 5}, "tolerance should be less than or equal to 1"),
    (PROGRAM, {"tolerance": True}, "tolerance should be a"),
    (PROGRAM, {"timeout": True}, "timeout should be a"),
    (PROGRAM, {"ignore_case": "sometimes"}, "ignore_case should be a valid boolean"),
    (PROGRAM, {"private_tests": "none"}, "private_tests should have input and output"),
    (PROGRAM, {"input_output": "none"}, "input_output should be JSON"),
    (PROGRAM, {"starter_code": "import sys"}, "starter_code goes with input_output"),
    (PROGRAM, {"test_imports": ["import sys"]}, "test_imports goes with a test"),
    (PROGRAM, {"entry_point": "main"}, "entry_point does not apply to a program"),
    (PROGRAM, {"test": "assert main() == 2"}, "a script has nothing to call"),
    (PROGRAM, {"checkers": CHECKER}, "did you mean checker?"),
    (PROGRAM | {"checker": CHECKER}, {"tolerance": 0.1}, "tolerance cannot go with a checker"),
    (ADD, {"checker": CHECKER}, "checker does not apply to a function"),
    (ADD, {"tolerance": 0.1}, "tolerance does not apply to a function"),
    (ADD, {"context": "words.txt"}, "context does not apply to a function"),
    (ADD, {"canonical_patch": "fix.patch"}, "canonical_patch does not apply to a function"),
    (ADD, {"edit": "shop/prices.py"}, "does not apply to a row with edit"),
    (ADD, {"edits": "shop/prices.py"}, "did you mean edit?"),
    (ADD, {"hidden_tests": "assert add(1, 1) == 2"}, "did you mean test?"),
    (EDIT, {"canonical_solution": "x = 1"}, "canonical_solution does not apply to a row with edit"),
    (EDIT, {"replace": "shop/prices.py"}, "replace does not apply to a row with edit"),
    (REPLACE, {"public_tests": [{"input": "1", "output": "2"}]}, "public_tests does not apply"),
    (REPLACE, {"entry_point": "other"}, "entry_point should be total"),
]


def as_csv(rows, path):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()})


FORMATS = {
    "t.jsonl": lambda rows, path: write_lines(path, rows),
    "t.yaml": lambda rows, path: Path(path).write_text(yaml.safe_dump(rows)),
    "t.csv": as_csv,
    "t.parquet": lambda rows, path: parquet.write_table(Table.from_pylist(rows), path),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(FILES)


def complaint(row, path="t.jsonl", columns=""):
    FORMATS[path]([row], path)
    with pytest.raises(InputError) as raised:
        load(path, columns)
    return str(raised.value)


@pytest.mark.parametrize("path", FORMATS)
@pytest.mark.parametrize(("row", "spoiler", "said"), SPOILT)
def test_a_column_that_cannot_be_used_is_refused_in_every_format(path, row, spoiler, said):
    assert said in complaint(row | spoiler, path)


def test_such_a_column_is_a_fault_through_the_checker():
    rows = [row | spoiler for row, spoiler, _ in SPOILT]
    with package.Checker(allow_code_execution=True, workers=1) as checker:
        outcomes = checker.check(rows, ["print(2)"] * len(rows))
    for outcome, (_, _, said) in zip(outcomes, SPOILT, strict=True):
        assert said in outcome.fault


@pytest.mark.parametrize(("row", "spoiler", "said"), SPOILT)
def test_columns_can_say_that_one_is_not_ours(row, spoiler, said):
    [name] = spoiler
    disowned = load(write_lines("with.jsonl", [row | spoiler]), f"{name}=")
    assert disowned.data_hash == load(write_lines("without.jsonl", [row])).data_hash


@pytest.mark.parametrize("path", FORMATS)
def test_empty_columns_of_another_kind_do_no_harm(path):
    FORMATS[path]([ADD | {"edit": [], "context": [], "checker": "", "cases": []}], path)
    assert load(path).data_hash == load(write_lines("plain.jsonl", [ADD])).data_hash


def test_a_lookalike_of_a_column_that_could_not_apply_is_the_users_own():
    assert list(load(write_lines("t.jsonl", [ADD | {"content": "Add."}])).problems) == ["Own/0"]


@pytest.mark.parametrize(
    ("path", "columns", "said"),
    [
        ("t.parquet", {"cases": [{"args": [1], "returns": date.min}]}, "should be plain data"),
        ("t.csv", {"cases": f'[{{"args": [{"9" * 5000}], "returns": 1}}]'}, "over 4,300 digits"),
        ("t.jsonl", {"cases": [5]}, "cases should be a list of args and returns"),
        ("t.jsonl", {"files": "a**b"}, "a**b is no path or pattern"),
        ("t.jsonl", {"pytest": "a**b"}, "a**b is no path or pattern"),
        ("t.jsonl", {"root": "~absent/a", "files": "b"}, "there is no b"),
    ],
    ids=["date", "long number", "case", "files", "pytest", "root"],
)
def test_a_value_that_could_not_be_judged_is_refused(path, columns, said):
    assert said in complaint(ADD | columns, path)


def test_two_spellings_of_one_column_are_refused():
    assert "test and Test both mean test" in complaint(ADD | {"Test": "assert add(1, 1) == 2"})


def test_a_column_cannot_be_renamed_twice():
    assert "names test twice" in complaint(ADD | {"more": "x"}, columns="test=test,test=more")


@pytest.mark.parametrize("path", FORMATS)
@pytest.mark.parametrize("column", ["task_id", "prompt", "entry_point", "test"])
def test_an_empty_column_is_not_called_missing(path, column):
    assert f"the column {column} is empty" in complaint(ADD | {column: ""}, path)


def test_an_empty_column_is_named_as_the_file_names_it():
    row = {"question": " ", "test": "assert f()"}
    assert "the column question is empty" in complaint(row, columns="prompt=question")


def test_an_edit_task_whose_test_says_solution_is_still_one(redraft):
    write({"tests/test_prices.py": FILES["tests/test_prices.py"] + "KEY = 'solution'\n"})
    [attempt] = checked(redraft, write_lines("t.jsonl", [EDIT]), ("e", FILES["fix.patch"]))
    assert attempt["status"] == "passed" and attempt["labels"]["edits"]


def test_input_output_gets_the_default_timeout():
    [problem] = load(write_lines("t.jsonl", [ROWS["apps"]])).problems.values()
    assert [stage.suite.seconds for stage in problem.suite.stages] == [10]


def test_a_file_never_takes_a_bundled_tasks_name():
    assert load(write_lines("livecodebench.jsonl", [ADD])).name == "own-livecodebench"


@pytest.mark.parametrize("column", ["task_id", "prompt", "test", "canonical_solution", "groups"])
def test_a_lone_surrogate_is_named(redraft, column):
    Path("t.jsonl").write_text(json.dumps(ADD | {column: ADD.get(column, "") + "# \ud83d"}))
    said = check(redraft, "t.jsonl").complaint(2)
    assert f"{column} holds the lone surrogate '\\ud83d'" in said


def test_a_row_with_a_lone_surrogate_can_be_skipped(redraft):
    rows = [ADD, ADD | {"task_id": "\ud83d"}, ADD | {"task_id": "b", "pytest": "\ud83d"}]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert check(redraft, "t.jsonl", "--skip-invalid", "--json").status == 0


def sum_of(terms):
    return " + ".join(["1"] * terms)


@pytest.mark.parametrize(("opening", "terms"), [("", 200), ("", 400), ("def test_it(): ", 200)])
def test_a_long_sum_gets_a_verdict(redraft, opening, terms):
    row = ADD | {
        "test": f"{opening}assert add({terms - 1}, 1) == {sum_of(terms)}",
        "canonical_solution": f"N = {sum_of(200)}\ndef add(a, b): return a + b",
    }
    answers = [("Own/0", fenced(f"def add(a, b): return a {sign} b")) for sign in "+-"]
    attempts = checked(redraft, write_lines("t.jsonl", [row]), *answers)
    assert statuses(attempts) == ["passed", "wrong_answer"]


@pytest.mark.parametrize(
    "columns",
    [
        {"test": f"assert add(1, 1) < {sum_of(20_000)}"},
        {"test": f"def test_it(): assert add(1, 1) < {sum_of(600)}", "canonical_solution": ""},
        {"canonical_solution": f"N = {sum_of(400)}\ndef add(a, b): return a + b"},
    ],
    ids=["test", "pytest", "reference"],
)
def test_python_that_is_too_deep_to_read_names_the_limit(redraft, columns):
    said = check(redraft, write_lines("t.jsonl", [ADD | columns])).complaint(2)
    assert "the limit is 200 levels" in said


def nested_case(depth):
    value = "[" * depth + "]" * depth
    return f'[{{"args": [{value}], "returns": {value}}}]'


@pytest.mark.parametrize("path", ["t.jsonl", "t.csv"])
@pytest.mark.parametrize("depth", [600, 5000])
def test_a_case_that_is_too_deep_names_the_limit(path, depth):
    row = {"prompt": "Write f.", "entry_point": "f", "cases": nested_case(depth)}
    assert "nested over 200 deep" in complaint(row, path)


def test_a_case_within_the_limit_gets_a_verdict(redraft):
    row = {"prompt": "Write f.", "entry_point": "f", "cases": json.loads(nested_case(190))}
    answers = [("0", "def f(x): return x"), ("0", "def f(x): return [x]")]
    attempts = checked(redraft, write_lines("t.jsonl", [row]), *answers)
    assert statuses(attempts) == ["passed", "wrong_answer"]


@pytest.mark.parametrize(
    "shared", [{"tolerance": 0.1}, {"ignore_case": True}, {"checker": CHECKER}]
)
def test_a_shared_column_goes_to_the_problems_that_it_applies_to(shared):
    write({"shared.yaml": json.dumps(shared | {"tasks": [ADD, PROGRAM]})})
    write({"own.yaml": json.dumps([ADD, PROGRAM | shared])})
    assert load("shared.yaml").data_hash == load("own.yaml").data_hash


def test_a_shared_column_that_applies_to_no_problem_is_refused():
    write({"t.yaml": json.dumps({"tolerance": 0.1, "tasks": [ADD]})})
    with pytest.raises(InputError, match="tolerance does not apply to a function"):
        load("t.yaml")


def test_shared_tests_are_never_passed_over():
    tests = {"public_tests": [{"input": "1", "output": "2"}]}
    write(FILES | {"t.yaml": json.dumps(tests | {"tasks": [PROGRAM, REPLACE]})})
    with pytest.raises(InputError, match="public_tests does not apply"):
        load("t.yaml")
