"""HumanEval+, MBPP+ and the bundled starter task.

HumanEval+ and MBPP+ are by Liu et al. (arXiv 2305.01210), under Apache-2.0. Their rows have
base inputs, which are the visible tests, and plus inputs, which are the hidden ones.
"""

import json
from collections.abc import Callable, Collection
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness import humaneval, mbpp
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.prompts import function_prompt
from redraft.benchmarks.quirks import HarnessFormat
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import digest
from redraft.errors import InputError
from redraft.extraction.kinds import Definition, Stops
from redraft.plurals import counted
from redraft.records import Mode
from redraft.suites.plus.oracles import Acceptance, humaneval_oracle, mbpp_oracle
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
    """HumanEval+. The two other tasks change a few of its attributes."""

    choices_used = ("tests", "min_time_limit", "gt_time_limit_factor")
    has_visible_tests = True
    has_sanitizer = True
    is_published = True  # on EvalPlus's leaderboard, whose scores use its sanitizer
    stops: Stops = HUMANEVAL_STOPS
    harness_stops: Stops = humaneval.STOPS
    harness_prompt_ending = ""
    oracle: Callable[[str], Acceptance] = staticmethod(humaneval_oracle)  # by entry point

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(reference=_original_tests, matches_openings=False)
        content = self.read()
        self.data_hash = digest(content)
        where = task.data.path if task.data else task.name
        # Each suite keeps its row as bytes, since the parsed inputs are large.
        for number, line in enumerate(content.splitlines(), 1):
            try:
                if line.strip():
                    self.add(self._problem(line))
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{where}, line {number}: not a problem ({error!r})") from error
        if not self.problems:
            raise InputError(f"{where} holds no problems")

    def read(self) -> bytes:
        """The rows, as JSON Lines."""
        return self.task.files[0].read()

    @staticmethod
    def restore_inputs(task_id: str, inputs: list[Any]) -> list[Any]:
        """Gives inputs back the types that JSON lacks. Only MBPP+ has such inputs."""
        return inputs

    def _problem(self, line: bytes) -> Problem:
        row = json.loads(line)
        task_id, prompt, entry_point = row["task_id"], row["prompt"], row["entry_point"]
        if task_id in self.problems or not row["base_input"]:
            raise ValueError(f"{task_id} is repeated or has no tests")
        reference = prompt + row["canonical_solution"] if row["canonical_solution"] else None
        columns = ["base_input"]
        if self.choices.tests == "plus" and row["plus_input"]:
            columns.append("plus_input")
        suite = PlusSuite(
            task_id,
            entry_point,
            reference,
            line,
            tuple(columns),
            row["atol"],
            self.oracle(entry_point),
            self.restore_inputs,
            self.choices.min_time_limit,
            self.choices.gt_time_limit_factor,
        )
        is_unstripped = "unstripped" in self.task.variant
        return Problem(
            task_id,
            prompt,
            entry_point,
            reference,
            suite,
            kind=Definition(entry_point, prompt, start=prompt, completion="search"),
            stops=self.harness_stops if self.choices.as_harness else self.stops,
            opening=prompt if is_unstripped else prompt.strip() + self.harness_prompt_ending,
            effort=suite.effort,
            has_base_tests=True,
            published_with_sanitizer=self.is_published,
        )

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        is_harness_prompt = self.choices.as_harness or "unstripped" in self.task.variant
        if mode == "base" and not is_harness_prompt:
            return templates.render("completion", prompt=problem.prompt.strip())
        return function_prompt(problem, mode, templates)

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        """Returns None, since EvalPlus publishes scores of both chat models and base models."""
        return None


class MbppPlus(PlusBenchmark):
    stops = MBPP_STOPS
    harness_stops = mbpp.STOPS
    harness_prompt_ending = "\n"
    oracle = staticmethod(mbpp_oracle)

    @staticmethod
    def restore_inputs(task_id: str, inputs: list[Any]) -> list[Any]:
        """Restores the tuples, sets and complex numbers that JSON could not hold."""
        from evalplus.data.mbpp import mbpp_deserialize_inputs  # slow: it imports `datasets`

        return list(mbpp_deserialize_inputs(task_id, inputs))

    def other_release(self, written: Collection[str]) -> tuple[set[str], str | None]:
        """Notices a file that was made for the other of MBPP+'s two releases."""
        as_written = {_full_id(one): one for one in written}
        given = set(as_written)
        ours = set(self.problems)
        if extra := sorted((given - ours) & MBPP_DROPPED_IN_V020):
            return {as_written[task_id] for task_id in extra}, (
                f"The samples have {counted(len(extra), 'id')} that only MBPP+ v0.1.0 has. "
                f"Left out: {', '.join(extra)}. The file was probably made for that release, "
                "which is the task mbppplus-v0.1.0."
            )
        if given != ours and given == ours - MBPP_DROPPED_IN_V020:
            return set(), (
                f"The samples cover just the {len(given)} problems of MBPP+ v0.2.0. The file was "
                "probably made for that release, which is the task mbppplus."
            )
        return set(), None


def _full_id(written: str) -> str:
    """Returns an id in full: `2`, `Mbpp_2` and `mbpp/2` all give `Mbpp/2`."""
    prefix, _, number = written.strip().replace("_", "/").rpartition("/")
    return f"Mbpp/{number}" if prefix.lower() in ("", "mbpp") else written


class Starter(PlusBenchmark):
    is_published = False

    def read(self) -> bytes:
        return _starter_rows()


@cache
def _starter_rows() -> bytes:
    text = files("redraft.benchmarks").joinpath("starter.yaml").read_bytes()
    lines = [
        json.dumps({"task_id": f"Starter/{number}", "atol": 0, **row})
        for number, row in enumerate(yaml.load(text, yaml.CSafeLoader))
    ]
    return "\n".join(lines).encode()


def _original_tests(problem: Problem) -> str:
    """The harness's reference. A release has a script of the original tests, not the plus ones."""
    assert isinstance(problem.suite, PlusSuite)
    row = json.loads(problem.suite.row)
    return row.get("assertion") or humaneval.test_script(row.get("test", ""), problem.entry_point)
