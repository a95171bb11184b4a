"""MultiPL-E, by Cassano et al. (arXiv 2208.08227): HumanEval and MBPP in other languages."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from redraft.benchmarks.base import Choices, Problem
from redraft.benchmarks.harness.family import Family
from redraft.benchmarks.polyglot.tooling import WithToolchain
from redraft.benchmarks.rows import Row
from redraft.benchmarks.task import Task
from redraft.extraction.polyglot.fitting import Stub, continued
from redraft.extraction.polyglot.pieces import parses
from redraft.suites.base import Suite
from redraft.suites.compiled import Compiled
from redraft.suites.script import Script
from redraft.templates import Templates

PYTHON_SECONDS = 15.0
# What the tests define, in one language or another, besides names that look like a test's.
_TAKEN = {"javascript": {"assert"}, "typescript": {"assert"}, "dart": {"expect"}}


class MultipleRow(Row):
    name: str
    prompt: str
    tests: str
    stop_tokens: list[str]


class Multiple(WithToolchain, Family[MultipleRow]):
    row_type = MultipleRow

    def __init__(self, task: Task, choices: Choices) -> None:
        self.toolchain = task.language
        self._stubs: dict[str, Stub] = {}
        super().__init__(task, choices)
        self.stops = (*next(iter(self.rows.values())).stop_tokens, "<file_sep>")

    def problem(self, row: MultipleRow, number: int) -> Problem:
        language, tests_close = self.task.language, row.tests.lstrip().startswith("}")
        stub = Stub(row.prompt, language, tests_close, frozenset(_TAKEN.get(language, ())))
        self._stubs[row.name] = stub
        suite: Suite = Compiled(language, row.tests)
        if language == "python":
            suite = Script(row.tests, stub.entry_point, PYTHON_SECONDS, module="__main__")
        return Problem(row.name, row.prompt, stub.entry_point, None, suite)

    def opening(self, problem: Problem) -> str:
        return problem.prompt.strip()

    def instruction(self, problem: Problem, templates: Templates) -> str:
        prompt = problem.prompt.strip()
        return templates.render("function_instruction", prompt=prompt, **self.variables(problem))

    def read_completion(self, problem: Problem, completion: str) -> str:
        return continued(problem.prompt.lstrip(), self.cut(completion))

    def read_reply(self, problem: Problem, reply: str) -> str:
        stub, opening = self._stubs[problem.task_id], self.opening(problem)
        rest = reply.lstrip().removeprefix(opening)
        # The prompt with a completion that was cut at the stops is what the tests were made for.
        is_cut = (
            rest != reply.lstrip() and "```" not in rest and self.cut(rest + "\n") == rest + "\n"
        )
        if is_cut and not (stub.tests_close and parses(reply, stub.language)):
            return reply
        return stub.fit(reply)

    def find_id(self, written: str) -> str | None:
        """`53` and `HumanEval/53` both mean `HumanEval_53_add`."""
        if not (found := re.fullmatch(r"(?i)(?:(humaneval|mbpp)[/_])?(\d+)", written.strip())):
            return super().find_id(written)
        start = re.compile(f"(?i){found[1] or '[a-z]+'}_{found[2]}_")
        return next(filter(start.match, self.problems), None)

    def recognise(self, generation: str) -> Collection[str]:
        """Other releases order their rows and word their prompts otherwise, but keep the names."""
        if known := super().recognise(generation):
            return known
        opened = self._stubs[next(iter(self._stubs))].functions_in(generation)
        named = [problem for problem in self.problems.values() if problem.entry_point in opened]

        def likeness(problem: Problem) -> float:
            words = problem.prompt.split()
            return SequenceMatcher(None, words, generation.split()[: len(words)], False).ratio()

        return [max(named, key=likeness).task_id] if named else ()

    def harness_reference(self, problem: Problem) -> str:
        return self.rows[problem.task_id].tests
