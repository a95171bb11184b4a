"""Tries a problem's tests before any request: on its reference, and on answers that do no work."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from redraft.records import Answer, Failure, Status, Verdict
from redraft.runtimes.languages import LANGUAGES
from redraft.sandbox.base import Job, Sandbox, Step
from redraft.suites.compiled import Compiled
from redraft.suites.pytests import Pytest, PytestRun
from redraft.suites.script import Script
from redraft.suites.sealing import Protection
from redraft.suites.stages import Stage
from redraft.taskfiles.building import OwnProblem
from redraft.taskfiles.python_code import idle_answer

# A test may rightly expect None, but then it cannot accept the other too.
IDLE_BODIES = ("return None", "return 'not the answer'")
# With an answer that does nothing, these can only be the tests' own doing.
BROKEN_TESTS = re.compile(
    "ModuleNotFoundError|SyntaxError|IndentationError|FixtureLookupError|No test ran|pytest stopped"
)
_INSTALLED = """
import os, sys
for module in {modules!r}:
    if any(os.path.isfile(os.path.join(folder, module)) for folder in sys.path):
        print(module)
"""


class Findings(NamedTuple):
    stages: list[dict[str, Any]]  # for each, the fields of its suite that the trial has settled
    warnings: list[str]


class TrialVerdict(Verdict):
    findings: Findings


@dataclass(frozen=True)
class Trial:
    """It runs where checks do. It raises InputError, or gives its findings."""

    own: OwnProblem

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        own, findings = self.own, Findings([], list(_installed_copies(self.own, sandbox)))
        fails_before = False
        for stage in own.suite.stages:
            equipped, found = own.suite.sandbox_of(stage, sandbox), {}
            if own.problem.reference is not None:
                found = _try_reference(own, stage, equipped)
            if own.edits:
                before = _try_unedited(own, _knowing(stage, found), equipped)
                found["passed_before"] = sorted(before.passed)
                fails_before |= before.failure is not None
            elif isinstance(stage.suite, Script | Pytest | Compiled):
                _try_idle_answers(own, _knowing(stage, found), equipped)
            findings.stages.append(found)
        if own.edits and not fails_before:
            raise stage.place.error(
                f"the tests of {own.problem.task_id} cannot fail: they pass before any edit"
            )
        return TrialVerdict(findings=findings)


def knowing(own: OwnProblem, findings: Findings) -> OwnProblem:
    suite = replace(own.suite, stages=tuple(map(_knowing, own.suite.stages, findings.stages)))
    return own._replace(problem=replace(own.problem, suite=suite))


def _knowing(stage: Stage, found: dict[str, Any]) -> Stage:
    return stage._replace(suite=replace(stage.suite, **found)) if found else stage  # type: ignore[type-var]


def _installed_copies(own: OwnProblem, sandbox: Sandbox) -> Iterator[str]:
    """A warning where a module of the answer's also comes with Python, or with pytest."""
    suite = own.suite.stages[0].suite
    if not (isinstance(suite, Pytest) and (own.target or own.edits)):
        return
    modules = [
        path.removeprefix(f"{folder}/")
        for path in suite.edited or [suite.module]
        for folder in suite.import_from
        if folder == "." or path.startswith(f"{folder}/")
    ]
    equipped = own.suite.sandbox_of(own.suite.stages[0], sandbox)
    [result] = equipped.run(Job((Step(python=_INSTALLED.format(modules=modules)),)))
    for module in result.stdout.decode().splitlines()[:1]:
        if own.entry.requirements and sys.stdlib_module_names.isdisjoint(suite.packages):
            raise own.entry.at("requirements").error(
                f"the requirements install {module}, so an answer could import the original"
            )
        yield f"Warning: the sandbox's Python has its own {module}, which an answer could read."


def _try_unedited(own: OwnProblem, stage: Stage, sandbox: Sandbox) -> PytestRun:
    assert isinstance(stage.suite, Pytest)
    run = replace(stage.suite, to_the_end=True).run(Answer(), sandbox)
    if run.failure and not own.problem.reference and _is_tests_fault(stage, run.failure):
        raise stage.place.error(
            f"the tests of {own.problem.task_id} cannot run ({_cause(run.failure)})"
        )
    return run


def _try_reference(own: OwnProblem, stage: Stage, sandbox: Sandbox) -> dict[str, Any]:
    """The tests get the strongest protection under which the reference passes them."""
    suite, code = stage.suite, own.problem.reference or ""
    reference = own.edits.read(code, False, "none") if own.edits else Answer(code=code)
    if not isinstance(suite, Script | Pytest):
        if not (failure := suite.check(reference, sandbox).failure):
            return {}
    else:
        protections: list[Protection] = ["guarded", "none"]
        if suite.boundary.traffic != "live":
            protections.insert(0, "trial")
        for protection in protections:
            found: dict[str, Any] = {
                "protection": "sealed" if protection == "trial" else protection
            }
            if isinstance(suite, Pytest):
                run = replace(suite, protection=protection).run(reference, sandbox)
                failure, found["least_passed"] = run.failure, len(run.passed)
            else:
                failure = replace(suite, protection=protection).check(reference, sandbox).failure
            if not failure:
                return found
    assert failure
    entry = own.entry
    place = entry.at(
        next(filter(entry.row.get, ("canonical_patch", "canonical_solution")), "replace")
    )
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
