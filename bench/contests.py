"""redraft beside LiveCodeBench's grader, and what a test case costs."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import redraft
from bench.measure import (
    BENCH,
    CHECKING,
    REDRAFT,
    confined,
    measure,
    parser_for,
    print_heading,
    print_row,
    read_rows,
    write_rows,
)
from redraft.benchmarks.livecodebench_data import read_file
from redraft.judge.checker import read_answer
from redraft.registry import TASKS
from redraft.runs.samples import read_samples

TASK = "livecodebench-release_v1"
CASES = 1000
TURNS = 5
ECHO = "print(int(input()))"


def cases_for_the_peer() -> dict[str, str]:
    found = {}
    for row, tests in read_file(TASKS[TASK].files[0])[0]:
        inputs, outputs = zip(*((case.given, case.expected) for case in tests.cases()), strict=True)
        if tests.function:
            inputs = tuple("\n".join(map(json.dumps, arguments)) for arguments in inputs)
            outputs = tuple(map(json.dumps, outputs))
        given = {"inputs": inputs, "outputs": outputs, "fn_name": tests.function or None}
        found[row.question_id] = json.dumps(given)
    return found


def contest(path: Path, grader: Path, folder: Path) -> None:
    benchmark = TASKS[TASK].load()
    samples = [
        {"task_id": reply.task_id, "solution": read_answer(benchmark, reply, "answer").code}
        for reply in read_samples(path, [benchmark], print)
    ]
    options = ["--samples", write_rows(folder / "samples.jsonl", samples), "--extract", "none"]
    ours = measure([*REDRAFT, "score", TASK, *options, "--out", folder / "run", *CHECKING])
    passes = sum(row["status"] == "passed" for row in read_rows(folder / "run/attempts.jsonl"))
    work, results = folder / "work.json", folder / "results.json"
    work.write_text(json.dumps({"tests": cases_for_the_peer(), "samples": samples}))
    peer = [sys.executable, BENCH / "peers" / "live_grader.py", shutil.copy(grader, folder)]
    theirs = measure([*confined(folder), *peer, work, results])
    verdicts, seconds = zip(*json.loads(results.read_text()), strict=True)
    print_row(
        path.name,
        len(samples),
        *(f"{one:.1f} s" for one in (ours.seconds, theirs.seconds, sum(seconds) / 2)),
        f"{theirs.seconds / ours.seconds:.2f}",
        f"{passes} and {sum(verdicts)}",
    )


def compare_a_case() -> None:
    """Times a standard-input case beside a bare fork that runs it, in turns."""
    cases = [{"stdin": f"{n}\n", "stdout": f"{n}\n"} for n in range(CASES)]
    row = {"prompt": "Echo.", "cases": cases}
    peer = [sys.executable, "-I", "-S", BENCH / "peers" / "bare_fork.py", ECHO, str(CASES)]
    ours, bare = [], []
    with redraft.Checker(allow_code_execution=True, workers=1, extract="none") as checker:
        checker.check([row], [ECHO])
        for turn in range(TURNS):
            started = time.perf_counter()
            [outcome] = checker.check([row], [f"{ECHO}  # {turn}"])
            ours.append(time.perf_counter() - started)
            assert outcome.passed, outcome
            bare.append(float(subprocess.run(peer, capture_output=True, check=True).stdout))
    print_heading("a case", "a bare fork", "times as slow")
    times = (f"{1000 * median(seconds) / CASES:.2f} ms" for seconds in (ours, bare))
    print_row(*times, f"{median(ours) / median(bare):.2f}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("grader", type=Path, help="evalscope's live_code_bench/testing_util.py")
    arguments = parser.parse_args()
    compare_a_case()
    print_heading("answers", "programs", "redraft", "grader", "limit", "times as fast", "passes")
    for name in ("o1-mini", "qwen2.5-7b-instruct", "qwen2.5-7b-instruct.self-repair"):
        with tempfile.TemporaryDirectory() as folder:
            path = arguments.outputs / "livecodebench" / f"{name}.jsonl.gz"
            contest(path, arguments.grader, Path(folder))


if __name__ == "__main__":
    main()
