"""`redraft.Checker`, one short program a call, beside a bare `subprocess.run` of Python."""

import argparse
import os
import subprocess
import sys
import time

import redraft
from bench.measure import print_heading, print_row, tree_memory

TEST = "assert add(2, 3) == 5\nassert add(-1, 1) == 0"
ROW = {"prompt": "Write add(a, b).", "entry_point": "add", "test": TEST}
PROGRAM = "def add(a, b):\n    return a + b + 0 * {}"  # no two are alike
CALLS, BATCH = 300, 500


def check(checker: redraft.Checker, numbers: range) -> None:
    replies = [f"```python\n{PROGRAM.format(number)}\n```" for number in numbers]
    outcomes = checker.check([ROW] * len(replies), replies)
    assert all(outcome.passed and outcome.sealed for outcome in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=100_000, help="for the memory")
    count = parser.parse_args().checks
    # With -S, no installed package can slow the peer's start.
    python = [sys.executable, "-S", "-c"]
    with redraft.Checker(allow_code_execution=True, workers=2) as checker:
        check(checker, range(-4, 0))
        ours = theirs = 0.0
        for number in range(CALLS):
            started = time.perf_counter()
            check(checker, range(number, number + 1))
            middle = time.perf_counter()
            subprocess.run([*python, f"{PROGRAM.format(number)}\n{TEST}"], check=True)
            ours, theirs = ours + middle - started, theirs + time.perf_counter() - middle
        print_heading("redraft", "subprocess.run", "times as fast")
        print_row(*(f"{1000 * s / CALLS:.1f} ms" for s in (ours, theirs)), f"{theirs / ours:.1f}")
        print_heading("checks", "MB")
        for done in range(BATCH, count + 1, BATCH):
            check(checker, range(CALLS + done, CALLS + done + BATCH))
            if done % (count // 5) == 0:
                print_row(done, f"{tree_memory(os.getpid()) / 1e6:.0f}")


if __name__ == "__main__":
    main()
