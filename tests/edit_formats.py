"""Writes a change to files as a model would, in each of the three formats."""

import re
from difflib import SequenceMatcher, unified_diff


def lines(text):
    return (text or "").removeprefix("\ufeff").replace("\r\n", "\n").split("\n")[:-1]


def fenced(tag, body):
    return "\n".join([f"````{tag}", *body, "````\n"])


def as_whole(before, after):
    return "".join(f"### {path}\n{fenced('', lines(after[path]))}" for path in after)


def as_diff(before, after, numbered=True):
    body = []
    for path in after:
        old, new = lines(before[path]), lines(after[path])
        body += unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
    return fenced("diff", body if numbered else [re.sub("^@@.*", "@@", line) for line in body])


def as_search_replace(before, after):
    """From the last change to the first, each with as many lines as make it unique."""
    parts = []
    for path in after:
        now, new = lines(before[path]), lines(after[path])
        for kind, start, end, first, last in SequenceMatcher(None, now, new).get_opcodes()[::-1]:
            if kind == "equal":
                continue
            low, high = start, end
            while sum(now[n : n + high - low] == now[low:high] for n in range(len(now) + 1)) > 1:
                low, high = max(low - 1, 0), min(high + 1, len(now))
            replacement = [*now[low:start], *new[first:last], *now[end:high]]
            body = ["<<<<<<< SEARCH", *now[low:high], "=======", *replacement, ">>>>>>> REPLACE"]
            parts.append(f"{path}\n{fenced('python', body)}")
            now = [*now[:start], *new[first:last], *now[end:]]
    return "\n".join(parts)


FORMATS = {"whole": as_whole, "diff": as_diff, "search-replace": as_search_replace}
