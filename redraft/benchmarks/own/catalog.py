"""The registry's row for a path."""

from collections.abc import Collection
from pathlib import Path

from redraft.benchmarks.own.columns import read_entries
from redraft.benchmarks.own.reading import task_file
from redraft.benchmarks.task import Task
from redraft.runtimes.languages import TOOLCHAINS
from redraft.runtimes.needs import Need


def own_task(written: Path, taken: Collection[str]) -> Task:
    """It is named after its file, but never like one of the `taken`, whose rules differ."""
    path = task_file(written.resolve())
    entries = read_entries(path)
    name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    needs: list[Need | None] = [
        entry.environment if entry.language == "python" else TOOLCHAINS[entry.language].packages
        for entry in entries
    ]
    languages = {entry.language for entry in entries}
    return Task(
        name=f"own-{name}" if name in taken else name,
        problems=len(entries),
        loader="redraft.benchmarks.own.benchmark:OwnTasks",
        needs=tuple(dict.fromkeys(filter(None, needs))),
        language=", ".join(sorted(languages)),
        in_harness=False,
        source=str(path),
    )


def folders_of(task: Task) -> set[Path]:
    """Where its originals lie. A sandbox shows /usr, and projects do live in /usr/src."""
    path = Path(str(task.source))
    return {path if path.is_dir() else path.parent} | {entry.folder for entry in read_entries(path)}
