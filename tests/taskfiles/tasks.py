"""Writes task files, and checks answers to them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent

from redraft.benchmarks.task import Choices
from redraft.registry import select_tasks
from tests.commands import CONSENT, read_lines

ADD = {
    "task_id": "Own/0",
    "prompt": 'def add(a, b):\n    """Their sum."""\n',
    "entry_point": "add",
    "canonical_solution": "    return a + b\n",
    "test": "def check(candidate):\n    assert candidate(2, 3) == 5\n",
}


def write(files):
    for name, content in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())


def load(path, columns=""):
    """The benchmark of a task file. `columns` is written as for --columns."""
    [task] = select_tasks([str(path)])
    return task.load(Choices(columns=tuple(filter(None, columns.split(",")))))


def prepared(path, sandbox):
    """The benchmark, once its problems have been tried."""

    def submit(check):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(check.run, sandbox)

    benchmark = load(path)
    benchmark.choose(list(benchmark.problems))
    benchmark.prepare(sandbox, print)
    benchmark.try_problems(submit, sandbox.runtime, print)
    return benchmark


def check(redraft, task, *options):
    return redraft("check", task, CONSENT, *options)


def checked(redraft, task, *answers):
    """The attempt of each (task_id, reply), in the order given."""
    samples = [{"task_id": task_id, "solution": reply} for task_id, reply in answers]
    result = redraft.score(samples, "--out", "checked", task=task)
    assert result.status == 0, result.err
    found = {(one["task_id"], one["reply"]): one for one in read_lines("checked/attempts.jsonl")}
    return [found[answer] for answer in answers]


def statuses(attempts):
    return [attempt["status"] for attempt in attempts]
