"""What a task lacks on this machine, found quickly and without running anything."""

import os

from redraft.benchmarks.task import Task


def lack_of(task: Task) -> str | None:
    if lack := next(filter(None, (need.missing() for need in task.needs)), None):
        return f"{lack}: `redraft setup {task.source or task.name}`"
    if not all(os.path.exists(file.path) for file in task.files):
        return "downloads on first use"
    return None
