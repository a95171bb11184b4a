"""redraft beside `evalplus.evaluate`: the same programs, 2 workers, whole processes."""

import json
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.measure import (
    CHECKING,
    REDRAFT,
    STARCODER,
    Measured,
    Row,
    measure,
    parser_for,
    print_heading,
    print_row,
    read_rows,
    write_rows,
)
from redraft.benchmarks.registry import TASKS
from redraft.runs.samples import read_samples

FILES = {"starcoder2": STARCODER, "n40": "qwen2.5-coder-7b.n40.replies.jsonl.gz"}
Verdicts = dict[tuple[str, int], tuple[bool, bool]]


class Contest:
    """Both tools' caches start empty, and last as long as the folder. Their verdicts never do."""

    def __init__(self, task: str, task_ids: set[str], folder: Path) -> None:
        self._task = task
        self._folder = folder
        data = TASKS[task].data
        assert data
        # EvalPlus insists on a sample for every problem in its data file.
        rows = (row for row in read_rows(data.path) if row["task_id"] in task_ids)
        self._data = write_rows(folder / "data.jsonl", rows)

    def run(self, samples: list[Row], label: str | None) -> None:
        path = write_rows(self._folder / "samples.jsonl", samples)
        ours, our_verdicts = self._redraft(path)
        theirs, their_verdicts, working_seconds = self._evalplus(path)
        differing = Counter(
            key[0] for key in their_verdicts if our_verdicts[key] != their_verdicts[key]
        )
        if label:
            print_row(
                f"{self._task}, {label}",
                len(samples),
                *(f"{tool.seconds:.1f} s, {tool.megabytes:.0f} MB" for tool in (ours, theirs)),
                f"{theirs.seconds / ours.seconds:.1f} ({working_seconds / ours.seconds:.1f})",
                ", ".join(f"{task_id} ({n})" for task_id, n in differing.items()) or "none",
            )

    def _redraft(self, samples: Path) -> tuple[Measured, Verdicts]:
        out = self._folder / "run"
        options = ["--samples", samples, "--extract", "none", "--out", out, *CHECKING]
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
        name = self._task.removesuffix("plus")
        variables = {f"{name.upper()}_OVERRIDE_PATH": self._data, "XDG_CACHE_HOME": self._folder}
        evaluate = [sys.executable, "-m", "evalplus.evaluate", name, "--samples", samples]
        started = time.time()
        measured = measure([*_confined(self._folder, variables), *evaluate, "--parallel", "2"])
        results = self._folder / "samples_eval_results.json"
        verdicts = {
            (task_id, n): (
                base := row["base_status"] == "pass",
                base and row["plus_status"] == "pass",
            )
            for task_id, rows in json.loads(results.read_text())["eval"].items()
            for n, row in enumerate(rows)
        }
        # It then waits for a thread that wakes every 20 s.
        working_seconds = results.stat().st_mtime - started
        results.unlink()
        return measured, verdicts, working_seconds


def _confined(folder: Path, variables: dict[str, Path]) -> list[str | Path]:
    """EvalPlus has no sandbox of its own. One around its whole run costs it a few milliseconds."""
    command: list[str | Path] = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", folder, folder]
    for path in ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", sys.base_prefix, sys.prefix):
        command += ["--ro-bind-try", path, path]
    command.append("--clearenv")
    for name, value in (variables | {"HOME": folder}).items():
        command += ["--setenv", name, value]
    return command


def programs(task: str, path: Path) -> list[Row]:
    """Raw replies go through EvalPlus's sanitizer, outside the timing."""
    benchmark = TASKS[task].load()
    return [
        {
            "task_id": reply.task_id,
            "solution": benchmark.extract(
                benchmark.problems[reply.task_id],
                reply.text,
                continues_prompt=reply.continues_prompt,
                method="evalplus" if ".replies." in path.name else "none",
            ),
        }
        for reply in read_samples(path, [benchmark], print)
    ]


def references(task: str, task_ids: list[str]) -> list[Row]:
    """An answer that fails its base tests would leave the plus tests' expected outputs cold."""
    problems = TASKS[task].load().problems
    return [{"task_id": id, "solution": problems[id].reference} for id in task_ids]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--tasks", nargs="+", default=["humanevalplus", "mbppplus"])
    parser.add_argument("--files", nargs="+", default=list(FILES), choices=FILES)
    parser.add_argument("--every", type=int, default=1, help="take one problem in so many")
    arguments = parser.parse_args()
    print_heading(
        "work", "programs", "redraft", "EvalPlus", "times as fast", "verdicts that differ"
    )
    for name in arguments.files:
        for task in arguments.tasks:
            samples = programs(task, arguments.outputs / task / FILES[name])
            task_ids = list(dict.fromkeys(row["task_id"] for row in samples))[:: arguments.every]
            samples = [row for row in samples if row["task_id"] in task_ids]
            distinct = list({tuple(row.values()): row for row in samples}.values())
            with tempfile.TemporaryDirectory() as folder:
                contest = Contest(task, set(task_ids), Path(folder))
                if len(distinct) == len(samples):
                    contest.run(samples, f"{name}, first run")
                else:  # only to fill the caches
                    contest.run(references(task, task_ids), None)
                    contest.run(distinct, f"{name}, distinct")
                contest.run(samples, name)


if __name__ == "__main__":
    main()
