"""Task files as people save them, and the complaints about faulty ones."""

import gzip
import json
from pathlib import Path

import pytest
import yaml

from redraft.data.plain_yaml import read_yaml, typed
from redraft.data.text import MAX_BYTES
from redraft.errors import InputError
from redraft.registry import select_tasks
from tests.taskfiles.tasks import ADD, write

ROWS = [ADD | {"prompt": "# é\n" + ADD["prompt"]}, ADD | {"task_id": "010"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
YAML = yaml.safe_dump(ROWS, allow_unicode=True, default_style="|").replace("|-\n    010", "010")
SAVED = {
    "bom.jsonl": LINES.encode("utf-8-sig"),
    "powershell.jsonl": LINES.replace("\n", "\r\n").encode("utf-16"),
    "gaps.jsonl": ("\n" + LINES.replace("\n", " \n\n")).encode(),
    "joined.jsonl": LINES.replace("\n", "\n\ufeff").encode(),
    "inner-crlf.jsonl": LINES.replace("\\n", "\\r\\n").encode(),
    "extra.jsonl": LINES.replace('{"', '{"difficulty": 3, "files": null, "').encode(),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
    "array.json": json.dumps(ROWS, indent=2).encode(),
    "notepad.YAML": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "headings.yml": YAML.replace("task_id", "Task-ID").encode(),
    "documents.yaml": yaml.safe_dump_all(ROWS).encode(),
    "shared.yaml": yaml.safe_dump(
        ADD
        | {"prompt": None, "tasks": [{k: row[k] for k in ("task_id", "prompt")} for row in ROWS]}
    ).encode(),
}
PROBLEM = "- task_id: a\n  prompt: Write f.\n  entry_point: f\n"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 30)
)


def load(path):
    [task] = select_tasks([str(path)])
    return task.load()


def without(column):
    return json.dumps({name: value for name, value in ADD.items() if name != column})


@pytest.mark.parametrize("name", SAVED)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, name):
    write({tmp_path / "clean.jsonl": LINES.encode(), tmp_path / name: SAVED[name]})
    clean, saved = load(tmp_path / "clean.jsonl"), load(tmp_path / name)
    assert list(saved.problems) == ["Own/0", "010"]
    assert saved.data_hash == clean.data_hash


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        *(
            ("t.jsonl", f"{LINES}\n{without(column)}", f"line 4: the column {column} is missing")
            for column in ("task_id", "prompt", "entry_point", "test")
        ),
        ("t.jsonl", LINES + json.dumps(ADD), "line 3: the task_id Own/0 is used twice"),
        ("t.jsonl", LINES[:-9], "line 2: not JSON"),
        ("t.jsonl", LINES.encode("cp1252"), "line 1: this is not UTF-8"),
        ("t.jsonl", "\n", "holds no problems"),
        ("t.jsonl", '{"a": ' * 100_000, "line 1: this is nested over 200 deep"),
        ("t.jsonl.gz", gzip.compress(b" " * MAX_BYTES, 1) * 9, "may take 256 MiB at most"),
        ("t.yaml.gz", gzip.compress(b" " * (MAX_BYTES + 1), 1), "larger than 32 MiB"),
        ("t.xlsx", "PK", "as an Excel workbook"),
        ("t.xls", "PK", "an old Excel workbook, a format that is not supported"),
        ("t.parquet", "PAR1", "may be damaged"),
        ("t.csv", 'prompt,test\na,"b\n', "line 2: a quote is not closed"),
        ("t.csv", "prompt,test\na,b,c\n", "line 2: the row has 3 cells"),
        ("t.csv", "test,test\n", "line 1: test heads two columns"),
        ("t.csv", "prompt\né".encode("cp1252"), "line 2: this is not UTF-8"),
        ("t.csv", "question,tests_of\na,b\nc,d", "which of these are ours: question, tests_of"),
        ("t.yaml", PROBLEM + "  test: assert f(\n", "line 4: test is not valid Python"),
        ("t.yaml", PROBLEM + "  tests: assert f()\n", "line 4: unknown column tests; did you"),
        ("t.yaml", PROBLEM + "  test: a\n  hidden_tests: b\n", "line 5: unknown column"),
        ("t.yaml", PROBLEM + "  test: a\n  test: b\n", "line 5: test is set twice"),
        ("t.yaml", PROBLEM + "\ttest: a\n", "line 4: not YAML"),
        ("t.yaml", PROBLEM + "  test: !!python/name:os.getcwd\n", "line 4: tags such as"),
        ("t.yaml", PROBLEM + "  test: a\n  language: cobol\n", "line 5: language should be one"),
        ("t.yaml", PROBLEM + "  test: a\n  timeout: soon\n", "line 5: timeout should be"),
        ("t.yaml", PROBLEM + "  test: a\n  requirements: [-e .]\n", "line 5: -e . should be a"),
        ("t.yaml", PROBLEM + "  pytest: test_f.py\n", "line 4: there is no test_f.py"),
        ("t.yaml", PROBLEM + "  pytest: ../test_f.py\n", "line 4: ../test_f.py lies outside"),
        ("t.yaml", PROBLEM + "  cases:\n  - {args: [1]}\n", "line 5: case 1 should have args"),
        ("t.yaml", PROBLEM + "  cases:\n  - {args: 1, returns: 1}\n", "line 5: case 1: args"),
        ("t.yaml", PROBLEM + "  cases:\n  - {given: [1], result: 1}\n", "line 5: case 1 has"),
        ("t.yaml", PROBLEM + "  cases:\n  - {args: [010], returns: 1}\n", "number or text"),
        ("t.yaml", PROBLEM + "  cases:\n  - {args: [(1, 2)], returns: 1}\n", "a tuple"),
        ("t.yaml", PROBLEM + "  cases:\n  - args: []\n    returns: (1, 2)\n", "a tuple"),
        ("t.yaml", PROBLEM.replace(": a", ":\xa0a"), "no-break spaces"),
        ("t.yaml", BOMB, "over 1,000,000 values"),
        ("t.yaml", "a: &a [*a]", "names no anchor"),
        ("t.yaml", "[" * 600 + "]" * 600, "nested over 200 deep"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_fault_is_named_with_its_file_and_line(tmp_path, name, text, said):
    write({tmp_path / name: text if isinstance(text, bytes) else text.encode()})
    with pytest.raises(InputError) as raised:
        load(tmp_path / name)
    assert str(raised.value).removeprefix("cannot read ").startswith(str(tmp_path / name))
    assert said in str(raised.value)


def test_yaml_guesses_no_types():
    text = "[no, On, 12:30, 2024-01-02, 1e3, -4, '7', None, True, ~, {1: a, y: .inf}]"
    assert repr(typed(read_yaml(text, Path())[0])) == repr(
        ["no", "On", "12:30", "2024-01-02", 1e3, -4, "7", None, True, None, {1: "a", "y": 1e999}]
    )


def test_a_file_never_takes_the_name_of_another_task(tmp_path):
    write({tmp_path / name: LINES for name in ("mbpp.jsonl", "a/t.jsonl", "b/t.jsonl")})
    assert load(tmp_path / "mbpp.jsonl").name == "own-mbpp"
    with pytest.raises(InputError, match="the same name, t; rename"):
        select_tasks([str(tmp_path / "a/t.jsonl"), str(tmp_path / "b/t.jsonl")])
    with pytest.raises(InputError, match="there is no task file"):
        select_tasks(["gone.yaml"])
