"""Stands for a user's redraft process: opens a sandbox, and runs the jobs pickled to its input.

A job may come in a pair, after a kit.
"""

import pickle
import sys
from contextlib import closing, suppress
from pathlib import Path

from redraft.errors import RedraftError
from redraft.sandbox.base import StepResult
from redraft.sandbox.choose import open_sandbox


def answer(value):
    pickle.dump(value, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def as_cells(sandbox, job):
    """Each step as a cell of one session, so that a session meets the same tests."""
    from redraft.sandbox.session import Session

    with closing(Session(sandbox, job.steps[0].limits, job.files)) as session:
        cells = [session.run(f"{step.python}\npass") for step in job.steps]
    endings = {"timeout": "time", "out_of_memory": "memory"}
    return [
        StepResult(
            endings.get(c.status, "exited"), int(c.status != "ok"), *[c.printed.encode()] * 2
        )
        for c in cells
    ]


if __name__ == "__main__":
    kind, image, run_folder = sys.argv[1:]
    name = kind.removesuffix("-session")
    sandbox = open_sandbox(name, image=image or None, private=[Path(run_folder)])
    with closing(sandbox), suppress(EOFError):
        answer(sandbox.name)
        while True:
            job = pickle.load(sys.stdin.buffer)
            equipped = sandbox
            if isinstance(job, tuple):
                equipped, job = sandbox.equipped(job[0]), job[1]
            try:
                answer(equipped.run(job) if kind == name else as_cells(equipped, job))
            except RedraftError as error:
                answer(error)
