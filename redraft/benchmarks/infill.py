"""SantaCoder's fill-in-the-middle task, by Ben Allal et al. (arXiv 2301.03988)."""

from redraft.benchmarks.base import Problem
from redraft.benchmarks.rows import Dataset, Row
from redraft.extraction.kinds import Kind, MissingLine
from redraft.records import Labels
from redraft.runtimes.languages import LANGUAGES, language_key
from redraft.suites.text import ExactMatch
from redraft.templates import Templates


class GapRow(Row):
    prompt: str
    suffix: str
    canonical_solution: str
    language: str


def infill_prompt(prefix: str, suffix: str, joint: str) -> str:
    """SantaCoder's markers have hyphens, and StarCoder's have underscores."""
    return f"<fim{joint}prefix>{prefix}<fim{joint}suffix>{suffix}<fim{joint}middle>"


class Infill(Dataset[GapRow]):
    row_type = GapRow
    max_new_tokens = 512

    @property
    def stops(self) -> tuple[str, ...]:  # type: ignore[override]
        stops = ("<|endoftext|>", "<|filename|>")
        return (*stops, "<file_sep>") if self.task.variant == ("_",) else stops

    def problem(self, row: GapRow, number: int) -> Problem:
        reference, labels = row.canonical_solution, Labels(groups=(row.language,))
        return Problem(str(number), row.prompt, "", reference, ExactMatch(reference), labels)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return infill_prompt(problem.prompt, self.rows[problem.task_id].suffix, *self.task.variant)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        row = self.rows[problem.task_id]
        fence = language_key(row.language) or "python"
        variables = {"language": LANGUAGES[fence].name, "fence": fence, "suffix": row.suffix}
        return templates.render("infill_instruction", prompt=row.prompt, **variables)

    def answer_kind(self, problem: Problem) -> Kind:
        row = self.rows[problem.task_id]
        return MissingLine(row.prompt, row.suffix, language=language_key(row.language) or "python")
