"""Copies attempts between arms and between tasks, so that each is paid for once."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from weakref import WeakValueDictionary

from redraft.benchmarks.base import Benchmark
from redraft.manifest import Run
from redraft.records import ANSWER, SampleKey
from redraft.registry import TASKS
from redraft.runs.settings import MAX_ROUNDS
from redraft.runs.writer import RunFolder


def share_first_attempts(source: Run, target: RunFolder) -> None:
    """Gives an arm the round 0 of another that has as many cells."""
    if source.manifest.cells != target.run.manifest.cells:
        return
    for key in {cell.key for cell in source.cells.values() if cell.round == 0}:
        target.import_steps(source, key, 0, key.task)
    for reply in list(source.replies.values()):
        if reply.round == 0:
            target.import_replies([reply])
            target.import_attempt(source.attempts.get((reply.key, 0)))


class SharedProblems:
    """Runs samples so that tasks with a problem in common share its attempts."""

    def __init__(
        self,
        folder: RunFolder,
        benchmarks: Mapping[str, Benchmark],
        work: Callable[[SampleKey], Awaitable[None]],
    ) -> None:
        self._folder = folder
        self._benchmarks = benchmarks
        self._work = work
        self._locks: WeakValueDictionary[SampleKey, asyncio.Lock] = WeakValueDictionary()
        self._others = {name: self._others_of_pool(one) for name, one in benchmarks.items()}

    async def run(self, key: SampleKey) -> None:
        if not self._others[key.task]:
            await self._work(key)
            return
        pooled = key._replace(task=self._benchmarks[key.task].pool)
        async with self._locks.setdefault(pooled, asyncio.Lock()):
            for other in self._others[key.task]:
                self._copy(key._replace(task=other), key)
            await self._work(key)

    def _others_of_pool(self, benchmark: Benchmark) -> list[str]:
        """The folder's other tasks that may have problems in common with this one."""
        pool = benchmark.task.pool  # a user's task has none, whatever its name
        others = []
        for name, plan in self._folder.run.manifest.tasks.items():
            other = None if plan.source else TASKS.get(name)
            if not pool or not other or other.pool != pool or name == benchmark.name:
                continue
            # A task of an earlier command counts too, if it was made from the same data.
            if name in self._benchmarks or plan.data_hash == benchmark.data_hash:
                others.append(name)
        return others

    def _copy(self, source: SampleKey, target: SampleKey) -> None:
        """Copies round after round, for as long as the two samples have the same replies."""
        folder = self._folder
        labels = self._benchmarks[target.task].problems[target.task_id].labels
        for round in range(MAX_ROUNDS + 1):
            folder.import_steps(folder.run, source, round, target.task)
            reply = folder.reply(source, round, ANSWER)
            if reply is None:
                return
            folder.import_replies([reply.updated(task=target.task)])
            own = folder.reply(target, round, ANSWER)
            if own is None or own.text != reply.text:
                return
            folder.import_attempt(folder.attempt(source, round), task=target.task, labels=labels)
            stops = folder.run.stops
            if (source, round + 1) in stops and (target, round + 1) not in stops:
                folder.add_stop(target, round + 1)
