"""Tests that are a script of asserts, sealed off from the answer where they can be."""

import re
import secrets
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from redraft.records import Answer, Failure, Status, Verdict
from redraft.sandbox.base import Limits, Sandbox, StepResult
from redraft.suites.base import MAX_TIMEOUTS
from redraft.suites.driver import TAMPERED, Raised, cut_short, decode, run_guest
from redraft.suites.probing import Site, assertion_spans, probed
from redraft.suites.sealing import (
    SEALING,
    Boundary,
    Protection,
    SealingReport,
    boundary_of,
)
from redraft.suites.showing import CALL_CHARS, contrast, is_opaque, shorten, show, show_call

MAX_STRETCH = 10  # of the time limit, for tests that spend it on crossing to the answer


class ScriptRun(NamedTuple):
    failure: Failure | None
    measured: Any = None  # what the script left in its probe's `measured`
    sealed: bool = False
    line: int = 0  # of the tests, at which it failed


@dataclass(frozen=True)
class Script:
    tests: str
    entry_point: str
    seconds: float
    preamble: str = ""
    module: str = "solution"  # a main guard opens only under "__main__"
    visible_lines: int | None = None  # a failure below these lines of the tests is hidden
    files: Mapping[str, bytes] = field(default_factory=dict)
    prompt: str = ""  # the tests get their own copy of its helpers and imports
    reference: str | None = None
    protection: Protection | None = None  # by default, the tests decide
    to_the_end: bool = False
    items: tuple[range, ...] = ()  # the lines of each test, where they were given as a list

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        run = self.run(answer.code, sandbox)
        verdict = Verdict(failure=run.failure, sealed=run.sealed)
        if not (self.to_the_end and (spans := list(self.items) or assertion_spans(self.tests))):
            return verdict
        passed = self._count_passes(answer.code, sandbox, run, spans)
        return verdict.updated(share_passed=passed / len(spans), tests=len(spans))

    def _count_passes(self, code: str, sandbox: Sandbox, run: ScriptRun, spans: list[range]) -> int:
        """Each assertion that fails is taken out, and the rest are run again."""
        lines, waiting, timeouts = re.split(r"\r\n?|\n", self.tests), list(spans), 0
        protection: Protection = "sealed" if run.sealed else self.protection or "guarded"
        while run.failure:
            timeouts += run.failure.status is Status.TIMEOUT
            failed = next((span for span in waiting if run.line in span), None)
            if failed is None or timeouts == MAX_TIMEOUTS:
                return min(sum(span.stop <= run.line for span in waiting), len(spans) - 1)
            waiting.remove(failed)
            first = lines[failed.start - 1]
            blank = [first.removesuffix(first.lstrip()) + "pass", *[""] * (len(failed) - 1)]
            lines[failed.start - 1 : failed.stop - 1] = blank
            run = replace(self, tests="\n".join(lines), protection=protection).run(code, sandbox)
        return len(waiting)

    @property
    def boundary(self) -> Boundary:
        return boundary_of(self.tests, self.entry_point, self.prompt, self.reference)

    @property
    def needed_names(self) -> frozenset[str]:
        return probed(self.tests, self.entry_point).names

    def run(self, code: str, sandbox: Sandbox) -> ScriptRun:
        protection = self.protection or self.boundary.protection
        run, report = self._run_once(code, sandbox, protection, self.seconds)
        if report.needs_live_objects and protection == "sealed" and not self.protection:
            return self._run_once(code, sandbox, "guarded", self.seconds)[0]
        if protection not in SEALING:
            return run
        # Crossing costs the other process up to twice as much, and that time is not the answer's.
        crossing = 3 * report.crossing_seconds / self.seconds
        if crossing and run.failure and run.failure.status is Status.TIMEOUT:
            seconds = self.seconds / max(1 - crossing, 1 / MAX_STRETCH)
            run = self._run_once(code, sandbox, protection, seconds)[0]
        return run._replace(sealed=True)

    def _run_once(
        self, code: str, sandbox: Sandbox, protection: Protection, seconds: float
    ) -> tuple[ScriptRun, "_ScriptReport"]:
        tests, sites, _ = probed(self.tests, self.entry_point)
        # Without it, a program could pass by writing one frame that it had read about.
        token = secrets.token_hex(8)
        plan = self.boundary.plan_for(protection)
        plan |= {"tests": tests, "preamble": self.preamble, "module": self.module, "token": token}
        report = _ScriptReport(sites, self.entry_point)
        limits = Limits(seconds=seconds, output_bytes=4096)
        result = run_guest(sandbox, "script", report, code, plan, limits, self.files)
        return self._read(report, result, code, token), report

    def _read(
        self, report: "_ScriptReport", result: StepResult, code: str, token: str
    ) -> ScriptRun:
        try:
            if report.is_garbled:
                raise ValueError
            if b"P" in report.last:
                returned, measured = decode(report.last[b"P"])
                return ScriptRun(None, measured) if returned == token else ScriptRun(TAMPERED)
            return self._failed(report, code, cut_short(result, "its tests had finished"))
        except (ValueError, TypeError, AttributeError):
            return ScriptRun(TAMPERED)

    def _failed(self, report: "_ScriptReport", code: str, failure: Failure) -> ScriptRun:
        site, line = report.site, report.site.line if report.site else 0
        if b"E" in report.last:
            raised = Raised.model_validate_json(report.last[b"E"])
            failure, line = raised.failure(code), raised.test_line or line
            if site and not site.line <= line <= site.last_line:  # it had gone on from there
                site = None
            if site and not raised.frames and raised.error.startswith("AssertionError"):
                values = _unpacked(decode(report.last[b"X"])) if b"X" in report.last else {}
                failure = _wrong_answer(report, values)
        if site:
            test = site.assertion and shorten(site.assertion, CALL_CHARS)
            failure = failure.updated(test=test, input=report.call)
        hidden = report.case > 0 or (self.visible_lines is not None and line > self.visible_lines)
        return ScriptRun(
            failure.updated(hidden=hidden, during_tests=b"L" in report.last), line=line
        )


