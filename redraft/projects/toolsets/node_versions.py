"""Reads the versions of Node that a project's `engines` allows."""

import re

from redraft.runtimes.compilers import NO_END, Span, Version, version_of

_COMPARISON = re.compile(r"(>=|<=|>|<|\^|~|=)?\s*v?(\d+(?:\.\d+){0,2})(?:\.[xX*])*\S*")


def spans_of(allowed: str) -> list[Span]:
    """Returns the spans of one of npm's ranges, such as `^18.3 || >=20`."""
    spans = []
    for alternative in allowed.split("||"):
        alternative = re.sub(r"(\S+)\s+-\s+(\S+)", r">=\1 <=\2", alternative)
        parts = [Span((0, 0, 0)), *(_span(*one) for one in _COMPARISON.findall(alternative))]
        spans.append(Span(max(one.least for one in parts), min(one.end for one in parts)))
    return [one for one in spans if one.least < one.end]


def _span(sign: str, text: str) -> Span:
    version, given = version_of(text), text.count(".") + 1
    after = _next(version, given)
    return {
        ">=": Span(version, NO_END),
        ">": Span(after, NO_END),
        "<": Span((0, 0, 0), version),
        "<=": Span((0, 0, 0), after),
        "^": Span(version, _next(version, 1)),
        "~": Span(version, _next(version, min(given, 2))),
    }.get(sign, Span(version, after))


def _next(version: Version, parts: int) -> Version:
    """Returns the first version that differs within its first parts."""
    return (*version[: parts - 1], version[parts - 1] + 1, 0, 0)[:3]
