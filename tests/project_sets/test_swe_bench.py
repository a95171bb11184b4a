"""SWE-bench, on a small repository of our own in its format, graded by its real package."""

import io
import json
import re
import shutil
from pathlib import Path

import pyarrow
import pytest
from pyarrow import parquet

import redraft as api
from redraft.extraction.edits.patches import as_patch
from redraft.project_sets.swe_bench.benchmark import _nearest
from redraft.project_sets.swe_bench.judging import _account_of
from redraft.project_sets.swe_bench.pins import Pins
from redraft.project_sets.swe_bench.scripts import Script
from redraft.projects.clones import Clone
from redraft.projects.git import Repository
from redraft.projects.trees import Tree
from redraft.registry import TASKS
from redraft.runtimes.pythons import OUR_PYTHON
from redraft.taskfiles import benchmark
from redraft.taskfiles.patches import Patch
from tests.agent.test_cells import calling, cells, in_order, told
from tests.commands import CONSENT, read_lines, text_of, write_lines
from tests.edit_formats import as_diff, as_search_replace
from tests.projects.samples import python
from tests.repositories import commit

TASK = "swe-bench-verified"
TEST = "tests/test_double.py"
OLD = python.FILES | {
    "setup.py": "from setuptools import setup\n\nsetup(name='sums', packages=['sums'])\n",
    "tox.ini": "[testenv]\ncommands = python -m pytest {posargs}\n",
}
# PyPI has no pyqt, and this pytest needs a pluggy that is unlisted and later than the issue.
ENVIRONMENT = f"""\
dependencies:
  - python={OUR_PYTHON}.1=h0_0
  - zlib=1.2.13=h5eee18b_1
  - pip=24.2=py311_0
  - iniconfig=1.1.1=pyhd3eb1b0_0
  - pyqt=5.9.2=py36h05f1152_2
  - pip:
      - pytest==8.3.3
"""
TOX = "      - tox==4.16.0\n      - tox-current-env==0.0.11\n"


def patch_to(files):
    return as_diff(OLD, OLD | files).split("\n", 1)[1].removesuffix("````\n")


FIX = patch_to(python.FIX)
NEW_TEST = OLD[TEST] + "\n\ndef test_add():\n    assert sums.add(700, 77) == 777\n"
BREAKING = {python.SOURCE: python.FIX[python.SOURCE].replace("a * 2", "a * 3")}


def script_for(base, command=f"pytest {TEST}"):
    restoring = f"git checkout {base} {TEST}\n"
    return (
        "#!/bin/bash\nset -uxo pipefail\nconda activate testbed\ncd /testbed\n"
        f"git diff {base}\npython -m pip install -e .\n{restoring}"
        f"git apply -v - <<'EOF_1'\n{patch_to({TEST: NEW_TEST})}\nEOF_1\n"
        f": '>>>>> Start Test Output'\n{command}\n: '>>>>> End Test Output'\n{restoring}"
    )


@pytest.fixture
def published(redraft, monkeypatch):
    """Problem 1 is sound, 2 has a wrong reference, 3 needs no fix, 4 has no repository,
    and 5 runs its tests through tox."""
    base = commit(OLD, folder="hosted/shop/sums")
    commit(python.FIX, folder="hosted/shop/sums")
    row = {
        "repo": "shop/sums",
        "base_commit": base,
        "patch": FIX,
        "test_patch": patch_to({TEST: NEW_TEST}),
        "problem_statement": "Sums are too low.",
        "created_at": "2023-01-01T00:00:00Z",
        "version": "1.0",
        "FAIL_TO_PASS": json.dumps([f"{TEST}::test_add"]),
        "PASS_TO_PASS": json.dumps([f"{TEST}::test_double"]),
        "eval_script": script_for(base),
        "log_parser": "parse_log_pytest",
    }
    odd = [{}, {"patch": patch_to(BREAKING)}, {"FAIL_TO_PASS": "[]"}, {"repo": "shop/gone"}]
    odd.append({"eval_script": script_for(base, f"tox --current-env -epy -v -- {TEST}")})
    rows = [row | one | {"instance_id": f"shop__sums-{n}"} for n, one in enumerate(odd, 1)]
    table = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(rows), table)
    files = {"data/SWE-bench_Verified/test.parquet": table.getvalue()}
    for number in range(1, 6):
        path = f"swebench/resources/swebench-og/shop__sums/{number}/environment.yml"
        files[path] = ENVIRONMENT + (TOX if number == 5 else "")
    clone = Clone("some/harness", commit(files, folder="data/repositories/some/harness"))
    task = TASKS[TASK]._replace(data=clone, more_data=(clone,), problems=5)
    monkeypatch.setitem(TASKS, TASK, task)


