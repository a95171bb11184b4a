"""What tasks with an environment share: its proof, and the memory of what cannot pass in it."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from redraft.benchmarks.base import Problem
from redraft.benchmarks.rows import Dataset, R
from redraft.data.files import digest
from redraft.errors import NotReady, SampleFault
from redraft.paths import atomic_write
from redraft.records import Answer, Attempt
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Sandbox

# Before any answer is judged, this many references must pass, among at most so many.
PROOFS, MAX_TRIED = 2, 6
# A reference can fail by chance or under load, and that must not cost a model its later rounds.
RETRIES = 2


class LibraryDataset(Dataset[R]):
    has_visible_tests = True

    @property
    def environment(self) -> Environment:
        [environment] = self.task.needs
        assert isinstance(environment, Environment)
        return environment

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:
        versions, name = self.environment.require(sandbox, self.name), self.environment.name
        self.versions = {f"{name} environment": self.environment.digest}
        self.versions |= {f"{name}/{package}": version for package, version in versions.items()}
        known = _read(self._record(sandbox))
        problems = list(self.problems.values())
        failing = [problem for problem in problems if known.get(self._key(problem)) is False]
        if 2 * len(failing) > len(problems):  # either it is still broken, or the record is stale
            self._prove(failing, sandbox)
            return
        self._prove([one for one in problems if known.get(self._key(one), True)], sandbox)
        for problem in failing:
            labels = problem.labels.updated(unpassable=True)
            self.problems[problem.task_id] = replace(problem, labels=labels)

    def note_references(self, attempts: Sequence[Attempt], sandbox: Sandbox) -> None:
        found = {}
        for attempt in attempts:
            problem = self.problems[attempt.task_id]
            retries = (_why_reference_fails(problem, sandbox) is None for _ in range(RETRIES))
            found[self._key(problem)] = attempt.passed or any(retries)
        path = self._record(sandbox)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"), atomic_write(path) as file:
            file.write(json.dumps(_read(path) | found).encode())

    def _prove(self, problems: list[Problem], sandbox: Sandbox) -> None:
        tried = problems[:: max(len(problems) // MAX_TRIED, 1)][:MAX_TRIED]
        needed, causes = PROOFS if len(tried) == MAX_TRIED else 1, []
        for problem in tried:
            if cause := _why_reference_fails(problem, sandbox):
                causes.append(f"{problem.task_id}: {cause}")
            elif not (needed := needed - 1):
                return
        raise NotReady(
            f"{len(causes)} of {len(tried)} reference solutions of {self.name} fail here, so a "
            f"score would say nothing of a model ({causes[0]}); "
            + self.environment.remedy(sandbox, self.name)
        )

    def _record(self, sandbox: Sandbox) -> Path:
        """Whether each reference passed. It is removed with the environment."""
        return self.environment.folder / f"references-{sandbox.name}.json"

    def _key(self, problem: Problem) -> str:
        """By content, so that the tasks which share a problem share what is known of it."""
        return digest(self.rows[problem.task_id].model_dump_json().encode())


def _why_reference_fails(problem: Problem, sandbox: Sandbox) -> str | None:
    try:
        failure = problem.suite.check(Answer(code=problem.reference or ""), sandbox).failure
    except SampleFault as fault:
        return str(fault)
    return " ".join((failure.error or failure.status).split()) if failure else None


def _read(path: Path) -> dict[str, bool]:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}
