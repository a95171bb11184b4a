"""What a model that is asked in batches and the run that it serves need of each other."""

from collections.abc import Collection
from typing import Protocol, runtime_checkable

from redraft.records import Record, Reply, Request

MAX_REQUESTS = 50_000  # in one batch
PRICE_FACTOR = 0.5


class SentLine(Record):
    """One request in a batch."""

    id: str
    request: str  # a hash of all that shapes its reply, but for the token limit
    max_new_tokens: int  # as the run asked, before any adaptation
    fields: tuple[str, ...]  # the names in its body
    adaptations: tuple[str, ...]


class SentBatch(Record):
    """A line of batches.jsonl. It is written before the batch is made, and again with its id."""

    address: str
    model: str
    route: str
    file_id: str
    uploaded_at: int  # by the service's clock
    id: str | None = None
    lines: tuple[SentLine, ...] = ()


class BatchRun(Protocol):
    """A run, as its batches see it."""

    def where(self, batch: SentBatch) -> str:
        """The file in which a batch of an earlier command is recorded."""

    def sent_batches(self) -> list[SentBatch]:
        """Those of earlier commands, oldest first."""

    def used_lines(self) -> Collection[str]:
        """The ids of the lines whose replies it has stored."""

    def record(self, batch: SentBatch) -> None:
        """Returns once the batch is on disk."""

    async def until_all_wait(self) -> None:
        """Returns once no sample can go on without a reply. Raises RunStopped if none may."""

    def show(self, model: str, state: str | None) -> None:
        """Shows the state of a model's batch, or None once it has ended."""


@runtime_checkable
class BatchingModel(Protocol):
    """A back end whose requests can outlive the command that sent them."""

    def serve(self, run: BatchRun) -> None:
        """Names the run that the next requests belong to."""

    def was_sent(self, request: Request) -> bool:
        """Whether a batch of an earlier command holds the request."""

    async def collect(self, request: Request) -> Reply | None:
        """Waits for that batch, and gives its reply. None if the request must be sent again."""
