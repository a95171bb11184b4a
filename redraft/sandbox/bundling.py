"""Joins a module that runs inside a sandbox, and those of ours that it imports, into one text."""

import marshal
import re
from base64 import b64encode
from functools import cache
from importlib.resources import files


@cache
def bundled(package: str, *modules: str) -> str:
    """Returns the modules' text, with each module of the package where it is first imported."""
    own_import = re.compile(rf"^from {re.escape(package)}\.(\w+) import (?:\([^)]*\)|.*)", re.M)
    included = set()

    def text_of(module: str) -> str:
        if module in included:
            return ""
        included.add(module)
        text = files(package).joinpath(f"{module}.py").read_text("utf-8")
        return own_import.sub(lambda found: text_of(found[1]), text)

    return "".join(map(text_of, modules))


@cache
def precompiled(source: str) -> str:
    """Returns a program that runs the source without compiling it, on this version of Python."""
    code = b64encode(marshal.dumps(compile(source, "<string>", "exec", optimize=2))).decode()
    return f"import binascii, marshal; exec(marshal.loads(binascii.a2b_base64({code!r})))"
