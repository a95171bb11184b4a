"""How far tests are kept from an answer's reach. docs/sealing.md describes the three degrees."""

from dataclasses import replace
from typing import Any, Literal

from redraft.suites.base import Suite

Protection = Literal["sealed", "guarded", "none"]


def unprotected(suite: Any) -> Suite:
    """Returns the suite with no seal and no guard, as the BigCode harness would run its tests."""
    plain: Suite = replace(suite, protection="none") if hasattr(suite, "protection") else suite
    return plain
