"""What a task's prompt contributes: its imports and helpers, and a stub for a body to complete."""

import ast
import re
from functools import lru_cache

from redraft.python_source import parse


def without_repeated_prompt(completion: str, prompt: str) -> str:
    """Drops a copy of the prompt, whole or from one of its definitions on."""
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


@lru_cache(maxsize=1024)
def split_prompt(prompt: str, entry_point: str) -> tuple[str, str]:
    """Returns the code that the prompt gives, and its stub of the entry point ("" if none)."""
    headers = list(re.finditer(rf"^def {re.escape(entry_point)}\(", prompt, re.MULTILINE))
    start = headers[-1].start() if headers else len(prompt)
    given, stub = prompt[:start], prompt[start:]
    if parse(given) is None:  # a task in plain words
        given = ""
    # HumanEval/115 has its import inside the stub.
    for node in ast.walk(parse(stub) or ast.Pass()):
        if isinstance(node, ast.Import | ast.ImportFrom):
            given += ast.unparse(node) + "\n"
    return given, stub
