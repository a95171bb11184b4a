"""The records that pass between the parts, and that a run folder stores."""

import base64
import hashlib
from collections.abc import Hashable, Iterable
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_serializer
from pydantic_core import core_schema

Mode = Literal["chat", "base"]
Finish = Literal["stop", "length", "refused", "context_overflow"]
# Of broken serving.
Symptom = Literal["only_thoughts", "byte_markers", "empty", "echo", "repeated"]
CellStyle = Literal["tool", "tags", "fence"]
CellStatus = Literal["ok", "error", "timeout", "out_of_memory", "exited", "crashed", "not_run"]
Lost = Literal["variables", "everything"]  # what of its session a cell took with it
# What counts where a model runs cells: its session or its reply, a whole program that may use the
# session, the reply's code alone, the reply's words, or a project's files.
Judged = Literal["session", "program", "code", "statement", "files"]
# A script of asserts, or pairs of a program's input and what it should print.
GivenTests = str | tuple[tuple[str, str], ...]
# Raise it in any release that can give a reply another verdict.
RULES_VERSION = 3
# OpenAI's advice for a first try: thoughts are paid for even when they leave no room to answer.
THINKING_TOKENS = 25_000
MAX_REPLY_CHARACTERS = 1_000_000  # of a reply that a user hands in


class Role(str):
    """What a reply was asked for. Its text is stored, and goes into the seed of its request.

    The texts are `answer`, `description`, `hint`, `hint-2`, ..., `cell-0`, `cell-1`, ... and
    `ask-DIGEST`. Any ends in `-cut-off` if the reply was asked for again, with room to think.
    """

    __slots__ = ()
    _TEXT = r"^(answer|description|hint(-\d+)?|cell-\d+|ask-[0-9a-f]+)(-cut-off)?$"

    @classmethod
    def hint(cls, number: int = 1) -> Self:
        """The role of that try for a hint, counted from 1."""
        return cls("hint" if number == 1 else f"hint-{number}")

    @classmethod
    def cell(cls, step: int) -> Self:
        """The role of a round's reply that asks for cells, counted from 0."""
        return cls(f"cell-{step}")

    @classmethod
    def ask(cls, digest: str) -> Self:
        """The role of the reply to a feedback mode's own chat, which has that hash."""
        return cls(f"ask-{digest}")

    @property
    def is_ask(self) -> bool:
        return self.startswith("ask")

    @property
    def is_hint(self) -> bool:
        return self.startswith("hint")

    @property
    def is_cut_off(self) -> bool:
        return self.endswith("-cut-off")

    def cut_off(self) -> Self:
        """The role under which a reply is kept once it has been asked for again."""
        return type(self)(f"{self}-cut-off")

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        text = core_schema.str_schema(pattern=cls._TEXT)
        return core_schema.no_info_after_validator_function(cls, text)


