"""Times `redraft compare` on 20 runs of 10,000 attempts, and takes its peak memory.

The runs are made up, as in page.py, and have no summary.json. Each has its own model and its own
luck on the same problems.
"""

import argparse
import random
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from bench.measure import REDRAFT, measure, print_heading, print_row
from bench.page import PASS_RATE, TASK, conversation, functions
from redraft.manifest import Manifest, TaskPlan
from redraft.records import Attempt, ModelInfo, StoredReply
from redraft.runs.journal import rewrite_journal
from redraft.runs.settings import recordable, validated

ATTEMPTS_A_SAMPLE = sum((1 - PASS_RATE) ** round for round in range(3))
OUTPUTS = {"text": [], "JSON": ["--json"], "paper": ["--layout", "paper", "--format", "latex"]}


def write_run(folder: Path, *, attempts: int, samples: int) -> int:
    chance, programs = random.Random(folder.name), functions()
    problems = round(attempts / ATTEMPTS_A_SAMPLE / samples)
    planned = {f"Problem/{number}": samples for number in range(problems)}
    records: list[tuple[StoredReply, Attempt]] = []
    for task_id in planned:
        prompt = chance.choice(programs)
        for sample in range(samples):
            records += conversation(task_id, sample, prompt, chance.choice(programs), chance)
    manifest = Manifest(
        command="run",
        settings=recordable(validated({"model": folder.name, "tasks": [TASK]})),
        tasks={TASK: TaskPlan(data_hash="", of=problems, samples=planned, rounds=2)},
        model=ModelInfo(mode="chat"),
    )
    folder.mkdir(parents=True)
    rewrite_journal(folder / "replies.jsonl", (reply for reply, _ in records))
    rewrite_journal(folder / "attempts.jsonl", (attempt for _, attempt in records))
    (folder / "run.json").write_text(manifest.model_dump_json())
    return len(records)


def cpu_seconds() -> float:
    """Of all the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--attempts", type=int, default=10_000, help="of each run")
    parser.add_argument("--samples", type=int, default=1, help="of each problem")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, f"model-{number}") for number in range(arguments.runs)]
        write = partial(write_run, attempts=arguments.attempts, samples=arguments.samples)
        with ProcessPoolExecutor(2) as pool:
            attempts = sum(pool.map(write, folders))
        print_heading("output", "runs", "attempts", "time", "CPU time", "memory")
        for output, options in OUTPUTS.items():
            before = cpu_seconds()
            taken = measure([*REDRAFT, "compare", name, *options])
            times = (f"{seconds:.1f} s" for seconds in (taken.seconds, cpu_seconds() - before))
            print_row(output, arguments.runs, f"{attempts:,}", *times, f"{taken.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
