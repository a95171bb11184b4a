"""A user's file as a row of the registry, and as a benchmark."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

from redraft import __version__
from redraft.benchmarks.base import Benchmark, Problem, Workspace
from redraft.benchmarks.data import digest
from redraft.benchmarks.humaneval import STOPS
from redraft.benchmarks.own.columns import renamed_by
from redraft.benchmarks.own.places import Place
from redraft.benchmarks.own.problems import AsProblems, OwnProblems
from redraft.benchmarks.own.reading import Row, placed_row, task_file
from redraft.benchmarks.own.tables import HUB, hub_name, source_rows
from redraft.benchmarks.own.trials import Findings, installed_copy, tried
from redraft.benchmarks.own.workspace import workspace_of
from redraft.benchmarks.task import OWN_LOADER, Choices, Task
from redraft.errors import InputError, InvalidRow, InvalidRows
from redraft.extraction.kinds import Definition, Kind, Module, Program
from redraft.paths import cache_dir, read_cached, write_cached
from redraft.records import RULES_VERSION, Mode
from redraft.runtimes.environments import Environment
from redraft.runtimes.languages import LANGUAGES, Language
from redraft.sandbox.base import Sandbox
from redraft.suites.compiled import prepare_toolchain
from redraft.templates import Templates

CLOSING_FENCE = ("\n```",)
WHOLE_FILE_TOKENS = 4096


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
        own = self.own = OwnProblems(
            path, rows or source_rows(task.source), renamed_by(choices.columns)
        )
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
        if own.has_whole_files:
            self.max_new_tokens = WHOLE_FILE_TOKENS
        self._planned: list[str] | None = None

    def choose(self, task_ids: Collection[str], workers: int) -> None:
        """Nothing is demanded of the other problems."""
        self._planned, self._workers, invalid = [], workers, []
        self._environments: dict[Environment | None, None] = {}
        self._languages: set[str] = set()
        self._notes = {
            f"{self.name}: the column {name} is ignored; if it is ours, name it in --columns.": None
            for name in sorted(self.own.ignored)
        }
        self._replacing: list[str] = []
        self.has_sanitizer = True
        for task_id in task_ids:
            try:
                own = self.own[task_id]
            except InputError as error:
                invalid.append(InvalidRow(task_id, str(error)))
                continue
            self._planned.append(task_id)
            self._replacing += [task_id] if own.target else []
            self.has_sanitizer &= own.continues
            self._environments[own.suite.environment] = None
            self._languages.add(own.entry.language)
            self._notes |= {
                f"{one} holds the answer, and is left out.": None for one in own.left_out
            }
        self._leave_out(invalid, is_all=not self._planned)

    def require_visible_tests(self) -> None:
        for task_id in self._planned or self.own:
            if not (own := self.own[task_id]).suite.stages[0].visible:
                raise own.entry.row.place.error(
                    f"{task_id} has no visible tests; mark some, or use --feedback-tests all"
                )

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:
        if self._planned is None:
            self.choose(list(self.own), 1)
        for environment in filter(None, self._environments):
            self.versions |= environment.require(sandbox, str(self.task.source))
        for language in sorted(self._languages - {"python"}):
            self.versions |= prepare_toolchain(language, sandbox, tell)
        modules = {
            (own.target and own.target.module, own.suite.environment): own
            for own in map(self.own.__getitem__, self._replacing)
        }
        for note in [*self._notes, *(installed_copy(own, sandbox) for own in modules.values())]:
            if note:
                tell(note)
        self._try_problems(sandbox)

    def _try_problems(self, sandbox: Sandbox) -> None:
        """A problem that has come through its trials is not tried again in the same setting."""
        setting = (self.task.source, __version__, RULES_VERSION, sandbox.runtime, self.versions)
        memory = cache_dir() / "trials" / digest(ascii(setting).encode())
        known: dict[str, Findings] = json.loads((self._remembers and read_cached(memory)) or "{}")
        digests, planned, invalid = self.own.digests, self._planned or [], []
        untried = [task_id for task_id in planned if digests[task_id] not in known]

        def attempt(task_id: str) -> None:
            try:
                known[digests[task_id]] = tried(self.own[task_id], sandbox)
            except InputError as error:
                invalid.append(InvalidRow(task_id, str(error)))

        pool = ThreadPoolExecutor(self._workers, "trial")
        try:
            list((pool.map if untried[1:] else map)(attempt, untried))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            if untried and self._remembers:
                current = {one: known[one] for one in digests.values() if one in known}
                write_cached(memory, json.dumps(current).encode())
        self._planned = [task_id for task_id in planned if digests[task_id] in known]
        for task_id in self._planned:
            self.own.learn(task_id, known[digests[task_id]])
        order = {task_id: place for place, task_id in enumerate(untried)}
        invalid.sort(key=lambda row: order[str(row.task_id)])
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
        return workspace_of(own.entry, own.target, own.files)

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
        if target := own.target:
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
