"""Mercury, by Du et al. (arXiv 2402.07844), under CC-BY-NC-4.0: is the answer also fast?"""

import re
import threading
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from statistics import fmean
from typing import Any

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.harness.family import PythonFunctions
from redraft.benchmarks.harness.humaneval import STOPS
from redraft.benchmarks.metrics import by_group, pass_rates
from redraft.benchmarks.rows import Row
from redraft.records import Answer, Attempt, Labels, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.guest.script import PROBE
from redraft.suites.preamble import imports, modules, needed
from redraft.suites.script import Outcome, Script
from redraft.templates import Templates

SECONDS, TIMINGS = 10.0, 5
HARNESS_K = (1, 3, 5, 10, 15, 20, 30, 50, 100)
LIBRARIES = ("lctk", "sortedcontainers")
IMPORTS = [
    *modules("re itertools collections heapq bisect string sys functools math copy"),
    *modules(" ".join(LIBRARIES)),
    *imports("math", "floor ceil factorial sqrt inf"),
    *imports("sys", "maxsize stdin"),
    *imports("bisect", "bisect_left bisect_right"),
    *imports("itertools", "permutations zip_longest"),
    *imports("heapq", "heappush heappop heapify"),
    *imports("collections", "deque defaultdict OrderedDict"),
    *imports("typing", "List Optional Tuple"),
    *imports("functools", "lru_cache cache"),
]
NODES = """
class ListNode:
    def __init__(self, val=0, next=None):
        self.val, self.next = val, next
class TreeNode:
    def __init__(self, val=0, left=None, right=None):
        self.val, self.left, self.right = val, left, right
"""
# A case is shown as the data has it, since the converted one may be a tree. Only calls are timed.
TESTS = f"""
def _run_cases(probe, method):
    from json import load
    from time import process_time
    with open("cases.json") as file:
        cases = load(file)
    seconds = 0
    for number, case in enumerate(cases):
        probe.announce(number, case["input"])
        inputs, expected = convert_offline((case["input"], case["expected"]))
        started = process_time()
        outputs = method(*inputs)
        seconds += process_time() - started
        probe.require(evaluate_offline(inputs, outputs, expected), outputs, case["expected"])
    probe.measured = seconds
_run_cases({PROBE}, Solution().{{method}})
"""
_timing = threading.Lock()


class Stored(Row):
    solution: str


class MercuryRow(Row):
    id: str
    difficulty: str
    pretty_content: list[str]
    prompt: str
    entry_point: str
    test_cases: str
    convert_offline: str
    evaluate_offline: str
    solutions: tuple[Stored, ...]


@dataclass(frozen=True)
class MercurySuite:
    method: str
    judging: str  # defines convert_offline and evaluate_offline
    cases: str
    solutions: tuple[str, ...]

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        code = answer.code
        failure, seconds = self.run(code, sandbox)
        if failure:
            return Verdict(failure=failure)
        again = [self.run(code, sandbox).measured for _ in range(TIMINGS - 1)]
        seconds = fmean([seconds, *filter(None, again)])
        with _timing:
            stored = _stored_seconds(self, sandbox)  # type: ignore[arg-type]
        # With no slower solution to beat, a right answer is either the best or the worst.
        fastest, slowest = min(stored, default=seconds), max(stored, default=seconds)
        beyond = float(seconds <= fastest)
        if fastest < seconds < slowest:
            beyond = (slowest - seconds) / (slowest - fastest)
        return Verdict(measures={"seconds": seconds, "beyond": beyond})

    def run(self, code: str, sandbox: Sandbox) -> Outcome:
        both = f"{code}\n{self.judging}"
        libraries = {k: v for name in LIBRARIES if name in both for k, v in _source(name).items()}
        return Script(
            self.judging + TESTS.replace("{method}", self.method),
            self.method,
            SECONDS,
            preamble=needed(IMPORTS, both) + NODES,
            files=libraries | {"cases.json": self.cases.encode()},
        ).run(code, sandbox)


@lru_cache(maxsize=1024)
def _stored_seconds(suite: MercurySuite, sandbox: Sandbox) -> list[float]:
    outcomes = (suite.run(solution, sandbox) for solution in suite.solutions)
    return [seconds for failure, seconds in outcomes if failure is None]


@cache
def _source(package: str) -> dict[str, bytes]:
    """The sandbox shows no installed package. These two are small, and pure Python."""
    found = (file for file in files(package).iterdir() if file.name.endswith(".py"))
    return {f"{package}/{file.name}": file.read_bytes() for file in found}


class Mercury(PythonFunctions[MercuryRow]):
    row_type = MercuryRow
    stops = (*STOPS, "\n###", "\n" * 5, "<|endoftext|>", "<\uff5cend\u2581of\u2581sentence\uff5c>")
    own_wording = "mercury_completion"
    has_visible_tests = True

    def problem(self, row: MercuryRow, number: int) -> Problem:
        judging = f"{row.convert_offline}\n{row.evaluate_offline}\n"
        solutions = tuple(stored.solution for stored in row.solutions)
        suite = MercurySuite(row.entry_point, judging, row.test_cases, solutions)
        reference, labels = next(iter(solutions), None), Labels(groups=(row.difficulty,))
        return Problem(row.id, row.pretty_content[0], "Solution", reference, suite, labels)

    def given(self, problem: Problem) -> str:
        return ""

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        starter = self.rows[problem.task_id].prompt
        return templates.render("mercury_completion", prompt=problem.prompt, starter=starter)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        prompt = re.sub(r"\n\s*\n", "\n\n", problem.prompt.strip())
        starter = self.rows[problem.task_id].prompt.strip()
        return templates.render("mercury_instruction", prompt=prompt, starter=starter)

    def harness_metrics(self, problems: Samples) -> Any:
        metrics: dict[str, Any] = {}
        groups = by_group(problems)
        for name, own in (*groups.items(), ("Average", problems)):
            rates = rates_and_beyond(own)
            wanted = (f"{metric}@{k}" for metric in ("pass", "beyond") for k in HARNESS_K)
            metrics |= {f"{name}_{key}": rates[key] for key in wanted if key in rates}
        endings = ("failed@load", "failed@eval", "failed@cases", "failed@timeout", "failed@error")
        for name, own in groups.items():
            counts = Counter(_ending(attempt) for samples in own for attempt in samples)
            metrics[name] = {ending: counts[ending] for ending in (*endings, "passed")}
        return metrics

    def harness_reference(self, problem: Problem) -> object:
        return self.rows[problem.task_id].model_dump()


def rates_and_beyond(problems: Samples) -> dict[str, float]:
    """beyond@k is the mean of each problem's first k samples. A failure counts as 0."""
    return pass_rates(problems) | {
        f"beyond@{k}": fmean(a.measures.get("beyond", 0) for own in problems for a in own[:k])
        for k in HARNESS_K
        if problems and k <= min(map(len, problems))
    }


def _ending(attempt: Attempt) -> str:
    if attempt.failure is None:
        return "passed"
    if attempt.failure.status is Status.EXCEPTION or not attempt.code.strip():
        return "failed@eval" if attempt.failure.input else "failed@load"
    names = {Status.WRONG_ANSWER: "failed@cases", Status.TIMEOUT: "failed@timeout"}
    return names.get(attempt.failure.status, "failed@error")
