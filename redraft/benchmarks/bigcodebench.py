"""BigCodeBench, by Zhuo et al. (arXiv 2406.15877), under Apache-2.0."""

import re

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.libraries import LibraryDataset
from redraft.benchmarks.metrics import pass_rates
from redraft.benchmarks.rows import Row
from redraft.errors import InputError
from redraft.extraction.kinds import Definition, Kind
from redraft.extraction.python.definitions import split_prompt
from redraft.records import Labels, Mode
from redraft.suites.libraries import Libraries
from redraft.suites.unit_tests import UnitTests
from redraft.templates import Templates

STOPS = ("<|endoftext|>", "<|endofmask|>", "</s>", "\nif __name__", "\ndef main(", "\nprint(")
STOPS_OF_BASE_MODELS = ("\ndef ", "\nclass ", "\nimport ", "\nfrom ", "\nassert ")


class BigCodeRow(Row):
    task_id: str
    complete_prompt: str
    instruct_prompt: str
    code_prompt: str
    canonical_solution: str
    test: str
    entry_point: str
    libs: str | list[str] = ""  # the Hub has a list's repr


class BigCodeBench(LibraryDataset[BigCodeRow]):
    row_type = BigCodeRow
    max_new_tokens = 1280
    stops = (*STOPS, *STOPS_OF_BASE_MODELS)

    @property
    def split(self) -> str:
        return self.task.variant[0]

    def problem(self, row: BigCodeRow, number: int) -> Problem:
        libraries = Libraries(self.environment, f"{row.code_prompt}\n{row.test}")
        return Problem(
            row.task_id,
            row.complete_prompt if self.split == "complete" else row.instruct_prompt,
            row.entry_point,
            f"{row.complete_prompt}\n{row.canonical_solution}",
            UnitTests(row.test, row.code_prompt, libraries),
            Labels(groups=tuple(sorted(set(re.findall(r"[\w.]+", str(row.libs)))))),
        )

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render(f"bigcodebench_{self.split}", prompt=problem.prompt.strip())

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        if self.split == "instruct":
            other = self.name.replace("instruct", "complete")
            raise InputError(f"{self.name} is for chat models; a base model takes {other}")
        return problem.prompt

    def answer_kind(self, problem: Problem) -> Kind:
        """A reply's imports are left to calibration, or the plain score would have them too."""
        row = self.rows[problem.task_id]
        imports, stub = split_prompt(row.code_prompt, row.entry_point)
        tested = frozenset(re.findall(r"\w+", imports)) & set(re.findall(r"\w+", row.test))
        start = row.complete_prompt
        return Definition(row.entry_point, stub, tested, start=start, completion="search")

    def opening(self, problem: Problem) -> str:
        return self.rows[problem.task_id].complete_prompt

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        template = f"bigcodebench_{self.split}"
        if mode == "chat" and template not in templates.replaced:
            return f"the prompt is in our own words, which the template {template} replaces"
        return None


def calibrated_and_plain(problems: Samples) -> dict[str, float]:
    """The official scores are calibrated."""
    if not problems:
        return {}
    plain = [
        sum(attempt.measures.plain_passed for attempt in samples) / len(samples)
        for samples in problems
    ]
    return pass_rates(problems) | {"plain_pass@1": sum(plain) / len(plain)}
