"""Problems in other languages than Python."""

import re
from contextlib import suppress

from redraft.extraction.polyglot.fitting import Stub, whole_answer


def whole_program(prompt: str, text: str) -> str:
    """A solution or a completion may be a body, for a function that the prompt has opened."""
    opening = prompt.rstrip().rpartition("\n")[2].strip()
    is_body = opening.endswith("{") or text.lstrip("\n").startswith((" ", "\t"))
    name = re.search(r"(\w+)\s*\(", opening)
    restates = opening in text or (name and re.search(rf"^\S.*\b{name[1]}\s*\(.*{{", text, re.M))
    return prompt + text if is_body and not restates else text


def answer(reply: str, prompt: str, language: str, entry_point: str) -> str:
    """Where the prompt opens the function, a reply may leave out the prompt's own code."""
    stub = Stub(prompt, language)
    with suppress(IndexError):  # the prompt holds no function
        if prompt.rstrip().endswith("{") and stub.entry_point == entry_point:
            return stub.fit(reply)
    return whole_answer(reply, language, entry_point)
