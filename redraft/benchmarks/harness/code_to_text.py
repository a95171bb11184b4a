"""CodeXGLUE's code-to-text, by Lu et al. (arXiv 2102.04664), under C-UDA: document a function."""

import re
from functools import cache
from typing import Any

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.metrics import Samples, sentence_bleu
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.quirks import HarnessFormat, read_as_usual
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Line
from redraft.extraction.text import DOCSTRING
from redraft.records import Mode
from redraft.runtimes.languages import LANGUAGES
from redraft.suites.text import SentenceBleu
from redraft.templates import Templates

QUOTES = ("'''", '"""')
_COMMENT_OPENERS = {"python": '"""', "ruby": "=begin"}  # the other languages have /*


class FunctionRow(Row):
    code: str
    docstring: str
    docstring_tokens: list[str]


class CodeToText(Benchmark):
    """Asks for a function's documentation.

    In the variant "left", a Python function is shown only up to its docstring.
    """

    max_new_tokens = 256

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self._header_only = "left" in task.variant
        self.own_wording = None if self._header_only else "summary_completion"
        self.harness_format = HarnessFormat(_harness_metrics)
        rows, self.data_hash = load_rows(task.files[0], FunctionRow)
        for number, row in enumerate(rows):
            self.add(self._problem(str(number), row), read_as_usual)

    def _problem(self, task_id: str, row: FunctionRow) -> Problem:
        language = self.task.language
        words = " ".join(row.docstring_tokens).replace("\n", "").split()
        code = row.code
        if language == "python":
            if words and words[0] == "r":  # the prefix of a raw docstring
                words = words[1:]
            header, body = _around_docstring(row)
            code = header if self._header_only else header.strip() + body
        reference = _detokenizer().detokenize(words)
        return Problem(
            task_id,
            code,
            entry_point="",
            reference=reference,
            suite=SentenceBleu(reference),
            kind=Line(documents=code, language=language),
            language=language,
            stops=QUOTES if language == "python" else ("\n",),
        )

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        if mode == "chat":
            return templates.render(
                "summary_instruction",
                prompt=problem.prompt.strip(),
                language=LANGUAGES[problem.language].name,
                fence=problem.language,
            )
        if self._header_only:
            return f'{problem.prompt}"""'
        opener = _COMMENT_OPENERS.get(problem.language, "/*")
        return templates.render("summary_completion", prompt=problem.prompt, opener=opener)


def _around_docstring(row: FunctionRow) -> tuple[str, str]:
    """The code before a Python function's docstring, and the code after it."""
    before, after = row.code, ""
    if row.docstring and row.docstring in row.code:
        before, _, after = row.code.partition(row.docstring)
    elif quoted := DOCSTRING.search(row.code):
        before, after = row.code[: quoted.start()], row.code[quoted.end() :]
    # The docstring's own quotes are sometimes in its column, and sometimes left in the code.
    header = re.split(r"""'''|\"\"\"|['"]\s*\Z""", before, maxsplit=1)[0]
    body = re.sub("|".join(QUOTES), "", after)
    return header, body


@cache
def _detokenizer() -> Any:
    from sacremoses import MosesDetokenizer  # slow to import

    return MosesDetokenizer("en")


def _harness_metrics(problems: Samples) -> dict[str, float]:
    return {"blue": 100 * sentence_bleu(problems)["sentence_bleu"]}  # the harness's spelling
