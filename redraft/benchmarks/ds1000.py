"""DS-1000, by Lai et al. (arXiv 2211.11501), under CC-BY-SA-4.0."""

import configparser
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import accumulate

from pydantic import ConfigDict

from redraft.benchmarks.base import Problem
from redraft.benchmarks.catalog import DS1000_LIBRARIES
from redraft.benchmarks.infill import infill_prompt
from redraft.benchmarks.libraries import LibraryDataset
from redraft.benchmarks.rows import R, Row
from redraft.data.files import digest
from redraft.errors import InputError
from redraft.extraction.kinds import Gap, Kind
from redraft.records import Labels
from redraft.suites.libraries import Libraries
from redraft.suites.snippet import Pickled, Snippet
from redraft.templates import Templates

# A problem has the id that the 2024 data gives it.
FIRST_IDS = dict(zip(DS1000_LIBRARIES, accumulate([0, *DS1000_LIBRARIES.values()]), strict=False))
LAYOUT = "ds1000_insertion_completion"
_MEMBER = re.compile(r"(?:.*/)?(\w+)/Insertion/q(\d+)/(.*[^/])")


class Metadata(Row):
    problem_id: str
    library: str
    perturbation_origin_id: str | None = None


class ContextRow(Row):
    prompt: str
    reference_code: str
    code_context: str
    metadata: Metadata


class Ds1000(LibraryDataset[R]):
    stops: tuple[str, ...] = ("</code>", "# SOLUTION END")


class Completion(Ds1000[ContextRow]):
    """In the format of 2024."""

    row_type = ContextRow

    def problem(self, row: ContextRow, number: int) -> Problem | None:
        about = row.metadata
        if about.library not in self.task.variant:
            return None
        origin = about.perturbation_origin_id
        labels = Labels(groups=(about.library,), cluster=origin and f"{about.library}/{origin}")
        suite = Snippet(row.code_context, Libraries(self.environment, row.code_context))
        return Problem(about.problem_id, row.prompt, "", row.reference_code, suite, labels)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return problem.prompt

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render("ds1000_instruction", prompt=problem.prompt.rstrip())

    def answer_kind(self, problem: Problem) -> Kind:
        context = self.rows[problem.task_id].code_context
        program = re.split(r'exec_context = r?"""', context, maxsplit=1)[-1]
        return Gap(problem.prompt, program)


class Folder(Row):
    model_config = ConfigDict(ser_json_bytes="hex")

    library: str
    number: int
    files: dict[str, bytes]

    def text(self, name: str) -> str:
        return self.files[name].decode().replace("\r\n", "\n")


class Insertion(Ds1000[Folder]):
    """Only the old archive has these problems."""

    row_type = Folder
    stops = (*Ds1000.stops, "<|endofmask|>")

    def read_rows(self) -> Iterator[Folder]:
        [data] = self.task.files
        content = data.read()
        self._hashes.append(digest(content))
        folders: dict[tuple[str, int], dict[str, bytes]] = {}
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                for found in filter(None, map(_MEMBER.fullmatch, archive.namelist())):
                    if found[1] in self.task.variant and not found[0].startswith("__MACOSX"):
                        files = folders.setdefault((found[1], int(found[2])), {})
                        files[found[3]] = archive.read(found[0])
        except (zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"cannot read {data.path} ({error}); remove it to download it again"
            ) from error
        for library, number in sorted(folders, key=lambda key: FIRST_IDS[key[0]] + key[1]):
            yield Folder(library=library, number=number, files=folders[library, number])

    def problem(self, row: Folder, number: int) -> Problem:
        try:
            settings = configparser.ConfigParser(interpolation=None, strict=False)
            settings.read_string("[DEFAULT]\n" + row.text(".cfg"))
            about = {name: value for part in settings.values() for name, value in part.items()}
            cases = range(1, max(int(about["test_case_cnt"]), 1) + 1)
            program, tests = row.text("code_context.txt"), row.text("test_code.py")
            pickled = Pickled(
                program,
                answers=tuple(row.files[f"ans/ans{case}.pkl"] for case in cases),
                has_surface_check=int(about["test_type"]) == 3,
                inputs={name: data for name, data in row.files.items() if _is_input(name)},
            )
            prompt, reference = row.text("prompt.txt"), row.text("reference_code.txt")
        except (KeyError, ValueError, configparser.Error) as error:
            where = f"{self.task.files[0].path}, {row.library}/Insertion/q{row.number}"
            raise InputError(f"{where}: not a problem ({type(error).__name__}: {error})") from error
        suite = Snippet(tests, Libraries(self.environment, program), pickled)
        task_id, labels = str(FIRST_IDS[row.library] + row.number), Labels(groups=(row.library,))
        return Problem(task_id, prompt, "", reference, suite, labels)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        before, _, after = problem.prompt.partition("[insert]")
        prefix, suffix = f"{before.strip()}\n", f"\n{after.strip()}\n"
        model = (self.choices.model or "").lower()
        if templates.is_replaced(LAYOUT):
            return templates.render(LAYOUT, prefix=prefix, suffix=suffix)
        if "incoder" in model:
            return f"{prefix}<|mask:0|>{suffix}<|mask:0|>"
        if "santacoder" in model:
            return infill_prompt(prefix, suffix, "-")
        if "starcoder" in model:
            return templates.render(LAYOUT, prefix=prefix, suffix=suffix)
        raise InputError(
            f"{self.name} knows how InCoder, SantaCoder and StarCoder mark a gap; for another "
            f"base model, give its markers in the template {LAYOUT}"
        )

    def instruction(self, problem: Problem, templates: Templates) -> str:
        return templates.render("ds1000_insertion_instruction", prompt=problem.prompt.rstrip())

    def answer_kind(self, problem: Problem) -> Kind:
        return Gap(problem.prompt, self.rows[problem.task_id].text("code_context.txt"))


def _is_input(name: str) -> bool:
    own = ("ans/", "result/", "prompt.txt", "reference_code.txt", "code_context.txt", "test_", ".")
    return not name.startswith(own) and ".." not in name
