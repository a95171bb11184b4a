"""`redraft init --commit`: commits of a real repository, as problems."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.taskfiles.tasks import check, load, write
from tests.taskfiles.test_edits import PROJECT, TAX, TESTS, TOTAL


def commit(files, message):
    write({f"repo/{name}": text.encode() for name, text in files.items()})
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", message]):
        subprocess.run(["git", *command], cwd="repo", check=True, env={"PATH": os.environ["PATH"]})


@pytest.fixture
def init(redraft):
    """Runs the command for some revisions of a repository: a beginning, and then two fixes."""
    commit(PROJECT | {"tests/test_shop.py": ""}, "Begin")
    new = {"shop/empty.py": "NOTHING = 0\n", "CHANGES.md": "Use sum."}
    commit(TAX | TOTAL | new | {"tests/test_shop.py": TESTS}, "Use sum: not max\n\n- {and tax")
    test = "from shop.empty import NOTHING\ndef test_it(): assert NOTHING is None\n"
    commit({"shop/empty.py": "NOTHING = None\n", "tests/test_empty.py": test}, "Use None")

    def run(*revisions):
        flags = [part for revision in revisions for part in ("--commit", revision)]
        return redraft("init", "--repository", "repo", *flags)

    return run


def test_each_commit_becomes_a_proved_problem(redraft, init):
    assert init("HEAD~", "HEAD").status == 0
    result = check(redraft, "my-tasks")
    assert "2 of 2 reference solutions pass" in result.out, result.err


def test_a_later_command_adds_to_the_task(init):
    assert [init("HEAD~").status, init("HEAD").status] == [0, 0]
    assert len(load("my-tasks").problems) == 2


def test_only_a_comment_gives_the_fix_away(init):
    init("HEAD~")
    [problem] = load("my-tasks").problems.values()
    assert "# Use sum: not max" in Path("my-tasks/tasks.yaml").read_text()
    assert "max(map" in problem.prompt and "sum" not in problem.prompt
    assert not list(Path("my-tasks").rglob("CHANGES.md"))


@pytest.mark.parametrize(
    ("revisions", "said"),
    [(["HEAD", "HEAD~2"], "no parent"), (["HEAD", "HEAD~0"], "twice"), ([], "needs --commit")],
)
def test_nothing_is_written_unless_every_commit_serves(init, revisions, said):
    assert said in init(*revisions).complaint(2)
    assert not Path("my-tasks").exists()
