"""HumanEvalExplain: a model describes a function, and then writes it from that description."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.humanevalpack import Pack, PackRow
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import digest
from redraft.errors import InputError
from redraft.extraction.blocks import answer_text
from redraft.extraction.kinds import Kind
from redraft.models.thoughts import cut_at_stop
from redraft.records import Labels, Mode
from redraft.suites.text import Unscored
from redraft.templates import Templates

LONGEST_SHARED_LINE = 20
MAX_FILE_BYTES = 100_000_000


def no_score(problems: Samples) -> dict[str, float]:
    return {}


@dataclass(frozen=True)
class Description(Kind):
    """No longer than the real docstring, and without long lines of the solution."""

    limit: int
    solution: str

    def from_reply(self, reply: str) -> str:
        return self._without_code(answer_text(reply).strip()[: self.limit])

    def from_completion(self, completion: str, stops: tuple[str, ...]) -> str:
        return self._without_code(cut_at_stop(completion.strip()[: self.limit], stops)[0])

    def _without_code(self, text: str) -> str:
        for line in self.solution.split("\n"):
            if len(line.strip()) > LONGEST_SHARED_LINE:
                text = text.replace(line.strip(), "")
        return text


class Describe(Pack):
    own_wording = "describe_order"

    def asked(self, row: PackRow) -> str:
        return self.base(row) + row.canonical_solution

    def problem(self, row: PackRow, number: int) -> Problem:
        return replace(super().problem(row, number), reference=None, suite=Unscored())

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return self.laid_out(
            problem, templates, self._order(problem, templates), problem.prompt, ""
        )

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render(
            "describe_instruction",
            prompt=problem.prompt.strip(),
            order=self._order(problem, templates),
            **self.variables(problem),
        )

    def answer_kind(self, problem: Problem) -> Kind:
        row = self.rows[problem.task_id]
        return Description(len(row.docstring), row.canonical_solution)

    def _order(self, problem: Problem, templates: Templates) -> str:
        limit = len(self.rows[problem.task_id].docstring)
        return templates.render("describe_order", limit=limit, **self.variables(problem))


class Rebuild(Pack):
    """A problem's prompt is its description. Without a file of them, the loop asks `describer`."""

    own_wording = "rebuild_order"

    def __init__(self, task: Task, choices: Choices) -> None:
        self._descriptions: dict[str, str] = {}
        super().__init__(task, choices)
        self.describer = None if choices.descriptions else Describe(task, choices)

    def read_rows(self) -> Iterator[PackRow]:
        rows = list(super().read_rows())
        if not (path := self.choices.descriptions):
            yield from rows
            return
        lists = _read_descriptions(path, len(rows))
        self._hashes.append(digest(repr(lists).encode(errors="replace")))
        self._size = len(rows) * max(map(len, lists))
        for row, texts in zip(rows, lists, strict=False):
            for number, text in enumerate(texts):
                task_id = f"{row.task_id}#{number}" if number else row.task_id
                self._descriptions[task_id] = text.encode(errors="replace").decode()
                yield row.updated(task_id=task_id)

    @property
    def size(self) -> int:
        return self._size if self._descriptions else super().size

    def asked(self, row: PackRow) -> str:
        return self._descriptions.get(row.task_id, "")

    def problem(self, row: PackRow, number: int) -> Problem:
        labels = Labels(cluster=row.task_id.partition("#")[0])
        return replace(super().problem(row, number), labels=labels)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        order = templates.render("rebuild_order", **self.variables(problem))
        base = self.base(self.rows[problem.task_id])
        return self.laid_out(problem, templates, order, problem.prompt, base)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        order = templates.render("rebuild_order", **self.variables(problem))
        return templates.render(
            "pack_instruction",
            prompt=f"{order}\n\n{problem.prompt}",
            base=self.rows[problem.task_id].declaration.strip(),
            **self.variables(problem),
        )

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        first = self.describer and self.describer.incomparable(mode, templates)
        return super().incomparable(mode, templates) or first or None


def _read_descriptions(path: Path, problems: int) -> list[list[str]]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes")
        lists = TypeAdapter(list[list[str]]).validate_python(json.loads(content))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise InputError(
            f"{path} should be a JSON list with a list of descriptions for each problem ({cause})"
        ) from error
    if not any(lists) or len(lists) > problems:
        raise InputError(f"{path} describes {sum(map(bool, lists))} problems, of {problems}")
    return lists
