"""A row that asks a question. The model is judged on the answer that its last reply states."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from redraft.benchmarks.questions import (
    mounted_among,
    question_problem,
    question_prompt,
    question_workspace,
)
from redraft.benchmarks.task import Choices
from redraft.data.places import TableText
from redraft.data.plain_yaml import Unquoted
from redraft.extraction.kinds import Statement
from redraft.records import Answer, Mode
from redraft.runtimes.environments import Environment, data_science
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Suite
from redraft.suites.output_checker import BrokenChecker
from redraft.suites.question import mathematics
from redraft.suites.question.checked import Checked
from redraft.suites.question.expected import Expected
from redraft.suites.question.values import is_mathematics, number_alone, undressed
from redraft.suites.stages import Stages
from redraft.taskfiles.checkers import require_checker_alone, require_sound_checker
from redraft.taskfiles.digests import digest_of, digest_of_file
from redraft.taskfiles.kinds.base import Built, TaskRow
from redraft.taskfiles.stages import RowStage
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import Findings, Trial
from redraft.taskfiles.values import Fraction, Text, require_unicode
from redraft.templates import Templates

NONSENSE = "not the answer"
MAX_BYTES = 1 << 30
MAX_MOUNTED = 500  # each takes several of the few thousand arguments that bubblewrap allows
_READABLE_BY_ALL = 0o004
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,99})(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"\W?(\d+|\d{1,3}([. \xa0]\d{3})+),\d+( ?[%\u20ac])?")
_END_OF_WORKING = re.compile(r"\n#### +(.+)\s*\Z")  # as in GSM8K


def _expected(value: Any) -> Any:
    """Returns the column as a value, or a mapping of values. A table holds a mapping as JSON."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, Mapping):
        return _value(value)
    # In Parquet, every row has the names of all rows.
    named = {str(_value(name)): _value(one) for name, one in value.items() if one is not None}
    if not named:
        raise ValueError("names no value")
    return named


def _value(value: Any) -> str | int | float:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("should be a finite number")
    if not isinstance(value, str | int | float):
        raise ValueError("should be a number, a text, or a mapping of names to those")
    if not isinstance(value, str):
        return value
    text = str(value).strip()
    if isinstance(value, Unquoted | TableText) and _NUMBER.fullmatch(text):
        number: int | float = json.loads(text)
        return number
    if isinstance(value, Unquoted | TableText) and _has_decimal_comma(text):
        raise ValueError(
            f"is {text}, which may be one number or two; write a decimal point, "
            "or a space after the comma"
        )
    require_unicode(text)
    if not text:
        raise ValueError("has an empty name or value")
    worked = _END_OF_WORKING.search(text)
    return worked[1].strip() if worked else text


def _has_decimal_comma(text: str) -> bool:
    return bool(_DECIMAL_COMMA.fullmatch(text)) and not number_alone(text)


