"""Lets several checkers, each with its own options, use one set of workers."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from redraft.judge.executor import Executor, Job, Machines
from redraft.sandbox.base import Sandbox
from redraft.sandbox.limited import MemoryLimited

if TYPE_CHECKING:
    from redraft.judge.worker import Context

# These are kept, since a toolchain is proved once for each.
_limited: Callable[..., Sandbox] = lru_cache(maxsize=8)(MemoryLimited)


class Borrowed:
    """Another checker's executor, which stays open. Programs get `memory_bytes`, if that is set."""

    def __init__(self, executor: Executor, memory_bytes: int | None) -> None:
        self.cores = executor.cores
        self.sandbox_name = executor.sandbox_name
        self.runtime = executor.runtime
        self._executor = executor
        self._memory_bytes = memory_bytes

    def pack(self, value: object) -> bytes:
        return self._executor.pack(value)

    def wait_for_room(self) -> None:
        self._executor.wait_for_room()

    def submit(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            job.call = self._with_memory(job.call)
        self._executor.submit(jobs)

    def prove(
        self, call: bytes, purpose: str, versions: Callable[[Any], str]
    ) -> tuple[Any, Machines]:
        return self._executor.prove(call, purpose, versions)

    def close(self) -> None:
        """Leaves that to the executor's owner."""

    def _with_memory(self, call: bytes) -> bytes:
        if self._memory_bytes is None:
            return call
        return pickle.dumps(partial(_call_with_memory, call, self._memory_bytes))


def _call_with_memory(call: bytes, memory_bytes: int, context: "Context") -> Any:
    return pickle.loads(call)(replace(context, sandbox=_limited(context.sandbox, memory_bytes)))
