"""What every back end offers."""

from typing import Protocol

from redraft.records import ModelInfo, Reply, Request

__all__ = ["Model", "ModelInfo"]


class Model(Protocol):
    """`generate` is called from many tasks at once, on one event loop, and may be cancelled.

    It raises SampleFault where one request cannot be had, and RunStopped where none can.
    """

    async def describe(self) -> ModelInfo:
        """Called first. Loads no weights and pays for nothing, so a finished run reopens fast."""

    async def generate(self, request: Request) -> Reply: ...

    async def close(self) -> None: ...
