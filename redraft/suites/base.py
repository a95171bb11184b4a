"""What every suite offers."""

from typing import Protocol

from redraft.records import Answer, Verdict
from redraft.sandbox.base import Sandbox


class Suite(Protocol):
    """Holds all that a check needs, so that it can be sent to another machine."""

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        """Blocks. Runs the visible tests first, so that a hidden failure means they passed."""
