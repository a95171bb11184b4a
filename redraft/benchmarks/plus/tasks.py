"""HumanEval+, MBPP+ and the bundled starter task.

HumanEval+ and MBPP+ are by Liu et al. (arXiv 2305.01210), under Apache-2.0. Their rows have
base inputs, which are the visible tests, and plus inputs, which are the hidden ones.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.resources import files
from typing import Any

from redraft.benchmarks.base import Extraction, Problem, Tests
from redraft.benchmarks.data import digest
from redraft.benchmarks.extraction import extract
from redraft.benchmarks.plus.expected import Suite
from redraft.benchmarks.plus.judge import QUICK_BYTES, first_failure
from redraft.benchmarks.plus.oracles import HUMANEVAL_ORACLES, MBPP_ORACLES, Oracle
from redraft.benchmarks.registry import Task
from redraft.errors import InputError
from redraft.records import Mode, Verdict
from redraft.sandbox.base import Sandbox
from redraft.templates import Templates

COMMON_STOPS = (
    "\nif __name__",
    "\nprint(",
    "\ndef main(",
    "<|endoftext|>",
    "<|endofmask|>",
    "</s>",
)
# Some services take only the first four.
HUMANEVAL_STOPS = ("\ndef ", "\nclass ", *COMMON_STOPS, "\nimport ", "\nfrom ", "\nassert ")
MBPP_STOPS = ('\n"""', "\nassert", *COMMON_STOPS)
_LARGE_NUMBER = re.compile(rb"\[\d{6,}[],]")
_DROPPED = "83 115 117 143 164 229 249 295 396 400 407 431 438 442 461 574 582 595 640 746 783"
MBPP_DROPPED_IN_V020 = frozenset(f"Mbpp/{number}" for number in _DROPPED.split())


@dataclass(frozen=True)
class Family:
    stops: tuple[str, ...]
    oracles: Mapping[str, Oracle] = field(default_factory=dict)
    # JSON has no tuples, sets or complex numbers.
    restore_inputs: Callable[[str, list[Any]], list[Any]] = lambda task_id, inputs: inputs
    dropped_ids: frozenset[str] = frozenset()
    published_with_sanitizer: bool = True


@dataclass(frozen=True)
class _Row:
    text: bytes  # parsed inputs are large, and needed only to compute expected outputs
    atol: float
    suites: tuple[str, ...]

    @cached_property
    def hash(self) -> bytes:
        return hashlib.sha256(self.text).digest()


