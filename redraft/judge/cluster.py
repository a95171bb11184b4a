"""Runs checks on an existing Ray cluster, on those of its nodes that can run each task."""

import logging
import pickle
import socket
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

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
from redraft.suites.base import Check, Suite
from redraft.suites.spreading import join_workers

# Each core has a second check waiting for it, so that none idles through a round trip. Where checks
# are quick it has more, so that many go in one call. A slow one must not hold many up.
MIN_PER_CORE, MAX_PER_CORE = 2, 64
GATHERING_SECONDS = 0.2  # the longest that a verdict waits for others to travel with
MAX_LOSSES = 3
# An actor's suites share one interpreter lock, so a large node gets several.
CORES_AN_ACTOR = 8
STARTING_SECONDS = 120
INLINE_BYTES = 64 << 10
MAX_SUITES_KEPT = 512
Sent = tuple[int, Any, dict[str, Any], bool]  # a check: its number, suite, answer and `partial`


@dataclass(eq=False)
class RemoteActor:
    """The driver's side of one actor."""

    actor: Any
    node: str  # as the user knows it
    cores: int
    running: dict[int, "PendingCheck"] = field(default_factory=dict)  # by a number of ours
    room: int = 0  # for so many, if that is more than the least
    lost: str | None = None  # the cause

    @property
    def spare(self) -> int:
        return max(self.room, MIN_PER_CORE * self.cores) - len(self.running)


@dataclass(eq=False)
class PendingCheck:
    check: Check
    remotes: frozenset[RemoteActor]  # those that have what it needs
    verdict: Future[Verdict] = field(default_factory=Future)
    packed: Any = None  # its suite, which Ray keeps only while it is referred to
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
        self._numbers = count()
        self._suites: dict[int, tuple[Suite, Any]] = {}  # by its id, with its pickle
        # An actor that has work has one call that waits for its verdicts.
        self._collecting: set[RemoteActor] = set()
        self._collected: set[RemoteActor] = set()
        self._thread = threading.Thread(target=self._serve, name="dispatch", daemon=True)
        self._thread.start()

    def submit(self, check: PendingCheck) -> Future[Verdict]:
        self._events.put(partial(self._enqueue, check))
        return check.verdict

    def close(self) -> None:
        self._events.put(None)
        self._thread.join()
        self._suites.clear()

    def _serve(self) -> None:
        while event := self._events.get():
            event()
            if self._events.empty():
                self._send_waiting()

    def _enqueue(self, pending: PendingCheck) -> None:
        self._waiting.setdefault(pending.remotes, deque()).append(pending)

    def _send_waiting(self) -> None:
        batches: dict[RemoteActor, list[Sent]] = {}
        for remotes in sorted(self._waiting, key=len):  # work that few nodes can do comes first
            waiting, alive = self._waiting[remotes], [one for one in remotes if not one.lost]
            while waiting and not alive:
                cause = next(iter(remotes)).lost
                waiting.popleft().settle(RunStopped(f"no node is left to run the checks ({cause})"))
            while waiting and (free := [remote for remote in alive if remote.spare > 0]):
                remote = min(free, key=lambda remote: len(remote.running) / remote.cores)
                pending, number = waiting.popleft(), next(self._numbers)
                try:
                    suite, answer, is_partial = pending.check
                    pending.packed = self._packed(suite)
                except Exception as error:  # this thread must go on, or the run would hang
                    pending.settle(error)
                    continue
                batches.setdefault(remote, []).append(
                    (number, pending.packed, vars(answer), is_partial)
                )
                remote.running[number] = pending
        for remote, batch in batches.items():
            if remote in self._collecting:
                remote.actor.add.remote(batch)
            else:
                self._collect(remote, batch)
        for remote in [
            one for one in self._collected if one.running and one not in self._collecting
        ]:
            self._collect(remote, [])
        self._collected.clear()

    def _packed(self, suite: Suite) -> Any:
        """A large one goes to each node once, through Ray's object store."""
        if id(suite) not in self._suites:
            if len(self._suites) >= MAX_SUITES_KEPT:
                del self._suites[next(iter(self._suites))]
            packed = cloudpickle.dumps(suite)
            self._suites[id(suite)] = (
                suite,
                packed if len(packed) < INLINE_BYTES else ray.put(packed),
            )
        return self._suites[id(suite)][1]

    def _collect(self, remote: RemoteActor, batch: list[Sent]) -> None:
        self._collecting.add(remote)
        call = remote.actor.collect.remote(batch).future()
        call.add_done_callback(lambda _: self._events.put(partial(self._end, remote, call)))

    def _end(self, remote: RemoteActor, call: Future[Any]) -> None:
        self._collecting.remove(remote)
        self._collected.add(remote)
        died = call.exception()
        results = [(number, died) for number in remote.running] if died else call.result()
        remote.room = min(3 * len(results), MAX_PER_CORE * remote.cores)
        for number, result in results:
            pending = remote.running.pop(number)
            if isinstance(result, RayActorError | RunStopped):  # it died, or its disk is full
                self._lose(remote, str(result).strip().partition("\n")[0])
                pending.losses += 1
                if pending.losses < MAX_LOSSES:
                    self._waiting[pending.remotes].appendleft(pending)
                    continue
                result = SampleFault(f"{MAX_LOSSES} nodes were lost during its check")
            pending.settle(result)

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
        self._able: WeakKeyDictionary[Benchmark, frozenset[RemoteActor]] = WeakKeyDictionary()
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
        if benchmark.needs_preparing:
            prepared = _ask(able, "prepare", ray.put(cloudpickle.dumps(benchmark)))
            able = self._alike(
                prepared, f"run {benchmark.name}", lambda p: str(sorted(p[0].items()))
            )
            benchmark.versions, changed = prepared[able[0]]
            if changed:
                benchmark.problems |= changed
        self._able[benchmark] = frozenset(able)

    def effort(self, benchmark: Benchmark, task_id: str) -> float:
        unopened = NoSandbox(name=self.sandbox_name, runtime=self.runtime)
        return benchmark.effort(benchmark.problems[task_id], unopened)

    def submit(self, benchmark: Benchmark, check: Check) -> Future[Verdict]:
        return self._dispatcher.submit(PendingCheck(check, self._able[benchmark]))

    def note_references(self, benchmark: Benchmark, attempts: Sequence[Attempt]) -> None:
        if type(benchmark).note_references is not Benchmark.note_references:
            packed = ray.put(cloudpickle.dumps(benchmark))
            _ask(list(self._able[benchmark]), "note_references", packed, attempts)

    def close(self) -> None:
        self._dispatcher.close()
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
            options = {"num_cpus": cores, "max_concurrency": 2, "scheduling_strategy": place}
            yield RemoteActor(actor.options(**options).remote(cores), name, cores)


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


