"""SantaCoder's fill-in-the-middle task, by Ben Allal et al. (arXiv 2301.03988)."""

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.metrics import Samples, by_group, exact_match
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.quirks import HarnessFormat, read_as_usual
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import MissingLine
from redraft.records import Labels, Mode
from redraft.runtimes.languages import LANGUAGES, language_key
from redraft.suites.text import ExactMatch
from redraft.templates import Templates

# What joins the words of each model's markers, as in <fim-prefix> and <fim_prefix>.
SEPARATORS = {"santacoder": "-", "starcoder": "_"}
STOPS = {
    "santacoder": ("<|endoftext|>", "<|filename|>"),
    "starcoder": ("<|endoftext|>", "<|filename|>", "<file_sep>"),
}


class GapRow(Row):
    prompt: str
    suffix: str
    canonical_solution: str
    language: str


def infill_prompt(prefix: str, suffix: str, model: str) -> str:
    """Asks for the text between the two, with the markers of "santacoder" or "starcoder"."""
    fim = f"fim{SEPARATORS[model]}"
    return f"<{fim}prefix>{prefix}<{fim}suffix>{suffix}<{fim}middle>"


class Infill(Benchmark):
    """Asks for the line that is missing between a prefix and a suffix.

    The variant names the model whose markers are used.
    """

    max_new_tokens = 512

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        [self._model] = task.variant
        self.harness_format = HarnessFormat(_harness_metrics)
        self._suffixes: dict[str, str] = {}
        rows, self.data_hash = load_rows(task.files[0], GapRow)
        for number, row in enumerate(rows):
            language = language_key(row.language) or "python"
            problem = Problem(
                str(number),
                row.prompt,
                entry_point="",
                reference=row.canonical_solution,
                suite=ExactMatch(row.canonical_solution),
                labels=Labels(groups=(row.language,)),
                kind=MissingLine(row.prompt, row.suffix, language=language),
                language=language,
                stops=STOPS[self._model],
            )
            self.add(problem, read_as_usual)
            self._suffixes[problem.task_id] = row.suffix

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        suffix = self._suffixes[problem.task_id]
        if mode == "base":
            return infill_prompt(problem.prompt, suffix, self._model)
        return templates.render(
            "infill_instruction",
            prompt=problem.prompt,
            suffix=suffix,
            language=LANGUAGES[problem.language].name,
            fence=problem.language,
        )


def _harness_metrics(problems: Samples) -> dict[str, float]:
    groups = by_group(problems)
    return {
        f"{name} Exact Match": exact_match(groups[name])["exact_match"] if name in groups else 0
        for name in ("py", "js", "java")
    }
