"""The memory of many open sessions, and what a cell costs beside running it in this process."""

import argparse
import os
import time
from contextlib import ExitStack, closing
from statistics import median

from bench.measure import print_heading, print_row, tree_memory
from redraft.sandbox.base import Limits
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.session import Session

FIRST = "import collections, itertools, json, math, re\ntotal = 0"
LATER = "total += sum(range(100))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=256)
    parser.add_argument("--sandbox", default="bubblewrap")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        sandbox = stack.enter_context(closing(open_sandbox(arguments.sandbox)))
        sessions = [
            stack.enter_context(closing(Session(sandbox, Limits(30))))
            for _ in range(arguments.sessions)
        ]
        took = {code: [_timed(session, code) for session in sessions] for code in (FIRST, LATER)}
        megabytes = tree_memory(os.getpid()) / 1e6
    started = time.perf_counter()
    exec(LATER, {"total": 0})
    bare = time.perf_counter() - started
    print_heading("sessions", "memory", "a session's first cell", "a later cell", "that cell, bare")
    times = (f"{1000 * seconds:.2f} ms" for seconds in (*map(median, took.values()), bare))
    print_row(len(sessions), f"{megabytes:,.0f} MB", *times)


def _timed(session: Session, code: str) -> float:
    started = time.perf_counter()
    result = session.run(code)
    if result.status != "ok":
        raise SystemExit(f"a cell failed: {result}")
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
