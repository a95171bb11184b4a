"""Compares a stated answer with the expected one. No failure holds anything of the latter."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from redraft.records import Answer, Failure, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.question import mathematics
from redraft.suites.question.names import values_by_name
from redraft.suites.question.sentences import is_unclear, subject_of, text_in
from redraft.suites.question.values import (
    MAX_CHARACTERS,
    Number,
    comparable,
    contradicts,
    exact_and_rounded,
    formula_in,
    is_mathematics,
    may_be_formula,
    number_alone,
    number_in,
    quantity,
    result_of,
    undressed,
)

WRONG = Failure(status=Status.WRONG_ANSWER)
UNREADABLE = Failure(status=Status.NO_CODE)
MAX_DIFFERENT = 4  # ways of writing one answer
MAX_PLACES = 17  # to which a number may have been rounded
_FLOAT_PRECISION = Fraction(1, 10**15)


@dataclass(frozen=True)
class Expected:
    """The suite of a question: one value, or a value for each of some names."""

    value: str | Mapping[str, str]
    tolerance: float | None = None  # relative or absolute, whichever allows more
    ignore_case: bool = False
    margin: float = 1e-6  # without a tolerance: how far off a number may be, up to 1% of it

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        if isinstance(self.value, str):
            return Verdict(failure=self._judge(self.value, answer.statements, sandbox), sealed=True)
        stated = values_by_name(answer.statements, list(self.value))
        failures = {name: self._judge(self.value[name], stated[name], sandbox) for name in stated}
        found = list(filter(None, failures.values()))
        failure = UNREADABLE if UNREADABLE in found else next(iter(found), None)
        tests = {name: not failure for name, failure in failures.items()} if partial else None
        return Verdict(failure=failure, tests=tests, sealed=True)

    def _judge(self, expected: str, stated: Sequence[str], sandbox: Sandbox) -> Failure | None:
        """Judges all that was stated for one value.

        Different answers are unreadable whether or not one is right, so a list of guesses learns
        nothing.
        """
        target = number_alone(expected)
        texts = {comparable(text, self.ignore_case): text for text in stated}
        if len(texts) > MAX_DIFFERENT:
            return UNREADABLE
        if target:
            read = {text: _readings(text, sandbox) for text in texts.values()}
            if as_written := texts.get(comparable(expected, self.ignore_case)):
                read[as_written] = (target,)  # `10,200` may be a list, and stated as `10, 200`
            answers = set(filter(None, read.values()))
            unread = [text for text in read if not read[text]]
            if any(contradicts(text, ways[0]) for text in unread for ways in answers):
                return UNREADABLE
            verdicts = [any(self._is_close(target, one) for one in ways) for ways in answers]
        else:
            distinct = [text for text in texts.values() if not self._repeats(text, texts)]
            same = [self._is_same(expected, text, sandbox) for text in distinct]
            verdicts = [verdict for verdict in same if verdict is not None]
            if not all(verdicts) and any(map(is_unclear, distinct)):
                return UNREADABLE
        if verdicts and all(verdicts):
            return None
        return WRONG if len(verdicts) == 1 else UNREADABLE

    def _repeats(self, text: str, others: Collection[str]) -> bool:
        """Says whether a text is a sentence about an answer that was also stated alone."""
        subject = subject_of(text)
        return subject is not None and comparable(subject, self.ignore_case) in others

    def _is_same(self, expected: str, stated: str, sandbox: Sandbox) -> bool | None:
        text = comparable(expected, self.ignore_case)
        if text == comparable(stated, self.ignore_case):
            return True
        if not is_mathematics(expected):
            stated = text_in(stated) or stated
            is_same_text = text == comparable(stated, self.ignore_case)
            return is_same_text or self._is_same_quantity(expected, stated)
        if len(stated) > MAX_CHARACTERS:
            return None
        if self.tolerance is not None and (value := mathematics.value_of(expected, sandbox)):
            ways = _readings(stated, sandbox)
            return any(self._is_close(Number(value), one) for one in ways) if ways else None
        wanted, given = formula_in(expected) or undressed(expected), formula_in(stated)
        return mathematics.are_equal(wanted, given, sandbox) if given else None

    def _is_same_quantity(self, expected: str, stated: str) -> bool:
        """Says whether `18 kg` was expected, and its number stated with that unit or with none."""
        if not (wanted := quantity(expected)):
            return False
        target, unit = wanted
        number, stated_unit = quantity(stated) or (number_alone(stated), unit)
        return number is not None and stated_unit == unit and self._is_close(target, number)

    def _is_close(self, expected: Number, stated: Number) -> bool:
        """Compares two numbers. Where only one is a percentage, 25% is both 25 and 0.25."""
        pairs = [(expected.value, stated.value)]
        if stated.is_percent and not expected.is_percent:
            pairs.append((expected.value, stated.value / 100))
        if expected.is_percent and not stated.is_percent:
            pairs.append((expected.value / 100, stated.value))
        return any(abs(wanted - given) <= self._allowed(abs(wanted)) for wanted, given in pairs)

    def _allowed(self, size: Fraction) -> Fraction:
        """Returns how far a number may be from an expected one of that size."""
        if self.tolerance is not None:
            return Fraction(str(self.tolerance)) * max(size, Fraction(1))
        margin = Fraction(str(self.margin))
        if size.denominator == 1:
            return margin
        return max(min(margin, size / 100), size * _FLOAT_PRECISION)


def _readings(text: str, sandbox: Sandbox) -> tuple[Number, ...]:
    """Returns the number that a text states, and its rounded form if that stands beside it."""
    if parts := exact_and_rounded(text):
        exact, rounded = (_read_number(part, sandbox) for part in parts)
        roundings = [round(exact.value, places) for places in range(MAX_PLACES)] if exact else []
        if exact and rounded and rounded.value in roundings:
            return exact, rounded
    number = _read_number(text, sandbox)
    return (number,) if number else ()


def _read_number(text: str, sandbox: Sandbox) -> Number | None:
    if number := number_in(text):
        return number
    if len(text) > MAX_CHARACTERS:
        return None
    formula = formula_in(result_of(text)) or ""
    value = mathematics.value_of(formula, sandbox) if may_be_formula(formula) else None
    return None if value is None else Number(value)
