"""Times whole processes, and reads and writes the files that they are timed on."""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

Row = dict[str, Any]
REDRAFT = [sys.executable, "-m", "redraft"]
CHECKING = ["--allow-code-execution", "--sandbox", "bubblewrap", "--workers", "2"]
STARCODER = "starcoder2-15b-instruct.jsonl.gz"
BENCH = Path(__file__).parent
SAMPLE_SECONDS = 0.25


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the whole process tree, with shared pages counted once


def measure(command: Sequence[str | Path], environment: Mapping[str, str] = {}) -> Measured:
    peak, started = 0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, env=os.environ | dict(environment)
        )
        while process.returncode is None:
            peak = max(peak, tree_memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read()[-3000:]}")
    return Measured(seconds, peak / 1e6)


def tree_memory(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in [root := psutil.Process(pid), *root.children(recursive=True)]:
            try:
                total += process.memory_full_info().pss
            except psutil.AccessDenied:  # a sandbox's supervisor shows only this, which is more
                total += process.memory_info().rss
            except psutil.NoSuchProcess:
                pass
    return total


def confined(folder: Path, variables: Mapping[str, Path] = {}) -> list[str | Path]:
    """A peer has no sandbox of its own. One around its whole run costs it a few milliseconds."""
    command: list[str | Path] = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", folder, folder]
    here = (os.path.realpath(sys.prefix), sys.prefix, BENCH)
    for path in ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", sys.base_prefix, *here):
        command += ["--ro-bind-try", path, path]
    command.append("--clearenv")
    for name, value in {**variables, "HOME": folder}.items():
        command += ["--setenv", name, value]
    return command


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("outputs", type=Path, help="recorded answers, in a folder for each task")
    return parser


def read_rows(path: Path) -> list[Row]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return [json.loads(line) for line in file]


def write_rows(path: Path, rows: Iterable[Row]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))