class PlusBenchmark:
    max_new_tokens = 1024
    has_visible_tests = True
    has_base_tests = True

    def __init__(self, task: Task, text: bytes, family: Family, tests: Tests) -> None:
        self.name = task.name
        self.stops = family.stops
        self.published_with_sanitizer = family.published_with_sanitizer
        self.data_hash = digest(text)
        self.problems: dict[str, Problem] = {}
        self._family = family
        self._rows: dict[str, _Row] = {}
        where = task.data.path if task.data else task.name
        suites = ("base_input", "plus_input") if tests == "plus" else ("base_input",)
        for number, line in enumerate(text.splitlines(), 1):
            try:
                if line.strip():
                    self._add(line, suites)
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{where}, line {number}: not a problem ({error!r})") from error
        if not self.problems:
            raise InputError(f"{where} holds no problems")
        self.size = max(task.problems, len(self.problems))

    def _add(self, line: bytes, suites: tuple[str, ...]) -> None:
        row = json.loads(line)
        task_id, solution = row["task_id"], row["canonical_solution"]
        reference = row["prompt"] + solution if solution else None
        if task_id in self.problems or not row["base_input"]:
            raise ValueError(f"{task_id} is repeated or has no tests")
        self.problems[task_id] = Problem(task_id, row["prompt"], row["entry_point"], reference)
        self._rows[task_id] = _Row(line, row["atol"], tuple(name for name in suites if row[name]))

    def find_id(self, written: str) -> str | None:
        task_id = self._spelt_out(written)
        return task_id if task_id in self.problems else None

    def other_release(self, written: Collection[str]) -> tuple[set[str], str | None]:
        dropped = self._family.dropped_ids
        ids = {self._spelt_out(one): one for one in written}
        extra = sorted(dropped & (ids.keys() - self.problems.keys()))
        if extra:
            return {ids[one] for one in extra}, (
                f"The samples have {len(extra)} ids that only MBPP+ v0.1.0 has, and they are left "
                f"out: {', '.join(extra)}. The file was probably made for that release, which is "
                "the task mbppplus-v0.1.0."
            )
        if dropped and ids.keys() == self.problems.keys() - dropped != self.problems.keys():
            return set(), (
                f"The samples cover just the {len(ids)} problems of MBPP+ v0.2.0. The file was "
                "probably made for that release, which is the task mbppplus."
            )
        return set(), None

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        raw = problem.prompt.strip()
        if mode == "base":
            return templates.render("completion", prompt=raw)
        return templates.render("instruction", prompt=raw, entry_point=problem.entry_point)

    def extract(
        self, problem: Problem, text: str, *, continues_prompt: bool, method: Extraction
    ) -> str:
        return extract(
            text,
            prompt=problem.prompt,
            entry_point=problem.entry_point,
            continues_prompt=continues_prompt,
            method=method,
        )

    def check(self, problem: Problem, code: str, sandbox: Sandbox) -> Verdict:
        row = self._rows[problem.task_id]
        oracle = self._family.oracles.get(problem.entry_point, Oracle())
        for name, suite in self._suites(problem).items():
            if failure := first_failure(suite, code, oracle, row.atol, sandbox):
                hidden = name == "plus_input"
                failure = failure.model_copy(update={"hidden": hidden})
                return Verdict(failure=failure, base_passed=hidden)
        return Verdict(base_passed=True)

    def effort(self, problem: Problem, sandbox: Sandbox) -> float:
        suites = self._suites(problem).values()
        known = sum(suite.known_seconds(sandbox, QUICK_BYTES) for suite in suites)
        # Failing that, the inputs that take longest are large numbers, of which code counts each.
        return known or len(_LARGE_NUMBER.findall(self._rows[problem.task_id].text)) / 1000

    def _suites(self, problem: Problem) -> dict[str, Suite]:
        row = self._rows[problem.task_id]
        return {
            name: Suite(
                problem, row.hash + name.encode(), partial(self._inputs, problem.task_id, name)
            )
            for name in row.suites
        }

    def _inputs(self, task_id: str, suite: str) -> list[Any]:
        return self._family.restore_inputs(task_id, json.loads(self._rows[task_id].text)[suite])

    def _spelt_out(self, written: str) -> str:
        """`2`, `Mbpp_2` and `mbpp/2` all mean `Mbpp/2`."""
        prefix = next(iter(self.problems), "").partition("/")[0]
        family, _, number = written.strip().replace("_", "/").rpartition("/")
        return f"{prefix}/{number}" if family.lower() in ("", prefix.lower()) else written


def load_humaneval(task: Task, tests: Tests) -> PlusBenchmark:
    assert task.data
    return PlusBenchmark(task, task.data.read(), Family(HUMANEVAL_STOPS, HUMANEVAL_ORACLES), tests)


def load_mbpp(task: Task, tests: Tests) -> PlusBenchmark:
    assert task.data
    family = Family(MBPP_STOPS, MBPP_ORACLES, _restore_mbpp_inputs, MBPP_DROPPED_IN_V020)
    return PlusBenchmark(task, task.data.read(), family, tests)


def load_starter(task: Task, tests: Tests) -> PlusBenchmark:
    import yaml

    rows = yaml.safe_load(files("redraft.benchmarks.plus").joinpath("starter.yaml").read_bytes())
    text = "\n".join(
        json.dumps({"task_id": f"Starter/{number}", "atol": 0, **row})
        for number, row in enumerate(rows)
    )
    family = Family(HUMANEVAL_STOPS, published_with_sanitizer=False)
    return PlusBenchmark(task, text.encode(), family, tests)


def _restore_mbpp_inputs(task_id: str, inputs: list[Any]) -> list[Any]:
    from evalplus.data.mbpp import mbpp_deserialize_inputs  # slow: it imports `datasets`

    restored: list[Any] = mbpp_deserialize_inputs(task_id, inputs)
    return restored