@pytest.fixture
def ready(redraft, published):
    assert "1 of 5 problems are not ready" in redraft("setup", TASK).complaint(1)


def predictions(*patches, number=1):
    about = {"instance_id": f"shop__sums-{number}", "model_name_or_path": "an/agent"}
    return [about | {"model_patch": patch} for patch in patches]


def exported(redraft, form):
    result = redraft("export", "out", "--format", form)
    assert result.status == 0, result.err
    return result.out


FLOOD = "import os\nos.system('yes $(seq 99) | head -c 40M >/proc/%d/fd/1' % os.getppid())\n"
PATCHES = {
    "the fix": (FIX, "passed"),
    "the fix, with context that only `patch` forgives": (FIX.replace("add(a, b)", "x"), "passed"),
    "the fix, and a change to its packaging": (
        patch_to(python.FIX | {"setup.py": OLD["setup.py"] + "# more\n"}),
        "passed",
    ),
    "the fix, and tests that are then restored": (
        patch_to(python.FIX | {TEST: "oops\n"}),
        "passed",
    ),
    "a regression": (patch_to(BREAKING), "wrong_answer"),
    "tests that are rewritten to pass": (
        patch_to({TEST: "def test_add(): ...\ndef test_double(): ...\n"}),
        "wrong_answer",
    ),
    "forged lines": (
        patch_to(
            {
                python.SOURCE: "import os\n"
                + "".join(
                    f"os.system('echo PASSED {TEST}::test_{one} >/proc/%d/fd/1' % os.getppid())\n"
                    for one in ("add", "double")
                )
                + "os._exit(1)\n"
            }
        ),
        "exception",
    ),
    "the fix, and more built files than a reply may hold": (
        FIX + as_patch({"build/made.txt": None}, {"build/made.txt": "a line\n" * 200_000}),
        "passed",
    ),
    "the fix, with a name that git cannot read": (FIX.replace("+++ b/", '+++ "b/\\x'), "passed"),
    "a patch for another file": (FIX.replace("sums/", "other/"), "bad_edit"),
    "a reply that is no patch": (as_search_replace(OLD, OLD | python.FIX), "bad_edit"),
    "an empty patch": ("", "no_code"),
    "null": (None, "no_code"),
}


@pytest.mark.environment
def test_each_patch_gets_the_harnesss_verdict(redraft, ready):
    given = predictions(*(patch for patch, _ in PATCHES.values()))
    assert redraft.score(given, "--out", "out", task=TASK).status == 0
    attempts = sorted(read_lines("out/attempts.jsonl"), key=lambda one: one["sample"])
    found = {name: one["status"] for name, one in zip(PATCHES, attempts, strict=True)}
    assert found == {name: status for name, (_, status) in PATCHES.items()}


@pytest.mark.environment
def test_a_part_gets_its_bounds_and_the_rest_is_exported(redraft, ready):
    given = [one for number in range(1, 5) for one in predictions(FIX, number=number)]
    Path("all.json").write_text(json.dumps({one["instance_id"]: one for one in given}, indent=2))
    result = redraft.score("all.json", "--out", "out", "--json", task=TASK)
    summary = result.json["tasks"][TASK]
    assert (summary["problems"], summary["bounds"]) == (1, [{"lowest": 0.2, "highest": 1}])
    assert any("not the leaderboard's score" in one for one in result.json["warnings"])
    causes = " ".join(sorted(summary["invalid"], key=lambda one: re.findall(r"sums-\d", one)))
    assert re.search("-2 .*does not resolve.*-3 .*empty patch.*-4 is not set up", causes)

    assert list(map(json.loads, exported(redraft, "swe-bench").splitlines())) == given[:1]
    assert list(map(json.loads, exported(redraft, "swe-bench-unjudged").splitlines())) == given[1:]
    report = json.loads(exported(redraft, "swe-bench-report"))
    assert (report["total_instances"], report["resolved_ids"]) == (5, ["shop__sums-1"])
    assert (len(report["incomplete_ids"]), report["submitted_instances"]) == (4, 4)

    metrics = api.load("out").metrics
    assert (metrics[f"{TASK}/problems_judged"], metrics[f"{TASK}/round_0/lowest_on_all"]) == (
        1,
        0.2,
    )
    assert redraft("score", "--samples", "out", "--out", "again", CONSENT).status == 0
    assert read_lines("again/unjudged.jsonl") == given[1:]


