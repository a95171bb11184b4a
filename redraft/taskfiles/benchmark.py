"""A user's task as a benchmark."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, cast

from redraft import __version__
from redraft.benchmarks.base import Benchmark, Review, Submit
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.task import OWN_LOADER, Choices, Task
from redraft.data.places import Place, Row, placed_row
from redraft.errors import InputError, InvalidRow, InvalidRows, NotReady
from redraft.plurals import counted
from redraft.projects.project import Project
from redraft.records import RULES_VERSION, Mode
from redraft.runtimes.environments import Environment
from redraft.runtimes.languages import LANGUAGES
from redraft.sandbox.base import Sandbox
from redraft.suites.compiled import prepare_toolchain
from redraft.taskfiles.columns import COLUMNS, renamed_by, top_columns
from redraft.taskfiles.kinds.base import TaskRow
from redraft.taskfiles.problems import Problems
from redraft.taskfiles.proving import FindingsCache, run_trials
from redraft.taskfiles.reviews import review_of
from redraft.taskfiles.sending import TypedColumns, row_from, typed_columns
from redraft.taskfiles.sources import source_rows
from redraft.templates import Templates

IN_MEMORY = "the problem"  # the source of a row that is in no file
WHOLE_FILE_TOKENS = 4096
MIN_CHARACTERS_A_TOKEN = 3  # in code


def benchmark_of(
    row: Mapping[str, Any], choices: Choices, *, self_contained: bool = False
) -> "OwnTasks":
    """Returns a benchmark whose one problem is a row in memory.

    The row's paths start in the working folder. One that must be `self_contained` may have none.
    """
    task = Task("row", 1, OWN_LOADER, source=IN_MEMORY)
    place = Place(Path(IN_MEMORY))
    given = row_from(row, place) if isinstance(row, TypedColumns) else placed_row(row, place)
    return OwnTasks(task, choices, [given], self_contained=self_contained)


def rows_of(task: Task, choices: Choices) -> Iterator[Row]:
    """Returns the rows of a user's task, as they are written."""
    assert task.source
    renamed = renamed_by(choices.columns)
    return source_rows(task.source, [*COLUMNS, *renamed.values(), *top_columns(renamed)])


