"""What the loop needs of a run folder, which is its only state."""

from typing import Protocol

from redraft.records import Attempt, SampleKey, StoredReply


class Ledger(Protocol):
    def reply(self, key: SampleKey, round: int, role: str) -> StoredReply | None: ...

    def attempt(self, key: SampleKey, round: int) -> Attempt | None: ...

    async def add_reply(self, reply: StoredReply) -> None:
        """Returns once the reply is on disk."""

    def add_attempt(self, attempt: Attempt) -> None: ...

    def require_room(self, size: int) -> None:
        """Raises RunStopped unless that many more bytes would fit."""
