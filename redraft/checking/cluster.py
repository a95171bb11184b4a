"""Runs checks on an existing Ray cluster, on those of its nodes that can run each task."""

import logging
import pickle
import socket
import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlsplit

import ray
from ray import cloudpickle
from ray.exceptions import RayActorError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from redraft import __version__
from redraft.benchmarks.base import Benchmark, Problem
from redraft.errors import InputError, NotReady, RedraftError, RunStopped, SampleFault
from redraft.records import Answer, Attempt, Verdict
from redraft.sandbox.base import NoSandbox, SandboxUnavailable
from redraft.sandbox.choose import SandboxName, open_sandbox
from redraft.suites.base import Suite

# Each core has a second check waiting for it, so that none idles through a round trip.
CHECKS_A_CORE = 2
MOST_LOSSES = 3
# An actor's suites share one interpreter lock, so a large node gets several.
CORES_AN_ACTOR = 8
STARTING_SECONDS = 120
INLINE_BYTES = 64 << 10


@dataclass(eq=False)
class RemoteActor:
    """The driver's side of one actor."""

    actor: Any
    node: str  # as the user knows it
    cores: int
    running: int = 0
    lost: str | None = None  # the cause


@dataclass(eq=False)
class PendingCheck:
    suite: Callable[[], Any]  # pickled only when its turn comes: some are large
    answer: Answer
    remotes: frozenset[RemoteActor]  # those that have what it needs
    verdict: Future[Verdict] = field(default_factory=Future)
    losses: int = 0

    def settle(self, result: Verdict | BaseException) -> None:
        with suppress(InvalidStateError):  # the run was interrupted meanwhile
            if isinstance(result, Verdict):
                self.verdict.set_result(result)
            else:
                self.verdict.set_exception(result)


class Dispatcher:
    """Hands each check to an actor that can run it, and to another if that one is lost.

    All its state belongs to one thread, so a check is in one place at a time and ends once.
    """

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._events: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._waiting: dict[frozenset[RemoteActor], deque[PendingCheck]] = {}
        self._thread = threading.Thread(target=self._serve, name="dispatch", daemon=True)
        self._thread.start()

    def submit(self, check: PendingCheck) -> Future[Verdict]:
        self._events.put(partial(self._enqueue, check))
        return check.verdict

    def close(self) -> None:
        self._events.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while event := self._events.get():
            event()

    def _enqueue(self, check: PendingCheck) -> None:
        self._waiting.setdefault(check.remotes, deque()).append(check)
        self._start_waiting(check.remotes)

    def _start_waiting(self, remotes: Collection[RemoteActor]) -> None:
        waiting = self._waiting[frozenset(remotes)]
        alive = [remote for remote in remotes if not remote.lost]
        while waiting and not alive:
            cause = next(iter(remotes)).lost
            waiting.popleft().settle(RunStopped(f"no node is left to run the checks ({cause})"))
        while waiting:
            remote = min(alive, key=lambda remote: remote.running / remote.cores)
            if remote.running >= CHECKS_A_CORE * remote.cores:
                return
            self._start(waiting.popleft(), remote)

    def _start(self, check: PendingCheck, remote: RemoteActor) -> None:
        try:
            call = remote.actor.check.remote(check.suite(), check.answer).future()
        except Exception as error:  # this thread must go on, or the run would hang
            check.settle(error)
            return
        remote.running += 1
        call.add_done_callback(lambda _: self._events.put(partial(self._end, check, remote, call)))

    def _end(self, check: PendingCheck, remote: RemoteActor, call: Future[Any]) -> None:
        remote.running -= 1
        result = call.exception() or call.result()
        if isinstance(result, RayActorError | RunStopped):  # it died, or its disk is full
            self._lose(remote, str(result).strip().partition("\n")[0])
            check.losses += 1
            if check.losses < MOST_LOSSES:
                self._waiting[check.remotes].appendleft(check)
            else:
                check.settle(SampleFault(f"{MOST_LOSSES} nodes were lost during its check"))
        else:
            check.settle(result)
        # Work that few nodes can do comes first.
        for remotes in sorted((some for some in self._waiting if remote in some), key=len):
            self._start_waiting(remotes)

    def _lose(self, remote: RemoteActor, cause: str) -> None:
        if not remote.lost:
            remote.lost = f"{remote.node}: {cause}"
            self._tell(f"Lost {remote.cores} cores, whose checks go to the others ({remote.lost})")


