from redraft.benchmarks.task import Task

POLYGLOT_TASKS: tuple[Task, ...] = ()
