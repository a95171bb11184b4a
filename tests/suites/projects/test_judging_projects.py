"""Which tests an answer must pass, and what counts as having passed them."""

from itertools import cycle

import pytest

from redraft.projects.project import Project
from redraft.projects.trees import Tree
from redraft.records import Answer, Failure, Status
from redraft.suites.projects.command import Command
from redraft.suites.projects.proving import TooSlow, Unsound, prove
from redraft.suites.projects.runs import Observed
from redraft.suites.projects.suite import ProjectSuite

CODE = "add() { echo $(($1 - $2)); }\nneg() { echo $((-$1)); }\nmul() { echo 0; }\n"
FIXED = CODE.replace("$1 - $2", "$1 + $2")
TESTS = b"""
. ./code.sh
expect() {
    printf '<testcase classname="t" name="%s">' "$1"
    got=$($2); [ "$got" = "$3" ] || { printf '<failure message="got %s"/>' "$got"; status=1; }
    echo '</testcase>'
}
{ echo '<testsuite>'; expect add 'add 1 2' 3; expect more 'add 2 2' 4; expect neg 'neg 1' -1
  MORE
  echo '</testsuite>'; } > out.xml
exit $status
"""
STALE = b'<testsuite><testcase classname="t" name="add"/><testcase classname="t" name="more"/>'
STALE += b'<testcase classname="t" name="neg"/></testsuite>'


@pytest.fixture(autouse=True)
def no_earlier_proofs(sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def command(tmp_path, more=b":", line="sh tests.sh", code=CODE):
    tree = Tree(None, {"code.sh": code.encode(), "out.xml": STALE, "name": bytes(tmp_path)})
    return Command(Project(tree), line, {"tests.sh": TESTS.replace(b"MORE", more)}, "out.xml")


def edit(code, **more):
    return Answer(files={"code.sh": code, **more})


def suite_of(runner, sandbox, reference=FIXED):
    return ProjectSuite(runner, prove(runner, reference and edit(reference), sandbox, runs=1))


def test_only_a_fix_that_keeps_the_rest_and_is_seen_to_pass_passes(sandbox, tmp_path):
    suite = suite_of(command(tmp_path), sandbox)
    assert len(suite.proof.to_fix) == 2
    assert len(suite.proof.to_keep) == 1

    def check(answer):
        return suite.check(answer, sandbox, partial=True)

    assert check(edit(FIXED)).passed
    assert check(edit(CODE + "add() { echo 3; }")).score == 0.5
    broke = check(edit(FIXED.replace("neg()", "gone()")))
    assert (broke.score, broke.regressed) == (0, True)
    assert "A regression" in broke.failure.error
    assert "did not run" in check(edit("exit 0")).failure.error
    assert not check(edit(CODE, **{"tests.sh": "exit 0"})).passed
    assert "status 3" in check(edit(FIXED + "trap 'exit 3' EXIT")).failure.error
    assert "got -1" in check(edit(CODE)).failure.error


def test_an_answer_that_hangs_runs_out_of_time(sandbox, tmp_path):
    runner = command(tmp_path)
    suite = ProjectSuite(runner, suite_of(runner, sandbox).proof, timeout=0.3)
    verdict = suite.check(edit(FIXED + "trap 'sleep 60' EXIT"), sandbox)
    assert verdict.failure.status is Status.TIMEOUT


def test_a_test_that_fails_either_way_is_left_out(sandbox, tmp_path):
    suite = suite_of(command(tmp_path, b"expect mul 'mul 2 3' 6"), sandbox)
    assert list(suite.proof.left_out.values()) == ["fails either way"]
    assert suite.check(edit(FIXED), sandbox).passed


def test_with_no_reference_every_test_must_pass(sandbox, tmp_path):
    suite = suite_of(command(tmp_path, b"expect mul 'mul 2 3' 6"), sandbox, reference=None)
    assert not suite.check(edit(FIXED), sandbox).passed
    assert not suite.check(edit("exit 0"), sandbox).passed
    assert suite.check(edit(FIXED + "mul() { echo 6; }"), sandbox).passed


@pytest.mark.parametrize(
    ("options", "reference", "cause"),
    [
        ({"code": FIXED}, FIXED + "#", "cannot fail"),
        ({}, CODE + "#", "turns no test green"),
        ({}, FIXED.replace("neg()", "gone()"), "breaks a test"),
        ({"line": "true"}, FIXED, "exit status of 0 is not enough"),
        ({"line": "no-such-runner"}, FIXED, "status 127.*no-such-runner"),
    ],
)
def test_tests_that_cannot_tell_are_refused(sandbox, tmp_path, options, reference, cause):
    with pytest.raises(Unsound, match=cause):
        suite_of(command(tmp_path, **options), sandbox, reference)


def test_a_reference_that_is_too_slow_is_told_apart(sandbox, tmp_path):
    with pytest.raises(TooSlow):
        prove(command(tmp_path, line="sleep 60"), edit(FIXED), sandbox, seconds=0.2)


class Flipping:
    """A real run cannot remember the last, so this one is scripted."""

    def __init__(self, name, steady):
        self.name, self.steady, self.runs = name, steady, 0
        self.luck = cycle([True, False, True, False, False, False])  # after, before, after...

    def identity(self, sandbox):
        return self.name

    def run(self, answer, sandbox, seconds):
        self.runs += 1
        results = {"lucky": next(self.luck), "steady": self.steady and bool(answer.files), "old": 1}
        failed = {name: Failure(status="wrong_answer") for name, ok in results.items() if not ok}
        return Observed(tuple(name for name, ok in results.items() if ok), failed)


def test_a_test_that_flips_is_left_out_and_a_proof_is_made_once(sandbox):
    runner = Flipping("a", steady=True)
    for _ in range(2):
        proof = prove(runner, edit(FIXED), sandbox)
        assert (proof.to_fix, proof.left_out) == (("steady",), {"lucky": "flips"})
    assert runner.runs == 6
    with pytest.raises(Unsound, match="in every run"):
        prove(Flipping("b", steady=False), edit(FIXED), sandbox)


def test_a_failure_that_the_reference_never_had_counts(sandbox, tmp_path):
    more = b"expect mul 'mul 2 3' 6; [ -z \"$LITTERS\" ] || expect teardown 'echo no' yes"
    suite = suite_of(command(tmp_path, more), sandbox)
    assert "teardown" in suite.check(edit(FIXED + "LITTERS=1"), sandbox).failure.test


@pytest.mark.parametrize(
    ("name", "text"),
    [("code.sh::helper", ""), ("code.sh - helper", ""), ("a::tests::new", "#[test] fn new()")],
)
def test_a_test_that_the_reference_brings_is_not_demanded(sandbox, tmp_path, name, text):
    more = f"[ -z \"$DOCUMENTED\" ] || expect '{name}' 'echo 1' 1".encode()
    suite = suite_of(command(tmp_path, more), sandbox, f"{FIXED}DOCUMENTED=1 # {text}")
    assert list(suite.proof.left_out.values()) == ["is part of the reference"]
    assert suite.check(edit(FIXED), sandbox).passed
