"""Tasks whose project is judged by its own command. That is a shell script here."""

import json
import pickle
from pathlib import Path
from uuid import uuid4

import pytest

import redraft as package
from redraft.projects.git import Repository
from redraft.projects.patterns import matching
from redraft.sandbox.base import SandboxUnavailable
from redraft.suites.projects.command import Command
from redraft.taskfiles import placeholder, proving
from redraft.templates import Templates
from tests.agent.test_cells import in_order, told
from tests.commands import text_of
from tests.edit_formats import as_diff, as_search_replace
from tests.repositories import commit, git, put
from tests.taskfiles.tasks import ADD, check, checked, load, statuses, write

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


def task_of(*rows, path="t.jsonl"):
    Path(path).write_text("\n".join(json.dumps(ROW | row) for row in rows))
    return path


@pytest.fixture
def folder(redraft):
    put(OLD | NEW | {"fix.patch": PATCH})
    return {"canonical_patch": "fix.patch"}


@pytest.fixture
def history(redraft):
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


def test_a_run_is_refined_resumed_and_exported(redraft, form):
    task = task_of(form)
    mended = as_search_replace({"src/sums.sh": "add() { echo $(($1 + $2)); }\n"}, FIXED)
    with in_order(BREAKING, mended) as server:
        assert redraft.run(server, "--rounds", 1, "--json", task=task).scores == [0, 1]
        assert redraft.run(server, "--rounds", 1, "--json", task=task).scores == [0, 1]
    assert len(server.requests) == 2 and "A regression" in told(server)[0]
    prompt = text_of(server.requests[0])
    assert f"src/sums.sh\n```bash\n{BEFORE['src/sums.sh']}```" in prompt and "777" not in prompt
    assert redraft("export", "out", "--format", "patch", "--out", "patches").status == 0
    assert "+add() { echo $(($1 + $2)); }" in Path("patches/sum.patch").read_text()


def test_check_lists_what_counts_and_runs_the_reference_only_to_prove_it(
    redraft, folder, monkeypatch
):
    answers, run = [], Command.run
    monkeypatch.setattr(Command, "run", lambda *given: answers.append(given[1]) or run(*given))
    monkeypatch.setattr(proving, "PROGRESS_SECONDS", 0.01)
    put({"tests/offline.sh": f"is downloads no yes # {uuid4()}\n"})
    result = check(redraft, task_of(folder))
    assert "sum: 1 test must turn green, and 1 must stay so\n" in result.out
    assert "left out: downloads fails either way" in result.out
    assert "0 of 1 done, waiting for sum" in result.err
    assert sum(bool(answer.files) for answer in answers) == 3
    assert check(redraft, "t.jsonl", "--json").json["projects"]["t"]["sum"] == {
        "must_turn_green": ["adds"],
        "must_stay_green": ["doubles"],
        "left_out": {"downloads": "fails either way"},
        "warnings": [],
    }
    assert sum(bool(answer.files) for answer in answers) == 4  # the proof was kept


@pytest.mark.parametrize(
    ("prompt", "flag"),
    [
        (placeholder.PROMPT, "is still the placeholder"),
        ("It should be `add() {echo $(($1+$2));}`.", "quotes the fix: add() { echo $(($1 + $2))"),
        ("The fault is in `add() { echo $(($1 - $2)); }`.", None),
    ],
)
def test_check_flags_a_prompt(redraft, folder, prompt, flag):
    warnings = check(redraft, task_of(folder | {"prompt": prompt}), "--json").json["warnings"]
    flags = [one for one in warnings if "the prompt of sum" in one]
    assert [flag in one for one in flags] == ([True] if flag else [])


def test_only_the_visible_command_is_quoted(redraft, folder):
    task = task_of(folder | {"visible_test_command": "sh run-tests"})
    wrong = as_search_replace(BEFORE, {"src/sums.sh": BEFORE["src/sums.sh"].replace("-", "*")})
    attempts = checked(redraft, task, ("sum", wrong), ("sum", BREAKING), ("sum", RIGHT))
    assert [one["failure"].get("hidden", False) for one in attempts[:2]] == [True, False]
    assert statuses(attempts)[2] == "passed"


