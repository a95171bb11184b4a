"""The CPU time that extraction takes, and the `evalplus` method beside EvalPlus's own sanitizer.

Each way of reading runs in a process of its own, and its time includes its imports. So this file
imports nothing of redraft at its top.
"""

import multiprocessing
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

TASK_NAMES = ("humanevalplus", "mbppplus")


class Sample(NamedTuple):
    text: str
    continues_prompt: bool
    prompt: str
    entry_point: str


class Timing(NamedTuple):
    programs: list[str]
    first_seconds: float  # for the imports and the first reply
    total_seconds: float


def reader(way: str) -> Callable[[Sample], str]:
    if way == "library":
        from evalplus.sanitize import sanitize

        warnings.simplefilter("ignore")  # it parses without silencing the parser
        return lambda one: sanitize(
            one.prompt + one.text if one.continues_prompt else one.text, one.entry_point
        )
    from redraft.extraction import extract

    return lambda one: extract(
        one.text,
        prompt=one.prompt,
        entry_point=one.entry_point,
        continues_prompt=one.continues_prompt,
        method="evalplus" if way == "evalplus" else "answer",
    )


def timed(way: str, samples: list[Sample]) -> Timing:
    started = time.process_time()
    read = reader(way)
    programs = [read(samples[0])]
    first_seconds = time.process_time() - started
    programs += map(read, samples[1:])
    return Timing(programs, first_seconds, time.process_time() - started)


def timed_afresh(way: str, samples: list[Sample]) -> Timing:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(timed, way, samples).result()


def distinct_samples(path: Path) -> list[Sample]:
    from redraft.registry import TASKS
    from redraft.runs.samples import read_samples

    benchmark = TASKS[path.parent.name].load()
    samples = []
    for reply in read_samples(path, [benchmark], print):
        problem = benchmark.problems[reply.task_id]
        samples.append(
            Sample(reply.text, reply.continues_prompt, problem.prompt, problem.entry_point)
        )
    return list(dict.fromkeys(samples))


def main() -> None:
    from bench.measure import parser_for, print_heading, print_row

    outputs = parser_for(__doc__).parse_args().outputs
    paths = [path for task in TASK_NAMES for path in sorted((outputs / task).iterdir())]
    print_heading(
        "answers", "replies", "`answer`, a reply", "`evalplus`", "library", "times as fast", "equal"
    )
    for path in paths:
        samples = distinct_samples(path)
        answer, ours, theirs = (
            timed_afresh(way, samples) for way in ("answer", "evalplus", "library")
        )
        each = (answer.total_seconds - answer.first_seconds) / (len(samples) - 1)
        equal = sum(a == b for a, b in zip(ours.programs, theirs.programs, strict=True))
        print_row(
            f"{path.parent.name}/{path.name}",
            len(samples),
            f"{each * 1000:.2f} ms",
            f"{ours.total_seconds:.2f} s ({ours.first_seconds:.2f} to start)",
            f"{theirs.total_seconds:.2f} s ({theirs.first_seconds:.2f} to start)",
            f"{theirs.total_seconds / ours.total_seconds:.1f}",
            equal,
        )


if __name__ == "__main__":
    main()