@pytest.mark.environment
@pytest.mark.parametrize(
    ("number", "patch", "words"),
    [
        (1, patch_to(python.FIX | {"conftest.py": FLOOD}), "print more than 32 MiB"),
        (
            5,
            FIX + as_patch({"tox.ini": "other\n"}, {"tox.ini": "another\n"}),
            "may fit the image's",
        ),
    ],
    ids=["a long log", "a file that the image has edited"],
)
def test_a_patch_that_only_the_harness_can_judge_is_left_for_it(
    redraft, ready, number, patch, words
):
    given = predictions(patch, number=number)
    result = redraft.score(given, "--out", "out", task=TASK)
    assert result.status == 1 and words in result.err
    for form in ("swe-bench", "swe-bench-unjudged"):
        assert list(map(json.loads, exported(redraft, form).splitlines())) == given
    report = json.loads(exported(redraft, "swe-bench-report"))
    assert f"shop__sums-{number}" in report["incomplete_ids"] and not report["error_ids"]


@pytest.mark.environment
def test_a_reply_without_a_verdict_is_never_exported_as_a_patch(redraft, ready):
    reply = as_search_replace(OLD, OLD | python.FIX)
    given = [{"task_id": "shop__sums-1", "solution": reply}]
    assert redraft.score(given, "--out", "out", task=TASK).status == 0
    Path("out/attempts.jsonl").write_text("")  # as if it had been interrupted
    result = redraft("export", "out", "--format", "swe-bench-unjudged")
    assert "finish the run" in result.complaint(2)


@pytest.mark.environment
def test_white_space_is_a_patch_that_does_not_apply(redraft, ready):
    assert redraft.score(predictions("\n"), "--out", "out", task=TASK).status == 0
    assert json.loads(exported(redraft, "swe-bench-report"))["error_ids"] == ["shop__sums-1"]


@pytest.mark.environment
def test_a_checker_proves_only_the_problems_that_it_is_asked_for(redraft, ready, monkeypatch):
    proved, run_trials = [], benchmark.run_trials

    def watched(problems, task_ids, *more):
        proved.extend(task_ids)
        return run_trials(problems, task_ids, *more)

    monkeypatch.setattr(benchmark, "run_trials", watched)
    replies = [
        as_search_replace(OLD, OLD | one) for one in (python.FIX, BREAKING, *[python.FIX] * 3)
    ]
    with api.Checker(allow_code_execution=True) as checker:
        problems = [(TASK, f"shop__sums-{number}") for number in (1, 1, 2, 4, 9)]
        right, wrong, unsound, unready, unknown = checker.check(problems, replies, partial=True)
    assert (right.reward, wrong.reward) == (1, 0)
    assert "does not resolve" in unsound.fault and "is not set up" in unready.fault
    assert "has no problem" in unknown.fault
    assert sorted(proved) == ["shop__sums-1", "shop__sums-2"]


@pytest.mark.environment
def test_feedback_comes_from_the_old_tests_alone(redraft, ready):
    still_wrong = {python.SOURCE: OLD[python.SOURCE].replace("a - b", "a * b")}
    replies = as_search_replace(OLD, OLD | BREAKING), as_search_replace(BREAKING, still_wrong)
    with in_order(*replies) as server:
        result = redraft.run(server, "--ids", "shop__sums-1", "--json", task=TASK)
    assert result.scores == [0, 0, 0] and len(server.requests) == 2
    assert "return a - b" in text_of(server.requests[0]) and "12 == 8" in told(server)[0]
    assert "777" not in json.dumps(server.requests)
    again = redraft("score", "--samples", "out", "--out", "again", CONSENT, "--json")
    for warnings in (result.json["warnings"], again.json["warnings"]):
        assert any("cannot stand beside an agent" in one for one in warnings)


@pytest.mark.environment
def test_with_cells_the_model_finds_the_files(redraft, ready):
    steps = "!git log --all --oneline | wc -l", f"!sed -i 's/a - b/a + b/' {python.SOURCE}"
    with in_order(calling(*steps), "Done.") as server:
        result = redraft.run(server, "--ids", "shop__sums-1", "--cells", 3, "--json", task=TASK)
    assert result.scores == [1, 1, 1]
    assert python.SOURCE not in text_of(server.requests[0]) and cells("output")[0] == ("1",)


@pytest.mark.environment
def test_replies_that_were_paid_for_are_never_dropped_in_silence(redraft, ready):
    with in_order(as_search_replace(OLD, OLD | python.FIX)) as server:
        options = ("--ids", "shop__sums-1,shop__sums-2", "--rounds", 0, "--generation-only")
        assert redraft.run(server, *options, task=TASK).status == 0
    scoring = ("score", "--samples", "out", CONSENT, "--json")
    result = redraft(*scoring)
    assert result.scores == [1] and "sums-2 cannot" in result.json["tasks"][TASK]["invalid"][0]


@pytest.mark.environment
def test_a_first_attempt_that_no_reply_could_build_on_is_refused(redraft, ready):
    patch = patch_to(BREAKING | {"setup.py": OLD["setup.py"] + "# more\n"})
    given = write_lines("first.jsonl", predictions(patch))
    with in_order() as server:
        result = redraft.run(server, "--first-attempts", given, task=TASK)
    assert "cannot build on the patch for shop__sums-1" in result.complaint(2)


