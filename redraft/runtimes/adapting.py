"""The fields of a command that depend on the program."""

import re

from redraft.runtimes.toolchains import Toolchain

_JVM_TYPE = r"\b(?:class|object|interface|enum|record)\s+(\w+)"
_COMMENT_OR_TEXT = re.compile(r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'\\?.'""")
_INCLUDE = re.compile(r"#\s*include\s*<([^>\s]+)>|using namespace std;|//(?!.*\\$).*|")


def jvm(row: Toolchain, program: str, tests: str) -> dict[str, str]:
    """`mains` are the classes that may hold the tests' `main`, the likeliest first."""
    program, tests = (_COMMENT_OR_TEXT.sub("", text) for text in (program, tests))
    names = [*re.findall(_JVM_TYPE, tests), "Problem", *re.findall(_JVM_TYPE, program)]
    return {"mains": ",".join(list(dict.fromkeys(names))[:100])}


def java(row: Toolchain, program: str, tests: str) -> dict[str, str]:
    """A public class must be in a file of its name, so a test program's own names the file."""
    public = re.search(rf"^public\s+(?:final\s+)?{_JVM_TYPE}", tests, re.M | re.A)
    return jvm(row, program, tests) | ({"file": f"{public[1]}.java"} if public else {})


def go(row: Toolchain, program: str, tests: str) -> dict[str, str]:
    """Tests that are a main program are called from a test of ours."""
    package = re.search(r"^\s*package\s+(\w+)", _COMMENT_OR_TEXT.sub("", program), re.M)
    is_main = re.search(r"^\s*func main\(", tests, re.M)
    return {"package": package[1] if package else "main", "call": "main()" if is_main else ""}


def rust(row: Toolchain, program: str, tests: str) -> dict[str, str]:
    return {"harness": "--test" if "#[test]" in tests and "fn main(" not in tests else ""}


def precompiled(row: Toolchain, program: str, tests: str) -> dict[str, str]:
    """Only for a program that opens by including every one of them, so that it gains nothing."""
    included = set()
    for line in program.split("\n"):
        if not (opening := _INCLUDE.fullmatch(line.strip())):
            break
        included.add(opening[1])
    return {"header": "-include<warm>/headers.h" if {*row.headers} <= included else ""}
