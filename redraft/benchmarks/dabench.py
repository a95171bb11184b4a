"""InfiAgent-DABench, by Hu et al. (arXiv 2401.05507), under CC BY-NC 4.0: questions on tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from redraft.benchmarks.base import Benchmark, Submit, Tell
from redraft.benchmarks.catalog import dabench_file
from redraft.benchmarks.problem import Problem, Workspace
from redraft.benchmarks.questions import question_problem, question_workspace
from redraft.benchmarks.rows import Row, combined_hash, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import DataFile
from redraft.errors import InputError
from redraft.extraction.kinds import Statement
from redraft.extraction.stated import what_is_said
from redraft.records import Answer, Mode, Verdict
from redraft.runtimes.environments import data_science
from redraft.sandbox.base import Sandbox
from redraft.suites.question.expected import UNREADABLE, WRONG
from redraft.templates import Templates

TOLERANCE = 1e-6
LICENCE = "dabench's data is under CC BY-NC 4.0, which allows no commercial use."
_PAIR = re.compile(r"@(\w+)\[(.*?)\]")


class QuestionRow(Row):
    id: str
    question: str
    constraints: str
    format: str
    file_name: str
    level: str


class LabelRow(Row):
    id: str
    common_answers: list[tuple[str, str]]


class DaBench(Benchmark):
    """Asks for several named values, each written as `@name[value]`."""

    has_secret_references = True
    own_wording = "dabench_instruction"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        questions, questions_hash = load_rows(task.files[0], QuestionRow)
        labels, labels_hash = load_rows(task.files[1], LabelRow)
        self.data_hash = combined_hash(questions_hash, labels_hash)
        self._rows = {row.id: row for row in questions}
        expected = {label.id: dict(label.common_answers) for label in labels}
        for row in questions:
            if row.id not in expected:
                raise InputError(f"{task.files[1].path} has no label for question {row.id}")
            self.add(_problem(row, expected[row.id]))

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        row = self._rows[problem.task_id]
        text = templates.render(
            "dabench_instruction",
            prompt=row.question,
            constraints=row.constraints,
            format=row.format,
            file=row.file_name,
        )
        return f"{text}\n<solution>" if mode == "base" else text

    def try_problems(self, submit: Submit, runtime: str, tell: Tell) -> None:
        tell(LICENCE)


def _problem(row: QuestionRow, expected: Mapping[str, str]) -> Problem:
    return question_problem(
        row.id,
        row.question,
        "\n".join(f"@{name}[{value}]" for name, value in expected.items()),
        Labelled(expected),
        kind=Pairs(),
        groups=(row.level,),
        workspace=partial(_workspace, row.file_name),
    )


def tables(task: Task) -> list[DataFile]:
    """Returns the tables that the questions name."""
    questions, _ = load_rows(task.files[0], QuestionRow)
    return [_table(name) for name in sorted({row.file_name for row in questions})]


def _table(name: str) -> DataFile:
    return dabench_file(f"da-dev-tables/{name}")


def _workspace(name: str) -> Workspace:
    table = _table(name)
    table.fetch()
    return question_workspace(data_science(), {name: table.path})


@dataclass(frozen=True)
class Pairs(Statement):
    """Every `@name[value]` of a reply."""

    def statements(self, reply: str) -> list[str]:
        return [found[0] for found in _PAIR.finditer(what_is_said(reply))]


@dataclass(frozen=True)
class Labelled:
    """The authors' rule: the last value of each name must be the label, as a text or a number."""

    expected: Mapping[str, str]

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        stated = dict(_PAIR.findall(answer.code))
        right = {name: _is_equal(stated.get(name), label) for name, label in self.expected.items()}
        failure = None
        if not all(right.values()):
            failure = WRONG if stated.keys() >= right.keys() else UNREADABLE
        return Verdict(failure=failure, tests=right if partial else None, sealed=True)


def _is_equal(stated: str | None, label: str) -> bool:
    if stated is None:
        return False
    try:
        return stated == label or abs(float(stated) - float(label)) < TOLERANCE
    except ValueError:
        return False
