"""PAL, by Gao et al. (arXiv 2211.10435): a program answers a question of GSM8K or GSM-Hard."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from pydantic import AliasChoices, Field, field_validator

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.metrics import pass_rates
from redraft.benchmarks.rows import Dataset, Row
from redraft.extraction.kinds import Definition, Kind
from redraft.records import Attempt
from redraft.suites.number import Number
from redraft.templates import Templates

SHOTS = 8


class QuestionRow(Row):
    question: str = Field(validation_alias=AliasChoices("question", "input"))
    target: float = Field(validation_alias=AliasChoices("target", "answer"))
    code: str | None = None

    @field_validator("target", mode="before")
    @classmethod
    def _last_line(cls, answer: object) -> object:
        return answer.rpartition("#### ")[2].replace(",", "") if isinstance(answer, str) else answer


class Shots(Row):
    questions: list[str]
    solutions: list[str]


class Pal(Dataset[QuestionRow]):
    has_sanitizer = True
    row_type = QuestionRow
    stops = ("\n\n\n",)
    max_new_tokens = 512
    has_visible_tests = True

    def read_rows(self) -> Iterable[QuestionRow]:
        [shots] = self.read(1, Shots)
        self._shots = list(zip(shots.questions, shots.solutions, strict=False))[:SHOTS]
        return super().read_rows()

    def problem(self, row: QuestionRow, number: int) -> Problem:
        return Problem(str(number), row.question, "solution", row.code, Number(row.target))

    def answer_kind(self, problem: Problem) -> Kind:
        return Definition(problem.entry_point, completion="search")

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return templates.render("pal_completion", prompt=problem.prompt, shots=self._shots)

    def prompt_again(self, problem: Problem, templates: Templates) -> str:
        return templates.render("pal_completion", prompt=problem.prompt, shots=())

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render("pal_instruction", prompt=problem.prompt, shots=self._shots)


def _first(samples: Sequence[Attempt]) -> Attempt | None:
    """Samples that crashed have no answer, and are passed over."""
    return next((attempt for attempt in samples if attempt.measures.returned), None)


def _commonest(samples: Sequence[Attempt]) -> Attempt | None:
    """18 and 18.0 are one answer. A tie goes to the earliest."""
    voters: dict[float, list[Attempt]] = {}
    for attempt in samples:
        if attempt.measures.answer is not None:
            voters.setdefault(round(attempt.measures.answer, 6), []).append(attempt)
    return max(voters.values(), key=len)[0] if voters else None


Chooser = Callable[[Sequence[Attempt]], Attempt | None]
CHOOSERS: dict[str, Chooser] = {"greedy": _first, "majority_voting": _commonest}


def _accuracy(problems: Samples, choose: Chooser) -> dict[str, float]:
    if not problems:
        return {}
    accuracy = fmean(bool(chosen and chosen.passed) for chosen in map(choose, problems))
    return {"accuracy": accuracy} | pass_rates(problems)


def greedy(problems: Samples) -> dict[str, float]:
    return _accuracy(problems, _first)


def majority_voting(problems: Samples) -> dict[str, float]:
    return _accuracy(problems, _commonest)
