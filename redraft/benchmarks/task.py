"""A task: the name of a benchmark and how to load it. Listing tasks imports nothing heavy."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from os.path import exists
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from redraft.data.files import DataFile
from redraft.errors import InputError
from redraft.options import Tag, comma_separated, fixed, free
from redraft.runtimes.dependencies import Dependency

OWN_LOADER = "redraft.taskfiles.benchmark:OwnTasks"
Tests = Literal["base", "plus"]
EditFormat = Literal["whole", "diff", "search-replace"]
Summarizer = Callable[..., dict[str, float]]  # from attempts by problem to rates, headline first
_TASKS_RULE = Tag.RULE | Tag.FOR_SOME_TASKS


def _column_pairs(value: object) -> object:
    """Returns the pairs of --columns, which a config file may give as a mapping."""
    if isinstance(value, dict):
        return [f"{ours}={theirs or ''}" for ours, theirs in value.items()]
    return comma_separated(value)


def _three_tokens(value: object) -> object:
    tokens = value.split(",") if isinstance(value, str) else value
    if isinstance(tokens, list | tuple) and len(tokens) not in (0, 3):
        raise ValueError("should be three tokens, separated by commas")
    return tokens


@dataclass(frozen=True)
class Choices:
    """The settings that shape a task."""

    tests: Tests = fixed(
        "plus", "which suite of a plus task is run; plus includes base", _TASKS_RULE
    )
    # The defaults of this and the next are EvalPlus's, since its 0.3.1.
    min_time_limit: float = fixed(
        4.0, "CPU seconds that any test of a plus task may take", _TASKS_RULE, gt=0, le=3600
    )
    gt_time_limit_factor: float = fixed(
        4.0, "or so many times the reference's time", _TASKS_RULE, gt=0, le=1000
    )
    columns: tuple[str, ...] = free(
        (),
        "which of your data's columns are ours, as prompt=question,test=test_list",
        Tag.RULE,
        parse=_column_pairs,
    )
    skip_invalid: bool = free(
        False, "leave out the rows of your data that cannot be judged", _TASKS_RULE
    )
    edit_format: EditFormat = fixed(
        "search-replace", "the form in which edits are asked for", Tag.FOR_SOME_TASKS
    )
    as_harness: bool = fixed(
        False, "the BigCode harness's rows, stops and post-processing alone", Tag.RULE
    )
    prompt_style: str | None = fixed(
        None, "the layout of a raw prompt, where a task has several", _TASKS_RULE
    )
    instruction_tokens: tuple[str, ...] = fixed(
        (),
        "for instruct-humaneval in base mode: USER,END,ASSISTANT",
        _TASKS_RULE,
        parse=_three_tokens,
    )
    descriptions: Path | None = free(
        None, "for humanevalexplainsynthesize: its first step's file", _TASKS_RULE
    )

    model: str | None = None  # some layouts of a raw prompt depend on it
    has_cells: bool = False  # the model can look for a fault by itself, in every arm
    timeout: float | None = None  # a checker's, for a user's rows that state none


class Task(NamedTuple):
    """What is known of a benchmark before it is loaded."""

    name: str
    problems: int  # how many it has
    loader: str  # "module:callable", called with this row and the user's choices
    data: DataFile | None = None  # None if it is bundled
    more_data: tuple[DataFile, ...] = ()
    needs: tuple[Dependency, ...] = ()  # what `redraft setup` installs for it
    variant: tuple[str, ...] = ()  # tells the tasks of one loader apart
    pool: str | None = None  # shared by tasks that have problems in common
    language: str = "python"
    metric: str = "pass@k"  # as `redraft tasks` shows it
    summarizer: str = "redraft.benchmarks.metrics:pass_rates"  # "module:function", a Summarizer
    executes: bool = True  # else it is scored on text, in one round, with no sandbox
    in_harness: bool = True  # the BigCode harness has it, so `harness-all` runs it
    source: str | None = None  # the path of a user's own task
    broken: str | None = None  # why the package that adds it cannot be loaded
    attachments: str | None = None  # "module:function", which lists the files that its rows name
    has_projects: bool = False  # what each needs is known only from its files
    hides_tests: bool = False  # unless the user says otherwise, only visible tests give feedback

    @property
    def refines(self) -> bool:
        """Whether it can have rounds of feedback. A task that is scored on text has none."""
        return self.executes

    @property
    def files(self) -> tuple[DataFile, ...]:
        return (self.data, *self.more_data) if self.data else self.more_data

    def fetch_attachments(self) -> None:
        """Downloads the files that its rows name, which a run fetches only as it needs them."""
        for file in resolve_name(self.attachments)(self) if self.attachments else ():
            file.fetch()

    def load(self, choices: Choices | None = None) -> Any:
        """Gives the `Benchmark`, whose module is imported only now."""
        if self.broken:
            raise InputError(f"{self.name}: {self.broken}")
        benchmark = resolve_name(self.loader)(self, choices or Choices())
        if not benchmark.problems:
            raise InputError(f"the data of {self.name} holds no problems")
        if hasattr(benchmark, "extract"):  # a package's benchmark may have this method
            from redraft.benchmarks.plugins import use_own_extraction

            use_own_extraction(benchmark)
        return benchmark

    def described(self, choices: Choices | None = None) -> "Task":
        """The task with its size, languages and needs. A user's file must be read for those."""
        if self.loader != OWN_LOADER:
            return self
        task: Task = self.load(choices).described()
        return task

    def missing(
        self, ask: Callable[[Dependency], str | None] = methodcaller("missing")
    ) -> str | None:
        """What it lacks on this machine, found without running anything.

        `ask` says what a dependency lacks. A caller with many tasks can cache it.
        """
        for cause in (self.broken, *map(ask, self.needs)):
            if cause:
                return f"{cause}: `redraft setup {self.source or self.name}`"
        if self.has_projects:
            return f"`redraft setup {self.name}` finds what its projects need"
        if not all(exists(file.path) for file in self.files):
            return "downloads on first use"
        return None

    @property
    def summarize(self) -> Summarizer:
        """The function that gives its metrics."""
        summarizer: Summarizer = resolve_name(self.summarizer)
        return summarizer
