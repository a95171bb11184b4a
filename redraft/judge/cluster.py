"""The executor for an existing Ray cluster: a worker for each CPU, in an actor."""

import logging
import socket
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from redraft import __version__
from redraft.errors import InputError, NotReady, RunStopped
from redraft.judge.executor import Job, Machines
from redraft.judge.messages import Note, Opened, Order, Recall, Report, SandboxChoice, WorkerLost
from redraft.judge.pool import Member, Pool
from redraft.judge.worker import Worker
from redraft.sandbox.base import SandboxUnavailable

STARTING_SECONDS = 120
POLLING_SECONDS = 0.2  # the longest that an order waits to reach a busy worker


class WorkerActor:
    """A node's side of one worker."""

    def __init__(self, version: str) -> None:
        self._reports: SimpleQueue[list[Report]] = SimpleQueue()
        self._worker = Worker(self._reports.put)
        if version == __version__:
            threading.Thread(target=self._worker.run, daemon=True).start()
        else:
            cause = f"it has redraft {__version__}, and the driver has {version}"
            self._reports.put([Opened(error=RunStopped(cause))])

    def exchange(self, orders: list[Order]) -> list[Report]:
        """Takes the orders, and gives what the worker has to report by now or soon."""
        self._worker.take(orders)
        reports: list[Report] = []
        with suppress(Empty):
            reports += self._reports.get(timeout=POLLING_SECONDS)
            while True:
                reports += self._reports.get_nowait()
        return reports


class ActorConnection:
    """A `Connection` to an actor. It makes one call at a time, so orders arrive as they left."""

    def __init__(self, actor: Any, machine: str) -> None:
        self.machine = machine
        self._actor = actor
        self._changed = threading.Condition()
        self._orders: list[Order] = []
        self._unanswered = 0
        self._patience: float | None = STARTING_SECONDS
        self._has_hung_up = False

    def send(self, orders: list[Order]) -> None:
        with self._changed:
            self._orders += orders
            self._changed.notify()

    def receive(self) -> list[Report]:
        reports: list[Report] = []
        while not reports:
            with self._changed:
                self._changed.wait_for(self._has_business)
                orders, self._orders = self._orders, []
            self._unanswered += sum(not isinstance(order, Recall) for order in orders)
            reports = self._exchange(orders)
        self._unanswered -= sum(not isinstance(report, Note) for report in reports)
        return reports

    def hang_up(self) -> None:
        with self._changed:
            if not self._has_hung_up:
                self._has_hung_up = True
                ray.kill(self._actor)  # its sandbox ends with it
            self._changed.notify()

    def close(self) -> None:
        self.hang_up()

    def _has_business(self) -> bool:
        return bool(self._orders or self._unanswered or self._has_hung_up)

    def _exchange(self, orders: list[Order]) -> list[Report]:
        try:
            with self._changed:  # once Ray has been shut down, a call would start it anew
                if self._has_hung_up:
                    raise WorkerLost("it was dismissed")
                call = self._actor.exchange.remote(orders).future()
                call.add_done_callback(lambda _: self.send([]))
                if not self._changed.wait_for(
                    lambda: call.done() or self._has_hung_up, self._patience
                ):
                    raise WorkerLost("its CPUs are not free")
                if self._has_hung_up:
                    raise WorkerLost("it was dismissed")
            reports: list[Report] = call.result()
        except RayError as error:
            raise WorkerLost(str(error).strip().partition("\n")[0]) from error
        self._patience = None
        return reports


