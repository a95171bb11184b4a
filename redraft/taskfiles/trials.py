"""Tries a problem's tests before any request: on its reference, and on answers that do no work."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from redraft.data.places import Place
from redraft.errors import InputError
from redraft.projects.project import Project
from redraft.records import Answer, Failure, Verdict
from redraft.runtimes.environments import Environment
from redraft.runtimes.languages import LANGUAGES
from redraft.sandbox.base import Job, Sandbox, Step
from redraft.suites.base import Suite
from redraft.suites.pytests.kit import with_pytest
from redraft.suites.pytests.suite import Pytest
from redraft.suites.stages import Stages
from redraft.taskfiles.origin import TOO_DEEP_CODE, Origin
from redraft.taskfiles.python_code import idle_answer
from redraft.taskfiles.stages import PytestStage, RowStage, Settled

R = TypeVar("R", bound=RowStage[Suite], covariant=True)

# A test may rightly expect None, but then it cannot accept the other too.
IDLE_BODIES = ("return None", "return 'not the answer'")
_PRINT_INSTALLED = """
import os, sys
for module in {modules!r}:
    if any(os.path.isfile(os.path.join(folder, module)) for folder in sys.path):
        print(module)
"""


class Findings(NamedTuple):
    """What a trial has learnt of a sound problem."""

    settled: Sequence[Settled]  # for each stage
    warnings: Sequence[str] = ()
    has_run_reference: bool = False  # a project's, on every stage


class TrialVerdict(Verdict):
    findings: Findings


@dataclass(frozen=True, kw_only=True)
class Trial(ABC, Generic[R]):
    """Proves that a problem's tests can pass and can fail. As a suite, it runs where checks do."""

    task_id: str
    origin: Origin
    stages: tuple[R, ...]
    environment: Environment | None
    reference: Answer | None
    reference_place: Place
    project: Project | None = None  # if its own command judges it

    def suite(self, findings: Findings | None = None) -> Stages:
        """Returns the problem's suite, with whatever has been settled."""
        stages = self.stages
        if findings:
            pairs = zip(stages, findings.settled, strict=True)
            stages = tuple(stage.with_fields(settled) for stage, settled in pairs)
        return Stages(tuple(stage.as_stage() for stage in stages), self.environment)

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> TrialVerdict:
        """Ignores the answer. Raises InputError if the problem cannot be judged."""
        try:
            return TrialVerdict(findings=self.run(sandbox))
        except RecursionError as error:
            raise self.origin.place.error(TOO_DEEP_CODE) from error

    @abstractmethod
    def run(self, sandbox: Sandbox) -> Findings: ...

    def _equipped(self, stage: RowStage[Suite], sandbox: Sandbox) -> Sandbox:
        return self.suite().sandbox_of(stage.as_stage(), sandbox)

    def _try_reference(self, stage: RowStage[Suite], sandbox: Sandbox) -> Settled:
        if self.reference is None:
            return {}
        failure, settled = stage.try_reference(self.reference, sandbox)
        if failure:
            raise self._failed_reference(stage, failure)
        return settled

    def _failed_reference(self, stage: RowStage[Suite], failure: Failure) -> InputError:
        place = self.reference_place
        tests = "its tests" if place == stage.place else f"the tests at {stage.place}"
        return place.error(f"the reference of {self.task_id} fails {tests} ({_cause(failure)})")

    def _refuse_if_broken(self, stage: RowStage[Suite], failure: Failure) -> None:
        """Raises InputError if a failure shows that the tests cannot run at all.

        A reference that passes has already shown that the tests can run.
        """
        if self.reference is None and stage.is_broken(failure):
            raise stage.place.error(f"the tests of {self.task_id} cannot run ({_cause(failure)})")

    def _installed_originals(
        self, suite: Pytest, answer_files: Sequence[str], sandbox: Sandbox
    ) -> list[str]:
        """Returns a warning if a module of the answer's also comes with Python, or with pytest.

        Raises InputError if the row's own requirements bring it.
        """
        modules = [
            path.removeprefix(f"{folder}/")
            for path in answer_files
            for folder in suite.import_from
            if folder == "." or path.startswith(f"{folder}/")
        ]
        job = Job((Step(python=_PRINT_INSTALLED.format(modules=modules)),))
        [result] = with_pytest(sandbox, self.environment).run(job)
        installed = result.stdout.decode().splitlines()
        if not installed:
            return []
        module = installed[0]
        if self.environment and sys.stdlib_module_names.isdisjoint(suite.packages):
            complaint = f"the requirements install {module}, so an answer could import the original"
            raise self.origin.error("requirements", complaint)
        return [f"Warning: the sandbox's Python has its own {module}, which an answer could read."]


@dataclass(frozen=True, kw_only=True)
class CodeTrial(Trial[R]):
    """The trial of a problem whose answer is code. Each stage must fail some idle answer."""

    language: str
    entry_point: str
    program: str  # from which such answers are made: the reference, or the prompt's code

    def run(self, sandbox: Sandbox) -> Findings:
        found = []
        for stage in self.stages:
            equipped = self._equipped(stage, sandbox)
            settled = self._try_reference(stage, equipped)
            if stage.is_code:
                self._try_idle_answers(stage.with_fields(settled), equipped)
            found.append(settled)
        return Findings(found)

    def _try_idle_answers(self, stage: RowStage[Suite], sandbox: Sandbox) -> None:
        for code in self._idle_answers():
            if failure := stage.suite.check(Answer(code=code), sandbox).failure:
                self._refuse_if_broken(stage, failure)
                return
        tests = "visible tests" if stage.visible else "tests"
        raise stage.place.error(
            f"the {tests} of {self.task_id} cannot fail: an answer that does nothing passes them"
        )

    def _idle_answers(self) -> list[str]:
        if self.language == "python":
            return [idle_answer(self.program, self.entry_point, body) for body in IDLE_BODIES]
        patterns = LANGUAGES[self.language].idle_answers
        if patterns and self.entry_point.isidentifier():
            return [pattern.replace("NAME", self.entry_point) for pattern in patterns]
        return [""]


class ReplacementTrial(CodeTrial[PytestStage]):
    """The trial of code in a package, whose original must not be installed."""

    def run(self, sandbox: Sandbox) -> Findings:
        suite = self.stages[0].suite
        warnings = self._installed_originals(suite, [suite.module], sandbox)
        return super().run(sandbox)._replace(warnings=warnings)


def _cause(failure: Failure) -> str:
    error = failure.error or ""
    if error.startswith("ModuleNotFoundError"):
        return f"{failure.in_brief()}; name it under requirements, or under files"
    if error.startswith("RecursionError") and not (failure.test or failure.traceback):
        return TOO_DEEP_CODE  # pytest could not load them
    return failure.in_brief()
