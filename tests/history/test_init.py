"""`redraft init --history` and `--commit`, on small repositories."""

from pathlib import Path

import pytest
import yaml

from redraft.history.proving import Prover
from redraft.runtimes.compilers import Compiler
from tests.commands import CONSENT
from tests.needs import require
from tests.projects.samples import cpp, go, javascript, python, rust
from tests.projects.trying import toolsets_of
from tests.repositories import commit, git
from tests.server import ScriptedServer
from tests.taskfiles.tasks import check

TASK = "tasks/tasks.yaml"
HALVING = {
    "sums/halves.py": "def half(number):\n    return number / 2\n",
    "tests/test_half.py": "from sums.halves import half\ndef test_half(): assert half(1)\n",
}


@pytest.fixture
def commits(redraft):
    """The ids by what each is, from the oldest."""
    hashes = {
        "first": commit(python.FILES),
        "fix": commit(python.FIX | python.TESTS, "Add, and do not subtract (#7)\n\nFixes #6"),
        "notes": commit({"README.md": "Sums.\n"}),
        "untested": commit({"sums/more.py": "MORE = 1\n"}),
        "idle": commit(
            {"sums/more.py": "MORE = 2\n", "tests/test_more.py": "def test_it(): ...\n"}
        ),
        "quoting": commit(HALVING, "Offer halves\n\nreturn number / 2"),
    }
    return {name: one[:10] for name, one in hashes.items()}


def init(redraft, *options):
    return redraft("init", "tasks", "--repository", "p", *options)


def from_history(redraft, *options):
    result = init(redraft, "--history", "main", CONSENT, "--json", *options)
    assert result.status == 0, result.err
    return result.json


def prompts():
    return {row["task_id"]: row["prompt"] for row in yaml.safe_load(Path(TASK).read_text())}


def test_each_commit_is_a_proved_task_or_has_a_reason(redraft, commits):
    made = from_history(redraft)
    reasons = {one["commit"][:10]: one["reason"] for one in made["passed_over"]}
    assert reasons == {
        commits["idle"]: "its tests cannot fail: they pass before any edit",
        commits["untested"]: "it changes no test",
        commits["notes"]: "it changes no source",
        commits["first"]: "it has no parent here, so there is no code before it",
    }
    assert prompts() == {
        commits["quoting"]: "Offer halves",
        commits["fix"]: "Add, and do not subtract",
    }
    Path("p").rename("gone")
    assert "2 of 2 reference solutions pass" in check(redraft, TASK).out
    assert len(list(Path("tasks").glob("*/objects/pack/*.pack"))) == 1


def test_a_second_command_goes_on_and_keeps_the_users_words(redraft, commits, monkeypatch):
    assert len(from_history(redraft, "--limit", 1)["tasks"]) == 1
    Path(TASK).write_text(Path(TASK).read_text().replace("Offer halves", "My own words"))
    assert [one["new"] for one in from_history(redraft)["tasks"]] == [False, True]
    assert prompts()[commits["quoting"]] == "My own words"
    monkeypatch.setattr(Prover, "fetch", lambda *_: pytest.fail("a commit was tried again"))
    assert len(from_history(redraft)["tasks"]) == 2


def test_a_run_goes_on_once_tasks_have_been_added(redraft, commits):
    with ScriptedServer(lambda request: "No edit.") as server:
        for limit in (1, 2):
            from_history(redraft, "--limit", limit)
            result = redraft.run(server, "--rounds", 0, "--json", task=TASK)
            assert result.json["tasks"]["tasks"]["problems"] == len(server.requests) == limit


def test_a_model_drafts_each_prompt_once(redraft, commits):
    with ScriptedServer(lambda request: "Sums come out too low.") as server:
        for _ in range(2):
            from_history(redraft, "--model", "m", "--base-url", server.url)
    assert list(prompts().values()) == ["Sums come out too low."] * 2
    assert len(server.requests) == 2


def test_a_pull_request_is_one_task_and_a_reverted_fix_is_none(redraft):
    commit(python.FILES)
    git("switch", "--quiet", "--create", "branch")
    commit(python.TESTS, "Show that sums are too low")
    commit(python.FIX, "Add")
    git("switch", "--quiet", "main")
    git("merge", "--quiet", "--no-ff", "--message", "Merge branch 'branch'", "branch")
    merge = git("rev-parse", "HEAD")[:10]
    commit(HALVING)
    git("revert", "--no-edit", "HEAD")
    from_history(redraft)
    assert prompts() == {merge: "Show that sums are too low\n\nAdd"}


def test_named_commits_are_added_all_or_none(redraft, commits):
    named = ("--commit", commits["fix"], "--commit")
    assert "it changes no test" in init(redraft, *named, commits["untested"]).complaint(2)
    assert not Path(TASK).exists()
    assert init(redraft, *named, commits["quoting"]).status == 0
    assert "2 of 2 reference solutions pass" in check(redraft, TASK).out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--history", "main"], "--allow-code-execution"),
        (["--history", "no..such", CONSENT], "has no range no..such"),
        (["--history", "main", "--commit", "main", CONSENT], "and not both"),
    ],
)
def test_flags_that_cannot_serve(redraft, commits, options, words):
    assert words in init(redraft, *options).complaint(2)


@pytest.mark.toolchain
@pytest.mark.parametrize("sample", [cpp, go, javascript, rust], ids=lambda one: one.SOURCE)
def test_the_command_of_another_language_is_found(redraft, sample):
    needed = (
        one for each in toolsets_of(sample.FILES, sample.COMMAND) for one in each.dependencies
    )
    require(*(one for one in needed if isinstance(one, Compiler)))
    commit(sample.FILES)
    commit(sample.FIX | sample.TESTS)
    [task] = from_history(redraft)["tasks"]
    assert task["whole_suite"]
    assert "1 test must turn green, and 1 must stay so" in check(redraft, TASK).out
