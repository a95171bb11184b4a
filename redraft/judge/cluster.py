"""The executor for an existing Ray cluster: a worker process for each CPU."""

import logging
import socket
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError

from redraft.errors import InputError, NotReady, RunStopped
from redraft.judge.executor import Job, Machines
from redraft.judge.messages import SandboxChoice
from redraft.judge.pool import Member, Pool
from redraft.judge.ray_actors import RelayLink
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
        for link in self._links:
            link.close()
        if self._owns_ray:
            ray.shutdown()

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
    """Takes the CPUs of the nodes that are there now, up to `workers`."""
    nodes = [node for node in ray.nodes() if node["Alive"]]
    cpus = [int(node["Resources"].get("CPU", 0)) for node in nodes]
    wanted = workers or sum(cpus)
    for node, free in zip(nodes, cpus, strict=True):
        while cores := min(free, wanted, MAX_CORES_AN_ACTOR):
            free -= cores
            wanted -= cores
            yield RelayLink(node, cores)
