"""The jobs that wait for a worker, and the choice of which goes where."""

from collections import Counter, deque
from collections.abc import Callable, Hashable

from redraft.judge.executor import Job, Machines
from redraft.judge.messages import Connection
from redraft.judge.recent import Recent

MAX_HOMES_KEPT = 8192


class Backlog:
    """Jobs leave in the order in which their problems came.

    A problem's jobs go to one worker, its home, which has the problem and the verdicts on its
    earlier answers. Another worker takes them only when it has nothing else to do.
    """

    def __init__(self) -> None:
        self._by_problem: dict[Hashable, dict[Job, None]] = {}
        self._homes = Recent[Connection](MAX_HOMES_KEPT, 0)
        self._retries: deque[Job] = deque()
        self._counts: Counter[Machines] = Counter()
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, job: Job) -> None:
        self._count(job, 1)
        if job.losses:
            self._retries.append(job)
        else:
            self._by_problem.setdefault(_group_of(job), {})[job] = None

    def discard(self, job: Job) -> None:
        group = self._by_problem.get(_group_of(job), {})
        if job in group:
            del group[job]
            if not group:
                del self._by_problem[_group_of(job)]
            self._count(job, -1)
        elif job in self._retries:
            self._retries.remove(job)
            self._count(job, -1)

    def remove_where(self, condition: Callable[[Job], bool]) -> list[Job]:
        grouped = (job for group in self._by_problem.values() for job in group)
        removed = list(filter(condition, [*self._retries, *grouped]))
        for job in removed:
            self.discard(job)
        return removed

    def home_of(self, job: Job) -> Connection | None:
        return self._homes.get(job.problem_key)

    def has_work_for(self, worker: Connection) -> bool:
        return any(count and may_run(worker, machines) for machines, count in self._counts.items())

    def take_retry(self, worker: Connection) -> Job | None:
        """A job that was lost with another worker."""
        for job in self._retries:
            if may_run(worker, job.machines):
                self.discard(job)
                return job
        return None

    def take(self, worker: Connection) -> Job | None:
        """The first job that is at home with the worker or with none, or else the first of any."""
        chosen = None
        for group in self._by_problem.values():
            job = next(iter(group))
            if not may_run(worker, job.machines):
                continue
            home = self.home_of(job)
            if home is None or home is worker:
                chosen = job
                break
            chosen = chosen or job
        if chosen:
            self.discard(chosen)
            if chosen.problem_key is not None and self.home_of(chosen) is None:
                self._homes.put(chosen.problem_key, worker)
        return chosen

    def forget_homes(self) -> None:
        """Forgets which worker has each problem.

        Otherwise the problems of a lost worker would come last for ever.
        """
        self._homes = Recent[Connection](MAX_HOMES_KEPT, 0)

    def _count(self, job: Job, change: int) -> None:
        self._counts[job.machines] += change
        self._size += change


def may_run(worker: Connection, machines: Machines) -> bool:
    return machines is None or worker.machine in machines


def _group_of(job: Job) -> Hashable:
    return job if job.problem_key is None else job.problem_key
