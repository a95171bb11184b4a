"""The records that make up a run's summary. Their fields are the keys of summary.json."""

from dataclasses import dataclass, field
from typing import Any

from redraft.report.json_form import INLINE, as_json

Metrics = dict[str, float]  # by name, such as pass@1. The first is the task's headline.
Interval = tuple[float, float]


@dataclass(frozen=True)
class SampleId:
    task_id: str
    sample: int


@dataclass(frozen=True)
class Gain:
    """What later attempts added to pass@1."""

    rate: float = field(metadata={"key": "pass@1"})
    interval: Interval
    p: float | None = None  # only where it can be negative
    within_noise: bool | None = None


@dataclass(frozen=True, kw_only=True)
class TotalUsage:
    """What some replies used. A total is None, and not merely smaller, if a part is unknown."""

    replies: int
    without_usage: int
    reasoning_tokens: int | None
    prompt_tokens: int | None
    completion_tokens: int | None
    tokens: int | None
    cached_tokens: int | None
    cost: float | None


@dataclass(frozen=True)
class Seals:
    """The passes that an answer could have forged."""

    unsealed_passes: int | None  # None if the run did not record it
    worth_a_look: list[SampleId]


@dataclass(frozen=True)
class GroupScore:
    problems: int
    metrics: Metrics
    intervals: dict[str, Interval] | None = None  # only a month has them


@dataclass(frozen=True)
class HintCounts:
    given: int
    held_code: int  # on the first try
    stripped: int  # code had to be cut from the hint that was used


@dataclass(frozen=True)
class CellCounts:
    count: int
    per_problem: float
    statuses: dict[str, int]


@dataclass(frozen=True)
class Repairs:
    failed: int
    fixed: int
    rate: float


@dataclass(frozen=True, kw_only=True)
class Changes:
    """What a round of refinement changed."""

    fixed: int  # in this round
    mrr: float  # the mean of 1 / (the first round that passed + 1), with 0 where none has
    resubmitted: int | None  # programs that were given again unchanged in this round
    gain: Gain  # over round 0
    repairs_by_first_failure: dict[str, Repairs]  # in all rounds so far
    tokens_per_fix: float | None
    special_cased: list[SampleId] | None = None  # only where feedback shows an input


@dataclass(frozen=True, kw_only=True)
class RoundSummary:
    """A task's results, with each sample's latest attempt up to this round."""

    round: int
    metrics: Metrics  # empty until an attempt is checked
    statuses: dict[str, int]
    intervals: dict[str, Interval]
    rules_versions: list[int]
    pending: int  # samples that wait for this round, or an earlier one
    still_failing: int
    usage: TotalUsage
    seals: Seals | None = field(default=None, metadata=INLINE)  # not for a task scored on text
    unpassable: int | None = None  # problems whose reference solution fails here
    groups: dict[str, GroupScore] | None = None
    months: dict[str, GroupScore] | None = None
    hint_usage: TotalUsage | None = None
    hints: HintCounts | None = None
    well_formed: float | None = None  # the share of this round's edits that could be applied
    cells: CellCounts | None = None
    fail_hidden_only: int | None = None
    changes: Changes | None = field(default=None, metadata=INLINE)  # once a later round has run
    evalplus_sanitizer_metrics: Metrics | None = None  # in round 0, where they differ

    @property
    def headline(self) -> str:
        """The name of the first metric, or nothing until an attempt is checked."""
        return next(iter(self.metrics), "")

    @property
    def tokens(self) -> int | None:
        """The tokens of its answers and hints together, or None if any are unknown."""
        hint_tokens = self.hint_usage.tokens if self.hint_usage else 0
        if self.usage.tokens is None or hint_tokens is None:
            return None
        return self.usage.tokens + hint_tokens

    @property
    def cost(self) -> float | None:
        """The cost of its answers and hints together, or None if any is unknown."""
        usages = [usage for usage in (self.usage, self.hint_usage) if usage and usage.replies]
        costs = [usage.cost for usage in usages]
        return None if None in costs else sum(filter(None, costs))

    @property
    def has_run(self) -> bool:
        """Whether it has a score of its own. One that no sample has reached yet has none."""
        return self.round == 0 or self.changes is not None


@dataclass(frozen=True)
class FirstDrafts:
    """The scores of the first code that a model wrote, before its cells told it anything."""

    metrics: Metrics = field(metadata={"key": "first_draft"})
    intervals: dict[str, Interval] = field(metadata={"key": "first_draft_intervals"})
    gain: Gain | None = field(default=None, metadata={"key": "gain_over_first_draft"})


@dataclass(frozen=True)
class Bounds:
    """What pass@1 on a whole task would be, if all of its other problems failed, or all passed."""

    lowest: float
    highest: float


@dataclass(frozen=True)
class Dates:
    first: str
    last: str


@dataclass(frozen=True, kw_only=True)
class TaskSummary:
    problems: int  # that have a checked attempt
    of: int  # problems in the whole task
    samples: int  # that have a checked attempt
    unfinished: int  # samples that wait for a reply or a check
    executed: bool  # else it is scored on text
    incomparable: str | None  # why its score cannot stand beside a published one
    rounds: list[RoundSummary]
    skipped: int | None = None  # rows that --skip-invalid left out
    invalid: list[str] | None = None  # the cause for each of them
    first_drafts: FirstDrafts | None = field(default=None, metadata=INLINE)  # with cells
    dates: Dates | None = None  # when its problems were published
    bounds: list[Bounds] | None = None  # for each round, where only a part of the task was judged

    @property
    def special_cased(self) -> list[str]:
        """The problem of each repair that singles out the input that it was shown."""
        changes = (round.changes for round in self.rounds if round.changes)
        return [sample.task_id for one in changes for sample in one.special_cased or ()]


@dataclass(frozen=True, kw_only=True)
class Generation:
    """How the model was asked."""

    model: str
    temperature: float
    feedback_tests: str
    history: str
    mode: str
    greedy: bool
    temperature_honoured: bool
    feedback: str
    first_attempts_given: bool
    limit_raised_to: int | None = None  # where the model turned out to think
    cells: int | None = None
    cell_style: str | None = None
    hint_model: str | None = None
    resample_temperature: float | None = None


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The settings that shape a score."""

    command: str
    tests: str
    extract: str
    as_harness: bool
    has_plus_tasks: bool
    chosen_by: str  # the tests that decide whether a sample goes on: all, visible or none
    stops_by_itself: bool | None = None  # its feedback mode may go on after a pass
    generation: Generation | None = field(default=None, metadata=INLINE)  # unknown for `score`
    rules_versions: list[int]
    sandboxes: list[str]  # more than one if the run was resumed elsewhere


class PartialWarning(str):
    """The warning that a task was run on only some of its problems."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    complete: bool
    protocol: Protocol
    tasks: dict[str, TaskSummary]
    left_out: dict[str, str]  # tasks that could not run, with the reason
    warnings: list[str]

    @property
    def is_refined(self) -> bool:
        return any(len(task.rounds) > 1 for task in self.tasks.values())

    def document(self) -> dict[str, Any]:
        """What summary.json holds, and `--json` prints."""
        document: dict[str, Any] = as_json(self)
        return document
