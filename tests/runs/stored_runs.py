"""The commands, inputs and scripted model behind the folders under tests/cases/stored.

Each folder was written by the release that it is filed under, and stopped by a refused key.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

from tests.commands import CONSENT, fenced, number_of, right, text_of, write_lines, wrong
from tests.server import Answer

BOTH = ("878bdb2", "3233390")
LATER = ("3233390",)


class Case(NamedTuple):
    options: str
    replies: int  # that were given before the key was refused
    releases: tuple[str, ...] = BOTH
    removed: tuple[str, ...] = ()  # flags that it was made with, and that are gone


CASES = {
    "ablation": Case("starter --ids 0,1 --model m --feedback retry,human --hint-model tutor", 4),
    "sweep": Case("starter --ids 1 --config sweep.yaml", 3),
    "task-file": Case("double.jsonl --model m --n-samples 2 --temperature 0.5", 3),
    "task-file-with-a-bundled-name": Case("livecodebench.jsonl --model m", 1),
    "cells": Case("starter --ids 1 --model m --cells 2", 3, LATER),
    "edits": Case("fix.yaml --model m", 1, LATER),
    "python-tool": Case("starter --ids 0,1 --model m", 2, removed=("--python-tool",)),
}
DOUBLE = {
    "task_id": "double",
    "prompt": "Write double(x).",
    "entry_point": "double",
    "test": "assert double(2) == 4\nassert double(3) == 6",
}
FIX = {"task_id": "fix", "prompt": "Mend half.", "edit": ["half.py"], "pytest": "test_half.py"}


def arguments(case, server):
    served = ["--base-url", server.url, "--concurrency", "1"]
    return ["run", *case.options.split(), *served, CONSENT, "--out", "out", "--json"]


def write_inputs():
    write_lines("double.jsonl", [DOUBLE])
    write_lines("livecodebench.jsonl", [DOUBLE])
    Path("sweep.yaml").write_text("sweep: [a, b]\n")
    Path("fix.yaml").write_text(json.dumps([FIX]))
    Path("half.py").write_text("def half(x):\n    return x / 3\n")
    Path("test_half.py").write_text(
        "from half import half\n\n\ndef test_half():\n    assert half(4) == 2\n"
    )


def model(request):
    """Solves starter's problem 0 at once, and any other problem after one round of feedback."""
    text, turns = text_of(request), request["messages"]
    if request["model"] == "tutor":
        return "Look again at what it returns."
    is_first = len(turns) == 1
    if "Mend half" in text:
        old, new = ("x / 3", "x / 4") if is_first else ("x / 4", "x / 2")
        return (
            f"half.py\n<<<<<<< SEARCH\n    return {old}\n=======\n    return {new}\n>>>>>>> REPLACE"
        )
    if "Write double" in text:
        return fenced(f"def double(x):\n    return x * {3 if is_first else 2}")
    number = number_of(request)
    if "tools" not in request:
        return wrong(number) if is_first and number else right(number)
    if "cell" not in json.dumps(request["tools"]):  # the tool's calls are the answers
        code = re.sub(r"```\w*", "", wrong(number) if is_first and number else right(number))
        return call(code)
    if turns[-1]["role"] != "tool":
        return call("seen = 1" if is_first else "print(seen)")
    return wrong(number) if len(turns) == 3 else right(number)


def call(code):
    function = {"name": "python", "arguments": json.dumps({"code": code})}
    one = {"id": "call", "type": "function", "function": function}
    return Answer(None, "tool_calls", {"tool_calls": [one]})