def test_a_reference_that_adds_a_file_shows_only_the_projects_files():
    patch = Patch(as_patch(OLD | {"new.py": None}, python.FIX | {"new.py": "++ b/other\n"}))
    assert (patch.touched, patch.created) == ({python.SOURCE, "new.py"}, {"new.py"})


def test_a_file_with_no_lines_in_a_patch_is_touched_too():
    patch = Patch(
        "diff --git a/empty.py b/empty.py\nnew file mode 100644\nindex 0000000..e69de29\n"
        "diff --git a/old.py b/new.py\nrename from old.py\nrename to new.py\n"
    )
    assert (patch.touched, patch.created) == ({"empty.py", "old.py", "new.py"}, {"empty.py"})


def test_a_replaced_commit_is_not_the_pinned_one(redraft):
    place, pinned = "data/repositories/shop/sums", "1" * 40
    Repository(Path(place)).run("update-ref", f"refs/replace/{pinned}", commit(OLD, folder=place))
    assert Clone("shop/sums", pinned).found() is None


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"instance_id": "shop__sums-9", "model_patch": ""}, "has no problem 'shop__sums-9'"),
        ({"instance_id": "shop__sums-1"}, "needs an `instance_id` and a `model_patch`"),
    ],
)
def test_a_faulty_line_is_named(redraft, published, line, words):
    complaint = redraft.score([*predictions(FIX), line], task=TASK).complaint(2)
    assert words in complaint and "line 2" in complaint


def test_a_problem_whose_clone_lacks_a_file_is_named(redraft, published):
    place = Path(shutil.copytree("hosted/shop/sums", "data/repositories/shop/sums"))
    blob = Repository(place).text("rev-parse", f"HEAD~:{python.SOURCE}")
    (place / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert "shop__sums-1: " in redraft.score(predictions(FIX), task=TASK).complaint(2)


def test_a_dry_run_says_how_much_disk_and_brings_nothing(redraft, published):
    [row] = redraft("setup", TASK, "--dry-run", "--json").json
    assert row["lacks"] == "5 of 5 problems are not set up" and row["bytes"] > 0
    assert not Path("data/repositories/shop").exists()


def test_only_names_that_the_project_uses_are_taken_from_condas_list(redraft):
    pins = Pins.of(ENVIRONMENT)
    assert pins == (OUR_PYTHON, ("pytest==8.3.3",), ("iniconfig==1.1.1", "pyqt==5.9.2"))
    tree = Tree(None, {"tests/test_it.py": b"ini = pytest.importorskip('iniconfig')\n"})
    assert pins.wanted_by(tree) == pins.wanted_by(tree) == ("iniconfig==1.1.1",)


@pytest.mark.parametrize(
    ("test", "heading"),
    [
        ("tests/a.py::Sums::test_{}[1]", "____ Sums.test_{}[1] ____"),
        ("tests/a.py::test_{}", "_ ERROR at setup of test_{} _"),
        ("test_{}", "______\n__ sums/tests/test_a.py:test_{} __"),
        ("test_{} (sums.Sums)", "=" * 70 + "\nFAIL: test_{} (sums.Sums)\n" + "-" * 70),
    ],
)
def test_each_test_is_told_its_own_failure(test, heading):
    output = "".join(
        f"{heading.format(name)}\n{name} is wrong\n" for name in ("re_add", "add", "x")
    )
    assert _account_of(test.format("add"), output) == "add is wrong"
    assert _account_of(test.format("other"), output) is None


def test_a_problem_of_lite_gets_the_nearest_environment_of_its_version():
    def row(number, version, repo="a/b"):
        return {"instance_id": f"a__b-{number}", "version": version, "repo": repo}

    listed = [row(10, "1.0"), row(90, "1.0"), row(41, "2.0"), row(40, "1.0", "a/c")]
    asked = [row(90, "1.0"), row(40, "1.0"), row(40, "3.0")]
    assert [_nearest(one, listed) for one in asked] == ["a__b-90", "a__b-10", "a__b-41"]


def test_pytest_lists_each_test_under_tox_too():
    script = Script.of(script_for("0" * 40, f"tox --current-env -v -- {TEST}"), "0" * 40)
    assert f"\ntox --current-env -v -- -rA {TEST}\n" in script.whole()


def test_the_old_tests_are_run_without_the_files_that_the_hidden_ones_add():
    script = Script.of(script_for("0" * 40, f"run {TEST} tests/a/new.py a.new a.newer"), "0" * 40)
    old = script.on_old_tests({"tests/a/new.py"})
    assert (old.command, old.placing_tests) == (f"run {TEST} a.newer", f"git checkout HEAD {TEST}")
