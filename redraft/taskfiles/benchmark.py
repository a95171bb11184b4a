"""A user's file as a row of the registry, and as a benchmark."""

import json
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, cast

from redraft import __version__
from redraft.benchmarks.base import Benchmark, Problem, Submit, Workspace
from redraft.benchmarks.humaneval import STOPS
from redraft.benchmarks.task import OWN_LOADER, Choices, Task
from redraft.data.files import digest
from redraft.data.hub_address import HUB, hub_name
from redraft.data.places import Place, Row, placed_row
from redraft.errors import InputError, InvalidRow, InvalidRows
from redraft.extraction.edits.patches import Files, lines_of, plain
from redraft.extraction.kinds import Definition, Kind, Module, Program, ProjectEdits
from redraft.models.tools import fence_for
from redraft.paths import cache_dir, read_cached, write_cached
from redraft.records import RULES_VERSION, Answer, Mode
from redraft.runtimes.environments import Environment
from redraft.runtimes.languages import LANGUAGES, Language
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Check
from redraft.suites.compiled import prepare_toolchain
from redraft.taskfiles.columns import COLUMNS, renamed_by
from redraft.taskfiles.problems import AsProblems, OwnProblems
from redraft.taskfiles.sources import source_rows, task_file
from redraft.taskfiles.trials import Findings, Trial, TrialVerdict
from redraft.taskfiles.workspace import project_workspace, workspace_of
from redraft.templates import Templates

CLOSING_FENCE = ("\n```",)
WHOLE_FILE_TOKENS = 4096
MAX_TRIALS_AT_ONCE = 512


def own_task(written: str, taken: Collection[str]) -> Task:
    """It is named after its file, but never like one of the `taken`, whose rules differ.

    Nothing is read yet. Its benchmark's `task` has its size, its languages and its needs.
    """
    if written.startswith(HUB):
        source, name = written, hub_name(written)
    else:
        source = str(path := task_file(Path(written).resolve()))
        name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    name = f"own-{name}" if name in taken else name
    return Task(name, 0, OWN_LOADER, in_harness=False, source=source)


def benchmark_of(row: Mapping[str, Any], choices: Choices) -> "OwnTasks":
    """Its one problem is a row in memory, whose paths start in the working folder."""
    task = Task("row", 1, OWN_LOADER, source="the problem")
    return OwnTasks(task, choices, [placed_row(row, Place(Path("the problem")))])


