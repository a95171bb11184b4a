"""The memory of many open episodes without cells, each of which has failed its first attempt."""

import argparse
import os
import time

import psutil

import redraft
from bench.measure import print_heading, print_row, tree_memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--each", type=int, default=8, help="episodes of each problem")
    arguments = parser.parse_args()
    with redraft.Checker(allow_code_execution=True, workers=2) as checker:
        _after_a_failure(checker, 0, 0).close()  # all is now imported
        before, started = _memory(), time.process_time()
        episodes = [
            _after_a_failure(checker, number // arguments.each, number)
            for number in range(arguments.episodes)
        ]
        milliseconds = 1000 * (time.process_time() - started) / len(episodes)
        after = _memory()
        print_heading("open episodes", "this process", "with its workers", "its CPU time for each")
        print_row(0, *before, "")
        print_row(f"{len(episodes):,}", *after, f"{milliseconds:.1f} ms")


def _after_a_failure(checker: redraft.Checker, problem: int, number: int) -> redraft.Episode:
    row = {
        "prompt": f"Write add(n), which adds {problem} to n. " + "It has a long statement. " * 60,
        "entry_point": "add",
        "visible_test": f"assert add(1) == {problem + 1}",
        "test": [f"assert add({n}) == {problem + n}" for n in range(10)],
    }
    episode = checker.episode(row)
    reasons = "Let me explain at length. " * 80
    step = episode.step(f"{reasons}\n```python\ndef add(n):\n    return -{number}\n```")
    if step.done:
        raise SystemExit(f"an episode has ended: {step.outcome}")
    return episode


def _memory() -> tuple[str, str]:
    own, whole = psutil.Process().memory_full_info().pss, tree_memory(os.getpid())
    return f"{own / 1e6:.0f} MB", f"{whole / 1e6:.0f} MB"


if __name__ == "__main__":
    main()
