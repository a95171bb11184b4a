"""What runs on a node: a Ray actor with a sandbox of its own."""

import pickle
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from redraft import __version__
from redraft.benchmarks.base import Benchmark, Problem
from redraft.errors import RedraftError, RunStopped
from redraft.records import Answer, Attempt, Verdict
from redraft.sandbox.choose import SandboxName, open_sandbox
from redraft.suites.base import Suite

Prepared = tuple[dict[str, str], dict[str, Problem]]


class Checker:
    """Our own errors are returned, not raised, so that Ray neither wraps nor logs them."""

    def open(
        self, version: str, name: SandboxName, image: str | None, private: Sequence[Path]
    ) -> tuple[str, str] | RedraftError:
        if version != __version__:
            return RunStopped(f"it has redraft {__version__}, and the driver has {version}")
        try:
            self._sandbox = open_sandbox(name, image=image, private=private)
        except RedraftError as error:
            return error
        return self._sandbox.name, self._sandbox.runtime

    def prepare(self, packed: bytes) -> Prepared | RedraftError:
        """Returns the versions, and the problems that preparing has changed."""
        benchmark: Benchmark = pickle.loads(packed)
        before = dict(benchmark.problems)
        try:
            benchmark.prepare(self._sandbox, lambda note: None)
        except RedraftError as error:
            return error
        changed = {id: one for id, one in benchmark.problems.items() if one is not before[id]}
        return benchmark.versions, changed

    def check(self, packed: bytes, code: str) -> Verdict | RedraftError:
        try:
            return _suite(packed).check(Answer(code=code), self._sandbox)
        except RedraftError as error:
            return error

    def note_references(self, packed: bytes, attempts: Sequence[Attempt]) -> None:
        pickle.loads(packed).note_references(attempts, self._sandbox)


@lru_cache(maxsize=64)
def _suite(packed: bytes) -> Suite:
    suite: Suite = pickle.loads(packed)
    return suite
