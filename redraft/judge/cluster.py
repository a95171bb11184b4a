"""The executor for an existing Ray cluster: a worker process for each CPU."""

import logging
import random
import socket
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError

from redraft.errors import InputError, NotReady, RunStopped
from redraft.judge.executor import Job, Machines
from redraft.judge.messages import SandboxChoice
from redraft.judge.pool import Member, Pool
from redraft.judge.ray_actors import RelayLink
from redraft.plurals import counted
from redraft.sandbox.base import SandboxUnavailable

MAX_CORES_AN_ACTOR = 16


class Cluster(Pool):
    """The driver's side. No program runs on its machine."""

    def __init__(
        self, address: str, sandbox: SandboxChoice, workers: int | None, tell: Callable[[str], None]
    ) -> None:
        super().__init__(sandbox, tell)
        self._serving: set[Member] = set()  # those whose loss is news
        self._links: list[RelayLink] = []
        _connection.join(self, address)
        try:
            self._open(workers)
        except BaseException:
            self.close()
            raise
        nodes = counted(len(self._cores_by_node()), "node")
        tell(f"Checking on {counted(self.cores, 'core')} of {nodes}.")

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
        for link in self._links:
            link.close()
        _connection.leave(self)

    def _open(self, workers: int | None) -> None:
        """Keeps the workers of the nodes whose sandboxes work, and are alike."""
        members: list[Member] = []
        with self._locked():
            try:
                for link in _start_actors(workers):
                    self._links.append(link)
                    members += map(self._add, link.connections)
            except RuntimeError as error:
                raise RunStopped(f"cannot start a worker: {error}") from error
            if not members:
                raise SandboxUnavailable("the Ray cluster has no node with a CPU")
            self._changed.wait_for(lambda: all(one.opened or one.failure for one in members))
            results: dict[str, Any] = {one.connection.machine: one.failure for one in members}
            # One worker that has opened speaks for its node.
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
        """Dismisses a node's workers if the error has stopped it, and says whether it did.

        A check that stops a node, as a full disk does, may well run on another.
        """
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


class _Connection:
    """This process's one connection to Ray, which all its checkers share."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a checker may be collected, and closed, at any moment
        self._users: set[Cluster] = set()
        self._is_ours = False  # else the user's program made it, and will end it

    def join(self, user: Cluster, address: str) -> None:
        with self._lock:
            if not ray.is_initialized():
                _connect(address)
                self._is_ours = True
            self._users.add(user)

    def leave(self, user: Cluster) -> None:
        with self._lock:
            self._users.discard(user)
            if self._is_ours and not self._users:
                self._is_ours = False
                ray.shutdown()


_connection = _Connection()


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


def _start_actors(workers: int | None) -> Iterator[RelayLink]:
    """Starts a worker for each CPU of the nodes that are there now, up to `workers`."""
    nodes = [node for node in ray.nodes() if node["Alive"]]
    cpus = [int(node["Resources"].get("CPU", 0)) for node in nodes]
    for number, count in _spread(cpus, workers).items():
        for started in range(0, count, MAX_CORES_AN_ACTOR):
            yield RelayLink(nodes[number], min(count - started, MAX_CORES_AN_ACTOR))


def _spread(cpus: Sequence[int], workers: int | None) -> Counter[int]:
    """Shares workers among nodes by their CPUs.

    The odd ones fall at random, so that several checkers do not all choose the same node.
    """
    slots = [
        ((cpu + random.SystemRandom().random()) / count, node)
        for node, count in enumerate(cpus)
        for cpu in range(count)
    ]
    return Counter(node for _, node in sorted(slots)[:workers])
