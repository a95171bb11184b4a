"""Turns what a machine-learning library raises into one line for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from redraft.errors import InputError, RedraftError, RunStopped


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:400] or type(error).__name__


def is_out_of_memory(error: BaseException) -> bool:
    # torch's CPU allocator raises a plain RuntimeError.
    text = str(error).lower()
    return isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turns whatever a library raises while it loads `name` into one line."""
    try:
        yield
    except RedraftError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{name} comes with code of its own: read it, then pass --trust-remote-code"
            ) from error
        is_input = isinstance(error, ValueError | TypeError | ImportError)
        kind = InputError if is_input else RunStopped
        raise kind(f"cannot load {name}: {one_line(error)}") from error
