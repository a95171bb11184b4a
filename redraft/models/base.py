"""What every back end offers."""

from typing import Protocol

from redraft.records import ModelInfo, Reply, Request


class Model(Protocol):
    """A back end, which turns requests into replies."""

    async def describe(self) -> ModelInfo:
        """Says what the model is. It is called first.

        It loads no weights and pays for nothing, so that a finished run reopens fast.
        """

    async def generate(self, request: Request) -> Reply:
        """Answers a request. It is called from many tasks at once, and may be cancelled.

        It raises SampleFault where this reply cannot be had, and RunStopped where none can.
        """

    async def close(self) -> None: ...
