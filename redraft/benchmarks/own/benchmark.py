"""A user's file as a row of the registry, and as a benchmark."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from redraft.benchmarks.base import Benchmark, Problem, Workspace
from redraft.benchmarks.data import digest
from redraft.benchmarks.humaneval import STOPS
from redraft.benchmarks.own.building import build
from redraft.benchmarks.own.columns import Entry, Renamed, entry_of, read_entries
from redraft.benchmarks.own.places import Place
from redraft.benchmarks.own.reading import placed_row, task_file
from redraft.benchmarks.own.support import Support
from redraft.benchmarks.own.trials import all_of, installed_copy, tried
from redraft.benchmarks.own.workspace import workspace_of
from redraft.benchmarks.task import Choices, Task
from redraft.errors import InputError
from redraft.extraction.kinds import Definition, Kind, Module, Program
from redraft.records import Mode
from redraft.runtimes.languages import LANGUAGES, TOOLCHAINS, Language
from redraft.runtimes.needs import Need
from redraft.sandbox.base import Sandbox
from redraft.suites.compiled import prepare_toolchain
from redraft.templates import Templates

CLOSING_FENCE = ("\n```",)
WHOLE_FILE_TOKENS = 4096


def own_task(written: Path, taken: Collection[str]) -> Task:
    """It is named after its file, but never like one of the `taken`, whose rules differ."""
    path = task_file(written.resolve())
    entries = read_entries(path)
    name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    return _task(f"own-{name}" if name in taken else name, path, entries)


def benchmark_of(row: Mapping[str, Any], renamed: Renamed = {}) -> "OwnTasks":
    """A benchmark whose one problem is a row in memory. Raises InputError, as `prepare` may.

    Its paths start in the working folder, and its task_id is "0" unless it has one.
    """
    path = Path("the problem")
    entries = [entry_of(placed_row(row, Place(path)), renamed, number=0)]
    return OwnTasks(_task("row", path, entries), Choices(), entries)


def _task(name: str, path: Path, entries: Sequence[Entry]) -> Task:
    needs: list[Need | None] = [
        entry.environment if entry.language == "python" else TOOLCHAINS[entry.language].packages
        for entry in entries
    ]
    languages = {entry.language for entry in entries}
    return Task(
        name=name,
        problems=len(entries),
        loader="redraft.benchmarks.own.benchmark:OwnTasks",
        needs=tuple(dict.fromkeys(filter(None, needs))),
        language=", ".join(sorted(languages)),
        in_harness=False,
        source=str(path),
    )


def folders_of(task: Task) -> set[Path]:
    """Where its originals lie. A sandbox shows /usr, and projects do live in /usr/src."""
    path = Path(str(task.source))
    return {path if path.is_dir() else path.parent} | {entry.folder for entry in read_entries(path)}


class OwnTasks(Benchmark):
    def __init__(self, task: Task, choices: Choices, entries: Iterable[Entry] = ()) -> None:
        super().__init__(task, choices)
        assert task.source
        support = Support(path := Path(task.source))
        entries = entries or read_entries(path)
        self.own = {entry.task_id: build(entry, support) for entry in entries}
        self.problems = {task_id: own.problem for task_id, own in self.own.items()}
        self.data_hash = digest("".join(own.digest for own in self.own.values()).encode())
        if any(own.target and not own.target.name for own in self.own.values()):
            self.max_new_tokens = WHOLE_FILE_TOKENS
        self.choose(list(self.problems), 1)

    def choose(self, task_ids: Collection[str], workers: int) -> None:
        """Nothing is demanded of the other problems."""
        self.planned, self.workers = task_ids, workers
        self.has_visible_tests = all(self.own[id].suite.stages[0].visible for id in task_ids)
        self.has_sanitizer = all(self.own[id].continues for id in task_ids)

    def require_visible_tests(self) -> None:
        for task_id in self.planned:
            if not (own := self.own[task_id]).suite.stages[0].visible:
                raise own.entry.row.place.error(
                    f"{task_id} has no visible tests; mark some, or use --feedback-tests all"
                )

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:
        chosen = [self.own[task_id] for task_id in self.planned]
        for environment in dict.fromkeys(filter(None, (own.suite.environment for own in chosen))):
            self.versions |= environment.require(sandbox, str(self.task.source))
        for language in sorted({own.entry.language for own in chosen} - {"python"}):
            self.versions |= prepare_toolchain(language, sandbox, tell)
        notes = [
            f"{name} holds the answer, and is left out." for o in chosen for name in o.left_out
        ]
        for note in dict.fromkeys([*notes, *(installed_copy(own, sandbox) for own in chosen)]):
            if note:
                tell(note)
        errors = []
        pool = ThreadPoolExecutor(self.workers, "trial")
        try:
            for trial in [pool.submit(tried, own, sandbox) for own in chosen]:
                try:
                    problem = trial.result().problem
                    self.problems[problem.task_id] = problem
                except InputError as error:
                    errors.append(error)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if errors:
            raise all_of(errors)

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
