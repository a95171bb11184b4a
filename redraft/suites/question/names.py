"""Splits a stated answer into the values of its several names."""

import json
import re
from collections.abc import Iterator, Sequence

_NO_VALUE = ("", "...")  # the prompt's own form has the dots
_LATEX_WORDS = re.compile(r"\\text\{([^{}]*)\}")


def values_by_name(statements: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """Returns the values that are stated for each name: as `name: value`, or in a JSON object."""
    spelt = {_spelling(name): name for name in names}
    values: dict[str, list[str]] = {name: [] for name in names}
    for statement in statements:
        for written, value in _json_pairs(statement) or _written_pairs(statement, names):
            name = written if written in values else spelt.get(_spelling(written))
            if name is not None and value.strip() not in _NO_VALUE:
                values[name].append(value.strip())
    return values


def _spelling(name: str) -> str:
    return re.sub(r"[\s_\\]+", " ", name.strip()).casefold()


def _json_pairs(statement: str) -> list[tuple[str, str]]:
    if not statement.startswith("{"):
        return []
    try:
        pairs = json.loads(statement, object_pairs_hook=list, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return []
    return [(name, value if isinstance(value, str) else json.dumps(value)) for name, value in pairs]


def _written_pairs(statement: str, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yields each name with what follows it, up to the next name or the end of the line."""
    longest_first = sorted(map(_spelling, names), key=len, reverse=True)
    any_name = "|".join(r"[ _\\]+".join(map(re.escape, one.split())) for one in longest_first)
    yield from re.findall(rf"@({any_name})\[(.*?)\]", statement, re.IGNORECASE)
    # A name begins a line or an item of a list, so that `mean` is not found in `trimmed mean`.
    named = re.compile(
        rf"(?:^[ \t>#\u2022-]*(?:\* )?(?:\d+[.)] )?|[,;{{] *(?:and )?| and )"
        rf"[*`'\"]*(?P<name>{any_name})[*`'\"]* *[:=](?:\*\*(?= ))?",
        re.IGNORECASE,
    )
    for line in _LATEX_WORDS.sub(r"\1", statement).split("\n"):
        marks = list(named.finditer(line))
        ends = [mark.start() for mark in marks[1:]] + [len(line)]
        for mark, end in zip(marks, ends, strict=False):
            value = line[mark.end() : end].strip().rstrip(",;")
            if value.count("**") == 1:  # bold type began before the name
                value = value.removesuffix("**")
            closes_mapping = value.count("}") > value.count("{")
            yield mark["name"], value.removesuffix("}") if closes_mapping else value
