"""Parses untrusted source quietly, from any thread, without raising."""

import ast
import re
import threading
import warnings

_FILENAME = "<reply>"
_SILENCE = ("ignore", None, Warning, re.compile(_FILENAME), 0)
# Python 3.11 shares the tree builder's depth counter between threads.
_PARSER = threading.Lock()


def parse(source: str) -> ast.Module | None:
    """Returns None for anything that Python cannot parse."""
    with _PARSER:
        # catch_warnings would swap every thread's filters. This one matches only our file name.
        if _SILENCE not in warnings.filters[:1]:
            warnings.filterwarnings("ignore", module=_FILENAME)
        try:
            try:
                return ast.parse(source, _FILENAME)
            except SystemError:  # a thread that does not take our lock moved that counter
                return ast.parse(source, _FILENAME)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
