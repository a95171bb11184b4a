"""Runs the trials of a task's problems, and remembers those that have passed."""

import json
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from itertools import islice

from redraft.benchmarks.base import Submit, Tell
from redraft.data.files import digest
from redraft.errors import InputError, InvalidRow
from redraft.paths import cache_dir, read_cached, write_cached
from redraft.records import Answer
from redraft.suites.base import Check
from redraft.taskfiles.problems import Problems
from redraft.taskfiles.trials import Findings, TrialVerdict

MAX_TRIALS_AT_ONCE = 512  # each holds its problem in memory
PROGRESS_SECONDS = 15


class FindingsCache:
    """The findings of one task's trials in one setting, by each problem's digest."""

    def __init__(self, setting: object) -> None:
        self._path = cache_dir() / "findings" / digest(ascii(setting).encode())

    def read(self) -> dict[str, Findings]:
        stored = json.loads(read_cached(self._path) or "{}")
        return {key: Findings(*fields) for key, fields in stored.items()}

    def write(self, known: Mapping[str, Findings]) -> None:
        write_cached(self._path, json.dumps(known).encode())


def run_trials(
    problems: Problems,
    task_ids: Sequence[str],
    submit: Submit,
    cache: FindingsCache | None,
    tell: Tell,
) -> tuple[dict[str, Findings], list[InvalidRow]]:
    """Returns the findings of the sound problems by id, and the rows that cannot be judged."""
    digests = problems.digests
    known = cache.read() if cache else {}
    # A project's proof is kept apart, under the versions of its own tools.
    lasting = [digests[task_id] for task_id in problems if not problems.is_built_late(task_id)]
    untried = [task_id for task_id in task_ids if digests[task_id] not in known]
    waiting = (submit(Check(problems.built(task_id).trial, Answer())) for task_id in untried)
    running = deque(islice(waiting, MAX_TRIALS_AT_ONCE))
    invalid = []
    due = time.monotonic() + PROGRESS_SECONDS
    try:
        for done, task_id in enumerate(untried):
            while not wait([running[0]], max(due - time.monotonic(), 0)).done:
                count = done + sum(one.done() for one in running)
                tell(f"Trying the tests: {count} of {len(untried)} done, waiting for {task_id}.")
                due = time.monotonic() + PROGRESS_SECONDS
            try:
                verdict = running.popleft().result()
                assert isinstance(verdict, TrialVerdict)
                known[digests[task_id]] = verdict.findings
            except InputError as error:
                invalid.append(InvalidRow.of(task_id, error))
            running.extend(islice(waiting, 1))
    finally:  # an interrupted command keeps what it has found
        if cache and untried:
            cache.write({key: known[key] for key in lasting if key in known})
    sound = [task_id for task_id in task_ids if digests[task_id] in known]
    return {task_id: known[digests[task_id]] for task_id in sound}, invalid
