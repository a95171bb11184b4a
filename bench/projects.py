"""Times checks of whole projects, beside the bare commands that they run."""

import argparse
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.measure import print_heading, print_row
from redraft import Checker
from redraft.errors import InputError
from redraft.projects.layers import files_layer
from redraft.projects.toolsets.kits import kit_of
from redraft.records import Answer
from redraft.registry import TASKS
from redraft.sandbox.base import Sandbox, Step
from redraft.sandbox.choose import open_sandbox
from redraft.suites.projects.command import Command

FILES = 20_000
REPEATS = 30
# Gradle is out of reach, so Java's peer is the bare compiler and launcher, which is faster.
AIDERS = {
    "cpp": "mkdir build && cd build && cmake -DEXERCISM_RUN_ALL_TESTS=1 .. && make",
    "javascript": "npm run test",
}
OUR_SETTINGS = ("NODE_COMPILE_CACHE", "CARGO_PROFILE_DEV_DEBUG", "CARGO_INCREMENTAL", "CCACHE_DIR")


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def large_project() -> None:
    """Prints what a whole check takes, where the command itself only prints one line."""
    with tempfile.TemporaryDirectory() as folder, Checker(allow_code_execution=True) as checker:
        root = Path(folder, "project")
        for number in range(FILES):
            path = root / f"src/part{number // 100}/file{number}.sh"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"value={number}\n")
        edited = "src/part0/file0.sh"
        command = (
            f". {edited}; ((value)) || echo -n 'not ' >said; "
            'printf "TAP version 13\\n1..1\\n%sok 1 - holds\\n" "$(cat said 2>&-)"'
        )
        row = {"task_id": "large", "prompt": "Raise it.", "root": str(root), "edit": "src/**"}
        row |= {"show": edited, "test_command": command}

        def check(value: int) -> None:
            [outcome] = checker.check([row], [f"{edited}\n```\nvalue={value}\n```"])
            assert outcome.passed, outcome

        first = timed(partial(check, 1))
        later = [timed(partial(check, value)) for value in range(2, REPEATS + 2)]
    print_heading("files", "first check", "each later one, with its command")
    print_row(f"{FILES:,}", f"{first:.1f} s", f"{statistics.median(later) * 1000:.0f} ms")


def as_aider(runner: Command, language: str, answer: Answer, sandbox: Sandbox) -> float:
    """Returns the time of the command alone, with the dependencies there and nothing built."""
    project = runner.project
    every = [toolset.tools(sandbox) for toolset in project.toolsets]
    if language in ("cpp", "rust"):  # the others keep their caches from one exercise to the next
        every = [tools._replace(layers=tools.layers[:-1]) for tools in every]
    kit = kit_of(every, sandbox, files_layer(project.tree, project.folder))
    plain = tuple(pair for pair in kit.environment if pair[0] not in OUR_SETTINGS)
    equipped = sandbox.equipped(replace(kit, environment=plain))
    words = (word for word in runner.command.split(" ") if "-XX:" not in word)
    script = project.at_root(AIDERS.get(language) or " ".join(words))
    step = Step(("bash", "-c", script), limits=equipped.limits._replace(seconds=180))
    changes = {name: (text or "").encode() for name, text in answer.files.items()}
    [result] = equipped.run(project.job((step,), {**changes, **runner.test_files}))
    assert result.exit_code == 0, result.stdout + result.stderr
    return result.seconds


def polyglot(every: int) -> None:
    benchmark, sandbox = TASKS["aider-polyglot"].load(), open_sandbox("bubblewrap")
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for task_id in list(benchmark.problems)[::every]:
        trial = benchmark._problems.built(task_id).trial
        try:
            suite = trial.suite(trial.run(sandbox))
        except InputError:
            continue
        if trial.reference:
            language = task_id.partition("/")[0]
            ours = timed(partial(suite.check, trial.reference, sandbox))
            theirs = as_aider(trial.stages[0].suite.runner, language, trial.reference, sandbox)
            times[language].append((ours, theirs))
    times["all"] = [pair for pairs in times.values() for pair in pairs]
    print_heading("language", "references", "redraft", "the plain commands", "ratio")
    for language, pairs in times.items():
        ours, theirs = map(sum, zip(*pairs, strict=True))
        print_row(language, len(pairs), f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.2f}")


def swe_bench(every: int) -> None:
    benchmark, sandbox = TASKS["swe-bench-verified"].load(), open_sandbox("bubblewrap")
    benchmark.forgo_feedback()
    times = []
    for task_id in list(benchmark.problems)[::every]:
        try:
            trial = benchmark._problems.built(task_id).trial
            trial.run(sandbox)
        except InputError:
            continue
        runner = trial.stages[0].suite.runner
        started = time.perf_counter()
        run = runner.run(trial.reference, sandbox, 1800)
        times.append((time.perf_counter() - started, run.seconds))
        assert {*run.passed} >= {*runner.fail_to_pass, *runner.pass_to_pass}, task_id
        print(f"{task_id}: {times[-1][0]:.2f} s, its script {run.seconds:.2f} s", file=sys.stderr)
    whole, own = map(sum, zip(*times, strict=True))
    median = statistics.median(one for one, _ in times)
    added = statistics.median(one / script - 1 for one, script in times)
    print_heading(
        "references", "median check", "all checks", "their scripts", "added", "median added"
    )
    seconds = (f"{median:.2f} s", f"{whole:.0f} s", f"{own:.0f} s")
    print_row(len(times), *seconds, f"{whole / own - 1:.1%}", f"{added:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("large", "polyglot", "swe-bench"))
    parser.add_argument("--every", type=int, default=1, help="take only each nth problem")
    arguments = parser.parse_args()
    if arguments.what == "large":
        large_project()
    else:
        (polyglot if arguments.what == "polyglot" else swe_bench)(arguments.every)


if __name__ == "__main__":
    main()
