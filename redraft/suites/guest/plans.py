"""The plans by which the host tells each guest what to do."""

from typing import Any, NamedTuple

OWN_PREFIX = ".redraft-"  # no task has a file whose name begins so
PLAN_FILE = OWN_PREFIX + "plan"
CELLS_FILE = OWN_PREFIX + "cells"
ANSWER_FILE = "solution.py"
TESTS_FILE = "tests.py"
RECORDER = "_redraft_"  # the name by which a script reaches its guest


class GuardPlan(NamedTuple):
    """What tests keep for themselves when they share a process with the answer."""

    held: tuple[str, ...]  # names that they take from Python or the task, never from the answer
    given: str  # Python that defines those that are not built-ins
    tests: str | None = None  # their text, if their assertions are to be watched too


class CellPlan(NamedTuple):
    python: str
    lines_before: int  # in the answer's text
    ends_kernel: bool  # the session's variables were lost with it


class ReplayPlan(NamedTuple):
    """Run a session's cells where the answer would be loaded. It may go with any other plan."""

    kernel: str  # the source of the sessions' own
    before: str  # the prompt's code
    cells: list[tuple[Any, ...]]  # each has the fields of a `CellPlan`
    after: str  # the reply's code
    entry_point: str  # if no cell binds it, it is looked for in the files
    import_from: tuple[str, ...]


class LeftFilesPlan(NamedTuple):
    """Run the cells alone, and send out their files."""


class ScriptPlan(NamedTuple):
    """Run the answer, and then a script whose steps the host has numbered."""

    script: str
    preamble: str  # Python that runs before the answer
    module: str  # the answer's `__name__`
    required: tuple[str, ...]  # built-ins' names that the answer must define for itself
    guard: GuardPlan | None
    import_from: tuple[str, ...]
    shares_globals: bool  # else the script imports what it needs from the answer's module
    goes_on: bool  # whether later steps still run after one fails
    skipped: frozenset[int]  # steps that have ended an earlier process
    token: str


class CasesPlan(NamedTuple):
    """Give each input to the answer: to a function, or as standard input."""

    first: int  # the number of the first input's test
    inputs: list[bytes]
    seconds: float  # the time limit of each input
    preamble: str
    function: str  # "" for a whole program
    one_process: bool = False  # one load of the answer serves every case
    as_apps: bool = False


class PlusPlan(NamedTuple):
    """Call a function on each of a plus task's inputs, in one process."""

    entry_point: str
    inputs: bytes  # a marshalled list of arguments
    seconds: list[float]  # the time limit of each input
    max_value_bytes: int  # a larger result is sent as its digest
    first: int = 0  # earlier inputs are skipped
    goes_on: bool = False  # whether later inputs still run after an exception
    iterates: bool = False  # any iterable is sent as a list
    is_timed: bool = False


class PytestPlan(NamedTuple):
    """Run pytest on the project's folder."""

    tests: tuple[str, ...]  # as on its command line
    visible: tuple[str, ...] | None  # run only these, and the tests that are marked `visible`
    answer_files: tuple[str, ...]
    answer_lines: frozenset[int] | None  # where the answer is only part of its file
    packages: tuple[str, ...]
    import_from: tuple[str, ...]
    guard: GuardPlan | None
    max_failures: int  # 0 for no limit
    first: int = 0  # earlier tests are skipped
    token: str = ""


class UnittestPlan(NamedTuple):
    """Run the answer, and then the class `TestCases`."""

    tests: str
    guard: GuardPlan
    token: str


class SnippetPlan(NamedTuple):
    """Run DS-1000's tests."""

    tests: str
    guard: GuardPlan | None
    token: str
    # Only DS-1000's original format, a folder for each problem, has these.
    program: str = ""
    pickled_answers: tuple[bytes, ...] | None = None
    has_surface_check: bool = False


Plan = ScriptPlan | CasesPlan | PlusPlan | PytestPlan | UnittestPlan | SnippetPlan | LeftFilesPlan
# Under pytest, the lines of the answer's files are numbered in one series, with so many for each.
LINES_PER_FILE = 10**7
SURFACE_CHECK = "surface"  # the name of DS-1000's test of the answer's words
