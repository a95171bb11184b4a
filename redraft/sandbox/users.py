"""User ids for sandboxes."""

import itertools
import random

# Above the ids of people and services, and within the 65,536 that a rootless container maps.
_FIRST, _COUNT = 60_600, 4_900
_counter = itertools.count(random.SystemRandom().randrange(_COUNT))


def spare_uid() -> int:
    """The kernel counts processes by user, so a shared id would let one sandbox starve another."""
    return _FIRST + next(_counter) % _COUNT
