"""What every back end offers."""

from typing import Protocol

from redraft.records import Mode, Record, Reply, Request


class ModelInfo(Record):
    mode: Mode
    # What stands behind the name (a Hub commit, fingerprints of local files, the precision in
    # force). A run does not resume once any of these has changed.
    identity: dict[str, str] = {}
    # A reasoning model needs far more than a task's default. Used unless the user sets a limit.
    min_new_tokens: int = 0


class Model(Protocol):
    """`generate` is called from many tasks at once, on one event loop, and may be cancelled.

    It raises SampleFault where one request cannot be had, and RunStopped where none can.
    """

    async def describe(self) -> ModelInfo:
        """Called first. Loads no weights and pays for nothing, so a finished run reopens fast."""

    async def generate(self, request: Request) -> Reply: ...

    async def close(self) -> None: ...
