"""What the loop needs of a run folder, which is its only state."""

from typing import Protocol

from redraft.records import Attempt, Cell, DiscardedReply, Execution, Role, SampleKey, StoredReply


class RunStore(Protocol):
    def reply(self, key: SampleKey, round: int, role: Role) -> StoredReply | None: ...

    def attempt(self, key: SampleKey, round: int) -> Attempt | None: ...

    def cell(self, key: SampleKey, round: int, number: int) -> Cell | None: ...

    def execution(self, key: SampleKey, round: int, digest: str) -> Execution | None: ...

    def goes_on(self, attempt: Attempt) -> bool:
        """Whether another attempt may follow this one."""

    def add_execution(self, execution: Execution) -> None: ...

    def add_stop(self, key: SampleKey, round: int) -> None:
        """Records that the feedback mode has ended the sample before that round."""

    def add_cell(self, cell: Cell) -> None: ...

    async def add_reply(self, reply: StoredReply) -> None:
        """Returns once the reply is on disk."""

    def add_discarded(self, reply: DiscardedReply) -> None: ...

    def add_attempt(self, attempt: Attempt) -> None: ...

    def require_room(self, size: int) -> None:
        """Raises RunStopped unless that many more bytes would fit."""
