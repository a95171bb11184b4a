"""Projects in Go, JavaScript and Rust, judged by their real compilers."""

import pytest

from redraft.records import Answer, Status
from tests.projects.samples import go, javascript, rust
from tests.projects.trying import project_of, suite_of

pytestmark = pytest.mark.toolchain


@pytest.mark.parametrize("sample", [go, javascript, rust], ids=lambda one: one.COMMAND)
def test_only_a_right_answer_passes(sample, sandbox):
    project = project_of(sample)
    assert not any(one.missing() for one in project.dependencies)  # with no setup
    suite = suite_of(project, sample, sandbox)
    fixed = sample.FIX[sample.SOURCE]

    def failure(text):
        return suite.check(Answer(files={sample.SOURCE: text}), sandbox).failure

    assert failure(fixed.replace("a + b", "b + a")) is None
    wrong = failure(fixed.replace("a + b", "a * b"))
    assert wrong.status == Status.WRONG_ANSWER
    assert "53900" in wrong.error
    assert failure(sample.EXITING[sample.SOURCE])
    assert failure(fixed.replace("a * 2", "a * 3")).status == Status.WRONG_ANSWER


@pytest.mark.parametrize("sample", [go, rust], ids=lambda one: one.COMMAND)
def test_a_project_need_not_compile_before_its_fix(sample, sandbox):
    stub = sample.FILES[sample.SOURCE].replace("a - b", "a -") + "// padding\n" * 4000
    project = project_of(sample, {sample.SOURCE: stub})
    assert project.toolsets[0].build
    suite = suite_of(project, sample, sandbox)
    assert suite.check(Answer(), sandbox).failure.status == Status.BUILD_ERROR


def test_an_edit_outranks_the_build_of_a_crate(sandbox):
    padding = "// padding\n" * 4000
    project = project_of(rust, {rust.SOURCE: rust.FILES[rust.SOURCE] + padding})
    assert project.toolsets[0].build
    suite = suite_of(project, rust, sandbox, {rust.SOURCE: rust.FIX[rust.SOURCE] + padding})
    assert len(suite.proof.to_fix) >= 1
