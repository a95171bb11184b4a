"""DS-1000, by Lai et al. (arXiv 2211.11501), under CC-BY-SA-4.0."""

import configparser
import io
import re
import zipfile
import zlib

from pydantic import ConfigDict

from redraft.benchmarks.catalog import DS1000_LIBRARIES
from redraft.benchmarks.harness.infill import infill_prompt
from redraft.benchmarks.libraries import LibraryBenchmark
from redraft.benchmarks.metrics import Samples, pass_rates
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.quirks import HarnessFormat, before_stop
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import digest
from redraft.errors import InputError
from redraft.extraction.kinds import Gap
from redraft.records import Labels, Mode
from redraft.suites.libraries import Libraries
from redraft.suites.snippet import Pickled, Snippet
from redraft.templates import Templates

STOPS = ("</code>", "# SOLUTION END")
INSERTION_TEMPLATE = "ds1000_insertion_completion"
_ARCHIVE_MEMBER = re.compile(
    r"(?:.*/)?(?P<library>\w+)/Insertion/q(?P<number>\d+)/(?P<name>.*[^/])"
)
_NOT_INPUTS = (
    "ans/",
    "result/",
    "prompt.txt",
    "reference_code.txt",
    "code_context.txt",
    "test_",
    ".",
)
_TEST_TYPE_WITH_SURFACE_CHECK = 3


class Metadata(Row):
    problem_id: str
    library: str
    perturbation_origin_id: str | None = None


class ContextRow(Row):
    prompt: str
    reference_code: str
    code_context: str
    metadata: Metadata


class Completion(LibraryBenchmark):
    """The problems in the format of 2024. The variant lists the libraries."""

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_harness_metrics)
        rows, self.data_hash = load_rows(task.files[0], ContextRow)
        for row in rows:
            if row.metadata.library in task.variant:
                self.add_row(row, self._problem(row), _postprocess)

    def _problem(self, row: ContextRow) -> Problem:
        library, origin = row.metadata.library, row.metadata.perturbation_origin_id
        program = re.split(r'exec_context = r?"""', row.code_context, maxsplit=1)[-1]
        return Problem(
            row.metadata.problem_id,
            row.prompt,
            entry_point="",
            reference=row.reference_code,
            suite=Snippet(row.code_context, Libraries(self.environment, row.code_context)),
            labels=Labels(groups=(library,), cluster=f"{library}/{origin}" if origin else None),
            kind=Gap(row.prompt, program),
            stops=STOPS,
        )

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        if mode == "base":
            return problem.prompt
        return templates.render("ds1000_instruction", prompt=problem.prompt.rstrip())


class Folder(Row):
    """One problem of the archive."""

    model_config = ConfigDict(ser_json_bytes="hex")

    library: str
    number: int  # within its library
    files: dict[str, bytes]

    @property
    def problem_id(self) -> int:
        """The id that the format of 2024 gives it."""
        libraries = list(DS1000_LIBRARIES)
        earlier = libraries[: libraries.index(self.library)]
        return sum(DS1000_LIBRARIES[library] for library in earlier) + self.number

    def text(self, name: str) -> str:
        return self.files[name].decode().replace("\r\n", "\n")


class Insertion(LibraryBenchmark):
    """The problems with a gap in the middle, which only the original archive has."""

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_harness_metrics)
        [data] = task.files
        content = data.read()
        self.data_hash = digest(content)
        try:
            folders = _folders_in(content, libraries=task.variant)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"cannot read {data.path} ({error}); remove it to download it again"
            ) from error
        for folder in folders:
            try:
                problem = self._problem(folder)
            except (KeyError, ValueError, configparser.Error) as error:
                where = f"{data.path}, {folder.library}/Insertion/q{folder.number}"
                cause = f"{type(error).__name__}: {error}"
                raise InputError(f"{where}: not a problem ({cause})") from error
            self.add_row(folder, problem, _postprocess)

    def _problem(self, folder: Folder) -> Problem:
        settings = _settings_in(folder.text(".cfg"))
        cases = max(int(settings["test_case_cnt"]), 1)
        program = folder.text("code_context.txt")
        pickled = Pickled(
            program,
            answers=tuple(folder.files[f"ans/ans{case}.pkl"] for case in range(1, cases + 1)),
            has_surface_check=int(settings["test_type"]) == _TEST_TYPE_WITH_SURFACE_CHECK,
            inputs={name: data for name, data in folder.files.items() if _is_input(name)},
        )
        libraries = Libraries(self.environment, program)
        prompt = folder.text("prompt.txt")
        return Problem(
            str(folder.problem_id),
            prompt,
            entry_point="",
            reference=folder.text("reference_code.txt"),
            suite=Snippet(folder.text("test_code.py"), libraries, pickled),
            labels=Labels(groups=(folder.library,)),
            kind=Gap(prompt, program),
            stops=(*STOPS, "<|endofmask|>"),
        )

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        if mode == "chat":
            return templates.render("ds1000_insertion_instruction", prompt=problem.prompt.rstrip())
        before, _, after = problem.prompt.partition("[insert]")
        prefix = f"{before.strip()}\n"
        suffix = f"\n{after.strip()}\n"
        model = (self.choices.model or "").lower()
        if templates.is_replaced(INSERTION_TEMPLATE):
            return templates.render(INSERTION_TEMPLATE, prefix=prefix, suffix=suffix)
        if "incoder" in model:
            return f"{prefix}<|mask:0|>{suffix}<|mask:0|>"
        if "santacoder" in model:
            return infill_prompt(prefix, suffix, "santacoder")
        if "starcoder" in model:
            return templates.render(INSERTION_TEMPLATE, prefix=prefix, suffix=suffix)
        raise InputError(
            f"{self.name} knows how InCoder, SantaCoder and StarCoder mark a gap; for another "
            f"base model, give its markers in the template {INSERTION_TEMPLATE}"
        )


def _folders_in(content: bytes, libraries: tuple[str, ...]) -> list[Folder]:
    """The archive's problems for these libraries, in the order of their ids."""
    found: dict[tuple[str, int], dict[str, bytes]] = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for path in archive.namelist():
            member = _ARCHIVE_MEMBER.fullmatch(path)
            if member and member["library"] in libraries and not path.startswith("__MACOSX"):
                files = found.setdefault((member["library"], int(member["number"])), {})
                files[member["name"]] = archive.read(path)
    folders = [
        Folder(library=library, number=number, files=files)
        for (library, number), files in found.items()
    ]
    return sorted(folders, key=lambda folder: folder.problem_id)


def _settings_in(text: str) -> dict[str, str]:
    """The values of a problem's `.cfg`, whatever sections they are in."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string("[DEFAULT]\n" + text)
    return {name: value for section in parser.values() for name, value in section.items()}


def _is_input(name: str) -> bool:
    return not name.startswith(_NOT_INPUTS) and ".." not in name


def _postprocess(problem: Problem, completion: str) -> str:
    """Cuts out a completion's code as the harness does.

    The harness strips the first line's indentation too, which breaks a function's body.
    """
    for marker in ("BEGIN SOLUTION\n<code>", "# SOLUTION START"):
        completion = completion.split(marker, 1)[-1]
    return before_stop(problem, completion).strip()


def _harness_metrics(problems: Samples) -> dict[str, float]:
    samples = max(map(len, problems), default=0)
    return {f"mean pass@1 accuracy ({samples} samples)": pass_rates(problems).get("pass@1", 0)}
