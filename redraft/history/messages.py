"""Drafts a prompt from the words of a commit's message."""

import re
from collections.abc import Collection

from redraft.fences import split_at_fences
from redraft.history.walking import Logged
from redraft.taskfiles.placeholder import PROMPT

MIN_QUOTED_CHARACTERS = 12  # a shorter line, such as `return None`, may be there by chance
_BOILERPLATE = re.compile(
    r"""
    Merge[d]?\ (?:pull\ request|(?:remote-tracking\ )?branch|tag|commit|in|PR)\b(?!\ \d+:).*
    | Merge\ \S+\ into\ \S+ | See\ merge\ request\ .* | \(cherry\ picked\ from\ .*
    | \#?\ ?Conflicts: | \#\t.* | [-=_*]{3,} | (?:fixup|squash|amend)!\ .*
    | (?:[\w-]+-(?:by|id|on|to|with)|Cc|Refs?|PR-URL|Link|Bug|Issue):\ .*
    | (?:(?:fix|close|resolve)(?:e?[sd])?|refs?|see):?\ (?:(?:[\w./-]*\#\d+|https?://\S+)[,.\ ]*)+
    | (?:\*\ )?\[pre-commit\.ci\].* | for\ more\ information,\ see\ \S+
    """,
    re.IGNORECASE | re.VERBOSE,
)
_DECORATION = re.compile(r" *\([#!]\d+\)|^Merged PR \d+: | *\[(?:skip ci|ci skip)\]")
_DIFF = re.compile(r"^(?:diff --git |@@ -\d)", re.MULTILINE)


def prompt_from(commit: Logged, added: Collection[str]) -> str:
    """Returns the draft, or the placeholder. `added` are the lines that the fix adds."""
    quotable = {line for line in map(_squeezed, added) if len(line) >= MIN_QUOTED_CHARACTERS}
    # A merge that says nothing itself leaves that to its commits.
    words = _words(commit.message, quotable) or "\n\n".join(
        dict.fromkeys(filter(None, (_words(one.message, quotable) for one in commit.merged)))
    )
    return words or PROMPT


def _words(message: str, quotable: Collection[str]) -> str:
    def quotes(text: str) -> bool:
        return any(line in _squeezed(text) for line in quotable)

    lines = []
    for part in split_at_fences(message):
        text = "\n".join(part.lines)
        if part.tag is None:
            prose = (_DECORATION.sub("", line) for line in _DIFF.split(text)[0].splitlines())
            kept = (line for line in prose if not _BOILERPLATE.fullmatch(line.strip()))
            lines += [line for line in kept if not quotes(line)]
        elif not (quotes(text) or _DIFF.search(text) or part.tag in ("diff", "patch")):
            lines += [f"```{part.tag}", *part.lines, "```"]
    text = re.sub(r"\n{3,}", "\n\n", printable_text("\n".join(lines)))
    return text if re.search(r"[^\W\d]", text) else ""


def printable_text(text: str) -> str:
    """Returns a text that YAML can show as it is, line for line."""
    lines = (re.sub(r"\s", " ", line.expandtabs(4)) for line in text.splitlines())
    return "\n".join("".join(filter(str.isprintable, line)).rstrip() for line in lines).strip()


def _squeezed(text: str) -> str:
    return "".join(text.split())
