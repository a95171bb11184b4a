"""What the tasks that run in a Python environment share.

They prove that the environment works before any answer is judged, and they remember which
references cannot pass in it.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import FileLock

from redraft.benchmarks.base import Benchmark, Tell
from redraft.benchmarks.problem import Problem, Workspace
from redraft.benchmarks.quirks import Postprocess, cut_at_stops
from redraft.benchmarks.rows import Row
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import digest
from redraft.errors import NotReady, SampleFault
from redraft.paths import atomic_write
from redraft.plurals import counted
from redraft.records import Answer, Attempt
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Sandbox

# Before any answer is judged, this many references must pass, among at most so many.
MIN_PASSING = 2
MAX_TRIED = 6
# A reference can fail by chance or under load, and that must not cost a model its later rounds.
RETRIES = 2


class LibraryBenchmark(Benchmark):
    has_visible_tests = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        [environment] = task.needs
        assert isinstance(environment, Environment)
        self.environment = environment
        self._rows: dict[str, Row] = {}

    def add_row(self, row: Row, problem: Problem, postprocess: Postprocess = cut_at_stops) -> None:
        """Adds the problem that was made from this row. Its cells run in the environment too."""
        self.add(replace(problem, workspace=partial(Workspace, self.environment)), postprocess)
        self._rows[problem.task_id] = row

    def prepare(self, sandbox: Sandbox, tell: Tell) -> None:
        name = self.environment.name
        versions = self.environment.require(sandbox, self.name)
        self.versions = {f"{name} environment": self.environment.digest}
        self.versions |= {f"{name}/{package}": version for package, version in versions.items()}

        passed = _read_record(self._record_path(sandbox))
        failing, others = [], []
        for problem in self.problems.values():
            if passed.get(self._key(problem), True):
                others.append(problem)
            else:
                failing.append(problem)
        if len(failing) > len(others):  # either it is still broken, or the record is stale
            self._prove(failing, sandbox)
            return
        self._prove(others, sandbox)
        for problem in failing:
            labels = problem.labels.updated(unpassable=True)
            self.problems[problem.task_id] = replace(problem, labels=labels)

    def note_references(self, attempts: Sequence[Attempt], sandbox: Sandbox) -> None:
        passed = {}
        for attempt in attempts:
            problem = self.problems[attempt.task_id]
            retries = (_why_reference_fails(problem, sandbox) is None for _ in range(RETRIES))
            passed[self._key(problem)] = attempt.passed or any(retries)
        path = self._record_path(sandbox)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"), atomic_write(path) as file:
            file.write(json.dumps(_read_record(path) | passed).encode())

    def _prove(self, problems: list[Problem], sandbox: Sandbox) -> None:
        """Raises NotReady unless enough references pass, of a few from all over the list."""
        stride = max(len(problems) // MAX_TRIED, 1)
        tried = problems[::stride][:MAX_TRIED]
        wanted = MIN_PASSING if len(tried) == MAX_TRIED else 1
        passes, causes = 0, []
        for problem in tried:
            if cause := _why_reference_fails(problem, sandbox):
                causes.append(f"{problem.task_id}: {cause}")
            else:
                passes += 1
            if passes == wanted:
                return
        raise NotReady(
            f"{len(causes)} of {counted(len(tried), 'reference solution')} of {self.name} fail "
            f"here, so a score would say nothing of a model ({causes[0]}); "
            + self.environment.remedy(sandbox, self.name)
        )

    def _record_path(self, sandbox: Sandbox) -> Path:
        """The file that says whether each reference passed. It goes with the environment."""
        return self.environment.folder / f"references-{sandbox.name}.json"

    def _key(self, problem: Problem) -> str:
        """The hash of a problem's row, so that tasks which share it share what is known of it."""
        return digest(self._rows[problem.task_id].model_dump_json().encode())


def _why_reference_fails(problem: Problem, sandbox: Sandbox) -> str | None:
    """The cause in one line, or None if it passes."""
    try:
        failure = problem.suite.check(Answer(code=problem.reference or ""), sandbox).failure
    except SampleFault as fault:
        return str(fault)
    if failure is None:
        return None
    return " ".join((failure.error or failure.status).split())


def _read_record(path: Path) -> dict[str, bool]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
