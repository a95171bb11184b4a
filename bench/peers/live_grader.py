"""LiveCodeBench's grader as evalscope ships it, with 2 workers. Run it in a sandbox only.

Each program gets one forked process. That is quicker than evalscope's own way, which starts two
interpreters for each. The time inside the grader is nearly all the programs' own: the limit.
"""

import json
import multiprocessing
import runpy
import sys
import time
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

# The grader uses the rest of its package only for logging.
sys.modules |= {f"evalscope.utils.{name}": MagicMock() for name in ("io_utils", "logger")}
GRADER = runpy.run_path(sys.argv[1])
WORK = json.loads(Path(sys.argv[2]).read_text())


def grade(row: dict[str, Any]) -> tuple[bool, float]:
    sample = {"input_output": WORK["tests"][row["task_id"]]}
    started = time.perf_counter()
    results, _ = GRADER["run_test"](sample, test=row["solution"], timeout=6)
    return all(result > 0 for result in results), time.perf_counter() - started


if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        Path(sys.argv[3]).write_text(json.dumps(pool.map(grade, WORK["samples"], chunksize=1)))
