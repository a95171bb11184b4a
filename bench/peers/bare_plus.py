"""Times programs alone, up to their first failure on a plus task. Run it in a sandbox only."""

import copy
import json
import mmap
import os
import signal
import struct
import sys
import time
from pathlib import Path
from typing import Any

import numpy
from evalplus import data
from evalplus.eval._special_oracle import MBPP_OUTPUT_NOT_NONE_TASKS
from evalplus.evaluate import get_groundtruth

SUITE_SECONDS = 60


def run(row: dict[str, Any], problem: dict[str, Any], truth: dict[str, Any], spent: Any) -> None:
    """`spent` outlives the process: the seconds so far, and when the present call began."""
    names: dict[str, Any] = {}
    seconds = 0.0

    def timed(limit: float, function: Any, *arguments: Any) -> Any:
        nonlocal seconds
        signal.setitimer(signal.ITIMER_PROF, limit)
        struct.pack_into("dd", spent, 0, seconds, started := time.perf_counter())
        try:
            return function(*arguments)
        finally:
            seconds += time.perf_counter() - started
            signal.setitimer(signal.ITIMER_PROF, 0)
            struct.pack_into("dd", spent, 0, seconds, 0)

    timed(SUITE_SECONDS, exec, row["solution"], names)
    for suite in ("base", "plus"):
        end = seconds + SUITE_SECONDS
        tests = zip(problem[f"{suite}_input"], truth[suite], truth[f"{suite}_time"], strict=True)
        for given, wanted, usual in tests:
            limit = max(min(max(1, 4 * usual), end - seconds), 1e-3)
            result = timed(limit, names[problem["entry_point"]], *copy.deepcopy(given))
            if not (row["passes"] or result == wanted or numpy.allclose(result, wanted, atol=1e-6)):
                return


def main() -> None:
    name, path = sys.argv[1], Path(sys.argv[2])
    if name == "mbpp":
        problems = data.get_mbpp_plus()
        truths = get_groundtruth(problems, data.get_mbpp_plus_hash(), MBPP_OUTPUT_NOT_NONE_TASKS)
    else:
        problems = data.get_human_eval_plus()
        truths = get_groundtruth(problems, data.get_human_eval_plus_hash(), [])
    seconds = []
    for row in map(json.loads, path.read_text().splitlines()):
        spent = mmap.mmap(-1, 16)
        if not os.fork():
            try:
                run(row, problems[row["task_id"]], truths[row["task_id"]], spent)
            finally:
                os._exit(0)
        os.wait()
        so_far, started = struct.unpack("dd", spent)
        seconds.append(so_far + (time.perf_counter() - started if started else 0))
    path.with_suffix(".seconds").write_text(json.dumps(seconds))


if __name__ == "__main__":
    main()
