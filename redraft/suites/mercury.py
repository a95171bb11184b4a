"""Mercury's tests: is the answer right, and how fast beside the stored solutions?"""

import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from statistics import fmean

from redraft.records import Answer, Measures, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.guest.script import PROBE
from redraft.suites.preamble import imports, modules, needed
from redraft.suites.script import Script, ScriptRun
from redraft.suites.sealing import Protection

SECONDS, TIMINGS = 10.0, 5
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


@dataclass(frozen=True)
class MercurySuite:
    method: str
    judging: str  # defines convert_offline and evaluate_offline
    cases: str
    solutions: tuple[str, ...]
    protection: Protection = "guarded"  # its tests build nodes, and time each call

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        code = answer.code
        failure, seconds, *_ = self.run(code, sandbox)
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
        return Verdict(measures=Measures(seconds=seconds, beyond=beyond))

    def run(self, code: str, sandbox: Sandbox) -> ScriptRun:
        both = f"{code}\n{self.judging}"
        libraries = {k: v for name in LIBRARIES if name in both for k, v in _source(name).items()}
        return Script(
            self.judging + TESTS.replace("{method}", self.method),
            self.method,
            SECONDS,
            preamble=needed(IMPORTS, both) + NODES,
            files=libraries | {"cases.json": self.cases.encode()},
            protection=self.protection,
        ).run(code, sandbox)


@lru_cache(maxsize=1024)
def _stored_seconds(suite: MercurySuite, sandbox: Sandbox) -> list[float]:
    outcomes = (suite.run(solution, sandbox) for solution in suite.solutions)
    return [seconds for failure, seconds, *_ in outcomes if failure is None]


@cache
def _source(package: str) -> dict[str, bytes]:
    """The sandbox shows no installed package. These two are small, and pure Python."""
    found = (file for file in files(package).iterdir() if file.name.endswith(".py"))
    return {f"{package}/{file.name}": file.read_bytes() for file in found}
