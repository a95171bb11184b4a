"""Which of a problem's files a model's cells may see."""

import pytest

from redraft.errors import InputError
from tests.commands import write_lines
from tests.taskfiles.tasks import load, write

SOURCE = {
    "shop/__init__.py": "",
    "shop/tax.py": "from .rates import table\ndef taxed(price):\n    return price\n",
    "shop/api.py": "from shop.tax import taxed\n",
    "shop/rates/__init__.py": "",
    "shop/rates/table.py": "PATH = 'rates.csv'\n",
    "shop/rates/rates.csv": "20",
}
TESTS = """\
import pytest
from expected import TABLE
from helpers import close
from shop.api import taxed
from oracle import slow_taxed
ANSWERS = open("answers.json")
@pytest.mark.visible
def test_shown(): assert close(taxed(100), open("example.txt"))
def test_hidden(): assert taxed(1) == TABLE == ANSWERS == slow_taxed(1) == f"golden/{1}.txt"
"""
FOLDERS = ["tests", "checks", "qa/unit", "shop/checks", "shop/rates/checks"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_project(tests):
    """Every file that holds a hidden value says SECRET."""
    write(SOURCE)
    write({
        "README.md": "The shop.",
        "answers.json": "SECRET",
        "oracle.py": "SECRET",
        "golden/1.txt": "SECRET",
        f"{tests}/test_tax.py": TESTS,
        f"{tests}/expected.py": "SECRET",
        f"{tests}/data/unnamed.json": "SECRET",
        f"{tests}/helpers.py": "def close(a, b): ...",
        f"{tests}/example.txt": "120",
    })  # fmt: skip


def problem_of(**columns):
    row = {"prompt": "Tax is not as expected; see the data.", "files": "."} | columns
    [problem] = load(write_lines("t.jsonl", [row])).problems.values()
    return problem


def secrets_in(files):
    return [name for name, content in files.items() if b"SECRET" in content]


@pytest.mark.parametrize("named", ["", "/test_tax.py"])
@pytest.mark.parametrize("tests", FOLDERS)
def test_a_project_is_shown_with_only_what_its_visible_tests_use(tests, named):
    write_project(tests)
    files = problem_of(edit="shop/tax.py", pytest=tests + named).workspace().files
    of_visible_tests = {f"{tests}/{name}" for name in ("test_tax.py", "helpers.py", "example.txt")}
    assert set(files) == {*SOURCE, "README.md", *of_visible_tests}
    assert b"test_hidden" not in files[f"{tests}/test_tax.py"]


@pytest.mark.parametrize("tests", FOLDERS)
def test_a_package_is_shown_without_its_tests_files(tests):
    write_project(tests)
    files = problem_of(replace="shop/tax.py::taxed", pytest=tests).workspace().files
    assert set(files) == set(SOURCE)


@pytest.mark.parametrize("tests", FOLDERS)
def test_a_word_in_the_prompt_does_not_show_a_file_of_the_tests(tests):
    write_project(tests)
    assert not secrets_in(problem_of(entry_point="f", pytest=tests).workspace().files)


def test_a_prompt_can_hand_over_data_by_its_whole_path():
    write_project("checks")
    prompt = "Write f, which reads checks/example.txt and README.md."
    files = problem_of(prompt=prompt, entry_point="f", pytest="checks").workspace().files
    assert set(files) == {"checks/example.txt", "README.md"}


def test_a_pattern_passes_over_the_folder_that_pytest_is_given():
    write_project("shop/checks")
    edits = problem_of(edit="shop/**/*.py", pytest="shop/checks").kind
    assert set(edits.files) == {name for name in SOURCE if name.endswith(".py")}


def test_a_pattern_over_the_whole_project_may_not_take_a_tests_neighbours():
    write_project("checks")
    with pytest.raises(InputError, match=r"checks/expected\.py, which lies beside the tests"):
        problem_of(edit="**/*.py", pytest="checks/test_tax.py")


def test_a_visible_test_in_the_row_runs_without_the_files_of_hidden_ones():
    write({"test_hidden.py": "def test_it(): assert False"})
    problem = problem_of(visible_test="def test_it(): assert f()", pytest="test_hidden.py")
    visible, hidden = problem.suite.stages
    assert "test_hidden.py" in hidden.suite.files.keys() - visible.suite.files.keys()
