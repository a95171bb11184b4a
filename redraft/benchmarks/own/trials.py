"""Tries a problem's tests before any request: on its reference, and on answers that do no work."""

import re
import sys
from dataclasses import replace
from typing import Any

from redraft.benchmarks.own.building import OwnProblem
from redraft.benchmarks.own.python_code import idle_answer
from redraft.benchmarks.own.stages import Stage
from redraft.records import Answer, Failure, Status
from redraft.runtimes.languages import LANGUAGES
from redraft.sandbox.base import Job, Sandbox, Step
from redraft.suites.compiled import Compiled
from redraft.suites.pytests import Pytest, PytestRun
from redraft.suites.script import Script
from redraft.suites.sealing import Protection

Findings = list[dict[str, Any]]  # for each stage, the fields of its suite that a trial has settled
# A test may rightly expect None, but then it cannot accept the other too.
IDLE_BODIES = ("return None", "return 'not the answer'")
# With an answer that does nothing, these can only be the tests' own doing.
BROKEN_TESTS = re.compile(
    "ModuleNotFoundError|SyntaxError|IndentationError|FixtureLookupError|No test ran|pytest stopped"
)
_INSTALLED = """
import os, sys
print(*(folder for folder in sys.path if os.path.isfile(os.path.join(folder, {module!r}))))
"""


def tried(own: OwnProblem, sandbox: Sandbox) -> Findings:
    """Raises InputError."""
    findings = []
    for stage in own.suite.stages:
        equipped, found = own.suite.sandbox_of(stage, sandbox), {}
        if own.problem.reference is not None:
            found = _try_reference(own, stage, own.problem.reference, equipped)
        if isinstance(stage.suite, Script | Pytest | Compiled):
            _try_idle_answers(own, _knowing(stage, found), equipped)
        findings.append(found)
    return findings


def knowing(own: OwnProblem, findings: Findings) -> OwnProblem:
    suite = replace(own.suite, stages=tuple(map(_knowing, own.suite.stages, findings)))
    return own._replace(problem=replace(own.problem, suite=suite))


def _knowing(stage: Stage, found: dict[str, Any]) -> Stage:
    return stage._replace(suite=replace(stage.suite, **found)) if found else stage  # type: ignore[type-var]


def installed_copy(own: OwnProblem, sandbox: Sandbox) -> str | None:
    """A warning where the replaced module also comes with Python, or with pytest."""
    if not own.target:
        return None
    module = own.target.module.removeprefix(f"{own.target.import_from}/")
    equipped = own.suite.sandbox_of(own.suite.stages[0], sandbox)
    [result] = equipped.run(Job((Step(python=_INSTALLED.format(module=module)),)))
    if not result.stdout.strip():
        return None
    if own.entry.requirements and own.target.top_name not in sys.stdlib_module_names:
        raise own.entry.at("requirements").error(
            f"the requirements install {module}, so an answer could import the original"
        )
    return f"Warning: the sandbox's Python has a {module} of its own, which an answer could read."


def _try_reference(
    own: OwnProblem, stage: Stage, reference: str, sandbox: Sandbox
) -> dict[str, Any]:
    """The tests get the strongest protection under which the reference passes them."""
    suite = stage.suite
    if not isinstance(suite, Script | Pytest):
        if not (failure := suite.check(Answer(code=reference), sandbox).failure):
            return {}
    else:
        protections: list[Protection] = ["guarded", "none"]
        if suite.boundary.traffic != "live":
            protections.insert(0, "trial")
        for protection in protections:
            run = replace(suite, protection=protection).run(reference, sandbox)
            if not (failure := run.failure):
                found = {"least_passed": run.passed} if isinstance(run, PytestRun) else {}
                return {"protection": "sealed" if protection == "trial" else protection, **found}
    assert failure
    entry = own.entry
    place = entry.at("canonical_solution" if entry.canonical_solution else "replace")
    tests = "its tests" if place == stage.place else f"the tests at {stage.place}"
    raise place.error(f"the reference of {entry.task_id} fails {tests} ({_cause(failure)})")


def _try_idle_answers(own: OwnProblem, stage: Stage, sandbox: Sandbox) -> None:
    problem, answers = own.problem, _idle_answers(own.entry.language, own.entry.entry_point)
    if own.entry.language == "python":
        program = problem.reference or (problem.prompt if own.continues else "")
        answers = [idle_answer(program, problem.entry_point, body) for body in IDLE_BODIES]
    for answer in answers:
        if failure := stage.suite.check(Answer(code=answer), sandbox).failure:
            if not problem.reference and _is_tests_fault(stage, failure):
                raise stage.place.error(
                    f"the tests of {problem.task_id} cannot run ({_cause(failure)})"
                )
            return
    tests = "visible tests" if stage.visible else "tests"
    raise stage.place.error(
        f"the {tests} of {problem.task_id} cannot fail: an answer that does nothing passes them"
    )


def _idle_answers(language: str, entry_point: str) -> list[str]:
    texts = LANGUAGES[language].idle_answers if entry_point.isidentifier() else ()
    return [text.replace("NAME", entry_point) for text in texts] or [""]


def _is_tests_fault(stage: Stage, failure: Failure) -> bool:
    if isinstance(stage.suite, Pytest) and failure.status is Status.TIMEOUT:
        return not failure.test  # they take too long to load
    is_python = not isinstance(stage.suite, Compiled)
    return is_python and bool(BROKEN_TESTS.match(failure.error or ""))


def _cause(failure: Failure) -> str:
    if (failure.error or "").startswith("ModuleNotFoundError"):
        return f"{failure.in_brief()}; name it under requirements, or under files"
    return failure.in_brief()
