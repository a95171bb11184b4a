"""DS-1000, by Lai et al. (arXiv 2211.11501), under CC-BY-SA-4.0, in its 2024 format."""

import re
from typing import Any

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.harness.family import R
from redraft.benchmarks.libraries.family import LibraryFamily
from redraft.benchmarks.metrics import pass_rates
from redraft.benchmarks.rows import Row
from redraft.extraction.python.snippets import cleaned, snippet_of
from redraft.records import Labels
from redraft.suites.libraries import Libraries
from redraft.suites.snippet import Snippet
from redraft.templates import Templates


class Metadata(Row):
    problem_id: str
    library: str
    perturbation_origin_id: str | None = None


class ContextRow(Row):
    prompt: str
    reference_code: str
    code_context: str
    metadata: Metadata


class Ds1000(LibraryFamily[R]):
    stops: tuple[str, ...] = ("</code>", "# SOLUTION END")

    def postprocess(self, problem: Problem, completion: str) -> str:
        """The harness strips the first line's indentation too, which breaks a function's body."""
        for marker in ("BEGIN SOLUTION\n<code>", "# SOLUTION START"):
            completion = completion.split(marker, 1)[-1]
        return self.cut(completion).strip()

    def read_completion(self, problem: Problem, completion: str) -> str:
        return cleaned(self.cut(completion))

    def harness_metrics(self, problems: Samples) -> Any:
        samples = max(map(len, problems), default=0)
        return {f"mean pass@1 accuracy ({samples} samples)": pass_rates(problems).get("pass@1", 0)}


class Completion(Ds1000[ContextRow]):
    row_type = ContextRow

    def problem(self, row: ContextRow, number: int) -> Problem | None:
        about = row.metadata
        if about.library not in self.task.variant:
            return None
        origin = about.perturbation_origin_id
        labels = Labels(groups=(about.library,), cluster=origin and f"{about.library}/{origin}")
        suite = Snippet(row.code_context, Libraries(self.environment, row.code_context))
        return Problem(about.problem_id, row.prompt, "", row.reference_code, suite, labels)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return problem.prompt

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render("ds1000_instruction", prompt=problem.prompt.rstrip())

    def read_reply(self, problem: Problem, reply: str) -> str:
        context = self.rows[problem.task_id].code_context
        program = re.split(r'exec_context = r?"""', context, maxsplit=1)[-1]
        return snippet_of(reply, problem.prompt, program)
