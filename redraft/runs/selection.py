"""The tasks of a command, loaded and ready, and the sandbox that they need."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from redraft.agent.farm import Farm
from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.registry import HARNESS_ALL, select_tasks
from redraft.benchmarks.task import Task
from redraft.errors import InputError, NotReady, RedraftError, RunStopped
from redraft.manifest import TaskPlan
from redraft.runs.planning import chosen_ids
from redraft.runs.settings import Settings
from redraft.sandbox.base import NoSandbox, Sandbox, SandboxUnavailable
from redraft.sandbox.choose import open_sandbox

if TYPE_CHECKING:
    from redraft.benchmarks.own.benchmark import OwnTasks

# After so many, the network is the cause, and each further try would only wait for it.
MOST_FAILED_DOWNLOADS = 3


def require_consent(settings: Settings) -> bool:
    """Whether any task runs code."""
    executes = any(task.executes for task in select_tasks(settings.tasks))
    if executes and not settings.allow_code_execution:
        raise InputError("this runs code in a sandbox; allow that with --allow-code-execution")
    return executes


def sandbox_for(
    settings: Settings, private: Sequence[Path], tell: Callable[[str], None]
) -> Sandbox:
    if not require_consent(settings):
        return NoSandbox()
    for task in (task for task in select_tasks(settings.tasks) if task.source):
        from redraft.benchmarks.own.catalog import folders_of

        private = [*private, *folders_of(task)]
    try:
        if settings.ray_address:
            from redraft.runs.cluster import open_cluster

            return open_cluster(settings, private, tell)
        return open_sandbox(
            settings.sandbox, image=settings.docker_image, private=private, tell=tell
        )
    except SandboxUnavailable as error:
        if HARNESS_ALL not in settings.tasks:
            raise
        tell(str(error))
        return NoSandbox("there is no working sandbox; see `redraft doctor`")


def _as_own(benchmark: Benchmark) -> "OwnTasks | None":
    if not benchmark.task.source:
        return None
    from redraft.benchmarks.own.benchmark import OwnTasks  # other tasks should not wait for it

    return benchmark if isinstance(benchmark, OwnTasks) else None


class Selection:
    """A task that was named must run. One that `harness-all` brought in may be left out."""

    def __init__(self, settings: Settings, tell: Callable[[str], None]) -> None:
        if not settings.tasks:
            raise InputError("name a task, such as starter; `redraft tasks` lists them")
        self._settings, self._tell = settings, tell
        named = select_tasks(pattern for pattern in settings.tasks if pattern != HARNESS_ALL)
        self._named = {task.name for task in named}
        self._failed_downloads = 0
        self.benchmarks: dict[str, Benchmark] = {}
        self.left_out: dict[str, str] = {}
        for task in select_tasks(settings.tasks):
            with self._leaving_out(task.name):
                self._fetch(task)
                self.benchmarks[task.name] = task.load(settings.choices)
        self.require(self._require_extraction)
        for own in filter(None, map(_as_own, self.benchmarks.values())):
            if settings.feedback_tests == "visible":
                own.require_visible_tests()

    def prepare(self, sandbox: Sandbox, plans: Mapping[str, TaskPlan] | None = None) -> None:
        """Without `plans`, the settings say which problems will be run."""

        def prepare(benchmark: Benchmark) -> None:
            if benchmark.task.executes and isinstance(sandbox, NoSandbox):
                raise NotReady(sandbox.cause)
            if own := _as_own(benchmark):
                own.planned = self._planned(benchmark, plans)
                own.workers = self._settings.worker_count
            if isinstance(sandbox, Farm):
                sandbox.prepare(benchmark)
            else:
                benchmark.prepare(sandbox, self._tell)

        self.require(prepare)

    def require(self, demand: Callable[[Benchmark], None]) -> None:
        for name, benchmark in list(self.benchmarks.items()):
            with self._leaving_out(name):
                demand(benchmark)
        if not self.benchmarks:
            name, reason = next(iter(self.left_out.items()))
            raise NotReady(f"no task can run here; {name}, for one: {reason}")

    @contextmanager
    def _leaving_out(self, name: str) -> Iterator[None]:
        try:
            yield
        except RedraftError as error:
            if name in self._named:
                raise
            self.benchmarks.pop(name, None)
            self.left_out[name] = str(error)

    def _planned(
        self, benchmark: Benchmark, plans: Mapping[str, TaskPlan] | None
    ) -> Collection[str]:
        if plans is not None:
            return plans[benchmark.name].samples if benchmark.name in plans else ()
        return chosen_ids(self._settings, benchmark)

    def _fetch(self, task: Task) -> None:
        if task.name in self._named:
            return
        for file in (file for file in task.files if not file.path.exists()):
            try:
                if self._failed_downloads >= MOST_FAILED_DOWNLOADS:
                    raise RunStopped
                file.fetch()
                self._failed_downloads = 0
            except RedraftError as error:
                self._failed_downloads += 1
                raise NotReady(f"its data is missing: `redraft setup {task.name}`") from error

    def _require_extraction(self, benchmark: Benchmark) -> None:
        if self._settings.extract == "evalplus" and not benchmark.has_sanitizer:
            raise InputError(f"--extract evalplus is for Python functions, not {benchmark.name}")
