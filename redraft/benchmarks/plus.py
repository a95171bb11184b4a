"""HumanEval+, MBPP+ and the bundled starter task.

HumanEval+ and MBPP+ are by Liu et al. (arXiv 2305.01210), under Apache-2.0. Their rows have
base inputs, which are the visible tests, and plus inputs, which are the hidden ones.
"""

import json
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from redraft.benchmarks.base import Benchmark, Problem
from redraft.benchmarks.humaneval import STOPS as HUMANEVAL_HARNESS_STOPS
from redraft.benchmarks.mbpp import STOPS as MBPP_HARNESS_STOPS
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import digest
from redraft.errors import InputError
from redraft.extraction.kinds import Definition, Kind
from redraft.records import Mode
from redraft.sandbox.base import Sandbox
from redraft.suites.plus.oracles import HUMANEVAL_ORACLES, MBPP_ORACLES, Acceptance
from redraft.suites.plus.suite import PlusSuite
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
_DROPPED = "83 115 117 143 164 229 249 295 396 400 407 431 438 442 461 574 582 595 640 746 783"
MBPP_DROPPED_IN_V020 = frozenset(f"Mbpp/{number}" for number in _DROPPED.split())


class PlusBenchmark(Benchmark):
    has_visible_tests = has_base_tests = has_sanitizer = published_with_sanitizer = True
    stops: tuple[str, ...] = HUMANEVAL_STOPS
    harness_stops: tuple[str, ...] = HUMANEVAL_HARNESS_STOPS
    harness_ending = ""  # of its prompt
    oracles: Mapping[str, Acceptance] = HUMANEVAL_ORACLES
    dropped_ids: frozenset[str] = frozenset()

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        if choices.as_harness:
            self.stops, self.published_with_sanitizer = self.harness_stops, False
        self.data_hash = digest(text := self.read())
        self.suites: dict[str, PlusSuite] = {}
        where = task.data.path if task.data else task.name
        suites = ("base_input", "plus_input") if choices.tests == "plus" else ("base_input",)
        for number, line in enumerate(text.splitlines(), 1):
            try:
                if line.strip():
                    self._add(line, suites)
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{where}, line {number}: not a problem ({error!r})") from error
        if not self.problems:
            raise InputError(f"{where} holds no problems")

    def read(self) -> bytes:
        return self.task.files[0].read()

    @staticmethod
    def restore_inputs(task_id: str, inputs: list[Any]) -> list[Any]:
        return inputs

    def _add(self, line: bytes, suites: tuple[str, ...]) -> None:
        row = json.loads(line)
        task_id, solution = row["task_id"], row["canonical_solution"]
        reference = row["prompt"] + solution if solution else None
        if task_id in self.problems or not row["base_input"]:
            raise ValueError(f"{task_id} is repeated or has no tests")
        entry_point = row["entry_point"]
        self.suites[task_id] = suite = PlusSuite(
            task_id,
            entry_point,
            reference,
            line,
            tuple(name for name in suites if row[name]),
            row["atol"],
            self.oracles.get(entry_point, Acceptance()),
            self.restore_inputs,
            self.choices.min_time_limit,
            self.choices.gt_time_limit_factor,
        )
        self.problems[task_id] = Problem(task_id, row["prompt"], entry_point, reference, suite)

    def other_release(self, written: Collection[str]) -> tuple[set[str], str | None]:
        dropped = self.dropped_ids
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
        if mode == "base" and (self.choices.as_harness or self.task.variant):
            return self.opening(problem)
        if mode == "base":
            return templates.render("completion", prompt=raw)
        return templates.render("instruction", prompt=raw, entry_point=problem.entry_point)

    def answer_kind(self, problem: Problem) -> Kind:
        prompt = problem.prompt
        return Definition(problem.entry_point, prompt, start=prompt, completion="search")

    def effort(self, problem: Problem, sandbox: Sandbox) -> float:
        return self.suites[problem.task_id].effort(sandbox)

    def opening(self, problem: Problem) -> str:
        """The raw prompt, as the harness gives it."""
        if "unstripped" in self.task.variant:
            return problem.prompt
        return problem.prompt.strip() + self.harness_ending

    def _spelt_out(self, written: str) -> str:
        """`2`, `Mbpp_2` and `mbpp/2` all mean `Mbpp/2`."""
        prefix = next(iter(self.problems), "").partition("/")[0]
        family, _, number = written.strip().replace("_", "/").rpartition("/")
        return f"{prefix}/{number}" if family.lower() in ("", prefix.lower()) else written


class MbppPlus(PlusBenchmark):
    stops, harness_stops, harness_ending = MBPP_STOPS, MBPP_HARNESS_STOPS, "\n"
    oracles, dropped_ids = MBPP_ORACLES, MBPP_DROPPED_IN_V020

    @staticmethod
    def restore_inputs(task_id: str, inputs: list[Any]) -> list[Any]:
        """JSON has no tuples, sets or complex numbers."""
        from evalplus.data.mbpp import mbpp_deserialize_inputs  # slow: it imports `datasets`

        return list(mbpp_deserialize_inputs(task_id, inputs))


class Starter(PlusBenchmark):
    published_with_sanitizer = False
    oracles = {}

    def read(self) -> bytes:
        return _starter_rows()


@cache
def _starter_rows() -> bytes:
    text = files("redraft.benchmarks").joinpath("starter.yaml").read_bytes()
    rows = yaml.load(text, yaml.CSafeLoader)
    rows = ({"task_id": f"Starter/{n}", "atol": 0, **row} for n, row in enumerate(rows))
    return "\n".join(map(json.dumps, rows)).encode()
