"""What a sample of `humaneval` costs beyond its program, and the memory of the largest tasks."""

import argparse
import gzip
import json
import tempfile
import time
from pathlib import Path

from bench.measure import CHECKING, REDRAFT, measure, print_heading, print_row, write_rows
from redraft.registry import TASKS

SAMPLES = 20
LARGEST = "perturbed-humaneval-nlaugmenter-num_seeds_10"


def own_seconds(programs: list[str]) -> float:
    """Of the data set's reference solutions with their tests, in this process."""
    started = time.process_time()
    for program in programs:
        exec(program, {})
    return time.process_time() - started


def overhead(folder: Path) -> None:
    problems = TASKS["humaneval"].load().problems.values()
    rows = [
        {"task_id": problem.task_id, "solution": f"{problem.reference}\nsample = {n}\n"}
        for problem in problems
        for n in range(SAMPLES)
    ]
    samples = write_rows(folder / "samples.jsonl", rows)
    options = ["--samples", samples, "--as-harness", *CHECKING[:-1], "1"]
    seconds, megabytes = measure([*REDRAFT, "score", "humaneval", *options])
    own = SAMPLES * own_seconds([f"{one.reference}{one.suite.tests}" for one in problems])
    each = f"{1000 * (seconds - own) / len(rows):.1f}"
    print_row(
        f"`humaneval`, {len(rows)} distinct samples", f"{seconds:.1f}", each, f"{megabytes:.0f}"
    )


def large_apps(folder: Path) -> None:
    """As many problems as the real level has, of our own making, with 1 GB of tests."""
    text = "1234567 " * 20_000
    tests = json.dumps({"inputs": [text, text], "outputs": ["20000", "20000"]})
    solutions = json.dumps(["print(len(input().split()))"])
    row = json.dumps({"question": "Count.", "input_output": tests, "solutions": solutions})
    (folder / "apps").mkdir()
    with gzip.open(folder / "apps" / "interview.jsonl.gz", "wt", compresslevel=1) as file:
        file.writelines([f"{row}\n"] * 3000)
    command = [*REDRAFT, "check", "apps-interview", *CHECKING]
    seconds, megabytes = measure(command, {"REDRAFT_DATA": str(folder)})
    print_row("`apps-interview`, 3,000 made-up problems", f"{seconds:.1f}", "", f"{megabytes:.0f}")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_heading("work", "seconds", "overhead, ms a sample", "MB")
    with tempfile.TemporaryDirectory() as folder:
        overhead(Path(folder))
        large_apps(Path(folder))
        rows = [
            {"task_id": problem.task_id, "solution": problem.reference}
            for problem in TASKS[LARGEST].load().problems.values()
        ]
        samples = write_rows(Path(folder, "largest.jsonl"), rows)
        seconds, megabytes = measure([*REDRAFT, "score", LARGEST, "--samples", samples, *CHECKING])
        print_row(f"`{LARGEST}`, {len(rows)} problems", f"{seconds:.1f}", "", f"{megabytes:.0f}")


if __name__ == "__main__":
    main()
