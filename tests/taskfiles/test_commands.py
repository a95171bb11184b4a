"""Tasks whose project is judged by its own command. That is a shell script here."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.edit_formats import as_diff, as_search_replace
from tests.taskfiles.tasks import check, checked, load, statuses, write

BEFORE = {"src/sums.sh": "add() { echo $(($1 - $2)); }\n\ndouble() { echo $(($1 * 2)); }\n"}
FIXED = {"src/sums.sh": BEFORE["src/sums.sh"].replace("-", "+")}
RUNNER = """\
. src/sums.sh
is() {
  [ "$2" = "$3" ] && fault= || fault="<failure message='got $2'/>"
  echo "<testcase name='$1'>$fault</testcase>"
}
{ echo '<testsuite>'; for file in tests/*.sh; do . $file; done; echo '</testsuite>'; } > report.xml
! grep -q failure report.xml
"""
OLD = BEFORE | {"run-tests": RUNNER, "tests/old.sh": 'is doubles "$(double 4)" 8\n'}
NEW = {"tests/new.sh": 'is adds "$(add 700 77)" 777\n'}
PATCH = as_diff(BEFORE, FIXED).split("\n", 1)[1].removesuffix("````\n")
ROW = {"task_id": "sum", "prompt": "Sums are too low.", "root": "p", "edit": "src/**"}
ROW |= {"test_command": "sh run-tests", "test_report": "report.xml", "test_files": "tests/new.sh"}
RIGHT = as_search_replace(BEFORE, FIXED)
BREAKING = as_search_replace(BEFORE, {"src/sums.sh": "add() { echo $(($1 + $2)); }\n"})


def git(*arguments):
    who = ("-c", "user.name=a", "-c", "user.email=a@example.com")
    done = subprocess.run(["git", *who, "-C", "p", *arguments], check=True, capture_output=True)
    return done.stdout.decode().strip()


def put(files):
    write({f"p/{name}": text.encode() for name, text in files.items()})


def commit(files):
    put(files)
    git("add", "--all")
    git("commit", "--quiet", "--message", "A change")
    return git("rev-parse", "HEAD")


def task_of(*rows, path="t.jsonl"):
    Path(path).write_text("\n".join(json.dumps(ROW | row) for row in rows))
    return path


@pytest.fixture
def folder(redraft):
    put(OLD | NEW | {"fix.patch": PATCH})
    return {"canonical_patch": "fix.patch"}


@pytest.fixture
def history(redraft):
    Path("p").mkdir()
    git("init", "--quiet")
    commit(OLD)
    return {"commit": commit(FIXED | NEW | {"NEWS": "Sums add.\n"})}


@pytest.fixture(params=["folder", "history"])
def form(request):
    return request.getfixturevalue(request.param)


def tree_of(task, task_id="sum"):
    return load(task).problems[task_id].suite.stages[0].suite.runner.project.tree


def test_an_answer_must_turn_the_new_test_green_and_keep_the_old(redraft, form):
    task = task_of(form)
    assert "1 of 1 reference solutions pass" in check(redraft, task).out
    quitting = as_search_replace(BEFORE, {"src/sums.sh": "exit 0\n"})
    attempts = checked(redraft, task, *(("sum", one) for one in (RIGHT, BREAKING, quitting)))
    assert statuses(attempts) == ["passed", "wrong_answer", "exception"]
    assert "passed before the edits: doubles" in attempts[1]["failure"]["error"]
    assert sorted(tree_of(task)) == sorted(OLD)
