"""Each row of the table, with its real compiler, in the real sandbox."""

import shutil
from dataclasses import replace

import pytest

from redraft.records import Answer
from redraft.runtimes.languages import TOOLCHAINS
from redraft.suites.compiled import Compiled
from tests.needs import require
from tests.toolchains.programs import CASES

pytestmark = pytest.mark.toolchain


@pytest.fixture(params=TOOLCHAINS)
def name(request, redraft):
    require(TOOLCHAINS[request.param])
    return request.param


def test_a_right_answer_passes_and_each_kind_of_wrong_one_is_told_apart(sandbox, name):
    judge_each_kind(sandbox, name)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
@pytest.mark.parametrize("name", ["typescript", "ocaml", "ruby", "elixir"])
def test_so_it_is_where_conda_forges_build_differs_from_debians(sandbox, monkeypatch, name):
    row = TOOLCHAINS[name]
    packages = replace(row.packages, name=f"conda-{name}", libraries=("lib/absent",))
    monkeypatch.setitem(TOOLCHAINS, name, row._replace(packages=packages))
    packages.install(print)
    assert all(path.is_relative_to(packages.prefix) for path in packages.locations().values())
    judge_each_kind(sandbox, name)


def test_time_for_reporting_a_failure_earns_no_pass(sandbox, monkeypatch):
    row, case = TOOLCHAINS["bash"], CASES["bash"]
    monkeypatch.setitem(TOOLCHAINS, "bash", row._replace(failing_seconds=20))
    suite = Compiled("bash", case.tests, seconds=0.2)
    slow = [case.answer(f"sleep 1\n{body}") for body in (case.right, case.wrong)]
    failures = [suite.check(Answer(code=code), sandbox).failure for code in slow]
    assert [failure.status for failure in failures] == ["timeout", "wrong_answer"]


def judge_each_kind(sandbox, name):
    case = CASES[name]

    def failure(body, seconds=None):
        return (
            Compiled(name, case.tests, seconds=seconds)
            .check(Answer(code=case.answer(body)), sandbox)
            .failure
        )

    assert failure(case.right) is None

    wrong = failure(case.wrong)
    assert wrong.status == "wrong_answer", wrong
    assertion = wrong.test or wrong.error  # R names no line, and quotes it itself
    assert "7" in assertion and "12" in assertion, wrong
    if case.shows_values:
        assert (wrong.expected, wrong.actual) == ("12", "2")

    broken = failure(case.broken)
    assert broken.status == "build_error", broken
    assert case.broken in "\n".join([broken.error, *(frame.source for frame in broken.traceback)])

    thrown = failure(case.throw)
    assert thrown.status == "exception" and case.thrown in thrown.error, thrown

    assert failure(case.loop, seconds=0.5).status == "timeout"

    early = failure(case.exit)
    assert early.status == "exception" and "exit" in early.error.lower(), early
