"""How long to wait before a service is tried again."""

import random
from collections.abc import Iterator

TRIES_OF_A_NEW_ADDRESS = 3
_FIRST_WAIT = 0.2
_GROWTH = 1.5  # doubling leaves a whole run waiting on its one unluckiest request
_MAX_WAIT = 20.0


def pauses() -> Iterator[float]:
    """Yields growing pauses without end. Each is partly random, so that clients drift apart."""
    longest = _FIRST_WAIT
    while True:
        yield longest * random.uniform(0.5, 1)
        longest = min(_GROWTH * longest, _MAX_WAIT)
