"""The suite of tests for pytest."""

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from posixpath import dirname

from redraft.data.text import decode
from redraft.records import Answer, Failure, Replay, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.guest.plans import ANSWER_FILE, PytestPlan
from redraft.suites.guests import guest_limits
from redraft.suites.ownership import Ownership, ownership_of
from redraft.suites.protection import Protection
from redraft.suites.pytests.project import Project, as_module
from redraft.suites.pytests.results import MAX_NAMED, Results
from redraft.suites.pytests.running import PytestRun
from redraft.suites.pytests.sealed import SealedFile, sealed_file
from redraft.suites.script.setting import Setting

_TESTS = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|conftest)\.py$")
_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|__init__\.py|\.?pytest\.\w+|pyproject\.toml|tox\.ini|setup\.cfg)$"
)


@dataclass(frozen=True)
class Pytest:
    """Tests as pytest finds and runs them. The sandbox must hold pytest."""

    files: Mapping[str, bytes]
    tests: tuple[str, ...]  # as on pytest's command line
    seconds: float  # for each test
    total_seconds: float
    module: str = ANSWER_FILE  # the answer's
    fill: Callable[[str], list[tuple[int, str]]] = as_module  # its lines, numbered as in the answer
    packages: tuple[str, ...] = ("solution",)  # the names that it is imported by, to the first dot
    import_from: tuple[str, ...] = (".",)
    visible: tuple[str, ...] | None = None  # run only these, and the tests marked `visible`
    min_passed: int = 1  # an answer must not get past a test by having it skipped
    entry_point: str = ""
    prompt: str = ""  # the tests get their own copy of its helpers and imports
    reference: str | None = None
    protection: Protection = "sealed"  # the strongest that is wanted

    @property
    def protections(self) -> tuple[Protection, ...]:
        """Returns the protections that the tests' syntax allows, strongest first."""
        return ("sealed", "guarded", "none") if self._sealed_file() else ("guarded", "none")

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        results = self.run(answer, sandbox, partial)
        verdict = Verdict(failure=results.failure, sealed=results.sealed)
        if not partial:
            return verdict
        tests: dict[Hashable, bool] = dict(results.outcomes.items())
        unseen = max(results.not_run, self.min_passed - len(results.outcomes))
        tests |= dict.fromkeys(range(unseen), False)
        return verdict.updated(tests=tests)

    def run(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Results:
        """Returns the outcome of each test."""
        file = self._sealed_file() if self.protection == "sealed" else None
        if file and file.seal.expected(sandbox):
            results = file.run(answer, self._sealed_setting(file), sandbox, partial)
            if results.is_shadowed and not results.failure:
                plain = replace(self, protection="none").run(answer, sandbox, partial)
                results = plain._replace(sealed=results.sealed)
        else:
            results = self.run_on(self._project(answer), sandbox, partial, answer.session)
        return results._replace(failure=self._failure(results))

    def run_on(
        self, project: Project, sandbox: Sandbox, partial: bool, session: Replay | None = None
    ) -> Results:
        """Runs pytest itself on files that hold the answer already."""
        results = self._run_pytest(project, sandbox, partial, session, self.protection != "none")
        if results.is_shadowed and not results.failure:
            # Protection must never pass what plain pytest would fail.
            results = self._run_pytest(project, sandbox, partial, session, is_guarded=False)
        return results

    def _failure(self, results: Results) -> Failure | None:
        passed = len(results.passed)
        if results.failure or passed >= max(self.min_passed, 1):
            return results.failure
        error = "No test ran: pytest found none, or skipped them all."
        if passed:
            error = f"Only {passed} of {self.min_passed} tests ran; the rest were skipped."
        return Failure(status=Status.EXCEPTION, error=error, during_tests=True)

    def _run_pytest(
        self,
        project: Project,
        sandbox: Sandbox,
        partial: bool,
        session: Replay | None,
        is_guarded: bool,
    ) -> Results:
        texts = self._texts_of_tests()
        plan = PytestPlan(
            tests=self.tests,
            visible=self.visible,
            answer_files=project.answer_files,
            answer_lines=None if project.origins is None else frozenset(project.origins),
            packages=self.packages,
            import_from=self.import_from,
            guard=self._ownership(texts).guard_plan("".join(texts)) if is_guarded else None,
            max_failures=0 if partial else MAX_NAMED,
        )
        limits = guest_limits(sandbox, self.total_seconds, self.seconds)
        return PytestRun(project, plan, limits, partial).run(sandbox, session).results()

    def _project(self, answer: Answer) -> Project:
        files = dict(self.files)
        lines = self.fill(answer.code)
        files[self.module] = "\n".join(text for _, text in lines).encode(errors="surrogatepass")
        origins = {at: number for at, (number, _) in enumerate(lines, 1) if number}
        return Project(files, (self.module,), answer.code, origins)

    def _test_files(self) -> list[str]:
        named = {test.partition("::")[0] for test in self.tests}
        return [name for name in self.files if name in named or _TESTS.search(name)]

    def _texts_of_tests(self) -> tuple[str, ...]:
        return tuple(decode(self.files[name]) for name in self._test_files())

    def _ownership(self, texts: tuple[str, ...]) -> Ownership:
        return ownership_of(texts, self.entry_point, self.prompt, self.reference)

    def _sealed_file(self) -> SealedFile | None:
        """Seals a single file of tests that stands alone, and imports from `solution`."""
        paths = {test.partition("::")[0] for test in self.tests}
        if self.fill is not as_module or len(paths) > 1:
            return None
        [path] = paths
        settings = (content for name, content in self.files.items() if _SETTINGS.search(name))
        if path not in self.files or any(map(bytes.strip, settings)):
            return None
        text = decode(self.files[path])
        ownership = self._ownership((text,))
        return sealed_file(path, text, self.tests, self.visible, ownership, self.entry_point)

    def _sealed_setting(self, file: SealedFile) -> Setting:
        tests = set(self._test_files())
        return Setting(
            self.total_seconds,
            seconds_each=self.seconds,
            files={name: content for name, content in self.files.items() if name not in tests},
            import_from=(*self.import_from, dirname(file.path) or "."),
            shares_globals=False,
        )