class QuestionRow(TaskRow):
    describes = "a question"
    marks = ("expected_answer", "answer_checker")

    expected_answer: Annotated[Any, BeforeValidator(_expected)] = None
    answer_checker: Text = ""
    tolerance: Fraction | None = None
    ignore_case: bool = False

    def checked(self, support: Support) -> Self:
        self._require_python("expected_answer")
        if self.answer_checker:
            require_sound_checker(
                self.answer_checker, "answer_checker", ("stated", "expected"), self.origin
            )
            require_checker_alone(self.tolerance, self.ignore_case, self.origin)
        return super().checked(support)

    @property
    def python_environment(self) -> Environment | None:
        """The pinned environment, if that has all the packages and the row asks for no version."""
        if self.requirements and all(map(data_science().has_package, self.requirements)):
            return data_science()
        return super().python_environment

    def build(self, support: Support) -> Built:
        paths = self._paths(support)
        expected = self.expected_answer
        names = tuple(expected) if isinstance(expected, dict) else ()
        workspace = partial(question_workspace, self.python_environment, paths)
        suite: Suite
        if self.answer_checker:
            suite = Checked(self.answer_checker, expected, workspace, self.timeout)
            place = self.origin.at("answer_checker")
            reference = None  # it would lack the files that the checker may want
        else:
            texts = {name: str(expected[name]) for name in names} or str(expected)
            suite = Expected(texts, self.tolerance, self.ignore_case)
            place = self.origin.at("expected_answer")
            reference = json.dumps(texts, ensure_ascii=False) if names else str(expected)
        trial = QuestionTrial(
            task_id=self.task_id,
            origin=self.origin,
            stages=(RowStage(suite, place),),
            # Without a checker, it is only for cells.
            environment=self.python_environment if self.answer_checker else None,
            reference=Answer(code=reference, statements=(reference,)) if reference else None,
            reference_place=place,
        )
        problem = question_problem(
            self.task_id,
            self.prompt,
            reference,
            trial.suite(),
            kind=Statement(names, has_checker=bool(self.answer_checker)),
            groups=self.groups,
            workspace=workspace,
        )
        contents = tuple((name, digest_of_file(path)) for name, path in paths.items())
        words = partial(self._words, names, tuple(paths))
        return Built(
            problem=problem,
            digest=digest_of(self.hashed_columns(), stages=(), files={}, module=contents),
            trial=trial,
            instruction=partial(words, "chat"),
            completion=partial(words, "base"),
        )

    def _words(
        self,
        names: tuple[str, ...],
        files: tuple[str, ...],
        mode: Mode,
        templates: Templates,
        choices: Choices,
    ) -> str:
        return question_prompt(self.prompt, mode, templates, names, files)

    def _paths(self, support: Support) -> dict[str, Path]:
        """Returns the row's files by name, without reading them."""
        if not self.files:
            return {}
        named = [("files", written) for written in self.files]
        found = support.find(self.find_root(), named, MAX_BYTES)
        paths = {name: path.resolve() for name, path in found.items()}
        mounted = mounted_among(paths)
        if len(mounted) > MAX_MOUNTED:
            complaint = f"a question may have {MAX_MOUNTED} files past its first 8 MiB; zip them"
            raise self.origin.error("files", complaint)
        for path in mounted.values():
            if not path.stat().st_mode & _READABLE_BY_ALL:
                complaint = f"a sandbox may run as another user, so run `chmod o+r {path}`"
                raise self.origin.error("files", complaint)
        return paths


@dataclass(frozen=True, kw_only=True)
class QuestionTrial(Trial[RowStage[Suite]]):
    """Proves that the expected answer passes when it is stated, and that its formulas are sound."""

    def suite(self, findings: Findings | None = None) -> Stages:
        """Returns the problem's suite. A checker equips its own sandbox."""
        return replace(super().suite(findings), environment=None)

    def run(self, sandbox: Sandbox) -> Findings:
        [stage] = self.stages
        self._try_reference(stage, sandbox)
        if isinstance(stage.suite, Checked):
            self._try_checker(stage, sandbox)
        warnings = []
        if isinstance(stage.suite, Expected):
            value = stage.suite.value
            for text in [value] if isinstance(value, str) else value.values():
                if _is_unreadable_formula(text, sandbox):
                    warnings.append(
                        f"Warning: the expected answer of {self.task_id} cannot be read as "
                        "mathematics, so only the same text will pass."
                    )
        return Findings([{}], warnings)

    def _try_checker(self, stage: RowStage[Suite], sandbox: Sandbox) -> None:
        """Raises InputError if the checker is broken, or passes nonsense."""
        try:
            verdict = stage.suite.check(Answer(code=NONSENSE, statements=(NONSENSE,)), sandbox)
        except BrokenChecker as error:
            raise stage.place.error(str(error)) from error
        if verdict.passed:
            raise stage.place.error(f"the answer_checker of {self.task_id} passes any answer")


def _is_unreadable_formula(text: str, sandbox: Sandbox) -> bool:
    if number_alone(text) or not is_mathematics(text):
        return False
    return not mathematics.are_equal(undressed(text), undressed(text), sandbox)