class Cluster:
    """The driver's side. No program runs on its machine."""

    def __init__(
        self,
        address: str,
        most_cores: int | None,
        sandbox: SandboxName,
        image: str | None,
        private: Sequence[Path],
        tell: Callable[[str], None],
    ) -> None:
        self._tell = tell
        self._is_ours = not ray.is_initialized()
        if self._is_ours:
            _connect(address)
        self._dispatcher = Dispatcher(tell)
        self._able: dict[str, frozenset[RemoteActor]] = {}
        self._packed = lru_cache(maxsize=512)(_packed_suite)
        self._started = list(_start_actors(most_cores))
        try:
            folders = [path.resolve() for path in private]
            opening = (__version__, sandbox, image, folders)
            opened = _ask(self._started, "open", *opening, timeout=STARTING_SECONDS)
            if not opened:
                raise SandboxUnavailable("the Ray cluster has no node with a CPU")
            self._remotes = self._alike(opened, "run checks", lambda sandbox: sandbox)
        except BaseException:
            self.close()
            raise
        self.sandbox_name, self.runtime = opened[self._remotes[0]]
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

    def effort(self, benchmark: Benchmark, task_id: str) -> float:
        unopened = NoSandbox(name=self.sandbox_name, runtime=self.runtime)
        return benchmark.effort(benchmark.problems[task_id], unopened)

    def submit(self, benchmark: Benchmark, task_id: str, answer: Answer) -> Future[Verdict]:
        suite = partial(self._packed, benchmark, task_id)
        return self._dispatcher.submit(PendingCheck(suite, answer, self._able[benchmark.name]))

    def note_references(self, benchmark: Benchmark, attempts: Sequence[Attempt]) -> None:
        if type(benchmark).note_references is not Benchmark.note_references:
            packed = ray.put(cloudpickle.dumps(benchmark))
            _ask(list(self._able[benchmark.name]), "note_references", packed, attempts)

    def close(self) -> None:
        self._dispatcher.close()
        self._packed.cache_clear()
        for remote in self._started:
            ray.kill(remote.actor)  # its sandboxes end with it
        if self._is_ours:
            ray.shutdown()

    def _alike(
        self, answers: dict[RemoteActor, Any], purpose: str, kind: Callable[[Any], Hashable]
    ) -> list[RemoteActor]:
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
        raise RunStopped(
            f"cannot join the Ray cluster at {address}; run this on one of its nodes ({error})"
        ) from error


def _start_actors(most_cores: int | None) -> Iterator[RemoteActor]:
    nodes = [node for node in ray.nodes() if node["Alive"]]
    wanted = most_cores or sum(int(node["Resources"].get("CPU", 0)) for node in nodes)
    actor: Any = ray.remote(CheckActor)
    for node in nodes:
        place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        name = f"the node {node['NodeManagerHostname']} ({node['NodeID'][:8]})"
        free = int(node["Resources"].get("CPU", 0))
        while (cores := min(free, wanted, CORES_AN_ACTOR)) > 0:
            free, wanted = free - cores, wanted - cores
            options = {"num_cpus": cores, "max_concurrency": cores, "scheduling_strategy": place}
            yield RemoteActor(actor.options(**options).remote(), name, cores)


def _ask(
    remotes: Sequence[RemoteActor], method: str, *arguments: Any, timeout: float | None = None
) -> dict[RemoteActor, Any]:
    """Each one's answer, or its error."""
    calls = {remote: getattr(remote.actor, method).remote(*arguments) for remote in remotes}
    late = (
        ray.wait(list(calls.values()), num_returns=len(calls), timeout=timeout)[1] if calls else ()
    )
    answers: dict[RemoteActor, Any] = {}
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


Prepared = tuple[dict[str, str], dict[str, Problem]]


class CheckActor:
    """A node's side. Our own errors are returned, so that Ray neither wraps nor logs them."""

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

    def check(self, packed: bytes, answer: Answer) -> Verdict | RedraftError:
        try:
            return _suite(packed).check(answer, self._sandbox)
        except RedraftError as error:
            return error

    def note_references(self, packed: bytes, attempts: Sequence[Attempt]) -> None:
        pickle.loads(packed).note_references(attempts, self._sandbox)


@lru_cache(maxsize=64)
def _suite(packed: bytes) -> Suite:
    suite: Suite = pickle.loads(packed)
    return suite
