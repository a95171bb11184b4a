"""run.json, and a whole run as it stands in memory."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Literal

from redraft.records import (
    ANSWER,
    Attempt,
    Cell,
    DiscardedReply,
    Execution,
    Message,
    ModelInfo,
    Record,
    Role,
    SampleKey,
    Stop,
    StoredReply,
)

FORMAT = 1
Command = Literal["run", "score", "check"]


class TaskPlan(Record):
    """What the latest command that named a task asked of it."""

    data_hash: str
    of: int  # problems in the whole benchmark
    samples: dict[str, int]  # by task_id
    rounds: int
    max_new_tokens: int | None = None
    source: str | None = None  # the path of a user's own task
    executes: bool = True  # else it is scored on text
    incomparable: str | None = None  # why its score cannot stand beside a published one
    skipped: tuple[str, ...] = ()  # why each row was left out, under --skip-invalid
    has_leaderboard: bool = False  # a score on a part of it comes with bounds for the whole


class Invocation(Record):
    """One command that wrote the folder."""

    started: str
    changeable: dict[str, Any]  # the settings that a resumed run may change
    sandbox: str | None
    runtime: str | None  # the interpreter inside the sandbox
    versions: dict[str, str]
    idle: bool = False  # it has stored no verdict, and no output of a model's code


class Manifest(Record):
    """The content of run.json."""

    format: int = FORMAT
    command: Command
    settings: dict[str, Any]  # each by the name of its flag, spelt with `_`
    tasks: dict[str, TaskPlan]
    left_out: dict[str, str] = {}  # tasks of `harness-all` that could not run, with the reason
    demonstration: bool = False
    model: ModelInfo | None = None
    hint_settings: dict[str, Any] | None = None
    hint_model: ModelInfo | None = None
    may_raise: tuple[Role, ...] = ()  # whose token limit may be raised if the model thinks
    templates: dict[str, str] = {}  # the hash of each that it uses
    feedback_hash: str | None = None  # of the source of a user's own feedback class
    stops_by_itself: bool = False  # its feedback mode may go on after a pass
    sees_verdicts: bool = True  # else the task's tests had no say in the feedback, or in stopping
    few_shot: tuple[Message, ...] = ()  # the turns before each first prompt
    sandbox: str | None = None  # the latest that was used
    invocations: tuple[Invocation, ...] = ()
    cannot_resume: str | None = None  # why no further reply may be added to it
    describes_session: bool = True  # its first prompts with cells say what a session holds

    @property
    def sandboxes(self) -> list[str]:
        """Those that had a part in its results."""
        return sorted({one.sandbox for one in self.invocations if one.sandbox and not one.idle})

    @property
    def cells(self) -> int:
        """How many cells a model may run before each attempt."""
        return int(self.settings["cells"][0])

    @property
    def few_shot_hash(self) -> str:
        if not self.few_shot:
            return "none"
        texts = json.dumps([turn.content for turn in self.few_shot])
        return hashlib.sha256(texts.encode()).hexdigest()[:16]

    @property
    def visible_only(self) -> bool:
        """Whether feedback comes from the visible tests alone."""
        return bool(self.settings["feedback_tests"] == "visible")


@dataclass
class Run:
    """A run's records, each by its sample and round, and then by its role or its number."""

    manifest: Manifest
    replies: dict[tuple[SampleKey, int, Role], StoredReply] = field(default_factory=dict)
    attempts: dict[tuple[SampleKey, int], Attempt] = field(default_factory=dict)
    cells: dict[tuple[SampleKey, int, int], Cell] = field(default_factory=dict)
    executions: dict[tuple[SampleKey, int, str], Execution] = field(default_factory=dict)
    stops: dict[tuple[SampleKey, int], Stop] = field(default_factory=dict)
    discarded: list[DiscardedReply] = field(default_factory=list)

    @property
    def cut_off(self) -> int:
        """How many replies, other than hints, were asked for again with room to think."""
        return sum(role.is_cut_off and not role.is_hint for _, _, role in self.replies)

    def steps(self, key: SampleKey, round: int) -> list[tuple[StoredReply, list[Cell]]]:
        """The replies that asked for cells before an attempt, each with those that have run."""
        steps: list[tuple[StoredReply, list[Cell]]] = []
        while reply := self.replies.get((key, round, Role.cell(len(steps)))):
            slots = ((key, round, number) for number in range(self.manifest.cells))
            cells = filter(None, map(self.cells.get, slots))
            steps.append((reply, [cell for cell in cells if cell.step == reply.step]))
        return steps

    def keys(self, task: str) -> list[SampleKey]:
        """The planned samples of a task."""
        counts = self.manifest.tasks[task].samples
        return [SampleKey(task, id, n) for id, count in counts.items() for n in range(count)]

    def history(self, key: SampleKey) -> tuple[list[Attempt], bool]:
        """A sample's attempts within the plan, and whether it needs no more."""
        attempts: list[Attempt] = []
        for round in range(self.manifest.tasks[key.task].rounds + 1):
            if (key, round) not in self.attempts:
                return attempts, False
            attempts.append(self.attempts[key, round])
            if not self.goes_on(attempts[-1]):
                break
        return attempts, True

    def goes_on(self, attempt: Attempt) -> bool:
        """Whether a round follows the attempt. A recorded sample ends where its file does."""
        key = attempt.key
        if self.manifest.command == "score":
            return not attempt.passed and (key, attempt.round + 1, ANSWER) in self.replies
        if (key, attempt.round + 1) in self.stops:
            return False
        if self.manifest.stops_by_itself:
            return not attempt.was_turned_away
        return attempt.shown_failure(self.manifest.visible_only) is not None