ANSWER = Role("answer")
HINT = Role.hint()
DESCRIPTION = Role("description")  # HumanEvalExplain's first step


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def updated(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class ToolCall(Record):
    """A call of the Python tool, as the model wrote it."""

    id: str
    name: str
    arguments: str


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_call: ToolCall | None = None  # the call that a tool's message answers
    tool_calls: tuple[ToolCall, ...] = ()  # an assistant's calls of the request's tools
    opaque: str | None = None  # the reply's
    pictures: tuple[str, ...] = ()  # of a user's message, as data URLs


class Request(Record):
    prompt: str | tuple[Message, ...]  # text to continue, byte for byte, or a chat
    max_new_tokens: int
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0  # 0 is no limit
    max_length: int | None = None  # of prompt plus reply, where the back end can count tokens
    seed: int = 0
    stop: tuple[str, ...] = ()  # only with a text prompt
    tools: tuple[dict[str, Any], ...] = ()  # functions on offer, as OpenAI's chat API takes them
    # What it is for, as in replies.jsonl. No back end sends these.
    task: str = ""
    task_id: str = ""
    sample: int = 0
    round: int = 0
    role: Role = ANSWER


class Usage(Record):
    prompt_tokens: int
    completion_tokens: int  # thoughts included
    reasoning_tokens: int | None = None
    cached_tokens: int | None = None  # of the prompt's
    cache_write_tokens: int | None = None  # of the prompt's others


class Reply(Record):
    text: str  # the answer alone: no thoughts, stop string or end token
    finish: Finish = "stop"
    reasoning: str | None = None  # stored, but neither graded nor sent back
    # Every call, where the request had tools. `text` is then the words alone.
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage | None = None  # None is unknown, not zero
    model: str | None = None  # this and the next three: as the service reported them
    provider: str | None = None
    fingerprint: str | None = None
    finish_reason: str | None = None
    temperature_honoured: bool = True  # false where the service refused or ignores it
    adaptations: tuple[str, ...] = ()  # each change made to the request to get it accepted
    opaque: str | None = None  # JSON that the service wants back in later turns
    batch_line: str | None = None  # its `custom_id`, if it came in a batch

    @property
    def billed(self) -> bool:
        """A prompt that was turned away for its length costs nothing."""
        return self.usage is not None or self.finish != "context_overflow"

    @property
    def has_thoughts(self) -> bool:
        return bool(self.reasoning or (self.usage and self.usage.reasoning_tokens))

    def as_message(self) -> Message:
        # Several services refuse an assistant's turn that is empty.
        words = self.text if self.tool_calls else self.text or "..."
        return Message(
            role="assistant", content=words, tool_calls=self.tool_calls, opaque=self.opaque
        )


class Turn(NamedTuple):
    """A reply, and what the model was told next."""

    reply: Reply
    feedback: str
    earlier_results: tuple[str, ...] = ()  # of its `tool_calls`; `feedback` answers the last
    pictures: tuple[str, ...] = ()  # that its cells drew, as data URLs

    def messages(self) -> list[Message]:
        """The reply, and then the feedback: as the results of its calls, if it made any."""
        messages = [self.reply.as_message()]
        if not self.reply.tool_calls:
            return [*messages, Message(role="user", content=self.feedback, pictures=self.pictures)]
        results = (*self.earlier_results, self.feedback)
        for call, result in zip(self.reply.tool_calls, results, strict=True):
            messages.append(Message(role="tool", content=result, tool_call=call))
        if self.pictures:  # a tool's message can hold only text
            messages.append(Message(role="user", content="", pictures=self.pictures))
        return messages


class ModelInfo(Record):
    mode: Mode
    # What stands behind the name (a Hub commit, fingerprints of local files, the precision in
    # force). A run does not resume once any of these has changed.
    identity: dict[str, str] = {}
    # A reasoning model needs far more than a task's default. Used unless the user sets a limit.
    min_new_tokens: int = 0
    room_to_think: int = THINKING_TOKENS  # the same, once its replies have shown that it thinks
    takes_tools: bool = True  # false where a chat template has no place for them


class Status(StrEnum):
    PASSED = "passed"
    WRONG_ANSWER = "wrong_answer"
    EXCEPTION = "exception"
    BUILD_ERROR = "build_error"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out_of_memory"
    NO_CODE = "no_code"
    BAD_EDIT = "bad_edit"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    CONTEXT_OVERFLOW = "context_overflow"
    NOT_EXECUTED = "not_executed"


class Frame(Record):
    """One line of the candidate's own code in a traceback."""

    line: int
    function: str
    source: str


class Failure(Record):
    """Why a program failed. Every text is already short enough to show to a model."""

    status: Status
    hidden: bool = False  # found by a hidden test, after every visible one had passed
    withheld: bool = False  # never shown: it would give the answer away, or cannot be mended
    during_tests: bool = False  # the tests had begun, though which one failed is not known
    test: str | None = None  # the failing assertion, or the name of a test
    input: str | None = None  # the call, or the standard input
    expected: str | None = None
    actual: str | None = None
    difference: str | None = None  # where two long values first part
    error: str | None = None
    traceback: tuple[Frame, ...] = ()
    visible_part: "Failure | None" = None  # the same, without what hidden tests found besides

    def in_brief(self) -> str:
        details = self.model_dump(include={"test", "input", "expected", "actual", "error"})
        said = (f"{name} {' '.join(text.split())[:400]}" for name, text in details.items() if text)
        return "; ".join([self.status, *said])


class CellCode(Record):
    """A cell that has run, with all that is needed to run it again."""

    code: str
    lines: int | None = None  # if a limit stopped it, how many had run; only those run again
    lost: Lost | None = None


class Replay(Record):
    """How a check rebuilds a session."""

    cells: tuple[CellCode, ...]
    seconds: float  # that each may take
    import_from: tuple[str, ...] = (".",)
    before: str = ""  # the prompt's code
    after: str = ""  # the last reply's
    entry_point: str = ""


class Answer(Record):
    """What a reply gives to be judged: code or a statement, or else changed files."""

    code: str = ""  # empty where the reply holds none, and for edits
    statements: tuple[str, ...] = ()  # each that a reply gives to a question; `code` joins them
    files: dict[str, str | None] = {}  # those that edits have changed, or deleted, by their paths
    patch: str = ""  # the same changes as a diff: those of all rounds so far
    failure: Failure | None = None  # why the reply's edits were not made
    session: Replay | None = None  # it is run in place of `code`, which then only lists its cells

    @property
    def text(self) -> str:
        """The answer as an attempt stores it and as people see it: the patch, or the code."""
        return self.patch or self.code

    @property
    def is_empty(self) -> bool:
        return not (self.code.strip() or self.files)


class Measures(Record):
    """What a task's metric needs besides pass or fail. Only what a suite has set is stored."""

    # A text beside its reference.
    exact: bool = False
    score: float | None = None  # from 0 to 1
    # The counts behind corpus BLEU, which gives no score to a single text.
    matches: tuple[int, ...] = ()  # for each length of n-gram, those that the reference has too
    totals: tuple[int, ...] = ()  # for each length of n-gram, all of the text's
    length: int = 0
    reference_length: int = 0
    # APPS: the share of the cases that passed, and that passed with the words in any order.
    share: float = 0.0
    lenient: float = 0.0
    # Mercury: the run time, and its place from the slowest known solution (0) to the fastest (1).
    seconds: float | None = None
    beyond: float = 0.0
    # BigCodeBench: the verdict without calibration, and the error of each test that failed.
    plain_passed: bool = False
    failed_tests: dict[str, str] = {}
    # PAL: the number that the program returned. It is set to None if that was no number.
    answer: float | None = None

    @property
    def returned(self) -> bool:
        """Whether a PAL program returned anything, be it a number or not."""
        return "answer" in self.model_fields_set

    @model_serializer
    def _only_what_was_set(self) -> dict[str, Any]:
        were_set = self.model_fields_set
        return {name: value for name, value in vars(self).items() if name in were_set}


class Verdict(Record):
    failure: Failure | None = None
    base_passed: bool | None = None  # None where a task has no base tests
    # For partial credit, whether each test has passed. A key that is text is the test's name.
    tests: dict[Hashable, bool] | None = None
    regressed: bool = False  # edits have broken a test that passed without them
    sealed: bool = False  # the answer's process held no test and no expected value
    executed: bool = True  # a text is measured, and neither passes nor fails
    measures: Measures = Field(default_factory=Measures)

    @property
    def passed(self) -> bool:
        return self.executed and self.failure is None

    @property
    def score(self) -> float:
        """Returns 1 for a pass, and else the share of the counted tests that have passed."""
        if self.passed:
            return 1.0
        if self.regressed or not self.tests:
            return 0.0
        # A failure outside the tests, such as a file that does not load, costs as much as one.
        return min(sum(self.tests.values()), len(self.tests) - 1) / len(self.tests)


class Labels(Record):
    """What a summary must know of a problem, so that a run folder is enough to make one."""

    groups: tuple[str, ...] = ()  # scores are also given for each
    cluster: str | None = None  # variants of one problem are not independent evidence
    same_as: str | None = None  # an earlier problem that is a copy of this one
    baseline: bool = False  # only there for the others to be measured against
    unpassable: bool = False  # not even its reference passes here
    edits: bool = False  # its answers are patches
    question: bool = False  # its answers are stated, and are not code
    date: str | None = None  # when it was published, as 2024-08-31


class SampleKey(NamedTuple):
    task: str
    task_id: str
    sample: int


class Keyed(Record):
    task: str
    task_id: str
    sample: int
    round: int

    @property
    def key(self) -> SampleKey:
        return SampleKey(self.task, self.task_id, self.sample)


class HintNote(Record):
    """How a hint came about."""

    tries: int
    held_code: bool  # on the first try
    stripped: bool  # code had to be cut from the hint that was used


class Cell(Keyed):
    """A line of cells.jsonl."""

    cell: int  # from 0 in each round
    code: str
    output: str
    status: CellStatus
    step: int  # of the reply that asked for it
    lines: int | None = None  # how many of them ran to their end, where that is known
    lost: Lost | None = None
    changed: tuple[int, ...] = ()  # earlier cells, from 1, whose output differed when run again
    pictures: tuple[str, ...] = ()  # the paths, in the run folder, of those that it drew
    pngs: tuple[bytes, ...] = Field((), exclude=True)  # their contents
    # For edits: the patch to which the files were set before it ran, and the one that it left.
    given: str | None = None
    patch: str | None = None


def picture_path(png: bytes) -> str:
    return f"pictures/{hashlib.sha256(png).hexdigest()[:24]}.png"


def data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def codes_of(cells: Iterable[Cell]) -> tuple[CellCode, ...]:
    """Returns the cells that ran. What a limit stopped is not to be run again."""
    codes = []
    for cell in cells:
        was_stopped = cell.status in ("timeout", "out_of_memory")
        lines = (cell.lines or 0) if was_stopped else None
        if cell.status != "not_run":
            codes.append(CellCode(code=cell.code, lines=lines, lost=cell.lost))
    return tuple(codes)


class Ran(Record):
    """How a feedback mode's code ran."""

    status: CellStatus
    output: str = ""  # what it printed, with any traceback
    failure: Failure | None = None  # on the mode's own tests, where it gave some

    @property
    def ok(self) -> bool:
        return self.status == "ok"


class Execution(Keyed):
    """A line of executions.jsonl. Its round is the one that the feedback leads to."""

    digest: str  # of the call
    code: str
    tests: GivenTests | None
    result: Ran


class Stop(Keyed):
    """A line of stops.jsonl: the feedback mode has ended the sample before this round."""


class DiscardedReply(Keyed):
    """A line of discarded.jsonl: a reply that may have been billed, but was asked for again."""

    is_hint: bool
    usage: Usage | None = None  # None if it never arrived
    cost: float | None = None
    batch_line: str | None = None


class Submission(Record):
    """All that the answer is read from, where a model could run cells."""

    text: str
    cells: tuple[CellCode, ...]  # of the session, in every round so far
    patches: tuple[str, ...] = ()  # for edits, the files as each of this round's cells left them
    seconds: float = 30.0  # that a cell could take
    import_from: tuple[str, ...] = (".",)


class StoredReply(Reply, Keyed):
    """A line of replies.jsonl."""

    role: Role = ANSWER
    prompt: str | None = None  # the first; left out of a later sample that has that of sample 0
    statement: str | None = None  # the problem, on sample 0 of answers that were made elsewhere
    feedback: str | None = None  # what the model had been told
    hint: HintNote | None = None
    cost: float | None = None  # None without prices or usage
    usage_ceiling: Usage | None = None  # what a budget is charged where usage is unknown
    continues_prompt: bool = False  # the text is a completion, not a whole answer
    is_patch: bool = False  # the text is applied as it is, whatever --extract says
    imported: bool = False  # made and paid for outside this run
    rules_version: int | None = None  # of the verdict that led to it
    step: int = 0  # how many replies of this round asked for cells before it
    invented: str | None = None  # a made-up observation, cut from `text`
    builds_on: str = ""  # for edits, the patch that the last attempt left
    submission: Submission | None = None
    lacked_answer: bool = False  # it ran no cell, and the model was asked for its code
    lacked_room: bool = False  # it was cut off at a limit that may be raised
    symptom: Symptom | None = None


class SanitizerVerdict(Record):
    passed: bool
    base_passed: bool | None


class FirstDraft(Record):
    """The fields of an attempt, as they would be for the first code that the model wrote."""

    code: str
    status: Status
    base_passed: bool | None
    measures: Measures


class Attempt(Keyed):
    """A line of attempts.jsonl."""

    reply: str
    code: str
    status: Status
    feedback: str | None = None
    base_passed: bool | None = None
    sealed: bool | None = None  # None where that is not known
    failure: Failure | None = None
    sanitizer: SanitizerVerdict | None = None  # the same reply under `--extract evalplus`
    first_draft: FirstDraft | None = None  # in round 0 of a run with cells
    measures: Measures = Field(default_factory=Measures)
    labels: Labels = Labels()
    usual_words: tuple[str, ...] = ()  # that would make a pass worth a look in another project
    rules_version: int = RULES_VERSION
    credit: float | None = Field(None, exclude=True)  # partial credit, where that was asked for

    @property
    def passed(self) -> bool:
        return self.status == "passed"  # a member of an enum is slow to look up

    @property
    def family(self) -> str:
        """The name that the variants and the copies of its problem have in common."""
        return self.labels.cluster or self.labels.same_as or self.task_id

    @property
    def was_turned_away(self) -> bool:
        """Whether the service gave no answer, which ends the sample."""
        return self.status in (Status.REFUSED, Status.CONTEXT_OVERFLOW)

    def shown_failure(self, visible_only: bool) -> Failure | None:
        """The failure that feedback may use. None ends the sample."""
        if self.failure is None or self.was_turned_away:
            return None
        is_secret = self.failure.withheld or (visible_only and self.failure.hidden)
        if is_secret or self.labels.unpassable:
            return None
        return (self.failure.visible_part if visible_only else None) or self.failure
