"""What one short check costs, beside `python -I -S` on the same program with no sandbox."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

import redraft
from bench.measure import print_heading, print_row, write_rows

TEST = "assert add(2, 3) == 5\nassert add(-1, 1) == 0"
ROW = {"task_id": "add", "prompt": "Write add(a, b).", "entry_point": "add", "test": TEST}
PROGRAM = "def add(a, b):\n    return a + b + 0 * {}"  # no two are alike
BATCH = 500


def reply(number: int) -> str:
    return f"```python\n{PROGRAM.format(number)}\n```"


def check(checker: redraft.Checker, numbers: range) -> None:
    outcomes = checker.check([ROW] * len(numbers), list(map(reply, numbers)))
    assert all(outcome.passed and outcome.sealed for outcome in outcomes), outcomes[0]


def run_python(number: int) -> None:
    program = f"{PROGRAM.format(number)}\n{TEST}"
    subprocess.run([sys.executable, "-I", "-S", "-c", program], check=True)


def timed(clock: Callable[[], float], work: Callable[..., object], *arguments: object) -> float:
    started = clock()
    work(*arguments)
    return clock() - started


def cpu_with_children() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def print_ratio(work: str, ours: float, python: float, target: int) -> None:
    times = (f"{1000 * seconds:.3f} ms" for seconds in (ours, python))
    print_row(work, *times, f"{python / ours:.1f}", target)


def score_cpu(folder: Path, count: int) -> float:
    """The driver's CPU time for `score`, from reading the samples to writing the summary."""
    task = write_rows(folder / "add.jsonl", [ROW])
    rows = ({"task_id": "add", "solution": reply(number)} for number in range(count))
    samples = write_rows(folder / "samples.jsonl", rows)
    out = Path(tempfile.mkdtemp(dir=folder))
    started = time.process_time()
    redraft.score(task, samples=samples, out=out, workers=2, allow_code_execution=True)
    return time.process_time() - started


def compare_times(checker: redraft.Checker, calls: int) -> None:
    print_heading("for one check", "redraft", "python -I -S", "ratio", "target")
    ours = python = 0.0
    for number in range(calls):  # in turns, so that both meet the same load
        ours += timed(time.perf_counter, check, checker, range(number, number + 1))
        python += timed(time.perf_counter, run_python, number)
    print_ratio("time, one check a call", ours / calls, python / calls, 3)

    python_cpu = sum(timed(cpu_with_children, run_python, n) for n in range(calls)) / calls
    count = 10 * calls
    batched = timed(time.process_time, check, checker, range(calls, calls + count))
    print_ratio("the driver's CPU time, in a batch", batched / count, python_cpu, 30)

    with tempfile.TemporaryDirectory() as folder:
        score_cpu(Path(folder), 2)  # for its imports
        start_up = score_cpu(Path(folder), 2)
        scoring = score_cpu(Path(folder), count + 2) - start_up
    print_ratio("the driver's CPU time, in `score`", scoring / count, python_cpu, 30)


def follow_memory(checker: redraft.Checker, count: int) -> None:
    """Resident memory, which counts shared libraries in full."""
    print_heading("checks", "driver, MB", "of its first figure", "largest idle worker, MB (60)")
    driver = psutil.Process(os.getpid())
    first = None
    step = max(count // 5 // BATCH, 1) * BATCH
    for done in range(BATCH, count + 1, BATCH):
        check(checker, range(-done - BATCH, -done))
        if done % step == 0:
            own = driver.memory_info().rss
            first = first or own
            worker = max(child.memory_info().rss for child in driver.children())
            print_row(done, f"{own / 1e6:.0f}", f"{own / first:.2f}", f"{worker / 1e6:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=300, help="for the times")
    parser.add_argument("--checks", type=int, default=100_000, help="for the memory")
    arguments = parser.parse_args()
    with redraft.Checker(allow_code_execution=True, workers=2) as checker:
        check(checker, range(-BATCH, 0))  # both workers are warm after it
        compare_times(checker, arguments.calls)
        follow_memory(checker, arguments.checks)


if __name__ == "__main__":
    main()
