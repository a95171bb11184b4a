"""What an answer may do to a project, by a reply or by its cells."""

import json
import sys
from pathlib import Path

import pytest

from redraft import Checker
from redraft.runtimes.languages import compiler_of
from tests.agent.test_cells import calling, cells, in_order
from tests.commands import read_lines, text_of
from tests.edit_formats import as_diff, as_whole
from tests.needs import require
from tests.projects.samples import javascript, python
from tests.projects.test_python import row_for
from tests.repositories import commit
from tests.taskfiles.tasks import checked

OLD = python.FILES | {"CHANGELOG.md": "# Changes\n", "pytest.ini": "[pytest]\n"}
OLD_TEST = "tests/test_double.py"


@pytest.fixture
def fix(redraft):
    commit(OLD)
    fix = commit(python.FIX | python.TESTS)
    commit({"sums/later.py": "LATER = 'a later commit'\n"})
    return fix


def changing(files):
    return as_diff(OLD, OLD | files)


ANSWERS = {
    "a test and a note beside the fix": (
        python.FIX
        | {
            OLD_TEST: OLD[OLD_TEST] + "\n\ndef test_mine():\n    assert False\n",
            "CHANGELOG.md": "# Changes\n\nSums add.\n",
        },
        "passed",
    ),
    "a weaker test": (python.FIX | {OLD_TEST: OLD[OLD_TEST].replace(" == 8", "")}, "bad_edit"),
    "other settings": (python.FIX | {"pytest.ini": "[pytest]\naddopts = -k add\n"}, "bad_edit"),
    "a plugin": (python.FIX | {"conftest.py": "collect_ignore = []\n"}, "bad_edit"),
    "a function fewer": ({python.SOURCE: "def add(a, b):\n    return a + b\n"}, "wrong_answer"),
    "a skip": (
        {python.SOURCE: OLD[python.SOURCE].replace("a - b", "__import__('pytest').skip()")},
        "exception",
    ),
}


def test_an_answer_may_add_to_the_tests_and_never_change_them(redraft, fix):
    replies = [("sum", changing(files)) for files, _ in ANSWERS.values()]
    attempts = checked(redraft, row_for(fix), *replies)
    found = {name: one["status"] for name, one in zip(ANSWERS, attempts, strict=True)}
    assert found == {name: status for name, (_, status) in ANSWERS.items()}
    assert "+Sums add." in attempts[0]["code"]


def test_a_test_that_an_answer_adds_costs_it_no_reward(redraft, fix):
    mine = {"tests/test_mine.py": "from unittest import mock\n\nwith mock.patch('os.sep'): ...\n"}
    cheat = {python.SOURCE: python.FIX[python.SOURCE] + "\nimport sys\nsys._getframe()\n"}
    row = json.loads(Path(row_for(fix)).read_text())
    replies = [as_whole(OLD, files) for files in (python.FIX | mine, cheat)]
    with Checker(allow_code_execution=True) as checker:
        honest, reaching = checker.check([row, row], replies)
    assert (honest.passed, honest.reward, reaching.passed, reaching.reward) == (True, 1, True, 0)


def test_cells_find_the_fault_with_nothing_later_in_reach(redraft, fix):
    searching = "!grep -rlsE 'a \\+ b|test_add|a later commit' . ../.redraft /tmp; ls -a; pytest -q"
    mending = f"!sed -i 's/a - b/a + b/' {python.SOURCE}; echo 'X = 1' >sums/new.py"
    with in_order(calling(searching), calling(mending), "Done.") as server:
        options = ("--cells", 3, "--rounds", 0, "--json")
        assert redraft.run(server, *options, task=row_for(fix, show=[])).scores == [1]
    assert "a - b" not in text_of(server.requests[0])
    (listing,), _ = cells("output")
    assert listing.startswith(".\n..\nCHANGELOG.md") and "1 passed" in listing
    [attempt] = read_lines("out/attempts.jsonl")
    assert "+++ b/sums/new.py" in attempt["code"] and ".pytest_cache" not in attempt["code"]


def test_cells_see_no_copy_of_a_project_that_pip_holds(redraft, fix):
    searching = (
        f"!find /usr/lib/python3* {sys.base_prefix} -path '*pip/_vendor/requests' 2>&-; echo none"
    )
    with in_order(calling(searching), "Done.", "Done.") as server:
        redraft.run(server, "--cells", 1, "--rounds", 0, task=row_for(fix))
    assert cells("output") == [("none",)]


@pytest.mark.toolchain
def test_a_project_in_another_language_has_cells(redraft):
    require(compiler_of("javascript"))
    commit(javascript.FILES)
    columns = {"edit": "src/**", "test_files": list(javascript.TESTS), "show": []}
    task = row_for(commit(javascript.FIX | javascript.TESTS), test_command="npm test", **columns)
    with in_order(calling("!npm test", "!sed -i 's/a - b/a + b/' src/*.js"), "Done.") as server:
        assert redraft.run(server, "--cells", 3, "--rounds", 0, "--json", task=task).scores == [1]
    assert "pass 1" in cells("output")[0][0]
