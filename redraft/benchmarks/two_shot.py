"""One line after two examples, scored by BLEU: CoNaLa, CONCODE and CodeXGLUE's translations."""

from abc import abstractmethod
from collections.abc import Iterable

from redraft.benchmarks.base import Problem
from redraft.benchmarks.rows import Dataset, R, Row
from redraft.extraction.kinds import Kind, Line
from redraft.runtimes.languages import LANGUAGES
from redraft.suites.text import CorpusBleu
from redraft.templates import Templates

SOURCES = {"da_en": "Danish", "zh_en": "Chinese", "no_en": "Norwegian", "lv_en": "Latvian"}


class CodeShots(Row):
    instruction1: str
    solution1: str
    instruction2: str
    solution2: str


class TextShots(Row):
    source1: str
    target1: str
    source2: str
    target2: str


class AllTextShots(Row):
    danish: TextShots
    chinese: TextShots
    norwegian: TextShots
    latvian: TextShots


class TwoShot(Dataset[R]):
    stops = ("\n",)
    max_new_tokens = 256
    own_wording = "one_line_completion"
    labels = ("Instruction", "Solution")

    @abstractmethod
    def texts(self, row: R) -> tuple[str, str]:
        """What is asked, and the reference."""

    @property
    def language(self) -> str:
        return LANGUAGES[self.task.language].name

    def examples(self) -> Row:
        return self.read(1, CodeShots)[0]

    def read_rows(self) -> Iterable[R]:
        texts = list(self.examples().model_dump().values())
        self._shots = [texts[:2], texts[2:]]
        return super().read_rows()

    def problem(self, row: R, number: int) -> Problem:
        prompt, reference = self.texts(row)
        return Problem(str(number), prompt, "", reference, CorpusBleu(reference))

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return templates.render(self.own_wording, **self._variables(problem))

    def instruction(self, problem: Problem, templates: Templates) -> str:
        name = self.own_wording.replace("completion", "instruction")
        return templates.render(name, **self._variables(problem))

    def answer_kind(self, problem: Problem) -> Kind:
        if self.task.language == "text":
            return Line(self.labels[1:])
        return Line(self.labels[1:], is_code=True, language=self.task.language)

    def _variables(self, problem: Problem) -> dict[str, object]:
        layout = {"language": self.language, "labels": self.labels, "shots": self._shots}
        return {"prompt": problem.prompt, **layout}


class ConalaRow(Row):
    intent: str
    rewritten_intent: str | None
    snippet: str


class Conala(TwoShot[ConalaRow]):
    """By Yin et al. (arXiv 1805.08949)."""

    row_type = ConalaRow

    def texts(self, row: ConalaRow) -> tuple[str, str]:
        return (row.rewritten_intent or row.intent).strip(), row.snippet


class ConcodeRow(Row):
    nl: str
    code: str


class Concode(TwoShot[ConcodeRow]):
    """By Iyer et al. (arXiv 1808.09588), as CodeXGLUE has it, under C-UDA."""

    row_type = ConcodeRow

    def texts(self, row: ConcodeRow) -> tuple[str, str]:
        return row.nl.partition("concode_field_sep")[0].strip().removesuffix("."), row.code


class TranslationRow(Row):
    source: str
    target: str


class Translation(TwoShot[TranslationRow]):
    """From CodeXGLUE, by Lu et al. (arXiv 2102.04664), under C-UDA."""

    row_type = TranslationRow
    own_wording = "translation_completion"

    @property
    def language(self) -> str:
        return SOURCES[self.task.variant[0]]

    @property
    def labels(self) -> tuple[str, str]:  # type: ignore[override]
        return self.language, "English"

    def examples(self) -> Row:
        shots: TextShots = getattr(self.read(1, AllTextShots)[0], self.language.lower())
        return shots

    def texts(self, row: TranslationRow) -> tuple[str, str]:
        return row.source, row.target.strip()
