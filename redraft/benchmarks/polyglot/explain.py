"""HumanEvalExplain: a model describes a function, and then writes it from that description."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from redraft.benchmarks.base import Choices, Problem, Samples
from redraft.benchmarks.data import digest
from redraft.benchmarks.polyglot.pack import Pack, PackRow
from redraft.benchmarks.task import Task
from redraft.errors import InputError
from redraft.extraction.fences import answer_text
from redraft.records import Labels, Mode
from redraft.suites.text import Unscored
from redraft.templates import Templates

LONGEST_SHARED_LINE = 20
MOST_FILE_BYTES = 100_000_000


def no_score(problems: Samples) -> dict[str, float]:
    return {}


class Describe(Pack):
    own_wording = "describe_order"

    def asked(self, row: PackRow) -> str:
        return self.base(row) + row.canonical_solution

    def problem(self, row: PackRow, number: int) -> Problem:
        return replace(super().problem(row, number), reference=None, suite=Unscored())

    def opening(self, problem: Problem) -> str:
        return ""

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

    def postprocess(self, problem: Problem, completion: str) -> str:
        return self._without_code(problem, self.cut(self._shortened(problem, completion)))

    read_completion = postprocess

    def read_reply(self, problem: Problem, reply: str) -> str:
        return self._without_code(problem, self._shortened(problem, answer_text(reply)))

    def harness_metrics(self, problems: Samples) -> dict[str, float]:
        return {}

    def _order(self, problem: Problem, templates: Templates) -> str:
        limit = len(self.rows[problem.task_id].docstring)
        return templates.render("describe_order", limit=limit, **self.variables(problem))

    def _shortened(self, problem: Problem, text: str) -> str:
        return text.strip()[: len(self.rows[problem.task_id].docstring)]

    def _without_code(self, problem: Problem, text: str) -> str:
        for line in self.rows[problem.task_id].canonical_solution.split("\n"):
            if len(line.strip()) > LONGEST_SHARED_LINE:
                text = text.replace(line.strip(), "")
        return text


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
            content = file.read(MOST_FILE_BYTES + 1)
        if len(content) > MOST_FILE_BYTES:
            raise InputError(f"{path} is larger than {MOST_FILE_BYTES:,} bytes")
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
