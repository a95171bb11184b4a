"""Tasks that have a problem in common share its attempts, which are paid for once."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from weakref import WeakValueDictionary

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.registry import TASKS
from redraft.records import ANSWER, SampleKey
from redraft.runs.folder import RunFolder
from redraft.runs.settings import MOST_ROUNDS


class Pools:
    def __init__(
        self,
        folder: RunFolder,
        benchmarks: Mapping[str, Benchmark],
        work: Callable[[SampleKey], Awaitable[None]],
    ) -> None:
        self._folder, self._benchmarks, self._work = folder, benchmarks, work
        self._turns: WeakValueDictionary[SampleKey, asyncio.Lock] = WeakValueDictionary()
        plans = folder.run.manifest.tasks
        # A task of an earlier command counts too, if it was made from the same data.
        self._others = {
            name: [
                other
                for other, plan in plans.items()
                if other != name and other in TASKS and TASKS[other].pool == benchmark.pool
                if other in benchmarks or plan.data_hash == benchmark.data_hash
            ]
            for name, benchmark in benchmarks.items()
        }

    async def run(self, key: SampleKey) -> None:
        if not self._others[key.task]:
            await self._work(key)
            return
        shared = key._replace(task=self._benchmarks[key.task].pool)
        async with self._turns.setdefault(shared, asyncio.Lock()):
            for other in self._others[key.task]:
                self._copy(key._replace(task=other), key)
            await self._work(key)

    def _copy(self, source: SampleKey, key: SampleKey) -> None:
        folder = self._folder
        labels = self._benchmarks[key.task].problems[key.task_id].labels
        for round in range(MOST_ROUNDS + 1):
            if not (reply := folder.reply(source, round, ANSWER)):
                return
            folder.import_replies([reply.updated(task=key.task)])
            own, attempt = folder.reply(key, round, ANSWER), folder.attempt(source, round)
            if not (own and own.text == reply.text and attempt):
                return
            if not folder.attempt(key, round):
                folder.add_attempt(attempt.updated(task=key.task, labels=labels))
