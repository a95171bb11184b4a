"""Makes a suite of tests that a feedback mode gives, to be run as a problem's own would be."""

from collections.abc import Mapping

from redraft.records import GivenTests
from redraft.suites import apps, mercury, pack
from redraft.suites.base import Deferred, Suite
from redraft.suites.cases import Case, Cases
from redraft.suites.preamble import needed
from redraft.suites.script import Script
from redraft.suites.stages import Stages
from redraft.suites.stdio import Stdio


def suite_of(
    tests: GivenTests,
    code: str,
    entry_point: str,
    seconds: float,
    files: Mapping[str, bytes],
    like: Suite,
) -> Suite:
    """The suite of the given tests. It takes from `like` only how an answer is started."""
    like = _innermost(like)
    preamble = _preamble(like, code)
    if isinstance(tests, str):
        return Script(tests, entry_point, seconds, preamble, files=files, protection="none")
    return Stdio(
        cases=[Case(given, expected) for given, expected in tests],
        seconds=seconds,
        total_seconds=seconds * (len(tests) + 1),
        preamble=preamble,
        files=files,
        as_apps=isinstance(like, apps.AppsSuite),
    )


def _innermost(suite: Suite) -> Suite:
    if isinstance(suite, Deferred):
        return suite.load()
    if isinstance(suite, Stages) and suite.stages:
        return suite.stages[0].suite
    return suite


def _preamble(suite: Suite, code: str) -> str:
    """The Python that a suite runs before this answer, which may rely on it."""
    match suite:
        case Cases() | Script():
            return suite.preamble
        case apps.AppsSuite():
            return needed(apps.PREAMBLE, code)
        case mercury.MercurySuite():
            return needed(mercury.IMPORTS, code) + mercury.NODES
        case pack.PackSuite():
            return needed(pack.PYTHON_IMPORTS, code)
    return ""
