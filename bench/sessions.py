"""The memory of many open sessions, with pandas and without, and the time of their cells."""

import argparse
import os
import time
from contextlib import ExitStack, closing
from statistics import median

from bench.measure import print_heading, print_row, tree_memory
from redraft.agent.sessions import MAX_SESSIONS_WITH_LIBRARIES, Sessions
from redraft.benchmarks.problem import Workspace
from redraft.runtimes.environments import data_science
from redraft.sandbox.choose import SandboxName, open_sandbox
from redraft.sandbox.session import Session

FIRST = "import collections, itertools, json, math, re\ntotal = 0"
FIRST_WITH_PANDAS = "import pandas as pd\ntotal = pd.DataFrame({'a': [1, 2]}).a.sum()"
LATER = "total += sum(range(100))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=256)
    parser.add_argument("--with-pandas", type=int, default=MAX_SESSIONS_WITH_LIBRARIES)
    parser.add_argument("--sandbox", default="bubblewrap")
    arguments = parser.parse_args()
    print_heading("sessions", "memory", "warming", "the first cell", "a later cell")
    _measure(arguments.sandbox, arguments.sessions, Workspace(), FIRST)
    if arguments.with_pandas:
        _measure(
            arguments.sandbox, arguments.with_pandas, Workspace(data_science()), FIRST_WITH_PANDAS
        )


def _measure(sandbox: SandboxName, count: int, workspace: Workspace, first: str) -> None:
    """Prints one row. A run warms each session while the model writes its first reply."""
    with ExitStack() as stack:
        opener = stack.enter_context(closing(Sessions(open_sandbox(sandbox), workers=1)))
        sessions = [
            stack.enter_context(closing(opener.open(workspace, "dabench", seconds=30)))
            for _ in range(count)
        ]
        took = [[_timed(session, code) for session in sessions] for code in (None, first, LATER)]
        megabytes = tree_memory(os.getpid()) / 1e6
    times = (f"{1000 * median(seconds):.1f} ms" for seconds in took)
    name = f"{count} with pandas" if workspace.environment else count
    print_row(name, f"{megabytes:,.0f} MB", *times)


def _timed(session: Session, code: str | None) -> float:
    """Returns the seconds that a cell takes or, with no code, that warming does."""
    started = time.perf_counter()
    if code is None:
        session.warm()
    elif (result := session.run(code)).status != "ok":
        raise SystemExit(f"a cell failed: {result}")
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
