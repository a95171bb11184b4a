"""How a back end tells its caller of a reply that may have been billed, but could not be used."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from redraft.records import Usage

# Takes what was billed, if that is known, and the reply's line of a batch.
Listener = Callable[[Usage | None, str | None], None]

# Requests run side by side, each in a task of its own, and each has its own listener.
_listener: ContextVar[Listener] = ContextVar("listener")


@contextmanager
def listening_for_discarded(listener: Listener) -> Iterator[None]:
    """Tells `listener` of the replies that are discarded within the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_discarded(usage: Usage | None, batch_line: str | None) -> None:
    """Raises RunStopped if the budget allows no further try."""
    if listener := _listener.get(None):
        listener(usage, batch_line)
