"""Has Math-Verify read formulas. It evaluates what it reads, so it runs in the sandbox."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

from redraft.errors import SampleFault
from redraft.records import Answer
from redraft.sandbox.base import Kit, Sandbox
from redraft.sandbox.process import kit_of_packages
from redraft.suites.cases import Calls, Case

SECONDS = 10.0
PACKAGES = ("math_verify", "latex2sympy2_extended", "antlr4", "sympy", "mpmath")
# The sandbox keeps the time, so Math-Verify's own timers are off.
_SOURCE = r"""
import sympy
from math_verify import LatexExtractionConfig, parse, verify

def read(text):
    text = text.replace("\u03c0", r"\pi ").replace("\u221a", r"\sqrt ").replace("**", "^")
    latex = [LatexExtractionConfig(boxed_match_priority=0)]
    return parse(rf"\boxed{{{text}}}", latex, "no_fallback", "first_match", parsing_timeout=None)

def value_of(text):
    [formula] = read(text)
    value = sympy.N(formula.doit(), 40)
    return str(value) if value.is_Number and value.is_finite and abs(value) < 1e300 else None

def are_equal(expected, stated):
    if not (read(expected) and read(stated)):
        return None
    return verify(read(expected), read(stated), timeout_seconds=None)
"""


def value_of(formula: str, sandbox: Sandbox) -> Fraction | None:
    """Returns the real number that a formula comes to, if it comes to one."""
    value = _call("value_of", [formula], sandbox)
    is_usable = isinstance(value, str) and len(value.partition("e")[2]) <= len("-999")
    return Fraction(value) if is_usable else None


def are_equal(expected: str, stated: str, sandbox: Sandbox) -> bool | None:
    """Says whether two formulas are the same. Returns None if either cannot be read."""
    verdict = _call("are_equal", [expected, stated], sandbox)
    return verdict if isinstance(verdict, bool) else None


@cache
def _kit() -> Kit:
    kit = kit_of_packages(PACKAGES, preload=("math_verify",))
    # The reader of LaTeX chooses its grammar by the version of ANTLR that is recorded there.
    records = {found for path in kit.mounts for found in path.parent.glob("antlr4*.dist-info")}
    return replace(kit, mounts=(*kit.mounts, *sorted(records)))


def _call(function: str, arguments: list[str], sandbox: Sandbox) -> Any:
    """Returns the result of one of the functions above, or None if it fails or takes too long."""
    results = []

    def keep(expected: object, actual: object) -> bool:
        results.append(actual)
        return True

    calls = Calls(
        cases=[Case(arguments, None)],
        function=function,
        accepts=keep,
        seconds=SECONDS,
        total_seconds=2 * SECONDS,
    )
    equipped = sandbox.equipped(_kit())
    if failure := calls.run(Answer(code=_SOURCE), equipped, partial=False).load_failure:
        raise SampleFault(f"Math-Verify cannot be loaded: {failure.in_brief()}")
    return results[-1] if results else None
