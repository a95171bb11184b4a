from redraft.benchmarks.task import Task

LIBRARY_TASKS: tuple[Task, ...] = ()
