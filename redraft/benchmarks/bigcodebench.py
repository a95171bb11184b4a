"""BigCodeBench, by Zhuo et al. (arXiv 2406.15877), under Apache-2.0."""

import re
from functools import partial
from statistics import fmean

from redraft.benchmarks.libraries import LibraryBenchmark
from redraft.benchmarks.metrics import Samples, pass_rates
from redraft.benchmarks.problem import DeferredKind, Problem
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.errors import InputError
from redraft.extraction.kinds import Definition
from redraft.extraction.python.definitions import split_prompt
from redraft.records import Labels, Mode
from redraft.suites.libraries import Libraries
from redraft.suites.unit_tests import UnitTests
from redraft.templates import Templates

_STOPS_OF_ALL = ("<|endoftext|>", "<|endofmask|>", "</s>", "\nif __name__", "\ndef main(")
STOPS = (*_STOPS_OF_ALL, "\nprint(", "\ndef ", "\nclass ", "\nimport ", "\nfrom ", "\nassert ")


class BigCodeRow(Row):
    task_id: str
    complete_prompt: str
    instruct_prompt: str
    code_prompt: str
    canonical_solution: str
    test: str
    entry_point: str
    libs: str | list[str] = ""  # the Hub has a list's repr


class BigCodeBench(LibraryBenchmark):
    """BigCodeBench, whose functions use libraries.

    The variant is the split: "complete" gives a docstring, and "instruct" an instruction.
    """

    max_new_tokens = 1280

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        [self._split] = task.variant
        self._template = f"bigcodebench_{self._split}"
        self.own_wording = self._template
        rows, self.data_hash = load_rows(task.files[0], BigCodeRow)
        for row in rows:
            self.add_row(row, self._problem(row))

    def _problem(self, row: BigCodeRow) -> Problem:
        libraries = Libraries(self.environment, f"{row.code_prompt}\n{row.test}")
        library_names = set(re.findall(r"[\w.]+", str(row.libs)))
        return Problem(
            row.task_id,
            row.complete_prompt if self._split == "complete" else row.instruct_prompt,
            row.entry_point,
            reference=f"{row.complete_prompt}\n{row.canonical_solution}",
            suite=UnitTests(row.test, row.code_prompt, libraries),
            labels=Labels(groups=tuple(sorted(library_names))),
            kind=DeferredKind(partial(_definition, row)),
            stops=STOPS,
            opening=row.complete_prompt,
        )

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        if mode == "chat":
            return templates.render(self._template, prompt=problem.prompt.strip())
        if self._split == "instruct":
            other = self.name.replace("instruct", "complete")
            raise InputError(f"{self.name} is for chat models; a base model takes {other}")
        return problem.prompt

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        """Says why scores do not compare with published ones, which happens only in chat mode.

        A base model gets the published prompt, with no words of ours.
        """
        return super().incomparable(mode, templates) if mode == "chat" else None


def _definition(row: BigCodeRow) -> Definition:
    """Describes the function that a row asks for.

    The prompt's imports are not given: calibration adds them, and the plain score lacks them.
    """
    imports, stub = split_prompt(row.code_prompt, row.entry_point)
    tested = frozenset(re.findall(r"\w+", imports)) & set(re.findall(r"\w+", row.test))
    return Definition(row.entry_point, stub, tested, start=row.complete_prompt, completion="search")


def calibrated_and_plain(problems: Samples) -> dict[str, float]:
    """pass@k with calibration, as in the official scores, and pass@1 without it."""
    if not problems:
        return {}
    plain = [fmean(attempt.measures.plain_passed for attempt in samples) for samples in problems]
    return pass_rates(problems) | {"plain_pass@1": fmean(plain)}
