"""CodeXGLUE's code-to-text, by Lu et al. (arXiv 2102.04664), under C-UDA: document a function."""

import re
from functools import cache
from typing import Any

from redraft.benchmarks.base import Problem
from redraft.benchmarks.rows import Dataset, Row
from redraft.extraction.kinds import Kind, Line
from redraft.extraction.text import DOCSTRING
from redraft.runtimes.languages import LANGUAGES
from redraft.suites.text import SentenceBleu
from redraft.templates import Templates

QUOTES = ("'''", '"""')
_OPENERS = {"python": '"""', "ruby": "=begin"}


class FunctionRow(Row):
    code: str
    docstring: str
    docstring_tokens: list[str]


class CodeToText(Dataset[FunctionRow]):
    row_type = FunctionRow
    max_new_tokens = 256

    @property
    def stops(self) -> tuple[str, ...]:  # type: ignore[override]
        return QUOTES if self.task.language == "python" else ("\n",)

    @property
    def own_wording(self) -> str | None:  # type: ignore[override]
        return None if "left" in self.task.variant else "summary_completion"

    def problem(self, row: FunctionRow, number: int) -> Problem:
        words = " ".join(row.docstring_tokens).replace("\n", "").split()
        code = row.code
        if self.task.language == "python":
            # The `r` of a raw docstring is sometimes among its words.
            words = words[words[:1] == ["r"] :]
            header, body = _around_docstring(row)
            code = header if "left" in self.task.variant else header.strip() + body
        reference = _detokenizer().detokenize(words)
        return Problem(str(number), code, "", reference, SentenceBleu(reference))

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        if "left" in self.task.variant:
            return f'{problem.prompt}"""'
        opener = _OPENERS.get(self.task.language, "/*")
        return templates.render("summary_completion", prompt=problem.prompt, opener=opener)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        language = {"language": LANGUAGES[self.task.language].name, "fence": self.task.language}
        return templates.render("summary_instruction", prompt=problem.prompt.strip(), **language)

    def answer_kind(self, problem: Problem) -> Kind:
        return Line(documents=problem.prompt, language=self.task.language)


def _around_docstring(row: FunctionRow) -> tuple[str, str]:
    """The docstring's own quotes are sometimes in its column, and sometimes not."""
    before, found, after = row.code.partition(row.docstring or "\0")
    if not found and (quoted := DOCSTRING.search(row.code)):
        before, after = row.code[: quoted.start()], row.code[quoted.end() :]
    header = re.split(r"""'''|\"\"\"|['"]\s*\Z""", before, maxsplit=1)[0]
    return header, re.sub("|".join(QUOTES), "", after)


@cache
def _detokenizer() -> Any:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer("en")
