"""Mercury, by Du et al. (arXiv 2402.07844), under CC-BY-NC-4.0: is the answer also fast?"""

import re
from statistics import fmean

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.humaneval import STOPS
from redraft.benchmarks.metrics import pass_rates
from redraft.benchmarks.rows import Dataset, Row
from redraft.extraction.kinds import Definition, Kind
from redraft.records import Labels
from redraft.suites.mercury import MercurySuite
from redraft.templates import Templates

BEYOND_K = (1, 3, 5, 10, 15, 20, 30, 50, 100)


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


class Mercury(Dataset[MercuryRow]):
    has_sanitizer = True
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

    def answer_kind(self, problem: Problem) -> Kind:
        return Definition(problem.entry_point)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        starter = self.rows[problem.task_id].prompt
        return templates.render("mercury_completion", prompt=problem.prompt, starter=starter)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        prompt = re.sub(r"\n\s*\n", "\n\n", problem.prompt.strip())
        starter = self.rows[problem.task_id].prompt.strip()
        return templates.render("mercury_instruction", prompt=prompt, starter=starter)


def rates_and_beyond(problems: Samples) -> dict[str, float]:
    """beyond@k is the mean of each problem's first k samples. A failure counts as 0."""
    return pass_rates(problems) | {
        f"beyond@{k}": fmean(a.measures.beyond for own in problems for a in own[:k])
        for k in BEYOND_K
        if problems and k <= min(map(len, problems))
    }
