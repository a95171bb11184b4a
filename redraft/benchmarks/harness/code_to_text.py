"""CodeXGLUE's code-to-text, by Lu et al. (arXiv 2102.04664), under C-UDA: document a function."""

import re
from functools import cache
from typing import Any

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.harness.family import Family
from redraft.benchmarks.metrics import sentence_bleu
from redraft.benchmarks.rows import Row
from redraft.extraction.fences import answer_text, single_line
from redraft.runtimes.languages import LANGUAGES
from redraft.suites.text import SentenceBleu
from redraft.templates import Templates

QUOTES = ("'''", '"""')
_OPENERS = {"python": '"""', "ruby": "=begin"}
_DOCSTRING = re.compile(r"""(?:'''|\"\"\"|/\*\*)(.*?)(?:'''|\"\"\"|\*/|\Z)""", re.DOTALL)


class FunctionRow(Row):
    code: str
    docstring: str
    docstring_tokens: list[str]


class CodeToText(Family[FunctionRow]):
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

    def postprocess(self, problem: Problem, completion: str) -> str:
        return self.cut(completion).strip().partition("\n")[0].strip()

    def read_reply(self, problem: Problem, reply: str) -> str:
        text = answer_text(reply)
        if docstring := _DOCSTRING.search(text):
            text = docstring[1]
        line = single_line(text)
        if line == problem.prompt.strip().partition("\n")[0].strip():  # it gave the code again
            line = single_line(re.sub(r"```.*?(?:```|\Z)", "", text, flags=re.DOTALL))
        return re.sub(r'^"([^"]*)"$', r"\1", line.lstrip("*#/ "))

    def harness_metrics(self, problems: Samples) -> Any:
        return {"blue": 100 * sentence_bleu(problems)["sentence_bleu"]}  # its spelling


def _around_docstring(row: FunctionRow) -> tuple[str, str]:
    """The docstring's own quotes are sometimes in its column, and sometimes not."""
    before, found, after = row.code.partition(row.docstring or "\0")
    if not found and (quoted := _DOCSTRING.search(row.code)):
        before, after = row.code[: quoted.start()], row.code[quoted.end() :]
    header = re.split(r"""'''|\"\"\"|['"]\s*\Z""", before, maxsplit=1)[0]
    return header, re.sub("|".join(QUOTES), "", after)


@cache
def _detokenizer() -> Any:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer("en")
