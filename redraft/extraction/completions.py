"""Joins a base model's completion to the code that it continues."""

import re

from redraft.python_source import parse

_DEPTH = {"{": 1, "${": 1, "}": -1}


def joined(start: str, completion: str, language: str) -> str:
    """A completion may have been made for the prompt with its last newline, or without it."""
    bare = start.rstrip()
    usual = (bare if re.match(r"[ \t\r]*\n", completion) else start) + completion
    if language == "python" and start:
        return next(filter(parse, (usual, bare + completion, f"{bare}\n{completion}")), usual)
    return usual


def is_body(start: str, text: str) -> bool:
    """Whether the text goes on with what `start` has opened, and does not begin anew."""
    opening = start.rstrip().rpartition("\n")[2].strip()
    name = re.search(r"(\w+)\s*\(", opening)
    if opening in text or (name and re.search(rf"^\S.*\b{name[1]}\s*\(.*{{", text, re.M)):
        return False
    return opening.endswith("{") or text.lstrip("\n").startswith((" ", "\t"))


def without_repeated_prompt(completion: str, prompt: str) -> str:
    """Drops a copy of the prompt, whole or from one of its definitions on."""
    if "\n" not in prompt:  # a word such as "def" may come again by chance
        return completion
    definitions = re.finditer(r"^(?:def|class|import|from) ", prompt, re.MULTILINE)
    text = completion.lstrip()
    for start in (0, *(found.start() for found in definitions)):
        copy = prompt[start:].strip()
        if not copy:
            continue
        for newline in ("\n", "\r\n"):
            if text.startswith(written := copy.replace("\n", newline)):
                ending = prompt[len(prompt.rstrip()) :].replace("\n", newline)
                return text[len(written) :].removeprefix(ending)
    return completion


def rest_of_function(start: str, completion: str, language: str) -> str:
    """The completion up to the end of the function that `start` opens."""
    if language == "python":
        return re.split(r"\n(?=[^\s)\]}])", completion, maxsplit=1)[0]
    return _up_to_closing_brace(start.rstrip(), completion, language)


def _up_to_closing_brace(opening: str, completion: str, language: str) -> str:
    """The harness also counts the braces in strings and comments. Here only tokens count."""
    from redraft.runtimes import pieces

    start, text = len(opening.encode()), completion.encode(errors="replace")
    depth, end = 2 if language == "java" else 1, 0
    if language == "java" and (main := re.search(rb"public static void main", text)):
        text = text[: main.start()]
    for leaf in pieces.leaves(pieces.parse(opening + text.decode(), language)):
        if leaf.start_byte >= start and leaf.type in _DEPTH and not leaf.is_missing:
            depth += _DEPTH[leaf.type]
            if leaf.type == "}":
                end, left_open = leaf.end_byte - start, depth
            if not depth:
                break
    if not end:
        return completion
    closing = "\n}" if language == "java" and left_open == 1 else ""
    return text[:end].decode() + closing
