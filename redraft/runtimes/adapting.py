"""The fields of a toolchain's commands that depend on the program.

A row of languages.yaml names one of these functions under `adapt`.
"""

import re

from redraft.runtimes.toolchains import Toolchain

_MAX_MAINS = 100
_JVM_TYPE = r"\b(?:class|object|interface|enum|record)\s+(\w+)"
_COMMENT_OR_TEXT = re.compile(r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'\\?.'""")
# A line that may open a C++ file: an include, `using namespace std`, a comment or a blank.
_OPENING_LINE = re.compile(r"#\s*include\s*<([^>\s]+)>|using namespace std;|//(?!.*\\$).*|")


def jvm(toolchain: Toolchain, program: str, tests: str) -> dict[str, str]:
    """Fills in `mains`: the classes that may hold the tests' `main`, the likeliest first."""
    program = _COMMENT_OR_TEXT.sub("", program)
    tests = _COMMENT_OR_TEXT.sub("", tests)
    names = [*re.findall(_JVM_TYPE, tests), "Problem", *re.findall(_JVM_TYPE, program)]
    distinct = list(dict.fromkeys(names))
    return {"mains": ",".join(distinct[:_MAX_MAINS])}


def java(toolchain: Toolchain, program: str, tests: str) -> dict[str, str]:
    """Fills in `mains`, and `file`, which Java demands be named after the tests' public class."""
    fields = jvm(toolchain, program, tests)
    public = re.search(rf"^public\s+(?:final\s+)?{_JVM_TYPE}", tests, re.M | re.A)
    if public:
        fields["file"] = f"{public[1]}.java"
    return fields


def go(toolchain: Toolchain, program: str, tests: str) -> dict[str, str]:
    """Fills in the program's `package`, and the `call` that runs tests that are a main program."""
    package = re.search(r"^\s*package\s+(\w+)", _COMMENT_OR_TEXT.sub("", program), re.M)
    is_main = re.search(r"^\s*func main\(", tests, re.M)
    return {"package": package[1] if package else "main", "call": "main()" if is_main else ""}


def rust(toolchain: Toolchain, program: str, tests: str) -> dict[str, str]:
    """Fills in `harness`: the flag that builds `#[test]` functions, unless there is a `main`."""
    needs_harness = "#[test]" in tests and "fn main(" not in tests
    return {"harness": "--test" if needs_harness else ""}


def precompiled(toolchain: Toolchain, program: str, tests: str) -> dict[str, str]:
    """Fills in `header`: the flag for the precompiled headers.

    It is given only to a program that opens by including them all, so that it gains no name.
    """
    included = set()
    for line in program.split("\n"):
        if not (opening := _OPENING_LINE.fullmatch(line.strip())):
            break
        included.add(opening[1])
    has_all = included.issuperset(toolchain.headers)
    return {"header": "-include<warm>/headers.h" if has_all else ""}
