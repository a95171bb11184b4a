"""A row that asks a question. The model is judged on the answer that its last reply states."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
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
from redraft.extraction.kinds import Statement
from redraft.records import Answer, Mode
from redraft.runtimes.environments import Environment, data_science
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Suite
from redraft.suites.question import mathematics
from redraft.suites.question.expected import Expected
from redraft.suites.question.values import is_mathematics, number_alone, undressed
from redraft.taskfiles.digests import digest_of, digest_of_file
from redraft.taskfiles.kinds.base import Built, TaskRow
from redraft.taskfiles.stages import RowStage
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import Findings, Trial
from redraft.taskfiles.values import Fraction, require_unicode
from redraft.templates import Templates

MAX_BYTES = 1 << 30
MAX_MOUNTED = 500  # each takes several of the few thousand arguments that bubblewrap allows
_READABLE_BY_ALL = 0o004
_END_OF_WORKING = re.compile(r"\n#### +(.+)\s*\Z")  # as in GSM8K


def _expected(value: Any) -> Any:
    """Returns the column as a text, or as a mapping of texts. A table holds a mapping as JSON."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, Mapping):
        return _as_text(value)
    # In Parquet, every row has the names of all rows.
    named = {_as_text(name): _as_text(one) for name, one in value.items() if one is not None}
    if not named:
        raise ValueError("names no value")
    return named


def _as_text(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("should be a finite number")
    if not isinstance(value, str | int | float):
        raise ValueError("should be a number, a text, or a mapping of names to those")
    text = str(value).strip()
    require_unicode(text)
    if not text:
        raise ValueError("has an empty name or value")
    worked = _END_OF_WORKING.search(text)
    return worked[1].strip() if worked else text


class QuestionRow(TaskRow):
    describes = "a question"
    marks = ("expected_answer",)

    expected_answer: Annotated[str | dict[str, str], BeforeValidator(_expected)] = ""
    tolerance: Fraction | None = None
    ignore_case: bool = False

    def checked(self, support: Support) -> Self:
        self._require_python("expected_answer")
        return super().checked(support)

    @property
    def environment(self) -> Environment | None:
        """The pinned environment, if that has all the packages and the row asks for no version."""
        if self.requirements and all(map(data_science().has_package, self.requirements)):
            return data_science()
        return super().environment

    def build(self, support: Support) -> Built:
        paths = self._paths(support)
        expected = self.expected_answer
        names = tuple(expected) if isinstance(expected, dict) else ()
        suite = Expected(expected, self.tolerance, self.ignore_case)
        place = self.origin.at("expected_answer")
        reference = self._reference()
        trial = QuestionTrial(
            task_id=self.task_id,
            origin=self.origin,
            stages=(RowStage(suite, place),),
            environment=None,  # only cells use it
            reference=Answer(code=reference, statements=(reference,)),
            reference_place=place,
        )
        problem = question_problem(
            self.task_id,
            self.prompt,
            reference,
            trial.suite(),
            kind=Statement(names),
            groups=self.groups,
            workspace=partial(question_workspace, self.environment, paths),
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

    def _reference(self) -> str:
        """Returns the expected answer as a reply would state it."""
        expected = self.expected_answer
        return expected if isinstance(expected, str) else json.dumps(expected, ensure_ascii=False)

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

    def run(self, sandbox: Sandbox) -> Findings:
        [stage] = self.stages
        self._try_reference(stage, sandbox)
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


def _is_unreadable_formula(text: str, sandbox: Sandbox) -> bool:
    if number_alone(text) or not is_mathematics(text):
        return False
    return not mathematics.are_equal(undressed(text), undressed(text), sandbox)
