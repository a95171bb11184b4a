"""PAL, by Gao et al. (arXiv 2211.10435): a program answers a question of GSM8K or GSM-Hard."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from pydantic import AliasChoices, Field, field_validator

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.metrics import Samples, pass_rates
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.quirks import HarnessFormat, before_stop
from redraft.benchmarks.rows import Row, combined_hash, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.records import Attempt, Mode
from redraft.suites.number import Number
from redraft.templates import Templates

SHOTS = 8
STOPS = ("\n\n\n",)

Chooser = Callable[[Sequence[Attempt]], Attempt | None]  # picks the sample that counts


class QuestionRow(Row):
    question: str = Field(validation_alias=AliasChoices("question", "input"))
    target: float = Field(validation_alias=AliasChoices("target", "answer"))
    code: str | None = None

    @field_validator("target", mode="before")
    @classmethod
    def _final_number(cls, answer: object) -> object:
        """Takes the number from the end of a worked answer, such as GSM8K's `#### 1,250`."""
        if isinstance(answer, str):
            return answer.rpartition("#### ")[2].replace(",", "")
        return answer


class Shots(Row):
    questions: list[str]
    solutions: list[str]


class Pal(Benchmark):
    """Asks for a program that solves a word problem in arithmetic.

    The variant says which of a problem's samples counts: "greedy" or "majority_voting".
    """

    max_new_tokens = 512
    has_sanitizer = True
    has_visible_tests = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        choose = _commonest if "majority_voting" in task.variant else _first
        self.harness_format = HarnessFormat(partial(_harness_metrics, choose), self._target_of)
        questions, examples = task.files
        [shots], shots_hash = load_rows(examples, Shots)
        rows, rows_hash = load_rows(questions, QuestionRow)
        self.data_hash = combined_hash(shots_hash, rows_hash)
        self._shots = list(zip(shots.questions, shots.solutions, strict=False))[:SHOTS]
        self._targets = {str(number): row.target for number, row in enumerate(rows)}
        for number, row in enumerate(rows):
            suite = Number(row.target)
            problem = Problem(str(number), row.question, "solution", row.code, suite, stops=STOPS)
            self.add(problem, _postprocess)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        template = "pal_completion" if mode == "base" else "pal_instruction"
        return templates.render(template, prompt=problem.prompt, shots=self._shots)

    def prompt_again(self, problem: Problem, templates: Templates) -> str:
        return templates.render("pal_completion", prompt=problem.prompt, shots=())

    def _target_of(self, problem: Problem) -> float:
        target = self._targets[problem.task_id]
        return int(target) if target.is_integer() else target


def greedy(problems: Samples) -> dict[str, float]:
    return _accuracy(_first, problems)


def majority_voting(problems: Samples) -> dict[str, float]:
    return _accuracy(_commonest, problems)


def _first(samples: Sequence[Attempt]) -> Attempt | None:
    """The first sample that returned. Those that crashed are passed over."""
    return next((attempt for attempt in samples if attempt.measures.returned), None)


def _commonest(samples: Sequence[Attempt]) -> Attempt | None:
    """A sample with the commonest answer. 18 and 18.0 are one, and the earliest wins a tie."""
    voters: dict[float, list[Attempt]] = {}
    for attempt in samples:
        if attempt.measures.answer is not None:
            voters.setdefault(round(attempt.measures.answer, 6), []).append(attempt)
    return max(voters.values(), key=len)[0] if voters else None


def _accuracy(choose: Chooser, problems: Samples) -> dict[str, float]:
    if not problems:
        return {}
    chosen = map(choose, problems)
    accuracy = fmean(attempt is not None and attempt.passed for attempt in chosen)
    return {"accuracy": accuracy} | pass_rates(problems)


def _postprocess(problem: Problem, completion: str) -> str:
    code = before_stop(problem, completion.lstrip("\n")).strip()
    before_next_question = code.partition("Q:")[0]
    return before_next_question + "\nprint(solution())"


def _harness_metrics(choose: Chooser, problems: Samples) -> dict[str, float]:
    chosen = map(choose, problems)
    failed = sum(attempt is None or attempt.measures.answer is None for attempt in chosen)
    return {"accuracy": _accuracy(choose, problems)["accuracy"], "num_failed_execution": failed}
