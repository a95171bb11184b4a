"""One problem's base and plus inputs, judged against what its reference gives."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from redraft.records import Answer, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.plus.expected import Inputs
from redraft.suites.plus.judge import QUICK_BYTES, first_failure
from redraft.suites.plus.oracles import Oracle

_LARGE_NUMBER = re.compile(rb"\[\d{6,}[],]")


@dataclass(frozen=True)
class PlusSuite:
    task_id: str
    entry_point: str
    reference: str | None
    row: bytes  # parsed inputs are large, and needed only to compute expected outputs
    columns: tuple[str, ...]  # of the inputs that are run
    atol: float
    oracle: Oracle
    restore_inputs: Callable[[str, list[Any]], list[Any]]

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        for column in self.columns:
            if failure := first_failure(
                self._inputs(column), answer.code, self.oracle, self.atol, sandbox
            ):
                hidden = column == "plus_input"
                return Verdict(failure=failure.updated(hidden=hidden), base_passed=hidden)
        return Verdict(base_passed=True)

    def effort(self, sandbox: Sandbox) -> float:
        known = sum(self._inputs(one).known_seconds(sandbox, QUICK_BYTES) for one in self.columns)
        # Failing that, the inputs that take longest are large numbers, of which code counts each.
        return known or len(_LARGE_NUMBER.findall(self.row)) / 1000

    @cached_property
    def _hash(self) -> bytes:
        return hashlib.sha256(self.row).digest()

    def _inputs(self, column: str) -> Inputs:
        identity, read = self._hash + column.encode(), partial(self._read, column)
        return Inputs(self.task_id, self.entry_point, self.reference, identity, read)

    def _read(self, column: str) -> list[Any]:
        return self.restore_inputs(self.task_id, json.loads(self.row)[column])
