"""Large data sets, resuming a finished run, and edits to a large project. All are made up."""

import argparse
import base64
import os
import pickle
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from statistics import median

import redraft
from bench.measure import CHECKING, REDRAFT, Row, measure, print_heading, print_row, write_rows
from redraft.registry import TASKS
from tests.benchmarks.specimens.contests import as_text, live_row

ECHO = "print(len(input()))"


def score(label: str, task: str | Path, ids: range, folder: Path, data: Path) -> None:
    """Prints the time and the memory of scoring some problems, and of the same command again."""
    samples = write_rows(folder / "s.jsonl", ({"task_id": str(n), "solution": ECHO} for n in ids))
    command = [*REDRAFT, "score", task, "--samples", samples, "--out", folder / "run", *CHECKING]
    places = {"XDG_CACHE_HOME": str(folder), "REDRAFT_DATA": str(folder)}
    for turn in (f"{label}, {data.stat().st_size / 1e6:,.0f} MB", "the same command again"):
        took = measure([*command, "--fail-under", "1"], places)
        print_row(turn, f"{took.seconds:.1f}", f"{took.megabytes:.0f}")


def own(folder: Path, count: int, size: int, every: int) -> None:
    """A task of `count` problems with an input of `size` bytes. One in `every` is checked."""
    case = {"stdin": "x" * size + "\n", "stdout": f"{size}\n"}
    row = {"canonical_solution": ECHO, "cases": [case]}
    rows = (row | {"task_id": n, "prompt": f"Count, {n}."} for n in range(count))
    path = write_rows(folder / "big.jsonl", rows)
    score(
        f"{count:,} problems, {count // every} checked", path, range(0, count, every), folder, path
    )


def livecodebench(folder: Path) -> None:
    """One problem in 50 has 100 MB of tests, and the others 4 MB."""

    def packed(megabytes: int) -> str:
        pairs = [(os.urandom(500_000).hex() + "\n", "1000000\n") for _ in range(megabytes)]
        return base64.b64encode(zlib.compress(pickle.dumps(as_text(pairs)), 1)).decode()

    def row(number: int) -> Row:
        private = large if number % 50 == 0 else small
        return live_row(str(number), [("x\n", "1\n")], private_test_cases=private)

    large, small = packed(100), packed(4)
    task = TASKS["livecodebench-release_v1"]
    path = folder / task.files[0].name
    path.parent.mkdir(exist_ok=True)
    write_rows(path, map(row, range(1055)))
    score("LiveCodeBench, 1,055 problems, 106 checked", task.name, range(0, 1055, 10), folder, path)


def edits(folder: Path) -> None:
    """Checks of an edit to a project of 2,000 files, beside pytest alone."""
    files = {f"big/part{n // 50}/m{n}.py": f"VALUE = {n}\n" + "#\n" * 1000 for n in range(2000)}
    files |= {"big/__init__.py": "", "big/fix.py": "def f():\n    return 0\n"}
    files["tests/test_it.py"] = "from big.fix import f\n\ndef test_f():\n    assert f() > 0\n"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    row = {"prompt": "Fix f.", "root": str(folder), "edit": "big/fix.py", "pytest": "tests"}
    plain = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "tests"]
    no_plugins = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ours, theirs = [], []
    with redraft.Checker(allow_code_execution=True, workers=1) as checker:
        for number in range(1, 12):
            fixed = f"def f():\n    return {number}\n"
            started = time.perf_counter()
            [outcome] = checker.check([row], [f"big/fix.py\n```python\n{fixed}```"])
            ours.append(time.perf_counter() - started)
            assert outcome.passed, outcome
    (folder / "big/fix.py").write_text(fixed)
    for _ in ours:
        started = time.perf_counter()
        subprocess.run(plain, cwd=folder, env=no_plugins, capture_output=True, check=True)
        theirs.append(time.perf_counter() - started)
    print_row("a check of an edit, among 2,000 files", f"{median(ours):.3f}", "")
    print_row("pytest alone, with no plugins", f"{median(theirs):.3f}", "")


def main() -> None:
    work = {
        "resume": lambda folder: own(folder, 500, 10, 1),
        "large": lambda folder: own(folder, 100_000, 50_000, 1000),
        "livecodebench": livecodebench,
        "edits": edits,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=list(work), choices=work)
    names = parser.parse_args().only
    print_heading("work", "seconds", "MB")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            work[name](Path(folder))


if __name__ == "__main__":
    main()