def test_a_project_that_is_not_shown_needs_cells(redraft, folder):
    task = task_of(folder | {"show": [], "edit": "src/sums.sh"})
    with in_order() as server:
        assert "needs --cells" in redraft.run(server, task=task).complaint(2)
    assert not server.requests
    benchmark = load(task)
    assert "sums.sh" not in benchmark.prompt(benchmark.problems["sum"], "chat", Templates())


KEPT = [".babelrc", ".cargo/config.toml", ".mvn/jvm.config", ".env.example", ".npmrc", ".gitignore"]
LEFT = [".env", ".env.local", "web/node_modules/a/index.js", "venv/pyvenv.cfg", "venv/lib/a.py"]
LEFT += ["target/CACHEDIR.TAG", "runs/a/replies.jsonl", "src/sums.sh.orig", "made/a.o", "a.log"]


@pytest.mark.parametrize("has_git", [True, False])
def test_what_a_folder_keeps(redraft, folder, has_git):
    put(dict.fromkeys([*KEPT, *LEFT], "") | {".gitignore": "made/\n*.log\n"})
    put({"web/.npmrc": "//host/:_authToken=secret\n", "notes/solved.txt": FIXED["src/sums.sh"]})
    put({"tests/other.sh": "", "other.patch": PATCH.replace("$1 + $2", "$2 + $1")})
    Path("p/lib").symlink_to("src")
    if has_git:
        git("init", "--quiet")
    other = {"task_id": "other", "test_files": "tests/oth*", "canonical_patch": "other.patch"}
    task = task_of(folder | {"root": "."}, other | {"root": "."}, path="p/t.jsonl")
    assert sorted(tree_of(task)) == sorted([*OLD, *KEPT, "lib"])


def test_the_data_hash_follows_the_project_and_not_its_place(redraft, form):
    first = load(task_of(form)).data_hash
    Path("p").rename("moved")
    assert load(task_of(form | {"root": "moved"})).data_hash == first
    Path("moved").rename("p")
    put({"p.swp": "", "tests/new.sh": "is adds 1 1\n"})
    assert (load(task_of(form)).data_hash == first) == ("commit" in form)
    assert load(task_of(form | {"timeout": 10})).data_hash != load(task_of(form)).data_hash


def test_a_commit_may_create_and_delete_files_in_a_bare_repository(redraft, history):
    Path("p/tests/new.sh").unlink()
    more = {"src/[more].sh": "half() { echo $(($1 / 2)); }\n"}
    more["src/sums.sh"] = FIXED["src/sums.sh"] + '. "src/[more].sh"\n'
    last = commit(more | {"tests/half.sh": 'is halves "$(half 8)" 4\n'})
    git("clone", "--quiet", "--bare", ".", "../bare.git")
    task = task_of({"root": "bare.git", "commit": last[:8], "test_files": "tests"})
    [review] = check(redraft, task, "--json").json["projects"]["t"].values()
    assert (review["must_turn_green"], review["must_stay_green"]) == (["halves"], ["doubles"])
    assert "tests/new.sh" in tree_of(task) and "tests/half.sh" not in tree_of(task)


