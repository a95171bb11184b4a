"""HumanEvalExplain: a model describes a function, and then writes it from that description."""

from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from redraft.benchmarks.harness.humanevalpack import Pack, PackRow, first_function
from redraft.benchmarks.metrics import Samples
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.prompts import language_variables
from redraft.benchmarks.quirks import read_as_usual
from redraft.benchmarks.rows import combined_hash
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import digest
from redraft.data.json_values import read_json
from redraft.errors import InputError
from redraft.extraction.blocks import answer_text
from redraft.extraction.kinds import Kind, Stops
from redraft.models.thoughts import cut_at_stop
from redraft.plurals import counted
from redraft.records import Labels, Mode
from redraft.suites.text import Unscored
from redraft.templates import Templates

MAX_QUOTED_LINE = 20  # characters; longer lines of the solution are cut from a description


def no_score(problems: Samples) -> dict[str, float]:
    """Returns no metrics, since descriptions only feed the second step."""
    return {}


@dataclass(frozen=True)
class Description(Kind):
    """Words that are no longer than the real docstring, and quote no long line of the solution."""

    limit: int
    solution: str

    def from_reply(self, reply: str) -> str:
        return self._without_code(answer_text(reply).strip()[: self.limit])

    def from_completion(self, completion: str, stops: Stops) -> str:
        shortened = completion.strip()[: self.limit]
        return self._without_code(cut_at_stop(shortened, stops)[0])

    def _without_code(self, text: str) -> str:
        for line in self.solution.split("\n"):
            if len(line.strip()) > MAX_QUOTED_LINE:
                text = text.replace(line.strip(), "")
        return text


class Describe(Pack):
    """The first step: put a function into words."""

    own_wording = "describe_order"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = replace(self.harness_format, metrics=no_score)
        for row in self.rows.values():
            function = self.declaration(row) + row.canonical_solution
            problem = replace(
                self.problem_of(row, function, start=""),
                reference=None,
                suite=Unscored(),
                kind=Description(len(row.docstring), row.canonical_solution),
            )
            self.add(problem, read_as_usual)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        variables = language_variables(problem)
        limit = len(self.rows[problem.task_id].docstring)
        order = templates.render("describe_order", limit=limit, **variables)
        if mode == "base":
            return self.raw_prompt(problem, templates, order, problem.prompt, start="")
        return templates.render(
            "describe_instruction", prompt=problem.prompt.strip(), order=order, **variables
        )


class Rebuild(Pack):
    """The second step: write the function from its description, which is the problem's prompt.

    Without a file of descriptions, the loop first asks the model for one through `describer`.
    """

    choices_used = ("prompt_style", "descriptions")
    own_wording = "rebuild_order"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        rows = list(self.rows.values())
        if choices.descriptions:
            lists = _read_descriptions(choices.descriptions, len(rows))
            descriptions_hash = digest(repr(lists).encode(errors="replace"))
            self.data_hash = combined_hash(self.data_hash, descriptions_hash)
            self._size = len(rows) * max(map(len, lists))
            for row, descriptions in zip(rows, lists, strict=False):
                self._add_described(row, descriptions)
        else:
            self.describer = Describe(task, choices)
            self._size = max(task.problems, len(rows))
            for row in rows:
                self._add_described(row, [""])

    def _add_described(self, row: PackRow, descriptions: list[str]) -> None:
        """Adds a problem for each description. The second has an id such as `Python/0#1`."""
        labels = Labels(cluster=row.task_id)
        for number, description in enumerate(descriptions):
            task_id = f"{row.task_id}#{number}" if number else row.task_id
            without_surrogates = description.encode(errors="replace").decode()
            problem = self.problem_of(row, without_surrogates, start=row.prompt)
            self.add(replace(problem, task_id=task_id, labels=labels), first_function)
            self.rows[task_id] = row

    @property
    def size(self) -> int:
        return self._size

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        row = self.rows[problem.task_id]
        variables = language_variables(problem)
        order = templates.render("rebuild_order", **variables)
        if mode == "base":
            return self.raw_prompt(problem, templates, order, problem.prompt, self.declaration(row))
        return templates.render(
            "pack_instruction",
            prompt=f"{order}\n\n{problem.prompt}",
            base=row.declaration.strip(),
            **variables,
        )

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        reason = super().incomparable(mode, templates)
        if reason is None and self.describer:
            return self.describer.incomparable(mode, templates)
        return reason


def _read_descriptions(path: Path, problems: int) -> list[list[str]]:
    """The descriptions of each problem, from the first on."""
    try:
        lists = TypeAdapter(list[list[str]]).validate_python(read_json(path))
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(
            f"{path} should be a JSON list with a list of descriptions for each problem ({cause})"
        ) from error
    if not any(lists) or len(lists) > problems:
        described = sum(bool(descriptions) for descriptions in lists)
        raise InputError(f"{path} describes {counted(described, 'problem')}, of {problems}")
    return lists
