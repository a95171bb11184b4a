"""A run's records in memory, as the loop reads and adds to them."""

from redraft.manifest import Run
from redraft.records import (
    Attempt,
    Cell,
    DiscardedReply,
    Execution,
    Role,
    SampleKey,
    Stop,
    StoredReply,
)


class RunInMemory:
    """The store of an episode. A `RunFolder` also writes each record to disk."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def reply(self, key: SampleKey, round: int, role: Role) -> StoredReply | None:
        return self.run.replies.get((key, round, role))

    def attempt(self, key: SampleKey, round: int) -> Attempt | None:
        return self.run.attempts.get((key, round))

    def cell(self, key: SampleKey, round: int, number: int) -> Cell | None:
        return self.run.cells.get((key, round, number))

    def goes_on(self, attempt: Attempt) -> bool:
        return self.run.goes_on(attempt)

    def execution(self, key: SampleKey, round: int, digest: str) -> Execution | None:
        return self.run.executions.get((key, round, digest))

    async def add_reply(self, reply: StoredReply) -> None:
        self.run.replies[reply.key, reply.round, reply.role] = reply

    def add_discarded(self, reply: DiscardedReply) -> None:
        self.run.discarded.append(reply)

    def add_attempt(self, attempt: Attempt) -> None:
        self.run.attempts[attempt.key, attempt.round] = attempt

    def add_cell(self, cell: Cell) -> None:
        self.run.cells[cell.key, cell.round, cell.cell] = cell

    def add_execution(self, execution: Execution) -> None:
        self.run.executions[execution.key, execution.round, execution.digest] = execution

    def add_stop(self, key: SampleKey, round: int) -> None:
        self.run.stops[key, round] = Stop(**key._asdict(), round=round)

    def require_room(self, size: int) -> None:
        """There is no disk to fill."""
