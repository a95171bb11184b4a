"""APPS's tests, compared as its authors compare them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from redraft.records import Answer, Failure, Measures, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.cases import Calls, Case, Cases
from redraft.suites.output_rules import SameWords, word_rows
from redraft.suites.preamble import imports, modules, needed
from redraft.suites.showing import Contrast, contrast
from redraft.suites.stdio import Stdio
from redraft.suites.text_store import StoredText

CASE_SECONDS = 4.0
PROBLEM_SECONDS = 60.0
PREAMBLE = [
    *modules("sys time itertools collections math fractions random heapq"),
    "import numpy as np",
    *imports("heapq", "*"),
    *imports("itertools", "accumulate product permutations combinations"),
    *imports("collections", "Counter OrderedDict deque defaultdict ChainMap"),
    *imports("functools", "lru_cache"),
    *imports("math", "sqrt sin cos tan ceil fabs floor gcd exp log log2"),
    *imports("typing", "List Tuple"),
]
_PRINT = r"\b(?:print|output|display|answer|response|checker|judge)"
_MAY = r"\b(?:can|may|allowed to|free to)\b"
# "In any case" also means "anyway", and an input's letters may be of either case too.
_ANY_CASE = re.compile(
    rf"""
        {_PRINT}.*(?<!\band\ )(?<!\bbut\ )(?<!\bso\ )(?<!\bsince\ )(?<!\bbecause\ )
            \b(?:in|with|using)\ (?:an?\ )?(?:any|either|arbitrary)\ (?:letter.?)?
            (?:case|register)\b(?!,?\ (?:where|when|in\ which|of|that\ (?!you)|the|it|there)\b)
      | (?:{_MAY}.*{_PRINT}|{_PRINT}.*{_MAY}\ be).*
            \b(?:upper.?(?:case)?\ or\ (?:in\ )?lower|lower.?(?:case)?\ or\ (?:in\ )?upper)
      | {_MAY}\ choose\ (?:the|any)\ (?:case|register)\b.*\bletter
      | (?:{_PRINT}\w*|\b(?:yes|no)\b\W*)(?:\ is|\ are)?\W*
            (?:case.insensitive|not\ case.sensitive)
      | (?:{_PRINT}|\byes\b).*\bcase\ (?:\w+\ ){{0,4}}?(?:does\ not|doesn't)\ matter
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class AppsSuite:
    """Cases in APPS's form, `input_output`. Only the first is visible."""

    input_output: StoredText | str
    ignore_case: bool = False
    # For a user's rows in this form.
    tolerance: float | None = None
    checker: str = ""
    seconds: float = CASE_SECONDS
    total_seconds: float = PROBLEM_SECONDS
    files: Mapping[str, bytes] = field(default_factory=dict)
    language: str = "python"
    measures_share: bool = False  # APPS's own metric needs every case to be run

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        function, cases = read_cases(str(self.input_output))
        if not cases:
            failure = Failure(status=Status.EXCEPTION, error="The data holds no tests.")
            return Verdict(failure=failure, sealed=True)
        suite = self._suite(function, cases, answer.code)
        if not self.measures_share:
            return suite.check(answer, sandbox, partial)

        leniently_right = set()

        def note_output(number: int, output: str) -> None:
            expected = cases[number].expected
            if output != expected and _same_word_sets(expected, output):
                leniently_right.add(number)

        if isinstance(suite, Stdio):
            tally = suite.run(answer, sandbox, True, note_output)
        else:
            tally = suite.run(answer, sandbox, True)
        leniently_right.update(filter(tally.has_passed, range(len(cases))))
        verdict = tally.verdict(sealed=True)
        measures = Measures(share=verdict.score, lenient=len(leniently_right) / len(cases))
        return verdict.updated(measures=measures)

    def _suite(self, function: str, cases: list[Case], code: str) -> Cases:
        """Builds the suite: calls of `function`, or without one, cases on standard input."""
        shared: dict[str, Any] = {
            "cases": cases,
            "seconds": self.seconds,
            "total_seconds": self.total_seconds,
            "files": self.files,
            "preamble": needed(PREAMBLE, code),
        }
        if function:
            return Calls(function=function, accepts=_same_value, contrast=_contrast, **shared)
        rule = SameWords(relative=1e-5, exact_decimals=-1, ignore_case=self.ignore_case)
        if self.tolerance is not None:
            rule = SameWords.of(self.tolerance, self.ignore_case)
        return Stdio(
            language=self.language, rule=rule, checker=self.checker, as_apps=True, **shared
        )


def allows_any_case(statement: str) -> bool:
    """Says whether a statement lets the letters of the output be capital or small."""
    about_output = statement[max(statement.find("-----Output"), 0) :]
    sentences = re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n", about_output)
    return any(map(_ANY_CASE.search, sentences))


def load_json(text: str) -> Any:
    """Returns the value, or None if the text is not JSON."""
    with suppress(ValueError):
        return with_long_integers(text)


def with_long_integers(text: str) -> Any:
    """Parses JSON, however long its integers are."""
    try:
        return json.loads(text)
    except ValueError:  # int() refuses more than 4,300 digits, and some cases have more
        return json.loads(text, parse_int=lambda digits: int(Decimal(digits)))


def read_cases(input_output: str) -> tuple[str, list[Case]]:
    """Returns the name of the function, if there is one, and the cases."""
    tests = load_json(input_output) or {}
    function = tests.get("fn_name") or ""
    cases: list[Case] = []
    for given, expected in zip(tests.get("inputs", ()), tests.get("outputs", ()), strict=False):
        if function:
            given = [*map(_with_int_keys, given[:1]), *given[1:]]  # the first argument only
        else:
            given, expected = _as_text(given), _as_text(expected)
        cases.append(Case(given, expected, hidden=bool(cases)))
    return function, cases


def _as_text(lines: Any) -> str:
    return "\n".join(map(str, lines)) if isinstance(lines, list) else str(lines)


def _with_int_keys(value: Any) -> Any:
    """Turns a mapping's keys back into integers, which JSON has made text."""
    with suppress(ValueError, AttributeError):
        return {int(key): item for key, item in value.items()}
    return value


def _as_json(value: Any) -> Any:
    """Returns the value with its tuples as lists, as JSON would hold it."""
    return [_as_json(item) for item in value] if isinstance(value, list | tuple) else value


def _same_value(expected: Any, actual: Any) -> bool:
    """Compares a result with the expected one, which many rows wrap in a list of one."""
    readings = [expected]
    if isinstance(expected, list) and len(expected) == 1:
        readings.append(expected[0])
    with suppress(RecursionError):
        return _as_json(actual) in [*readings, *map(_with_int_keys, readings)]
    return False


def _contrast(expected: Any, actual: Any) -> Contrast:
    """Shows the values without the wrapping, which a model would otherwise return."""
    is_wrapped = isinstance(expected, list) and len(expected) == 1
    is_flat = is_wrapped and isinstance(actual, list | tuple) and not isinstance(expected[0], list)
    return contrast(expected[0] if is_wrapped and not is_flat else expected, actual)


def _same_word_sets(expected: str, actual: str) -> bool:
    """Compares outputs by APPS's own last resort, which is blind to order and repeats."""

    def word(text: str) -> object:
        with suppress(ValueError, OverflowError):
            return round(float(text), 3)
        return text

    def word_sets(output: str) -> set[frozenset[object]]:
        return {frozenset(map(word, row)) for row in word_rows(output)}

    return word_sets(expected) == word_sets(actual)