def _unpacked(packed: dict[str, bytes]) -> dict[str, Any]:
    """A value that cannot be read is only not shown."""
    values = {}
    for name, body in packed.items():
        with suppress(ValueError):
            values[name] = decode(body)
    return values


def _wrong_answer(report: "_ScriptReport", values: dict[str, Any]) -> Failure:
    side = report.assertion.actual_side if report.assertion else None
    if side and {"left", "right"} <= values.keys():
        expected = values["right" if side == "left" else "left"]
        return Failure(status=Status.WRONG_ANSWER, **contrast(expected, values[side])._asdict())
    returned = show(values["returned"]) if report.call and "returned" in values else None
    return Failure(status=Status.WRONG_ANSWER, actual=returned)


class _ScriptReport(SealingReport):
    def __init__(self, sites: tuple[Site, ...], entry_point: str) -> None:
        self._sites = sites
        self._in_list = Site(0, sys.maxsize, None, f"{entry_point}(...)", entry_point, "left")

    def start(self) -> None:
        super().start()
        self.last: dict[bytes, bytes] = {}
        self.case = 0
        self.site: Site | None = None
        self.assertion: Site | None = None
        self._call: tuple[Site, Any] | None = None

    def read(self, kind: bytes, body: bytes) -> None:
        if kind == b"S":
            self._reach(*decode(body))
        elif kind == b"C":
            case, arguments = decode(body)
            self.case, self._call = int(case), (self._in_list, arguments)
            self.site = self.assertion = self._in_list
        elif kind in b"LEXP":
            self.last[kind] = body

    def _reach(self, number: int, arguments: Any) -> None:
        self.site = site = self._sites[number]
        if site.call:
            self._call = site, arguments
            return
        self.assertion = site
        # A call on a line of its own is what the assertions after it are about.
        if self._call and self._call[0].assertion:
            self._call = None

    @property
    def call(self) -> str | None:
        if self._call is None:
            return None
        site, packed = self._call
        assert site.call and site.function
        arguments = _unpacked({"arguments": packed}).get("arguments")
        if type(arguments) is not tuple or is_opaque(arguments):
            return shorten(site.call, CALL_CHARS)
        return show_call(site.function, arguments)
