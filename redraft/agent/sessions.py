"""Opens the sandboxed Python sessions in which models' cells run."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from redraft.benchmarks.problem import Workspace
from redraft.errors import NotReady
from redraft.judge.checker import Checker
from redraft.judge.cores import local_cores
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import MIB, Sandbox, SandboxUnavailable
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.limited import MemoryLimited
from redraft.sandbox.session import Session

OUTPUT_BYTES = 4000
# A session that has imported pandas or PyTorch takes ten to thirty times the memory.
MAX_SESSIONS_WITH_LIBRARIES = 32


class Sessions:
    """Opens sessions, with a sandbox and threads of their own, so that no check waits."""

    def __init__(self, sandbox: Sandbox, workers: int) -> None:
        self.workers = workers
        self._sandbox = sandbox
        self.threads = ThreadPoolExecutor(2 * workers, "cell")  # some cells only sleep
        self.starters = ThreadPoolExecutor(workers, "warming")
        self._cannot_preload: set[Environment] = set()

    def sandbox_for(self, workspace: Workspace, task: str) -> Sandbox:
        """The sandbox with the task's libraries. Raises NotReady if this machine lacks them."""
        environment = workspace.environment
        if (
            environment
            and "pandas" in workspace.libraries
            and environment not in self._cannot_preload
        ):
            try:  # to import it once for all the sessions
                return workspace.equip(self._sandbox, task, preload=("pandas",))
            except (SandboxUnavailable, NotReady):  # as when the import starts a thread
                self._cannot_preload.add(environment)
        return workspace.equip(self._sandbox, task)

    def open(self, workspace: Workspace, task: str, seconds: float) -> Session:
        sandbox = self.sandbox_for(workspace, task)
        limits = sandbox.limits._replace(seconds=seconds, output_bytes=OUTPUT_BYTES)
        watched = workspace.edits.takes_from_cells if workspace.edits else None
        return workspace.session(sandbox, limits, watched)

    def close(self) -> None:
        self._sandbox.close()  # which ends any cell that still runs
        self.starters.shutdown(cancel_futures=True)
        self.threads.shutdown()


def open_sessions(
    checker: Checker, tell: Callable[[str], None], private: Iterable[Path] = ()
) -> Sessions:
    """Opens the sandbox for cells. It is on this machine, even where the checks go elsewhere.

    It hides the `private` folders, as well as the checker's.
    """
    wanted = checker.settings
    sandbox = open_sandbox(
        wanted.sandbox, image=wanted.docker_image, private=[*wanted.private, *private], tell=tell
    )
    if wanted.memory:
        sandbox = MemoryLimited(sandbox, wanted.memory * MIB)
    return Sessions(sandbox, local_cores() if wanted.checks_elsewhere else checker.executor.cores)
