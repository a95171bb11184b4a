"""The reader of rows, on files as people save them."""

import gzip
import json
import subprocess
import sys
from datetime import datetime

import openpyxl
import pytest

from redraft.data.files import WebFile, digest, new_hash
from redraft.data.places import MAX_DEPTH, Place, placed_row, readable
from redraft.data.rows import read_rows
from redraft.errors import InputError
from tests.conftest import ROOT

COLUMNS = ("task_id", "prompt", "test", "language")
TABLE = 'task_id,prompt,test\na,"One, two\n# three",x\nb,,y\n'
ROWS = [
    {"task_id": "a", "prompt": "One, two\n# three", "test": "x"},
    {"task_id": "b", "prompt": "", "test": "y"},
]


def rows_of(path, text=None):
    if text is not None:
        path.write_text(text, "utf-8")
    return [readable(row) for row in read_rows(path, COLUMNS)]


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for title, lines in sheets.items():
        sheet = workbook.create_sheet(title)
        for line in lines:
            sheet.append(line)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    "above",
    [
        "My tasks\n",
        "My tasks,,\n,,\n",
        "Tasks; first, second, third, and fourth draft\n\n",
        'A 5" title\n',
        "# columns: task_id, prompt, test, language\n# another comment\n",
        "Language,Python\nExported,2024-01-02\n",
        "sep=,\n",
    ],
)
def test_lines_above_a_heading_are_passed_over(tmp_path, above):
    rows = rows_of(tmp_path / "t.csv", above + TABLE)
    assert rows == ROWS
    assert rows[0].place.line == above.count("\n") + 2


def test_the_separator_is_the_headings_and_not_the_titles(tmp_path):
    text = "Tasks, new, for March\nTask ID;Prompt\na;b, c\n"
    assert rows_of(tmp_path / "t.csv", text) == [{"Task ID": "a", "Prompt": "b, c"}]


def test_a_line_of_a_cell_is_never_taken_for_the_heading(tmp_path):
    prompt = "Return\ntask_id, prompt, test, language\n"
    text = f'prompt,test\n"{prompt}",x\n'
    assert rows_of(tmp_path / "t.csv", text) == [{"prompt": prompt, "test": "x"}]


def test_a_heading_of_unknown_names_is_found_below_a_title(tmp_path):
    assert rows_of(tmp_path / "t.csv", "Title\nq,a\n1,2\n") == [{"q": "1", "a": "2"}]


def test_a_short_row_has_empty_cells(tmp_path):
    assert rows_of(tmp_path / "t.csv", "prompt,test\na\n") == [{"prompt": "a", "test": ""}]


def test_tables_that_were_joined_give_all_their_rows(tmp_path):
    assert rows_of(tmp_path / "t.csv", TABLE + TABLE) == ROWS + ROWS


def test_a_workbook_gives_the_rows_of_the_sheet_that_has_the_columns(tmp_path):
    table = [["My tasks"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)]
    rows = rows_of(save_workbook(tmp_path / "t.xlsx", Notes=[["By", "us"]], Tasks=table))
    assert rows == ROWS
    assert str(rows[0].place).endswith("t.xlsx, row 4")


def test_a_workbooks_cells_are_text_as_in_a_csv_file(tmp_path):
    table = [["task_id", "prompt", "n", "day"], [7, "a_x000D_\nb", 2.5, datetime(2024, 1, 2)]]
    [row] = rows_of(save_workbook(tmp_path / "t.xlsx", Tasks=table))
    assert row == {"task_id": "7", "prompt": "a\r\nb", "n": "2.5", "day": "2024-01-02"}


def test_a_second_sheet_of_rows_is_not_dropped(tmp_path):
    table = [["prompt", "test"], ["a", "b"]]
    with pytest.raises(InputError, match="has rows in the sheets Easy, Hard"):
        rows_of(save_workbook(tmp_path / "t.xlsx", Easy=table, Hard=table))


def test_a_cell_that_excel_cut_off_is_refused(tmp_path):
    table = [["prompt", "test"], ["a", "x" * 32_767]]
    with pytest.raises(InputError, match="row 2: test has 32,767 characters"):
        rows_of(save_workbook(tmp_path / "t.xlsx", Tasks=table))


def test_a_bad_line_of_json_lines_does_not_end_the_file(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": 1}\n{"a": \n{"a": 3,}\n{"a": 4}\n')
    first, second, third, fourth = read_rows(tmp_path / "t.jsonl")
    assert (first, fourth, fourth.place.line) == ({"a": 1}, {"a": 4}, 4)
    assert "line 2: not JSON" in str(second)
    assert "line 3: not JSON" in str(third)


def test_a_bad_row_of_an_indented_array_ends_the_file(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps(ROWS, indent=2).replace('"x"', "x"))
    with pytest.raises(InputError, match="at line 5"):
        list(read_rows(tmp_path / "t.json"))


def test_rows_that_share_a_line_are_told_apart(tmp_path):
    rows = rows_of(tmp_path / "t.json", json.dumps(ROWS))
    assert str(rows[1].place).endswith("t.json, item 2")


def nested(depth):
    return '{"a": %s}' % ("[" * (depth - 1) + "]" * (depth - 1))


@pytest.mark.parametrize("name", ["t.jsonl", "t.yaml"])
def test_a_row_may_be_nested_up_to_the_limit(tmp_path, name):
    assert rows_of(tmp_path / name, nested(MAX_DEPTH)) == [json.loads(nested(MAX_DEPTH))]


@pytest.mark.parametrize("name", ["t.jsonl", "t.yaml"])
@pytest.mark.parametrize("depth", [MAX_DEPTH + 2, 600, 100_000])
def test_a_deeper_row_names_the_limit(tmp_path, name, depth):
    with pytest.raises(InputError, match="line 1: this is nested over 200 deep"):
        rows_of(tmp_path / name, nested(depth))


def test_aliases_cannot_nest_a_value_past_the_limit(tmp_path):
    text = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 600))
    with pytest.raises(InputError, match="nested over 200 deep"):
        rows_of(tmp_path / "t.yaml", text)


def test_a_row_in_memory_that_holds_itself_names_the_limit(tmp_path):
    row = {}
    row["cases"] = [row]
    with pytest.raises(InputError, match="nested over 200 deep"):
        placed_row(row, Place(tmp_path))


def test_a_row_that_does_not_fit_in_memory_gets_one_line(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": [%s[]]}' % ("[]," * 12_000_000))
    command = f"ulimit -v 500000; exec {sys.executable} {ROOT}/run.py setup t.jsonl"
    result = subprocess.run(["sh", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert "more memory than the 488 MiB" in line


def test_a_data_files_hash_is_that_of_its_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("REDRAFT_DATA", str(tmp_path))
    content = '{"a": "é"}\r\n\n'.encode() * 20_000
    (tmp_path / "t.jsonl.gz").write_bytes(gzip.compress(content))
    found = new_hash()
    rows = list(WebFile("t.jsonl.gz", url="").read_rows(found))
    assert rows == [{"a": "é"}] * 20_000
    assert found.hexdigest() == digest(content)