class Cluster(Pool):
    """The driver's side. No program runs on its machine."""

    def __init__(
        self, address: str, sandbox: SandboxChoice, workers: int | None, tell: Callable[[str], None]
    ) -> None:
        super().__init__(sandbox, tell)
        self._serving: set[Member] = set()  # those whose loss is news
        self._owns_ray = not ray.is_initialized()
        if self._owns_ray:
            _connect(address)
        try:
            self._open(workers)
        except BaseException:
            self.close()
            raise
        tell(f"Checking on {self.cores} cores of {len(self._cores_by_node())} nodes.")

    def prove(
        self, call: bytes, purpose: str, versions: Callable[[Any], str]
    ) -> tuple[Any, Machines]:
        jobs = {node: Job(call, frozenset([node])) for node in self._cores_by_node()}
        try:
            self.submit(list(jobs.values()))
            results = {n: job.future.exception() or job.future.result() for n, job in jobs.items()}
        finally:
            for job in jobs.values():
                job.future.cancel()
        if not results:
            raise self._stop()
        nodes = self._largest_alike(results, purpose, versions)
        return results[nodes[0]], frozenset(nodes)

    def close(self) -> None:
        super().close()
        if self._owns_ray:
            ray.shutdown()

    def _open(self, workers: int | None) -> None:
        """Keeps the workers of the nodes whose sandboxes work, and are alike."""
        with self._locked():
            try:
                members = [self._add(connection) for connection in _start_actors(workers)]
            except RuntimeError as error:
                raise RunStopped(f"cannot start a worker: {error}") from error
            if not members:
                raise SandboxUnavailable("the Ray cluster has no node with a CPU")
            self._changed.wait_for(lambda: all(one.opened or one.failure for one in members))
            results: dict[str, Any] = {one.connection.machine: one.failure for one in members}
            results |= {one.connection.machine: one.opened for one in members if not one.failure}
            nodes = self._largest_alike(
                results, "run checks", lambda opened: f"{opened.sandbox_name}, {opened.runtime}"
            )
            for member in members:
                if member.connection.machine not in nodes:
                    self._dismiss(member, RunStopped("it differs from the other nodes"))
            self.sandbox_name: str = results[nodes[0]].sandbox_name
            self.runtime: str = results[nodes[0]].runtime
            self.cores = self._cores_by_node().total()
            self._serving = {member for member in members if not member.failure}

    def _cores_by_node(self) -> Counter[str]:
        with self._changed:
            members = self._members.values()
            return Counter(one.connection.machine for one in members if not one.failure)

    def _largest_alike(
        self, results: Mapping[str, Any], purpose: str, versions: Callable[[Any], str]
    ) -> list[str]:
        """The most cores' nodes that have the same versions: no verdict may depend on its node."""
        node_cores = self._cores_by_node()
        cores: Counter[str] = Counter()
        for node, result in results.items():
            if isinstance(result, InputError):
                raise result
            if not isinstance(result, Exception):
                cores[versions(result)] += node_cores[node]
        if not cores:
            node, cause = next(iter(results.items()))
            raise NotReady(f"no node can {purpose}; {node}, for one: {cause}")
        [(usual, _)] = cores.most_common(1)
        alike = []
        for node, result in results.items():
            if isinstance(result, Exception):
                self._tell(f"{node} will not {purpose}: {result}")
            elif versions(result) != usual:
                self._tell(f"{node} will not {purpose}: its versions are {versions(result)}")
            else:
                alike.append(node)
        return alike

    def _dismisses_for(self, member: Member, job: Job, error: Exception) -> bool:
        """A check that stops a node, as a full disk does, may well run on another."""
        if not (job.problem and isinstance(error, RunStopped)):
            return False
        for other in self._members.values():
            if other.connection.machine == member.connection.machine:
                self._dismiss(other, error)
        return True

    def _note_loss(self, member: Member, failure: Exception) -> None:
        if member in self._serving:
            node = member.connection.machine
            self._tell_once(f"Lost workers, whose checks go to the others ({node}: {failure})")

    def _stop(self) -> Exception:
        return RunStopped(f"no node is left to run the checks ({self._last_failure})")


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


def _start_actors(workers: int | None) -> Iterator[ActorConnection]:
    """One for each CPU of the nodes that are there now, up to `workers`."""
    nodes = [node for node in ray.nodes() if node["Alive"]]
    cpus = [node for node in nodes for _ in range(int(node["Resources"].get("CPU", 0)))]
    actor_class: Any = ray.remote(WorkerActor)
    for node in cpus[:workers]:
        place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        actor = actor_class.options(num_cpus=1, scheduling_strategy=place).remote(__version__)
        yield ActorConnection(
            actor, f"the node {node['NodeManagerHostname']} ({node['NodeID'][:8]})"
        )
