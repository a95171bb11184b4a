"""Joins a base model's completion to the code that it continues."""

import re

from redraft.python_source import parse

_DEPTH_CHANGE = {"{": 1, "${": 1, "}": -1}
_TOP_LEVEL = re.compile(r"^(?:def|class|import|from) ", re.MULTILINE)


def joined(start: str, completion: str, language: str) -> str:
    """Joins the two. A completion may be made for the prompt with its last newline, or without."""
    bare = start.rstrip()
    begins_line = re.match(r"[ \t\r]*\n", completion)
    usual = bare + completion if begins_line else start + completion
    if language == "python" and start:
        for program in (usual, bare + completion, f"{bare}\n{completion}"):
            if parse(program):
                return program
    return usual


def is_body(start: str, text: str) -> bool:
    """Says whether a text goes on with what `start` has opened, and does not begin anew."""
    opening = start.rstrip().rpartition("\n")[2].strip()
    if opening in text:
        return False
    name = re.search(r"(\w+)\s*\(", opening)
    if name and re.search(rf"^\S.*\b{name[1]}\s*\(.*{{", text, re.MULTILINE):
        return False
    return opening.endswith("{") or text.lstrip("\n").startswith((" ", "\t"))


def without_repeated_prompt(completion: str, prompt: str) -> str:
    """Drops a copy of the prompt, whole or from one of its definitions on."""
    if "\n" not in prompt:  # a word such as "def" may come again by chance
        return completion
    text = completion.lstrip()
    ending = prompt.removeprefix(prompt.rstrip())
    for start in (0, *(found.start() for found in _TOP_LEVEL.finditer(prompt))):
        for newline in ("\n", "\r\n"):
            copy = prompt[start:].strip().replace("\n", newline)
            if copy and text.startswith(copy):
                return text.removeprefix(copy).removeprefix(ending.replace("\n", newline))
    return completion


def rest_of_function(start: str, completion: str, language: str) -> str:
    """Returns the completion up to the end of the function that `start` opens."""
    if language == "python":
        return re.split(r"\n(?=[^\s)\]}])", completion, maxsplit=1)[0]
    return _up_to_closing_brace(start.rstrip(), completion, language)


def _up_to_closing_brace(opening: str, completion: str, language: str) -> str:
    """Cuts at the brace that closes the opening, or else at the last closing one.

    The harness also counts the braces in strings and comments. Here only tokens count.
    """
    from redraft.runtimes import top_level

    start = len(opening.encode())
    text = completion.encode(errors="replace")
    depth = 1
    if language == "java":
        depth = 2  # the prompt has opened a class too
        text, _, _ = text.partition(b"public static void main")
    end = left_open = 0
    for leaf in top_level.leaves(top_level.parse(opening + text.decode(), language)):
        if leaf.start_byte < start or leaf.type not in _DEPTH_CHANGE or leaf.is_missing:
            continue
        depth += _DEPTH_CHANGE[leaf.type]
        if leaf.type == "}":
            end = leaf.end_byte - start
            left_open = depth
        if depth == 0:
            break
    if end == 0:
        return completion
    closing = "\n}" if language == "java" and left_open == 1 else ""
    return text[:end].decode() + closing
