"""Times writing and opening the page of a run of 30,000 attempts. Needs Chromium.

The run is made up: each program is a function of Python's standard library with a line added, so
that no two are the same and they compress as real code does. Nothing is executed.
"""

import argparse
import ast
import random
import shutil
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from bench.measure import REDRAFT, measure, print_heading, print_row
from redraft.manifest import Manifest, TaskPlan
from redraft.records import Attempt, Failure, ModelInfo, Status, StoredReply, Usage
from redraft.runs.journal import rewrite_journal
from redraft.runs.settings import recordable, validated

TASK = "humanevalplus"
MODULES = ["argparse", "difflib", "inspect", "mailbox", "pydoc", "shutil", "statistics", "tarfile"]
FAILURES = [Status.WRONG_ANSWER] * 6 + [Status.EXCEPTION] * 3 + [Status.TIMEOUT]
PASS_RATE = 0.25
OPENINGS = 3
DRAWN = "#problems[aria-busy=false]"


def functions() -> list[str]:
    trees = (
        ast.parse(Path(sysconfig.get_path("stdlib"), f"{name}.py").read_bytes()) for name in MODULES
    )
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return [code for code in map(ast.unparse, nodes) if 400 < len(code) < 1200]


def conversation(
    task_id: str, sample: int, prompt: str, program: str, chance: random.Random
) -> Iterator[tuple[StoredReply, Attempt]]:
    feedback = None
    for round in range(3):
        key = {"task": TASK, "task_id": task_id, "sample": sample, "round": round}
        number = chance.getrandbits(40)
        code = f"{program}\n    return {number}\n"
        text = f"Here is version {number} of the function.\n\n```python\n{code}```\n"
        status = Status.PASSED if chance.random() < PASS_RATE else chance.choice(FAILURES)
        failure = Failure(status=status, input=f"f({number})", expected="0", actual=str(number))
        reply = StoredReply(
            **key,
            text=text,
            feedback=feedback,
            prompt=None if round or sample else prompt,
            usage=Usage(prompt_tokens=200 + 300 * round, completion_tokens=len(text) // 4),
        )
        failed = None if status is Status.PASSED else failure
        yield reply, Attempt(**key, reply=text, code=code, status=status, failure=failed)
        if not failed:
            return
        feedback = f"The code gave a wrong result.\nInput: f({number})\nExpected: 0"


def write_run(folder: Path, attempts: int, samples: int) -> int:
    chance, programs = random.Random(0), functions()
    records: list[tuple[StoredReply, Attempt]] = []
    planned = {}
    for task_id in map("Problem/{}".format, count()):
        if len(records) >= attempts:
            break
        planned[task_id], prompt = samples, chance.choice(programs)
        for sample in range(samples):
            records += conversation(task_id, sample, prompt, chance.choice(programs), chance)
    manifest = Manifest(
        command="run",
        settings=recordable(validated({"model": "made-up", "tasks": [TASK]})),
        tasks={TASK: TaskPlan(data_hash="", of=len(planned), samples=planned, rounds=2)},
        model=ModelInfo(mode="chat"),
    )
    rewrite_journal(folder / "replies.jsonl", (reply for reply, _ in records))
    rewrite_journal(folder / "attempts.jsonl", (attempt for _, attempt in records))
    (folder / "run.json").write_text(manifest.model_dump_json())
    return len(planned)


def open_and_search(browser: Browser, file: Path, last: str) -> tuple[float, float]:
    """Until the last problem's conversation is drawn; then until every text has been searched."""
    with browser.new_context() as context:
        page = context.new_page()
        started = time.perf_counter()
        page.goto(f"{file.as_uri()}#problem={last}")
        page.wait_for_function(f"() => document.querySelector('{DRAWN} .attempt')")
        opened = time.perf_counter()
        page.fill("[name=q]", "raise ValueError")
        page.wait_for_function(f"() => document.querySelector('{DRAWN} .attempt')")
        return opened - started, time.perf_counter() - opened


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=30_000)
    parser.add_argument("--samples", type=int, default=1, help="of each problem; 1 is the hardest")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        problems = write_run(folder, arguments.attempts, arguments.samples)
        written, file = measure([*REDRAFT, "report", folder]), folder / "report.html"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        times = [open_and_search(browser, file, f"Problem/{problems - 1}") for _ in range(OPENINGS)]
        records = sum(path.stat().st_size for path in folder.glob("*.jsonl"))
        print_heading("attempts", "problems", "records", "page", "report", "open", "first search")
        print_row(
            f"{arguments.attempts:,}",
            f"{problems:,}",
            *(f"{size / 1e6:.1f} MB" for size in (records, file.stat().st_size)),
            f"{written.seconds:.1f} s",
            *(f"{median(seconds):.2f} s" for seconds in zip(*times, strict=True)),
        )


if __name__ == "__main__":
    main()
