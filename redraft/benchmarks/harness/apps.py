"""APPS, by Hendrycks et al. (arXiv 2105.09938), under MIT."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from statistics import fmean
from typing import Any

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.harness.family import Family
from redraft.benchmarks.metrics import pass_rates
from redraft.benchmarks.rows import Row, Rows
from redraft.benchmarks.shelf import Shelf, Shelved
from redraft.extraction import extract
from redraft.extraction.fences import answer_text, final_block
from redraft.python_source import parse
from redraft.records import Answer, Failure, Labels, Status, Verdict
from redraft.runtimes.languages import LANGUAGES
from redraft.sandbox.base import Sandbox
from redraft.suites.cases import Case, Cases
from redraft.suites.outputs import word_rows
from redraft.suites.preamble import imports, modules, needed
from redraft.suites.showing import Contrast, contrast
from redraft.templates import Templates

CASE_SECONDS, PROBLEM_SECONDS = 4.0, 60.0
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
_READS_INPUT = re.compile(r"\binput\b|\bstdin\b|\bopen\(0|\bread\(0")
_PRINTS = re.compile(r"\bprint\b|\bstdout\b|\bwrite\(")


class AppsRow(Row):
    question: str
    starter_code: str | None = None
    solutions: str | None = None
    input_output: str | None = None
    problem_id: str | None = None
    id: str | None = None  # as the publisher's file calls it


@dataclass(frozen=True)
class AppsSuite:
    input_output: Shelved | str

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        code = answer.code
        function, cases = _read_cases(str(self.input_output))
        if not cases:
            failure = Failure(status=Status.EXCEPTION, error="The data holds no tests.")
            return Verdict(failure=failure)
        preamble = needed(PREAMBLE, code)
        suite = Cases(
            cases, function, CASE_SECONDS, PROBLEM_SECONDS, _same_value, preamble, _contrast
        )
        results = suite.run(code, sandbox, to_the_end=True)
        failed = [result for result in results if result.failure]
        passed = len(results) - len(failed)
        forgiven = sum(
            not function and actual is not None and _same_word_sets(case.expected, actual)
            for case, _, actual in failed
        )
        return Verdict(
            failure=failed[0].failure if failed else None,
            measures={"share": passed / len(cases), "lenient": (passed + forgiven) / len(cases)},
        )


class Apps(Family[AppsRow]):
    row_type = AppsRow
    stops = ("\nQUESTION", "\n---", "\nANSWER")
    has_visible_tests = True

    def read_rows(self) -> Iterator[AppsRow]:
        self._shelf = Shelf()
        rows = Rows(self.task.files[0], AppsRow)
        yield from rows
        self._hashes.append(rows.hash)

    def add(self, problem: Problem, row: AppsRow) -> None:
        super().add(problem, row.updated(solutions=None, input_output=None))

    def problem(self, row: AppsRow, number: int) -> Problem:
        function, cases = _read_cases(row.input_output or "")
        solutions = _loaded(row.solutions or "") or []
        # Some are in Python 2.
        reference = next((code for code in solutions if parse(code)), None)
        suite = AppsSuite(self._shelf.put(row.input_output or ""))
        labels = Labels(
            groups=("call-based" if function else "standard input",), unpassable=not cases
        )
        task_id = row.problem_id or row.id or str(number)
        return Problem(task_id, row.question, function, reference, suite, labels)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        starter = self.rows[problem.task_id].starter_code or ""
        form = "Call-Based" if problem.entry_point else "Standard Input"
        return f"\nQUESTION:\n{problem.prompt}{starter}\nUse {form} format\nANSWER:\n"

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render(
            "apps_instruction",
            prompt=problem.prompt.strip(),
            starter=(self.rows[problem.task_id].starter_code or "").strip(),
            entry_point=problem.entry_point,
        )

    def read_reply(self, problem: Problem, reply: str) -> str:
        if not problem.entry_point:
            block = final_block(reply, LANGUAGES["python"], _is_program)
            text = answer_text(reply)
            return block or (text if parse(text) or re.search(r"input\(|sys\.stdin", text) else "")
        is_method = re.search(rf"^\s+def {re.escape(problem.entry_point)}\(self", reply, re.M)
        name = "Solution" if is_method else problem.entry_point
        return extract(reply, prompt="", entry_point=name, continues_prompt=False, method="answer")

    def effort(self, problem: Problem, sandbox: Sandbox) -> float:
        assert isinstance(problem.suite, AppsSuite)
        return getattr(problem.suite.input_output, "size", 0) / 1e6

    def harness_metrics(self, problems: Samples) -> Any:
        if all(len(samples) == 1 for samples in problems):
            metrics = accuracies(problems)
            names = ("avg_accuracy", "strict_accuracy")
            return {name: metrics[name] for name in names} | {"pass_at_k": None}
        pass_at_k = super().harness_metrics(problems)
        return {"avg_accuracy": None, "strict_accuracy": None, "pass_at_k": pass_at_k}

    def harness_reference(self, problem: Problem) -> None:
        return None


def accuracies(problems: Samples) -> dict[str, float]:
    if not (rates := pass_rates(problems)):
        return {}

    def shares(name: str) -> list[list[float]]:
        return [[attempt.measures.get(name, 0) for attempt in samples] for samples in problems]

    return rates | {
        "strict_accuracy": rates["pass@1"],
        "avg_accuracy": fmean(map(fmean, shares("share"))),
        "lenient_strict_accuracy": fmean(own.count(1) / len(own) for own in shares("lenient")),
        "lenient_avg_accuracy": fmean(map(fmean, shares("lenient"))),
    }


def _is_program(code: str) -> bool:
    return bool(_READS_INPUT.search(code) and _PRINTS.search(code))


def _loaded(text: str) -> Any:
    with suppress(ValueError):  # int() refuses more than 4,300 digits, and some cases have more
        return json.loads(text, parse_int=lambda n: int(Decimal(n) if len(n) > 4000 else n))


def _read_cases(input_output: str) -> tuple[str, list[Case]]:
    tests = _loaded(input_output) or {}
    function = tests.get("fn_name") or ""
    pairs = zip(tests.get("inputs", ()), tests.get("outputs", ()), strict=False)
    if function:
        pairs = (([*map(_with_int_keys, given[:1]), *given[1:]], wanted) for given, wanted in pairs)  # type: ignore[assignment]
    else:
        pairs = (map(_as_text, pair) for pair in pairs)  # type: ignore[assignment]
    return function, [Case(*pair, hidden=number > 0) for number, pair in enumerate(pairs)]


def _as_text(lines: Any) -> str:
    return "\n".join(map(str, lines)) if isinstance(lines, list) else str(lines)


def _with_int_keys(value: Any) -> Any:
    """JSON has turned them into text."""
    with suppress(ValueError, AttributeError):
        return {int(key): item for key, item in value.items()}
    return value


def _as_json(value: Any) -> Any:
    return [_as_json(item) for item in value] if isinstance(value, list | tuple) else value


def _same_value(expected: Any, actual: Any) -> bool:
    """Many rows wrap the expected value in a list of one."""
    readings = [expected, *(expected if isinstance(expected, list) and len(expected) == 1 else ())]
    with suppress(RecursionError):
        return _as_json(actual) in [*readings, *map(_with_int_keys, readings)]
    return False


def _contrast(expected: Any, actual: Any) -> Contrast:
    """Shown the wrapping, a model would return it, and be right only by accident."""
    is_wrapped = isinstance(expected, list) and len(expected) == 1
    is_flat = is_wrapped and isinstance(actual, list | tuple) and not isinstance(expected[0], list)
    return contrast(expected[0] if is_wrapped and not is_flat else expected, actual)


def _same_word_sets(expected: str, actual: str) -> bool:
    """APPS's own last resort, blind to order and repeats. It accepts many wrong answers."""

    def word(text: str) -> object:
        with suppress(ValueError, OverflowError):
            return round(float(text), 3)
        return text

    wanted, given = (
        {frozenset(map(word, row)) for row in word_rows(t)} for t in (expected, actual)
    )
    return wanted == given
