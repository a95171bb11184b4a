"""Connects the driver to worker processes on Ray's nodes.

A call to an actor costs the driver far more than a check does. So an actor runs several workers,
and their messages travel together.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import ray
from ray.exceptions import GetTimeoutError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from redraft import __version__
from redraft.judge.messages import Note, Order, Recall, Report, WorkerLost
from redraft.judge.processes import take_process

STARTING_SECONDS = 120
ENDING_SECONDS = 10
GATHERING_SECONDS = 0.1  # the longest that a report waits for others to travel with

# Each is by the numbers of an actor's workers.
Orders = dict[int, list[Order]]
Reports = dict[int, list[Report]]
Losses = dict[int, str]


class Relay:
    """The actor. It starts worker processes on its node, and passes their messages on."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._reports: Reports = defaultdict(list)
        self._losses: Losses = {}

    def start(self, version: str, count: int) -> str | None:
        """Gives the reason if it cannot."""
        if version != __version__:
            return f"it has redraft {__version__}, and the driver has {version}"
        self._unanswered = [0] * count
        try:
            self._workers = [take_process() for _ in range(count)]
            for number in range(count):
                threading.Thread(target=self._listen, args=(number,), daemon=True).start()
        except (OSError, RuntimeError) as error:
            return f"cannot start a worker: {error}"
        return None

    def take(self, orders: Orders, dismissed: list[int]) -> None:
        for number, batch in orders.items():
            with self._changed:
                self._unanswered[number] += sum(not isinstance(one, Recall) for one in batch)
            self._workers[number].send(batch)
        for number in dismissed:
            self._workers[number].hang_up()

    def collect(self) -> tuple[Reports, Losses]:
        """Waits for reports. They gather until one of their workers has run out of jobs."""
        with self._changed:
            self._changed.wait_for(lambda: self._reports or self._losses)
            self._changed.wait_for(self._is_urgent, GATHERING_SECONDS)
            collected = (dict(self._reports), dict(self._losses))
            self._reports.clear()
            self._losses.clear()
        return collected

    def _is_urgent(self) -> bool:
        return bool(self._losses) or any(not self._unanswered[number] for number in self._reports)

    def _listen(self, number: int) -> None:
        try:
            while True:
                reports = self._workers[number].receive()
                with self._changed:
                    self._reports[number] += reports
                    self._unanswered[number] -= sum(not isinstance(one, Note) for one in reports)
                    self._changed.notify()
        except Exception as error:
            with self._changed:
                self._losses[number] = str(error)
                self._changed.notify()


class RelayLink:
    """The driver's side of one actor. One thread sends it orders, and one collects its reports."""

    def __init__(self, node: dict[str, Any], cores: int) -> None:
        """Raises RuntimeError if no thread can be started."""
        machine = f"the node {node['NodeManagerHostname']} ({node['NodeID'][:8]})"
        self.connections = [RelayedConnection(self, number, machine) for number in range(cores)]
        self._changed = threading.Condition()
        self._orders: Orders = defaultdict(list)
        self._dismissed: list[int] = []
        self._is_closed = False
        self._threads: list[threading.Thread] = []
        place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        # It reserves no CPU, so it neither waits for a trainer or another checker, nor blocks one.
        options = {"num_cpus": 0, "max_concurrency": 2, "scheduling_strategy": place}
        self._actor = ray.remote(Relay).options(**options).remote()
        self._in_thread(self._send_orders)

    def send(self, number: int, orders: list[Order]) -> None:
        with self._changed:
            self._orders[number] += orders
            self._changed.notify()

    def dismiss(self, number: int) -> None:
        with self._changed:
            self._dismissed.append(number)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        ray.kill(self._actor)  # its workers end with it
        for thread in self._threads:  # a call after Ray's shutdown would start Ray anew
            thread.join(ENDING_SECONDS)

    def _in_thread(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except Exception as error:  # whatever it is, no job may be left waiting
                for connection in self.connections:
                    connection.inbox.put(WorkerLost(str(error).strip().partition("\n")[0]))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _send_orders(self) -> None:
        """Makes one call at a time, so that orders arrive as they left."""
        starting = self._actor.start.remote(__version__, len(self.connections))
        try:
            refusal = ray.get(starting, timeout=STARTING_SECONDS)
        except GetTimeoutError:
            refusal = "its actor did not start"
        if refusal:
            ray.kill(self._actor)
            raise WorkerLost(refusal)
        self._in_thread(self._collect_reports)
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._orders or self._dismissed or self._is_closed)
                if self._is_closed:
                    return
                orders, self._orders = dict(self._orders), defaultdict(list)
                dismissed, self._dismissed = self._dismissed, []
            ray.get(self._actor.take.remote(orders, dismissed))

    def _collect_reports(self) -> None:
        while not self._is_closed:
            reports, losses = ray.get(self._actor.collect.remote())
            for number, batch in reports.items():
                self.connections[number].inbox.put(batch)
            for number, cause in losses.items():
                self.connections[number].inbox.put(WorkerLost(cause))


class RelayedConnection:
    """A `Connection` to one of an actor's workers."""

    def __init__(self, link: RelayLink, number: int, machine: str) -> None:
        self.machine = machine
        self.inbox: SimpleQueue[list[Report] | WorkerLost] = SimpleQueue()
        self._link = link
        self._number = number

    def send(self, orders: list[Order]) -> None:
        self._link.send(self._number, orders)

    def receive(self) -> list[Report]:
        received = self.inbox.get()
        if isinstance(received, WorkerLost):
            raise received
        return received

    def hang_up(self) -> None:
        self._link.dismiss(self._number)
        self.inbox.put(WorkerLost("it was dismissed"))

    def close(self) -> None:
        self.hang_up()
