"""Mending a function: QuixBugs (Lin et al., 2017), Parity, and Python bugs (He et al., 2022).

A problem's prompt is the buggy code.
"""

import ast
import re
from itertools import product

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness.humaneval import CODE_STOPS
from redraft.benchmarks.metrics import Samples, exact_match
from redraft.benchmarks.problem import Problem, tested_by
from redraft.benchmarks.prompts import chosen_style
from redraft.benchmarks.quirks import HarnessFormat, cut_at_stops, read_as_usual, usual_rates
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import digest
from redraft.extraction.edits.harness_patches import apply_hunks
from redraft.extraction.kinds import Definition, Edits, Module, Stops
from redraft.python_source import parse
from redraft.records import Mode
from redraft.suites.script import Script
from redraft.suites.text import ExactMatch
from redraft.templates import Templates

END = "<|endoftext|>"
COMMIT_STOPS = ("<commit_before>", "<commit_msg>", "<commit_after>", END)
DIFF_STOPS = ("<BEF>", "<MSG>", "<DFF>", "<NME>", END)
QUIXBUGS_STOPS = (*CODE_STOPS, "###", "///", END)
PYTHON_BUGS_STOPS = ("\nclass", "\n#", "\ndef", "\nassert", '\n"', "\nprint", "\nif", *COMMIT_STOPS)


class Repair(Benchmark):
    """The prompts that the three tasks share."""

    choices_used = ("prompt_style",)
    own_wording = "repair_completion"
    takes_max_length = False
    styles: tuple[str, ...]
    has_shebang = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.style = chosen_style(task, choices, self.styles)
        self.opening = "def" if self.style in ("prompt", "prompt_carper") else ""
        self.bugs: dict[str, str] = {}  # in words, for the problems whose data names the bug

    def add_tested(
        self, task_id: str, buggy: str, reference: str | None, suite: Script, stops: Stops
    ) -> None:
        """Adds a problem whose mended function is judged by a script."""
        name = suite.entry_point
        # A reply may leave out the imports and helpers, but not the function.
        definition = Definition(name, _without_function(buggy, name), start=self.opening)
        kind = tested_by(suite, definition)
        is_diff = self.style == "diff"
        problem = Problem(
            task_id,
            buggy,
            name,
            reference,
            suite,
            kind=Edits(buggy, apply_hunks, kind) if is_diff else kind,
            stops=stops,
            opening=self.opening,
        )
        self.add(problem, read_as_usual if is_diff else _cut_and_stripped)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        variables = {
            "prompt": problem.prompt,
            "entry_point": problem.entry_point,
            "bug": self.bugs.get(problem.task_id, "a bug"),
        }
        if mode == "chat":
            return templates.render("repair_instruction", **variables)
        return templates.render(
            "repair_completion", style=self.style, shebang=self.has_shebang, **variables
        )


def _without_function(code: str, name: str) -> str:
    module = parse(code)
    statements = module.body if module else []
    others = [node for node in statements if getattr(node, "name", None) != name]
    return "".join(f"{ast.get_source_segment(code, node)}\n" for node in others)


def _cut_and_stripped(problem: Problem, completion: str) -> str:
    return cut_at_stops(problem, completion).rstrip()


class QuixRow(Row):
    name: str
    buggy_program: str
    tests: str
    solution: str | None = None


class QuixBugs(Repair):
    styles = ("prompt", "prompt_codex", "edit")
    has_sanitizer = True
    has_shebang = False

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_quixbugs_metrics, self._harness_reference)
        stops = COMMIT_STOPS if self.style == "edit" else QUIXBUGS_STOPS
        rows, self.data_hash = load_rows(task.files[0], QuixRow)
        self._tests = {row.name: row.tests for row in rows}
        for row in rows:
            suite = Script(row.tests, row.name, seconds=10.0)
            self.add_tested(row.name, row.buggy_program, row.solution, suite, stops)

    def _harness_reference(self, problem: Problem) -> list[str]:
        return [problem.task_id, self._tests[problem.task_id]]


def _quixbugs_metrics(problems: Samples) -> dict[str, object]:
    each = {samples[0].task_id: usual_rates([samples]) for samples in problems}
    overall = usual_rates(problems)
    return {**each, "all": overall, "num_correct": overall["pass@1"] * len(problems)}


class Parity(Repair):
    """One function, with from one to five bugs."""

    styles = ("prompt", "prompt_carper", "edit", "diff")
    has_sanitizer = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_parity_metrics)
        stops = DIFF_STOPS if self.style == "diff" else (*CODE_STOPS, *COMMIT_STOPS)
        reference = _parity_function(bugs=0)
        self.data_hash = digest(reference.encode())
        inputs = product((0, 1), repeat=4)
        tests = "\n".join(f"assert parity{bits} == {sum(bits) % 2}" for bits in inputs)
        suite = Script(tests, "parity", seconds=3.0)
        for number in range(5):
            self.add_tested(str(number), _parity_function(bugs=number + 1), reference, suite, stops)


def _parity_function(bugs: int) -> str:
    """Bugs 1 to 4 misname that many summands, and the fifth also changes the modulus."""
    summands = [f"c{number}" if number <= bugs else f"b{number}" for number in range(1, 5)]
    modulus = 3 if bugs == 5 else 2
    return (
        "def parity(b1, b2, b3, b4):\n"
        '    """1 if an odd number of the four bits are set, else 0."""\n'
        f"    total = sum([{', '.join(summands)}])\n"
        f"    return total % {modulus}"
    )


def _parity_metrics(problems: Samples) -> dict[str, object]:
    metrics: dict[str, object] = {}
    for samples in problems:
        bugs = int(samples[0].task_id) + 1
        metrics[f"{bugs} bugs"] = {"pass@1": usual_rates([samples])["pass@1"]}
    return metrics


class BugRow(Row):
    prompt_code: str
    correct_code: str
    task: str  # the kind of bug


class PythonBugs(Repair):
    """Asks for a function with its bug fixed.

    The whole answer must equal the reference.

    The harness first cuts the answer to the reference's length, so that `x + 10` passes there for
    `x + 1`. That is not reproduced.
    """

    styles = ("prompt", "prompt_carper", "edit")

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_python_bugs_metrics)
        rows, self.data_hash = load_rows(task.files[0], BugRow)
        for number, row in enumerate(rows):
            header = re.search(r"def (\w+)", row.prompt_code)
            name = header[1] if header else ""
            problem = Problem(
                str(number),
                row.prompt_code,
                name,
                reference=row.correct_code,
                suite=ExactMatch(row.correct_code),
                kind=Module(frozenset([name]), start=self.opening, completion="function"),
                stops=PYTHON_BUGS_STOPS,
                opening=self.opening,
            )
            self.add(problem, read_as_usual)
            bug = "a wrong binary operator" if row.task == "bin-op" else "a wrong variable name"
            self.bugs[problem.task_id] = bug


def _python_bugs_metrics(problems: Samples) -> dict[str, float]:
    return {"mean exact match": exact_match(problems)["exact_match"]}
