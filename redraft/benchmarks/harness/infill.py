"""SantaCoder's fill-in-the-middle task, by Ben Allal et al. (arXiv 2301.03988)."""

from typing import Any

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.harness.family import Family
from redraft.benchmarks.metrics import by_group, exact_match
from redraft.benchmarks.rows import Row
from redraft.extraction.fences import answer_text, fenced_blocks, single_line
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


class Infill(Family[GapRow]):
    row_type = GapRow
    max_new_tokens = 512

    @property
    def stops(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("<|endoftext|>", "<|filename|>", *["<file_sep>"] * (self.task.variant == ("_",)))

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

    def read_reply(self, problem: Problem, reply: str) -> str:
        """Asked for one line, a model often gives all of the code, with the gap filled."""
        row, blocks = self.rows[problem.task_id], fenced_blocks(answer_text(reply))
        lines = _lines(blocks[-1].code) if blocks else []
        if len(lines) < 2:
            return single_line(reply)
        before, after = _lines(row.prompt), _lines(row.suffix)
        start = next((n for n in range(len(lines) - 1, 0, -1) if before[-n:] == lines[:n]), 0)
        rest = lines[start:]
        end = next((n for n in range(1, len(rest)) if after[: len(rest) - n] == rest[n:]), None)
        return "\n".join(rest[:end])

    def harness_metrics(self, problems: Samples) -> Any:
        groups = by_group(problems)
        return {
            f"{name} Exact Match": exact_match(groups.get(name, ())).get("exact_match", 0)
            for name in ("py", "js", "java")
        }


def _lines(code: str) -> list[str]:
    return [line.strip() for line in code.split("\n") if line.strip()]
