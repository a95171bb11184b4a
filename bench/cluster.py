"""The most checks a second that one driver can hand to a Ray cluster. Needs root.

The cluster is on this machine and shares its cores, so the ceiling is taken from the CPU time of
the driver's own process, which is what bounds it when the workers are elsewhere.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from bench.measure import REDRAFT, print_heading, print_row, write_rows
from tests.cluster.private_ray import PrivateRay

PROGRAM = "def parity(*bits):\n    return (sum(bits) + 2 * {}) % 2"


def driver_seconds(cluster: PrivateRay, folder: Path, count: int) -> tuple[float, float]:
    """Scores so many answers, and gives the driver's CPU time and the time on the clock."""
    rows = [{"task_id": n % 5, "solution": PROGRAM.format(n)} for n in range(count)]
    command = [*cluster.inside, *REDRAFT, "score", "parity", "--allow-code-execution"]
    command += ["--samples", write_rows(folder / "samples.jsonl", rows), "--extract", "none"]
    command += ["--ray-address", cluster.address, "--out", folder / str(count)]
    started, seconds = time.perf_counter(), 0.0
    driver = subprocess.Popen(command, env=cluster.environment, stdout=subprocess.DEVNULL)
    while driver.poll() is None:
        with suppress(psutil.Error):
            seconds = sum(psutil.Process(driver.pid).cpu_times()[:2])
        time.sleep(0.02)
    if driver.returncode:
        sys.exit("the driver failed")
    return seconds, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=5000)
    count = parser.parse_args().checks
    with tempfile.TemporaryDirectory(prefix="ray") as home, closing(PrivateRay(home, 4)) as cluster:
        start_up, _ = driver_seconds(cluster, Path(home), 5)
        seconds, wall = driver_seconds(cluster, Path(home), count)
    each = (seconds - start_up) / count
    print_heading("checks", "seconds", "driver's CPU seconds", "of those, start-up", "ceiling")
    print_row(count, f"{wall:.1f}", f"{seconds:.1f}", f"{start_up:.1f}", f"{1 / each:.0f} a second")


if __name__ == "__main__":
    main()
