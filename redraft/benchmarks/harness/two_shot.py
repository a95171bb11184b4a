"""One line after two examples, scored by BLEU: CoNaLa, CONCODE and CodeXGLUE's translations."""

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.metrics import Samples, bleu
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.quirks import HarnessFormat, read_as_usual
from redraft.benchmarks.rows import Row, combined_hash, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Line
from redraft.records import Mode
from redraft.runtimes.languages import LANGUAGES
from redraft.suites.text import CorpusBleu, corpus_bleu
from redraft.templates import Templates

SOURCE_LANGUAGES = {"da_en": "Danish", "zh_en": "Chinese", "no_en": "Norwegian", "lv_en": "Latvian"}
STOPS = ("\n",)


class CodeShots(Row):
    instruction1: str
    solution1: str
    instruction2: str
    solution2: str


class ConalaRow(Row):
    """A row of CoNaLa, by Yin et al. (arXiv 1805.08949)."""

    intent: str
    rewritten_intent: str | None
    snippet: str

    def instruction_and_code(self) -> tuple[str, str]:
        return (self.rewritten_intent or self.intent).strip(), self.snippet


class ConcodeRow(Row):
    """A row of Concode, by Iyer et al. (arXiv 1808.09588), as CodeXGLUE has it, under C-UDA."""

    nl: str
    code: str

    def instruction_and_code(self) -> tuple[str, str]:
        without_class_members = self.nl.partition("concode_field_sep")[0]
        return without_class_members.strip().removesuffix("."), self.code


class LineOfCode(Benchmark):
    """Write the line that an instruction asks for. The variant is "conala" or "concode"."""

    max_new_tokens = 256
    own_wording = "one_line_completion"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_harness_metrics)
        data, examples = task.files
        row_type: type[ConalaRow | ConcodeRow]
        row_type = ConalaRow if "conala" in task.variant else ConcodeRow
        [shots], shots_hash = load_rows(examples, CodeShots)
        rows, rows_hash = load_rows(data, row_type)
        self.data_hash = combined_hash(shots_hash, rows_hash)
        self._shots = [[shots.instruction1, shots.solution1], [shots.instruction2, shots.solution2]]
        kind = Line(("Solution",), is_code=True, language=task.language)
        for number, row in enumerate(rows):
            instruction, code = row.instruction_and_code()
            self.add(_problem(number, instruction, code, kind), read_as_usual)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        return templates.render(
            "one_line_completion" if mode == "base" else "one_line_instruction",
            prompt=problem.prompt,
            language=LANGUAGES[problem.language].name,
            labels=("Instruction", "Solution"),
            shots=self._shots,
        )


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


class TranslationRow(Row):
    source: str
    target: str


class Translation(Benchmark):
    """Translate documentation into English. By Lu et al. (arXiv 2102.04664), under C-UDA."""

    max_new_tokens = 256
    own_wording = "translation_completion"

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_harness_metrics)
        self._source = SOURCE_LANGUAGES[task.variant[0]]
        data, examples = task.files
        [all_shots], shots_hash = load_rows(examples, AllTextShots)
        rows, rows_hash = load_rows(data, TranslationRow)
        self.data_hash = combined_hash(shots_hash, rows_hash)
        shots: TextShots = getattr(all_shots, self._source.lower())
        self._shots = [[shots.source1, shots.target1], [shots.source2, shots.target2]]
        kind = Line(("English",))
        for number, row in enumerate(rows):
            self.add(_problem(number, row.source, row.target.strip(), kind), read_as_usual)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        return templates.render(
            "translation_completion" if mode == "base" else "translation_instruction",
            prompt=problem.prompt,
            language=self._source,
            labels=(self._source, "English"),
            shots=self._shots,
        )


def _problem(number: int, prompt: str, reference: str, kind: Line) -> Problem:
    return Problem(
        str(number),
        prompt,
        entry_point="",
        reference=reference,
        suite=CorpusBleu(reference),
        kind=kind,
        language=kind.language,
        stops=STOPS,
    )


def _harness_metrics(problems: Samples) -> dict[str, object]:
    score = corpus_bleu([samples[0].measures for samples in problems])
    return {
        **bleu(problems),
        "precisions": [precision / 100 for precision in score.precisions],
        "brevity_penalty": score.bp,
        "length_ratio": score.ratio,
        "translation_length": score.sys_len,
        "reference_length": score.ref_len,
    }
