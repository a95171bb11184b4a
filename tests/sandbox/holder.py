"""Stands for a user's redraft process: opens a sandbox, and runs the jobs pickled to its input."""

import pickle
import sys
from contextlib import closing, suppress
from pathlib import Path

from redraft.errors import RedraftError
from redraft.sandbox.choose import open_sandbox


def answer(value):
    pickle.dump(value, sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    name, image, run_folder = sys.argv[1:]
    sandbox = open_sandbox(name, image=image or None, private=[Path(run_folder)])
    with closing(sandbox), suppress(EOFError):
        answer(sandbox.name)
        while True:
            job = pickle.load(sys.stdin.buffer)
            try:
                answer(sandbox.run(job))
            except RedraftError as error:
                answer(error)
