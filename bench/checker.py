"""redraft beside `evalplus.evaluate` and the limit, with the same programs and time limits."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.measure import (
    BENCH,
    CHECKING,
    REDRAFT,
    STARCODER,
    Measured,
    Row,
    confined,
    measure,
    parser_for,
    print_heading,
    print_row,
    read_rows,
    write_rows,
)
from redraft.extraction.kinds import Method
from redraft.judge.checker import read_answer
from redraft.registry import TASKS
from redraft.runs.samples import read_samples

FILES = {"starcoder2": STARCODER, "n40": "qwen2.5-coder-7b.n40.replies.jsonl.gz"}
Verdicts = dict[tuple[str, int], tuple[bool, bool]]  # on the base tests, and on all


class Contest:
    """Times both tools on one task. Their caches last as long as the folder; no verdict does."""

    def __init__(self, task: str, task_ids: set[str], folder: Path) -> None:
        self._task = task
        self._folder = folder
        data = TASKS[task].data
        assert data
        # EvalPlus insists on a sample for every problem in its data file.
        rows = (row for row in read_rows(data.path) if row["task_id"] in task_ids)
        path = write_rows(folder / "data.jsonl", rows)
        self._name = task.removesuffix("plus")
        variables = {f"{self._name.upper()}_OVERRIDE_PATH": path, "XDG_CACHE_HOME": folder}
        self._confined = confined(folder, variables)

    def warm(self, references: list[Row]) -> None:
        self._redraft(write_rows(self._folder / "samples.jsonl", references))
        self._limit([], {})

    def run(self, samples: list[Row], label: str) -> None:
        path = write_rows(self._folder / "samples.jsonl", samples)
        ours, our_verdicts = self._redraft(path)
        theirs, their_verdicts, working_seconds = self._evalplus(path)
        limit = self._limit(samples, our_verdicts)
        differing = Counter(
            key[0] for key in their_verdicts if our_verdicts[key] != their_verdicts[key]
        )
        print_row(
            f"{self._task}, {label}",
            len(samples),
            f"{ours.seconds:.1f} s, {ours.megabytes:.0f} MB",
            f"{working_seconds:.1f} s, {theirs.megabytes:.0f} MB",
            f"{working_seconds / ours.seconds:.1f}",
            f"{limit:.1f} s",
            f"{ours.seconds / limit:.2f}",
            ", ".join(f"{task_id} ({n})" for task_id, n in differing.items()) or "none",
        )

    def _limit(self, samples: list[Row], verdicts: Verdicts) -> float:
        """The least time that two cores need, if each distinct program runs once and bare."""
        seen = Counter[str]()
        distinct = {}
        for row in samples:
            task_id = row["task_id"]
            _, passes = verdicts[task_id, seen[task_id]]
            distinct[task_id, row["solution"]] = row | {"passes": passes}
            seen[task_id] += 1
        path = write_rows(self._folder / "distinct.jsonl", distinct.values())
        bare = [*self._confined, sys.executable, BENCH / "peers" / "bare_plus.py", self._name, path]
        subprocess.run(bare, check=True, stdout=subprocess.DEVNULL)
        seconds = json.loads(path.with_suffix(".seconds").read_text())
        return float(max([sum(seconds) / 2, *seconds]))

    def _redraft(self, samples: Path) -> tuple[Measured, Verdicts]:
        out = self._folder / "run"
        options = ["--samples", samples, "--extract", "none", "--out", out, *CHECKING]
        options += ["--min-time-limit", "1"]  # as in EvalPlus 0.3.1
        measured = measure(
            [*REDRAFT, "score", self._task, *options], {"XDG_CACHE_HOME": str(self._folder)}
        )
        verdicts = {
            (row["task_id"], row["sample"]): (row["base_passed"], row["status"] == "passed")
            for row in read_rows(out / "attempts.jsonl")
        }
        shutil.rmtree(out)
        return measured, verdicts

    def _evalplus(self, samples: Path) -> tuple[Measured, Verdicts, float]:
        evaluate = [sys.executable, "-m", "evalplus.evaluate", self._name, "--samples", samples]
        started = time.time()
        measured = measure([*self._confined, *evaluate, "--parallel", "2"])
        results = self._folder / "samples_eval_results.json"
        verdicts = {}
        for task_id, rows in json.loads(results.read_text())["eval"].items():
            for sample, row in enumerate(rows):
                base_passed = row["base_status"] == "pass"
                passed = base_passed and row["plus_status"] == "pass"
                verdicts[task_id, sample] = (base_passed, passed)
        # It then waits for a thread that wakes every 20 s.
        working_seconds = results.stat().st_mtime - started
        results.unlink()
        return measured, verdicts, working_seconds


def programs(task: str, path: Path) -> list[Row]:
    """The programs in a file. Raw replies go through EvalPlus's sanitizer, outside the timing."""
    benchmark = TASKS[task].load()
    method: Method = "evalplus" if ".replies." in path.name else "none"
    return [
        {
            "task_id": reply.task_id,
            "solution": read_answer(benchmark, reply, method).code,
        }
        for reply in read_samples(path, [benchmark], print)
    ]


def references(task: str, task_ids: list[str]) -> list[Row]:
    """The samples that warm the caches: an answer that fails early would leave some cold."""
    problems = TASKS[task].load().problems
    return [{"task_id": id, "solution": problems[id].reference} for id in task_ids]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--tasks", nargs="+", default=["humanevalplus", "mbppplus"])
    parser.add_argument("--files", nargs="+", default=list(FILES), choices=FILES)
    parser.add_argument("--every", type=int, default=1, help="take one problem in so many")
    arguments = parser.parse_args()
    print_heading(
        "work",
        "programs",
        "redraft",
        "EvalPlus",
        "times as fast",
        "limit",
        "over it",
        "verdicts that differ",
    )
    for name in arguments.files:
        for task in arguments.tasks:
            samples = programs(task, arguments.outputs / task / FILES[name])
            task_ids = list(dict.fromkeys(row["task_id"] for row in samples))[:: arguments.every]
            samples = [row for row in samples if row["task_id"] in task_ids]
            with tempfile.TemporaryDirectory() as folder:
                contest = Contest(task, set(task_ids), Path(folder))
                contest.warm(references(task, task_ids))
                contest.run(samples, name)


if __name__ == "__main__":
    main()