Prepared = tuple[dict[str, str], dict[str, Problem]]


class CheckActor:
    """A node's side. Our own errors are returned, so that Ray neither wraps nor logs them."""

    def __init__(self, cores: int) -> None:
        self._cores, self._unfinished = cores, 0
        self._results: list[tuple[int, Verdict | Exception]] = []
        self._changed = threading.Condition()
        self._threads: ThreadPoolExecutor = ThreadPoolExecutor(
            cores, "check", lambda: join_workers(self._threads.submit)
        )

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

    def add(self, batch: list[Sent]) -> None:
        with self._changed:
            self._unfinished += len(batch)
        for number, suite, answer, is_partial in batch:
            self._threads.submit(self._check, number, suite, Answer(**answer), is_partial)

    def collect(self, batch: list[Sent]) -> list[tuple[int, Verdict | Exception]]:
        """Adds the batch, and waits for verdicts. They gather until a core is about to go idle."""
        self.add(batch)
        with self._changed:
            self._changed.wait_for(lambda: self._results)
            self._changed.wait_for(lambda: self._unfinished <= self._cores, GATHERING_SECONDS)
            results, self._results = self._results, []
        return results

    def _check(self, number: int, packed: Any, answer: Answer, is_partial: bool) -> None:
        result: Verdict | Exception
        try:
            suite = _suite(packed if isinstance(packed, bytes) else ray.get(packed))
            result = Check(suite, answer, is_partial).run(self._sandbox)
        except Exception as error:
            result = error
        with self._changed:
            self._unfinished -= 1
            self._results.append((number, result))
            self._changed.notify()

    def note_references(self, packed: bytes, attempts: Sequence[Attempt]) -> None:
        pickle.loads(packed).note_references(attempts, self._sandbox)


@lru_cache(maxsize=64)
def _suite(packed: bytes) -> Suite:
    suite: Suite = pickle.loads(packed)
    return suite
