"""Runs a small project's tests with our own pytest, which is warm and needs no setup."""

import time
from dataclasses import dataclass
from importlib.metadata import version

from redraft.records import Answer
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Sandbox
from redraft.suites.projects.runs import Observed
from redraft.suites.pytests.kit import with_pytest
from redraft.suites.pytests.project import Project
from redraft.suites.pytests.suite import Pytest


@dataclass(frozen=True)
class OwnPytest:
    """The project's files travel with each job, so any sandbox can run it."""

    tests: Pytest  # it has the files, and limits of its own
    editable: tuple[str, ...]
    environment: Environment | None = None

    def identity(self, sandbox: Sandbox) -> object:
        tests = self.tests
        packages = self.environment.require(sandbox, "TASK") if self.environment else {}
        setting = (sandbox.name, sandbox.runtime, version("pytest"), sorted(packages.items()))
        chosen = (tests.tests, tests.visible, tests.import_from, tests.packages, self.editable)
        return (setting, chosen, tests.seconds, tests.protection, sorted(tests.files.items()))

    def run(self, answer: Answer, sandbox: Sandbox, seconds: float, whole: bool = True) -> Observed:
        files = dict(self.tests.files)
        for name, text in answer.files.items():
            files.pop(name, None)
            if text is not None:
                files[name] = text.encode(errors="surrogatepass")
        project = Project(files, tuple(dict.fromkeys([*self.editable, *answer.files])))
        began = time.monotonic()
        results = self.tests.run_on(project, with_pytest(sandbox, self.environment), whole)
        failed = dict(results.failures)
        load_failure = failed.pop("", None) or (None if failed else results.failure)
        return Observed(
            passed=tuple(name for name, has_passed in results.outcomes.items() if has_passed),
            failed=failed,
            skipped=results.skipped,
            load_failure=load_failure,
            exit_code=1 if results.failure else 0,
            seconds=time.monotonic() - began,
        )
