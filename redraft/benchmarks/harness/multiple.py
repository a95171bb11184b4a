"""MultiPL-E, by Cassano et al. (arXiv 2208.08227): HumanEval and MBPP in other languages."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from redraft.benchmarks.base import NOT_A_RAW_PROMPT, Benchmark, Tell
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.prompts import language_variables
from redraft.benchmarks.quirks import HarnessFormat
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Continuation, Stops
from redraft.extraction.polyglot import Stub
from redraft.records import Mode
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Suite
from redraft.suites.compiled import Compiled, prepare_toolchain
from redraft.suites.script import Script
from redraft.templates import Templates

PYTHON_SECONDS = 15.0
# What the tests define, besides names that look like a test's.
_DEFINED_BY_TESTS = {"javascript": {"assert"}, "typescript": {"assert"}, "dart": {"expect"}}


class MultipleRow(Row):
    name: str
    prompt: str
    tests: str
    stop_tokens: list[str]


class Multiple(Benchmark):
    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(reference=self._tests_of, recognise=self._recognise)
        rows, self.data_hash = load_rows(task.files[0], MultipleRow)
        self._tests = {row.name: row.tests for row in rows}
        stops = (*rows[0].stop_tokens, "<file_sep>")
        for row in rows:
            self.add(_problem(row, task.language, stops))

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        if mode == "base":
            return problem.opening
        variables = language_variables(problem)
        return templates.render("function_instruction", prompt=problem.prompt.strip(), **variables)

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        """The translations of MBPP, which the harness lacks, are published with raw prompts too."""
        return NOT_A_RAW_PROMPT if mode == "chat" else None

    def prepare(self, sandbox: Sandbox, tell: Tell) -> None:
        if self.task.needs:
            self.versions = prepare_toolchain(self.task.language, sandbox, tell)

    def find_id(self, written: str) -> str | None:
        """Finds a problem by its id or number: `53` and `HumanEval/53` mean `HumanEval_53_add`."""
        short = re.fullmatch(r"(?i)(?:(humaneval|mbpp)[/_])?(\d+)", written.strip())
        if not short:
            return super().find_id(written)
        source = short[1] or "[a-z]+"
        number = short[2]
        start = re.compile(f"{source}_{number}_", re.IGNORECASE)
        return next((task_id for task_id in self.problems if start.match(task_id)), None)

    def _tests_of(self, problem: Problem) -> str:
        return self._tests[problem.task_id]

    def _recognise(self, generation: str) -> Collection[str]:
        """The problem that a generation answers, by the name of its function.

        Other releases of MultiPL-E order their rows and word their prompts otherwise.
        """
        functions = Stub("", self.task.language).functions_in(generation)
        named = [problem for problem in self.problems.values() if problem.entry_point in functions]

        def similarity(problem: Problem) -> float:
            words = problem.prompt.split()
            first_words = generation.split()[: len(words)]
            return SequenceMatcher(a=words, b=first_words, autojunk=False).ratio()

        return [max(named, key=similarity).task_id] if named else ()


def _problem(row: MultipleRow, language: str, stops: Stops) -> Problem:
    entry_point = Stub(row.prompt, language).entry_point
    suite: Suite
    if language == "python":
        suite = Script(row.tests, entry_point, PYTHON_SECONDS, module="__main__")
    else:
        suite = Compiled(language, row.tests)
    kind = Continuation(
        entry_point,
        row.prompt,
        taken=frozenset(_DEFINED_BY_TESTS.get(language, ())),
        tests_close=row.tests.lstrip().startswith("}"),
        stops=stops,
        language=language,
        start=row.prompt.lstrip(),
    )
    return Problem(
        row.name,
        row.prompt,
        entry_point,
        reference=None,
        suite=suite,
        kind=kind,
        language=language,
        stops=stops,
        opening=row.prompt.strip(),
    )
