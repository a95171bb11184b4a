"""Decides whether a fault ends one sample, one task or the run."""

from collections import defaultdict

from redraft.agent.requester import Halt
from redraft.errors import RedraftError, RunStopped, SampleFault
from redraft.records import SampleKey

# Faults on so many problems, with no success between them, are one fault: requests should stop.
MOST_FAULTS_IN_A_ROW = 32
# So many tasks given up, with no success between them, have a cause in common.
MOST_TASKS_IN_A_ROW = 3


class Faults:
    def __init__(self, halt: Halt, tasks: set[str]) -> None:
        self._halt, self._tasks = halt, tasks
        self._samples: list[str] = []
        self._failing: defaultdict[str, set[str]] = defaultdict(set)  # since a task's last success
        self._tasks_in_a_row = 0
        self.given_up: dict[str, Exception] = {}

    def note_success(self, key: SampleKey) -> None:
        self._failing[key.task].clear()
        self._tasks_in_a_row = 0

    def note(self, key: SampleKey, error: Exception) -> None:
        if isinstance(error, SampleFault):
            self._samples.append(f"{key.task_id}: {error}")
            (failing := self._failing[key.task]).add(key.task_id)
            if len(failing) >= MOST_FAULTS_IN_A_ROW:
                cause = f"{len(failing)} problems in a row failed in {key.task}: {error}"
                self._give_up(key.task, RunStopped(cause))
        elif isinstance(error, RedraftError):
            self._halt.set(error)
        else:
            self._give_up(key.task, error)

    def conclude(self) -> RedraftError | None:
        """Why work was left undone. A bug of ours is raised as it is."""
        for cause in filter(None, (*self.given_up.values(), self._halt.cause)):
            if not isinstance(cause, RedraftError):
                raise cause
        stop = self._halt.cause or next(iter(self.given_up.values()), None)
        if isinstance(stop, RedraftError):
            return stop
        if self._samples:
            return RunStopped(
                f"{len(self._samples)} of the samples could not be finished, through no fault of "
                f"the model ({self._samples[0]})"
            )
        return None

    def _give_up(self, task: str, cause: Exception) -> None:
        self._tasks_in_a_row += task not in self.given_up
        self.given_up.setdefault(task, cause)
        if self._tasks_in_a_row >= MOST_TASKS_IN_A_ROW or self.given_up.keys() == self._tasks:
            self._halt.set(cause)