class OwnTasks(Benchmark):
    def __init__(self, task: Task, choices: Choices, rows: Iterable[Row] = ()) -> None:
        super().__init__(task, choices)
        assert task.source
        path, self._remembers = Path(task.source), not rows
        renamed = renamed_by(choices.columns)
        rows = rows or source_rows(task.source, [*COLUMNS, *renamed.values()])
        own = self.own = OwnProblems(path, rows, renamed)
        if not (own or own.invalid):
            raise InputError(f"{task.source} holds no problems; `redraft init` writes an example")
        self._leave_out(own.invalid, is_all=not own)
        self.problems = cast(dict[str, Problem], AsProblems(own))
        self.data_hash = own.data_hash
        self.task = task._replace(
            problems=len(own) + len(own.invalid),
            needs=tuple(filter(None, own.needs)),
            language=", ".join(sorted(own.languages)),
        )
        # A sandbox shows /usr, and projects do live in /usr/src.
        beside = {path if path.is_dir() else path.parent} if path.is_absolute() else set()
        self.private = tuple(beside | own.folders)
        if own.longest_file is not None:
            is_whole = choices.edit_format == "whole"  # a token of code is three characters or more
            self.max_new_tokens = max(WHOLE_FILE_TOKENS, is_whole * own.longest_file // 3)
        self._planned: list[str] = []
        self._notes: dict[str, None] = {}
        self._environments: dict[Environment | None, None] = {}
        self._languages: set[str] = set()

    def choose(self, task_ids: Collection[str]) -> None:
        """Nothing is demanded of the other problems."""
        self._planned, invalid = [], []
        self._notes |= {
            f"{self.name}: the column {name} is ignored; if it is ours, name it in --columns.": None
            for name in sorted(self.own.ignored)
        }
        self.has_sanitizer = True
        for task_id in task_ids:
            try:
                own = self.own[task_id]
            except InputError as error:
                invalid.append(InvalidRow(task_id, str(error)))
                continue
            self._planned.append(task_id)
            self.has_sanitizer &= own.continues
            self._environments[own.suite.environment] = None
            self._languages.add(own.entry.language)
            self._notes |= {
                f"{one} holds the answer, and is left out.": None for one in own.left_out
            }
        self._leave_out(invalid, is_all=not self._planned)

    def require_visible_tests(self) -> None:
        for task_id in self._planned:
            if not (own := self.own[task_id]).suite.stages[0].visible:
                raise own.entry.row.place.error(
                    f"{task_id} has no visible tests; mark some, or use --feedback-tests all"
                )

    @property
    def needs_preparing(self) -> bool:
        return bool(any(self._environments) or self._languages - {"python"})

    def __getstate__(self) -> dict[str, Any]:
        """Another machine needs no problem to prepare for them."""
        return vars(self) | {"own": None, "problems": {}}

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:
        for environment in filter(None, self._environments):
            self.versions |= environment.require(sandbox, str(self.task.source))
        for language in sorted(self._languages - {"python"}):
            self.versions |= prepare_toolchain(language, sandbox, tell)

    def try_problems(self, submit: Submit, runtime: str, tell: Callable[[str], None]) -> None:
        """A problem that has come through its trials is not tried again in the same setting."""
        setting = (self.task.source, __version__, RULES_VERSION, runtime, self.versions)
        memory = cache_dir() / "trials" / digest(ascii(setting).encode())
        known: dict[str, Findings] = json.loads((self._remembers and read_cached(memory)) or "{}")
        digests, planned, invalid = self.own.digests, self._planned, []
        untried = [task_id for task_id in planned if digests[task_id] not in known]
        started = (submit(Check(Trial(self.own[task_id]), Answer())) for task_id in untried)
        running = deque(islice(started, MAX_TRIALS_AT_ONCE))
        try:
            for task_id in untried:
                try:
                    verdict = running.popleft().result()
                    assert isinstance(verdict, TrialVerdict)
                    known[digests[task_id]] = verdict.findings
                except InputError as error:
                    invalid.append(InvalidRow(task_id, str(error)))
                running.extend(islice(started, 1))
        finally:
            if untried and self._remembers:
                current = {one: known[one] for one in digests.values() if one in known}
                write_cached(memory, json.dumps(current).encode())
        self._planned = [task_id for task_id in planned if digests[task_id] in known]
        for task_id in self._planned:
            self.own.learn(task_id, findings := Findings(*known[digests[task_id]]))
            self._notes |= dict.fromkeys(findings.warnings)
        for note in self._notes:
            tell(note)
        self._leave_out(invalid, is_all=not self._planned)

    def _leave_out(self, rows: list[InvalidRow], *, is_all: bool) -> None:
        if rows and (is_all or not self.choices.skip_invalid):
            raise InvalidRows(rows)
        self.skipped += rows

    def other_release(self, written: Collection[str]) -> tuple[set[str], str | None]:
        """Answers to the rows that were skipped are left out with them."""
        return {str(row.task_id) for row in self.skipped if row.task_id not in self.problems}, None

    def language_of(self, problem: Problem) -> Language:
        return LANGUAGES[self.own[problem.task_id].entry.language]

    def workspace(self, problem: Problem) -> Workspace:
        own = self.own[problem.task_id]
        return (
            project_workspace(own) if own.edits else workspace_of(own.entry, own.target, own.files)
        )

    def edits(self, problem: Problem) -> ProjectEdits | None:
        return self.own[problem.task_id].edits

    def stops_of(self, task_id: str) -> tuple[str, ...]:
        return STOPS if self.own[task_id].continues else CLOSING_FENCE

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        own, language = self.own[problem.task_id], self.language_of(problem)
        words, name = own.entry.prompt.strip(), problem.entry_point
        if own.continues:
            is_raw = mode == "base"
            return (
                words if is_raw else templates.render("instruction", prompt=words, entry_point=name)
            )
        if edits := own.edits:
            text = templates.render(
                "own_edits",
                prompt=words,
                files=_fenced(edits.files),
                context=_fenced(edits.context),
                format=self.choices.edit_format,
            )
        elif target := own.target:
            name = ".".join(filter(None, [target.owner, target.name]))
            text = templates.render(
                "own_replacement",
                prompt=words,
                entry_point=name,
                path=target.module,
                context=target.context.strip(),
            )
        elif own.entry.input_output and own.entry.language == "python":
            starter = own.entry.starter_code.strip()
            text = templates.render(
                "apps_instruction", prompt=words, starter=starter, entry_point=name
            )
        else:
            text = templates.render(
                "own_instruction",
                prompt=words,
                entry_point=name,
                language=language.name,
                reads_input=own.entry.reads_input,
            )
        if mode == "chat":
            return text
        return templates.render("own_completion", prompt=text, fence=language.tags[0])

    def answer_kind(self, problem: Problem) -> Kind:
        own, name = self.own[problem.task_id], problem.entry_point
        language, target = own.entry.language, own.target
        if own.edits:
            return own.edits
        if own.continues:
            return Definition(name, problem.prompt, own.tested, start=problem.prompt)
        if language != "python":
            start = problem.prompt
            if name in ("", "main", "Main"):
                return Program(language=language, start=start, completion="search")
            given = start if start.rstrip().endswith("{") else ""  # else it is in words
            return Definition(name, given, language=language, start=start, completion="search")
        if name and own.entry.input_output:
            return Definition(name, "", frozenset([name]), "Solution", completion="search")
        if name:
            given, owner = (target.stub, target.owner) if target else ("", "")
            return Definition(name, given, own.tested, owner, completion="search")
        if own.entry.reads_input:
            return Program(completion="search")
        return Module(
            frozenset(target.names if target else own.tested - {"*"}), completion="search"
        )


def _fenced(files: Files) -> dict[str, str | None]:
    """Each with its blank lines, which the numbers of a diff count."""
    blocks: dict[str, str | None] = dict.fromkeys(files)
    for path, text in files.items():
        if text is not None:
            fence, language = fence_for(text), "python" if path.endswith((".py", ".pyi")) else ""
            blocks[path] = "\n".join([fence + language, *lines_of(plain(text)), fence])
    return blocks
