"""Has a task's own Python judge a stated answer, among the files that the session left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from redraft.records import Answer, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.cases import Case
from redraft.suites.left_files import files_left
from redraft.suites.output_checker import BrokenByAnswer, OutputChecker
from redraft.suites.question.expected import UNREADABLE, WRONG
from redraft.suites.question.names import values_by_name
from redraft.suites.question.values import number_in, undressed


class Given(Protocol):
    """What a question gives to its session, and so to its checker. A `Workspace` is one."""

    @property
    def files(self) -> Mapping[str, bytes]: ...

    @property
    def mounted(self) -> tuple[tuple[str, Path], ...]: ...

    def equip(self, sandbox: Sandbox) -> Sandbox: ...


@dataclass(frozen=True)
class Checked:
    """The suite of a question with an `answer_checker`, which never meets a running cell."""

    source: str  # defines `check(stated, expected)`
    expected: Any
    given: Callable[[], Given]
    seconds: float

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        stated = self._stated(answer.statements)
        if stated is None:
            return Verdict(failure=UNREADABLE, sealed=True)
        given = self.given()
        sandbox = given.equip(sandbox)
        files = {**given.files, **files_left(answer.session, sandbox, given.files)}
        for name, _ in given.mounted:
            files.pop(name, None)

        checker = OutputChecker(self.source, files, self.seconds)
        failure = checker.call([Case([stated, self.expected], True)], sandbox).first_failure
        if failure and failure.status is not Status.WRONG_ANSWER:
            raise BrokenByAnswer(f"the task's checker failed: {failure.error or failure.status}")
        return Verdict(failure=WRONG if failure else None, sealed=True)

    def _stated(self, statements: Sequence[str]) -> Any:
        """Returns the answer in the shape of the expected one, or None if there are several."""
        if not isinstance(self.expected, Mapping):
            return _one_value(statements, self.expected)
        found = values_by_name(statements, list(self.expected))
        values = {
            name: _one_value(found[name], self.expected[name]) for name in found if found[name]
        }
        return None if None in values.values() else values


def _one_value(texts: Sequence[str], like: Any) -> Any:
    values = {_value(text, like) for text in texts}
    return values.pop() if len(values) == 1 else None


def _value(text: str, like: Any) -> str | int | float:
    """Returns a number where one is expected and one is stated, and else the text."""
    number = number_in(text) if type(like) in (int, float) else None
    if number and number.value.denominator == 1:
        return int(number.value)
    if number and abs(number.value) < 1e300:
        return float(number.value)
    return text if "\n" in text else undressed(text)