class OwnTasks(Benchmark):
    """The problems of a user's rows. Its `task` has their count, languages and needs."""

    def __init__(
        self,
        task: Task,
        choices: Choices,
        rows: Iterable[Row | TaskRow] | None = None,
        *,
        self_contained: bool = False,
    ) -> None:
        super().__init__(task, choices)
        path = Path(task.source or task.name)
        renamed = renamed_by(choices.columns)
        self._is_in_memory = rows is not None
        if rows is None:
            rows = rows_of(task, choices)
        problems = Problems(path, rows, renamed, choices.timeout, self_contained=self_contained)
        self._problems = problems
        if not (problems or problems.invalid):
            raise InputError(f"{task.source} holds no problems; `redraft init` writes an example")
        self._leave_out(problems.invalid, is_all=not problems)

        self.problems = cast(dict[str, Problem], problems)
        self.data_hash = problems.data_hash
        self.task = self._described_so_far()
        self._note_paths(path)
        self.choices_used = ("skip_invalid",)
        if problems.longest_file is not None:
            self.choices_used += ("edit_format",)
            written_out = 0
            if choices.edit_format == "whole":
                problems.build_all()
                written_out = problems.longest_file
            self.max_new_tokens = max(WHOLE_FILE_TOKENS, written_out // MIN_CHARACTERS_A_TOKEN)
        self._choose_none()

    def _choose_none(self) -> None:
        self._chosen: list[str] = []
        self._languages: set[str] = set()  # this and the next three are of the chosen problems
        self._environments: dict[Environment, None] = {}
        self._projects: dict[Project, Path] = {}  # each with its root
        self._notes: dict[str, None] = {}
        self._reviews: dict[str, Review] = {}

    def described(self) -> Task:
        """Returns its task, with the languages and needs of all the projects too."""
        invalid = self._problems.build_all()
        self._leave_out(invalid, is_all=len(invalid) == len(self._problems))
        return self._described_so_far()

    def _described_so_far(self) -> Task:
        problems = self._problems
        return self.task._replace(
            problems=len(problems) + len(problems.invalid),
            needs=tuple(problems.needs),
            language=", ".join(sorted(problems.languages)),
        )

    @property
    def needs_preparing(self) -> bool:
        return bool(self.task.needs or self._projects)

    def _note_paths(self, source: Path) -> None:
        """Sets what a checker must watch for changes, and what a sandbox must hide.

        A sandbox shows /usr, and projects do live in /usr/src.
        """
        self.paths_read = self._problems.paths_read - {source}
        self.private = tuple(self._problems.roots)
        if source.is_absolute():  # else it is a row in memory, or a data set on the Hub
            self.paths_read.add(source)
            self.private += (source if source.is_dir() else source.parent,)
        elif self.paths_read:
            self.private += (Path.cwd(),)  # where its paths start

    def __getstate__(self) -> dict[str, Any]:
        """Pickles the benchmark without its problems, which another process does not need."""
        return vars(self) | {"_problems": None, "problems": {}, "paths_read": set()}

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        built = self._problems.built(problem.task_id)
        if mode == "base" and built.code_start:
            return built.code_start
        if mode == "base" and built.completion:
            return built.completion(templates, self.choices)
        instruction = built.instruction(templates, self.choices)
        if mode == "chat":
            return instruction
        fence = LANGUAGES[problem.language].tags[0]
        return templates.render("own_completion", prompt=instruction, fence=fence)

    def choose(self, task_ids: Collection[str]) -> None:
        """Learns which problems will be run. Nothing is demanded of the others."""
        self._chosen = []
        self.has_sanitizer = True
        invalid = []
        for task_id in task_ids:
            try:
                built = self._problems.built(task_id)
            except InputError as error:
                invalid.append(InvalidRow.of(task_id, error))
                continue
            self._chosen.append(task_id)
            if built.trial.project:
                self._projects[built.trial.project] = self._problems.row(task_id).find_root().folder
            else:
                self._languages.add(built.problem.language)
            if built.trial.environment:
                self._environments[built.trial.environment] = None
            if built.problem.labels.question:
                self.has_secret_references = True
            if not built.code_start:
                self.has_sanitizer = False
            for name in built.left_out:
                self._notes[f"{name} holds the answer, and is left out."] = None
        self._leave_out(invalid, is_all=not self._chosen)

    def hash_of(self, task_ids: Iterable[str]) -> str:
        """Returns the data hash of a task that has just those problems."""
        return self._problems.hash_of(task_ids)

    def began_as(self, data_hash: str, size: int) -> bool:
        return self.hash_of(islice(self._problems, size)) == data_hash

    def shows_tests(self, task_id: str) -> bool:
        return any(stage.visible for stage in self._problems.built(task_id).trial.stages)

    def require_visible_tests(self) -> None:
        for task_id in self._chosen:
            if not self.shows_tests(task_id):
                raise self._problems.built(task_id).trial.origin.place.error(
                    f"{task_id} has no visible tests; mark some, or use --feedback-tests all"
                )

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:
        for environment in self._environments:
            self.versions |= environment.require(sandbox, str(self.task.source))
        for language in sorted(self._languages - {"python"}):
            self.versions |= prepare_toolchain(language, sandbox, tell)
        for project, root in self._projects.items():
            if not root.is_dir():  # as on another machine of a cluster
                raise NotReady(f"{self.name}: there is no folder {root} on this machine")
            self._note_versions(project, sandbox)

    def _note_versions(self, project: Project, sandbox: Sandbox) -> None:
        for name, version in project.versions(sandbox).items():
            known = self.versions.get(name, version).split(", ")  # projects may differ
            self.versions[name] = ", ".join(sorted({*known, version}))

    def try_problems(self, submit: Submit, runtime: str, tell: Callable[[str], None]) -> None:
        """Runs the chosen problems' trials, except those that have already passed here."""
        setting = (self.task.source, __version__, RULES_VERSION, runtime, self.versions)
        cache = None if self._is_in_memory else FindingsCache(setting)
        found, invalid = run_trials(self._problems, self._chosen, submit, cache, tell)
        self._chosen = list(found)
        for task_id, findings in found.items():
            self._problems.learn(task_id, findings)
            self._notes |= dict.fromkeys(findings.warnings)
            if "proof" in findings.settled[0]:
                reference = self._problems[task_id].reference
                self._reviews[task_id] = review_of(self._problems.row(task_id), reference, findings)
        if partly := sum(bool(review.left_out) for review in self._reviews.values()):
            problems = counted(partly, "problem")
            tell(f"Some tests of {problems} are left out; `redraft check` lists them.")
        for note in self._notes:
            tell(note)
        self._leave_out(invalid, is_all=not self._chosen)

    def forgo_feedback(self) -> None:
        self._problems.forgo_feedback()

    def spare_proved_references(self) -> None:
        self._problems.spares_references = True

    def reviews(self) -> dict[str, Review]:
        return self._reviews

    # These take the place of `prepare` and `try_problems`, where a service does the checks.

    @property
    def chosen(self) -> Sequence[str]:
        return self._chosen

    def place(self, task_id: str) -> Place:
        return self._problems.place(task_id)

    def row_to_send(self, task_id: str) -> tuple[TypedColumns, str]:
        """Returns a row, and its hash as a task by itself. Raises InputError if it cannot go."""
        return typed_columns(self._problems.row(task_id)), self._problems.hash_of([task_id])

    def reject(self, invalid: list[InvalidRow]) -> None:
        """Takes the chosen rows that have failed their trials elsewhere."""
        rejected = {row.task_id for row in invalid}
        self._chosen = [task_id for task_id in self._chosen if task_id not in rejected]
        self._leave_out(invalid, is_all=not self._chosen)

    def other_release(self, written: Collection[str]) -> tuple[set[str], str | None]:
        """Returns the ids of the rows that were skipped, whose answers are left out with them."""
        return {str(row.task_id) for row in self.skipped if row.task_id not in self.problems}, None

    def _leave_out(self, rows: list[InvalidRow], *, is_all: bool) -> None:
        """Skips invalid rows under --skip-invalid. Raises InvalidRows otherwise, or if all are."""
        if rows and (is_all or not self.choices.skip_invalid):
            raise InvalidRows(rows)
        self.skipped += rows
