"""Finds the name of a file in a heading, a comment, a sentence or a fence."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from redraft.extraction.blocks import Block
from redraft.projects.roles import CODE

MAX_LABEL_LENGTH = 300
MAX_LEAD_LINES = 10  # that are searched above a block

_PATH = r"(?<![\w./\\:-])(?:[A-Z]:)?[\w./\\-]*\w\.[A-Za-z]\w{0,9}(?![\w(])"
# `os.path` has the shape of a path too, so one needs a known suffix or a folder.
_LIKE_A_FILE = re.compile(
    rf"(?![Nn]ode\.js$){CODE.pattern}$|.*\.(?:toml|cfg|ini|txt|md|rst|json|ya?ml|csv|pth)$|.*[/\\]"
)
_VERB = (
    r"updated?|changed?s?|create|add(?:ed)?|new|modif\w+|edit(?:ed)?|fix(?:ed)?|replace|revised"
    r"|corrected"
)
# A line that only names a file, such as "### 1. Update `shop/tax.py` (fixed)".
_LABEL = re.compile(
    rf"(?:[^\w./\\]|\d+\.)*+(?:(?:{_VERB}|file|name|filename|path|\d)\b[^\w./\\]*+)*+"
    r"(?P<path>[^`*:()]*?\w)(?:[^\w(]*\(\w[\w ]*\))?\W*",
    re.IGNORECASE,
)
# The end of a sentence such as "Here is the corrected version of `tax.py`:".
_INTRODUCTION = re.compile(
    rf"\b(?:{_VERB})(?: (?:the|a|file|version|of|to))* [`*]*(?P<path>{_PATH})\W*$", re.IGNORECASE
)


class Naming(NamedTuple):
    path: str | None = None
    is_sure: bool = False  # else the path is only mentioned nearby


def labelled_path(line: str, paths: Sequence[str]) -> str | None:
    """Returns the path, if the line only names a file. `paths` are the project's."""
    if len(line) >= MAX_LABEL_LENGTH:
        return None
    label = _LABEL.fullmatch(line.replace("\\_", "_"))
    if not label:
        return None
    # The path may itself begin like a label, as `new/file.py` does.
    first = re.search(_PATH, label[0])
    candidates = [first[0], label["path"]] if first else [label["path"]]
    for path in candidates:
        if label["path"] in path and re.fullmatch(_PATH, path) and _LIKE_A_FILE.match(path):
            return path
    return next((path for path in paths if label["path"] in path and path in line), None)


def naming_of(block: Block, paths: Sequence[str]) -> Naming:
    """Returns the file that a block's fence, or the words before it, name."""
    if on_fence := _mentioned(block.info, paths):
        return Naming(on_fence[0], is_sure=True)
    lead = [line[-MAX_LABEL_LENGTH:] for line in block.lead.split("\n") if line.strip()]
    for distance, line in enumerate(reversed(lead[-MAX_LEAD_LINES:])):
        if path := labelled_path(line, paths) or _introduced(line, paths):
            return Naming(path, is_sure=distance == 0)
        if mentioned := _mentioned(line, paths):
            return Naming(mentioned[-1], is_sure=False)
    return Naming()


def _introduced(sentence: str, paths: Sequence[str]) -> str | None:
    introduction = _INTRODUCTION.search(sentence)
    return labelled_path(introduction["path"], paths) if introduction else None


def _mentioned(text: str, paths: Sequence[str]) -> list[str]:
    return [path for path in re.findall(_PATH, text) if labelled_path(path, paths)]
