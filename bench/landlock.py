"""What a check costs under Landlock, beside bubblewrap and no isolation at all."""

import argparse
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from statistics import median

import psutil

from bench.measure import print_heading, print_row
from redraft.benchmarks.task import Choices
from redraft.records import Answer
from redraft.registry import TASKS
from redraft.sandbox.base import Job, Sandbox, Step
from redraft.sandbox.choose import SandboxName, open_sandbox
from redraft.suites.base import Check

SANDBOXES: tuple[SandboxName, ...] = ("bubblewrap", "landlock", "unsafe-local")
CHECKS_AT_A_TIME = 20
EMPTY = Job((Step(python="pass", definitions="pass"),))  # forked ahead, as a guest is


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=50, help=f"of {CHECKS_AT_A_TIME} checks each")
    turns = parser.parse_args().turns
    problem = TASKS["starter"].load(Choices()).problems["Starter/0"]
    reference = Check(problem.suite, Answer(code=problem.reference or ""))
    print_heading("check", "sandbox", "time", "over bubblewrap", "CPU time", "over bubblewrap")
    _measure("an empty program", lambda sandbox: sandbox.run(EMPTY)[0].exit_code == 0, turns)
    _measure("Starter/0", lambda sandbox: reference.run(sandbox).passed, turns)


def _measure(label: str, passes: Callable[[Sandbox], bool], turns: int) -> None:
    """Prints a row for each sandbox."""
    wall: dict[str, list[float]] = {name: [] for name in SANDBOXES}
    cpu: dict[str, list[float]] = {name: [] for name in SANDBOXES}
    with ExitStack() as stack:
        opened = [stack.enter_context(closing(open_sandbox(name))) for name in SANDBOXES]
        for sandbox in opened:
            _turn(passes, sandbox)
        for _ in range(turns):  # by turns, so that a busy moment slows them all alike
            for sandbox in opened:
                cpu_before = _cpu_seconds()
                wall[sandbox.name].append(_turn(passes, sandbox))
                cpu[sandbox.name].append(_cpu_seconds() - cpu_before)
    for name in SANDBOXES:
        cells = []
        for took in (
            {one: median(wall[one]) for one in SANDBOXES},
            {one: sum(cpu[one]) / turns for one in SANDBOXES},
        ):
            own, usual = (1000 * took[one] / CHECKS_AT_A_TIME for one in (name, "bubblewrap"))
            cells += [f"{own:.2f} ms", f"{own - usual:+.2f} ms"]
        print_row(label, name, *cells)


def _turn(passes: Callable[[Sandbox], bool], sandbox: Sandbox) -> float:
    """Returns the seconds that some checks take."""
    started = time.perf_counter()
    for _ in range(CHECKS_AT_A_TIME):
        if not passes(sandbox):
            raise SystemExit(f"a check failed under {sandbox.name}")
    return time.perf_counter() - started


def _cpu_seconds() -> float:
    """Returns the CPU time of all the sandboxes' processes, with those that have ended."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


if __name__ == "__main__":
    main()
