"""Mercury's tests: is the answer right, and how fast beside the stored solutions?"""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from statistics import fmean

from redraft.records import Answer, Failure, Measures, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.guest.plans import RECORDER
from redraft.suites.preamble import imports, modules, needed
from redraft.suites.protection import Protection
from redraft.suites.script import Script
from redraft.suites.showing import show_call

SECONDS = 10.0
TIMINGS = 5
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
# It follows the problem's own code, and is followed by a step for each case. Only calls are timed.
RUNNER = f"""
import json as _json, time as _time
with open("cases.json") as _file:
    _cases = _json.load(_file)
_seconds = []
_method = Solution().METHOD
def _run_case(number):
    case = _cases[number]
    inputs, expected = convert_offline((case["input"], case["expected"]))
    started = _time.process_time()
    outputs = _method(*inputs)
    _seconds.append(_time.process_time() - started)
    {RECORDER}.require(evaluate_offline(inputs, outputs, expected), outputs, case["expected"])
"""


@dataclass(frozen=True)
class MercurySuite:
    """Runs an answer several times, and places its time among the stored solutions'."""

    method: str
    judging: str  # defines convert_offline and evaluate_offline
    cases: str  # as JSON
    solutions: tuple[str, ...]
    protection: Protection = "guarded"  # its tests build nodes, and time each call

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        first = self.run(answer, sandbox)
        if isinstance(first, Failure):
            return Verdict(failure=first)
        again = [self.run(answer, sandbox) for _ in range(TIMINGS - 1)]
        seconds = fmean([first, *(one for one in again if isinstance(one, float))])
        stored = _stored_seconds(self, sandbox)  # type: ignore[arg-type]
        # With no slower solution to beat, a right answer is either the best or the worst.
        fastest = min(stored, default=seconds)
        slowest = max(stored, default=seconds)
        beyond = float(seconds <= fastest)
        if fastest < seconds < slowest:
            beyond = (slowest - seconds) / (slowest - fastest)
        return Verdict(measures=Measures(seconds=seconds, beyond=beyond))

    def run(self, answer: Answer, sandbox: Sandbox) -> float | Failure:
        """Returns the time that a program spends on all the cases, or its first failure."""
        cases = json.loads(self.cases)
        run = self._script(answer.code, len(cases)).run_unsealed(answer, sandbox)
        failure = run.tally.first_failure
        if not failure:
            return float(run.timed)
        first_case_step = len(run.script.steps) - len(cases) - 1
        number = run.tally.next_test - 1 - first_case_step
        if run.tally.load_failure or not 0 <= number < len(cases):
            return failure
        # A case is shown as the data has it, since the converted one may be a tree.
        shown = show_call(self.method, cases[number]["input"])
        return failure.updated(input=shown, hidden=number > 0)

    def _script(self, code: str, cases: int) -> Script:
        both = f"{code}\n{self.judging}"
        files = {"cases.json": self.cases.encode()}
        for library in LIBRARIES:
            if library in both:
                files |= _source(library)
        lines = [self.judging, RUNNER.replace("METHOD", self.method)]
        lines += [f"_ = _run_case({number})" for number in range(cases)]  # each is one step
        lines.append(f"{RECORDER}.timed(_seconds)")
        preamble = needed(IMPORTS, both) + NODES
        return Script(
            "\n".join(lines), "", SECONDS, preamble, files=files, protection=self.protection
        )


@lru_cache(maxsize=1024)
def _stored_seconds(suite: MercurySuite, sandbox: Sandbox) -> list[float]:
    """Returns the time of each stored solution that passes."""
    outcomes = (suite.run(Answer(code=solution), sandbox) for solution in suite.solutions)
    return [outcome for outcome in outcomes if isinstance(outcome, float)]


@cache
def _source(package: str) -> dict[str, bytes]:
    """Returns a small library's files, since the sandbox shows no installed package."""
    found = (file for file in files(package).iterdir() if file.name.endswith(".py"))
    return {f"{package}/{file.name}": file.read_bytes() for file in found}
