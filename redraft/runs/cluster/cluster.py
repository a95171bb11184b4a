"""Finds a cluster's nodes, and which of them can run each task."""

import logging
import socket
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray
from ray import cloudpickle
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from redraft import __version__
from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError, NotReady, RedraftError, RunStopped
from redraft.records import Attempt, Verdict
from redraft.runs.cluster.checker import Checker
from redraft.runs.cluster.dispatcher import Check, Dispatcher, Remote
from redraft.runs.settings import Settings
from redraft.sandbox.base import Job, Kit, Listener, SandboxUnavailable, StepResult

# A checker's judges share one interpreter lock, so a large node gets several.
CORES_A_CHECKER = 8
STARTING_SECONDS = 120
INLINE_BYTES = 64 << 10


class Cluster:
    def __init__(self, settings: Settings, private: Sequence[Path], tell: Callable[[str], None]):
        assert settings.ray_address
        self._tell = tell
        self._is_ours = not ray.is_initialized()
        if self._is_ours:
            _connect(settings.ray_address)
        self._dispatcher = Dispatcher(tell)
        self._able: dict[str, frozenset[Remote]] = {}
        self._packed = lru_cache(maxsize=512)(_packed_suite)
        self._started = list(_start_checkers(settings.workers))
        try:
            folders = [path.resolve() for path in private]
            opening = (__version__, settings.sandbox, settings.docker_image, folders)
            opened = _ask(self._started, "open", *opening, timeout=STARTING_SECONDS)
            if not opened:
                raise SandboxUnavailable("the Ray cluster has no node with a CPU")
            self._remotes = self._alike(opened, "run checks", lambda sandbox: sandbox)
        except BaseException:
            self.close()
            raise
        self.name, self.runtime = opened[self._remotes[0]]
        self.cores = sum(remote.cores for remote in self._remotes)
        tell(f"Checking on {self.cores} cores of {len({r.node for r in self._remotes})} nodes.")

    def prepare(self, benchmark: Benchmark) -> None:
        able = self._remotes
        if type(benchmark).prepare is not Benchmark.prepare:
            prepared = _ask(able, "prepare", ray.put(cloudpickle.dumps(benchmark)))
            able = self._alike(
                prepared, f"run {benchmark.name}", lambda p: str(sorted(p[0].items()))
            )
            benchmark.versions, changed = prepared[able[0]]
            benchmark.problems |= changed
        self._able[benchmark.name] = frozenset(able)

    def submit(self, benchmark: Benchmark, task_id: str, code: str) -> Future[Verdict]:
        suite = partial(self._packed, benchmark, task_id)
        return self._dispatcher.submit(Check(suite, code, self._able[benchmark.name]))

    def note_references(self, benchmark: Benchmark, attempts: Sequence[Attempt]) -> None:
        if type(benchmark).note_references is not Benchmark.note_references:
            packed = ray.put(cloudpickle.dumps(benchmark))
            _ask(list(self._able[benchmark.name]), "note_references", packed, attempts)

    def run(self, job: Job, listener: Listener | None = None) -> list[StepResult]:
        raise SandboxUnavailable("with --ray-address, no program runs on this machine")

    def equipped(self, kit: Kit) -> "Cluster":
        return self

    def close(self) -> None:
        self._dispatcher.close()
        self._packed.cache_clear()
        for remote in self._started:
            ray.kill(remote.actor)  # its sandboxes end with it
        if self._is_ours:
            ray.shutdown()

    def _alike(
        self, answers: dict[Remote, Any], purpose: str, kind: Callable[[Any], Hashable]
    ) -> list[Remote]:
        """The most cores that have the same versions: a verdict must not depend on its node."""
        cores: Counter[Hashable] = Counter()
        for remote, answer in answers.items():
            if isinstance(answer, InputError):
                raise answer
            if not isinstance(answer, Exception):
                cores[kind(answer)] += remote.cores
        if not cores:
            remote, cause = next(iter(answers.items()))
            raise NotReady(f"no node can {purpose}; {remote.node}, for one: {cause}")
        [(usual, _)] = cores.most_common(1)
        causes = {
            remote: answer if isinstance(answer, Exception) else f"its versions are {kind(answer)}"
            for remote, answer in answers.items()
            if isinstance(answer, Exception) or kind(answer) != usual
        }
        for node, cause in {remote.node: cause for remote, cause in causes.items()}.items():
            self._tell(f"{node} will not {purpose}: {cause}")
        return [remote for remote in answers if remote not in causes]


def _connect(address: str) -> None:
    if address == "local":
        raise InputError("--ray-address names a cluster that exists; one machine needs none")
    try:
        if address != "auto":  # Ray itself would try for many minutes
            place = urlsplit(address if "//" in address else f"//{address}")
            if not (place.hostname and place.port):
                raise ValueError("it has no port")
            socket.create_connection((place.hostname, place.port), timeout=10).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except ValueError as error:
        raise InputError(f"--ray-address should be HOST:PORT or auto ({error})") from error
    except (OSError, RuntimeError, RayError) as error:
        raise RunStopped(f"cannot join the Ray cluster at {address}: {error}") from error


def _start_checkers(most_cores: int | None) -> Iterator[Remote]:
    nodes = [node for node in ray.nodes() if node["Alive"]]
    wanted = most_cores or sum(int(node["Resources"].get("CPU", 0)) for node in nodes)
    actor: Any = ray.remote(Checker)
    for node in nodes:
        place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        name = f"the node {node['NodeManagerHostname']} ({node['NodeID'][:8]})"
        free = int(node["Resources"].get("CPU", 0))
        while (cores := min(free, wanted, CORES_A_CHECKER)) > 0:
            free, wanted = free - cores, wanted - cores
            options = {"num_cpus": cores, "max_concurrency": cores, "scheduling_strategy": place}
            yield Remote(actor.options(**options).remote(), name, cores)


def _ask(
    remotes: Sequence[Remote], method: str, *arguments: Any, timeout: float | None = None
) -> dict[Remote, Any]:
    """Each one's answer, or its error."""
    calls = {remote: getattr(remote.actor, method).remote(*arguments) for remote in remotes}
    late = (
        ray.wait(list(calls.values()), num_returns=len(calls), timeout=timeout)[1] if calls else ()
    )
    answers: dict[Remote, Any] = {}
    for remote, call in calls.items():
        try:
            answers[remote] = (
                RedraftError("its CPUs are not free") if call in late else ray.get(call)
            )
        except RayError as error:
            answers[remote] = RedraftError(str(error).strip().rpartition("\n")[2])
    return answers


def _packed_suite(benchmark: Benchmark, task_id: str) -> Any:
    """A large one goes to each node once, through Ray's object store."""
    packed = cloudpickle.dumps(benchmark.problems[task_id].suite)
    return packed if len(packed) < INLINE_BYTES else ray.put(packed)