def test_git_is_asked_only_about_the_rows_that_are_chosen(redraft, history, monkeypatch):
    asked, run = [], Repository.run
    monkeypatch.setattr(
        Repository, "run", lambda *given, **more: asked.append(given) or run(*given, **more)
    )
    task = task_of(*(history | {"task_id": f"sum-{number}"} for number in range(200)))
    assert "1 of 1 reference" in check(redraft, task, "--ids", "sum-7").out
    assert 0 < len(asked) < 30


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"test_files": None}, "they pass before any edit"),
        ({"test_command": "true"}, "an exit status of 0 is not enough"),
        ({"test_command": "sleep 5", "timeout": 0.2}, "raise timeout"),
        ({"test_files": "tests/nwe.sh"}, "has no tests/nwe.sh"),
        ({"commit": "0" * 40}, "there is no commit"),
        ({"commit": "HEAD~1"}, "has no parent"),
        ({"edit": "lib/**"}, "lib/**"),
        ({"edit": "NEWS"}, "its reference turns no test green"),
        ({"edit": None}, "edit is empty"),
        ({"context": "tests/new.sh"}, "holds hidden tests"),
        ({"python": 3.10}, 'write it as "3.10"'),
        ({"environment": ".venv"}, "there is no virtual environment"),
        ({"docker_image": "mine", "python": "3.9"}, "cannot go with python"),
        ({"pytest": "tests"}, "pytest does not apply"),
        ({"test_command": None, "test_comand": "make"}, "did you mean test_command?"),
    ],
)
def test_a_row_that_cannot_be_judged_is_refused_or_skipped(redraft, history, columns, words):
    task = task_of(history | columns | {"task_id": "bad"}, history)
    complaint = check(redraft, task).complaint(2)
    assert "t.jsonl, line 1" in complaint and words in complaint
    samples = [{"task_id": task_id, "solution": RIGHT} for task_id in ("bad", "sum")]
    assert redraft.score(samples, "--skip-invalid", "--json", task=task).scores == [1]


def test_a_fault_of_the_sandbox_is_not_the_rows(redraft, folder, monkeypatch):
    def fail(*_):
        raise SandboxUnavailable("it has gone")

    monkeypatch.setattr(Command, "run", fail)
    put({"unproved": str(uuid4())})
    result = check(redraft, task_of(folder), "--skip-invalid")
    assert "it has gone" in result.complaint(1) and "Left out" not in result.err


def test_a_version_in_yaml_keeps_its_zero(redraft, folder):
    write({"t.yaml": f"python: 3.10\ntasks: [{json.dumps(ROW)}]"})
    assert load("t.yaml")._problems.row("sum").python == "3.10"


def test_a_problems_folder_may_be_its_project(redraft, folder):
    columns = {name: ROW[name] for name in ("edit", "test_command", "test_report", "test_files")}
    put({"task.yaml": json.dumps(columns | folder), "prompt.md": "Mend it.", "test_a.py": ""})
    assert sorted(tree_of("p", "p")) == sorted([*OLD, "test_a.py"])


def test_other_rows_may_have_columns_of_these_names(redraft):
    Path("plain.jsonl").write_text(json.dumps(ADD))
    theirs = {"commit": "abc", "environment": "gym", "python": 3.1, "test_command": "make"}
    Path("t.jsonl").write_text(json.dumps(ADD | theirs | {"show": [], "test_file": "a"}))
    assert load("t.jsonl").data_hash == load("plain.jsonl").data_hash


def test_a_row_in_memory_is_read_again_once_it_has_changed(redraft, folder):
    put({"data/large.txt": "x" * 1_000_000})
    assert len(pickle.dumps(load(task_of(folder)).problems["sum"])) < 20_000
    with package.Checker(allow_code_execution=True, workers=1) as checker:
        right, breaking = checker.check([ROW | folder] * 2, [RIGHT, BREAKING])
        assert (right.passed, breaking.passed) == (True, False)
        put({"tests/old.sh": ""})
        assert checker.check([ROW | folder], [BREAKING])[0].passed


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        (".", "a.c s/[x].c s/b.c s/d/.e.c s/x.c"),
        ("s", "s/[x].c s/b.c s/d/.e.c s/x.c"),
        ("*.c", "a.c"),
        ("s/**/*e.c", "s/d/.e.c"),
        ("**/[a-b].?", "a.c s/b.c"),
        ("s/[!b].c", "s/x.c"),
        ("s/[x].c", "s/[x].c"),
        ("s/[[]x].c", "s/[x].c"),
        ("s/[", ""),
    ],
)
def test_patterns(pattern, found):
    assert matching({"a.c", "s/b.c", "s/x.c", "s/[x].c", "s/d/.e.c"}, [pattern]) == found.split()
