"""What HumanEvalPack adds to a candidate before its tests: imports, includes and helpers."""

import re
from dataclasses import dataclass
from itertools import pairwise

from redraft.records import Answer, Verdict
from redraft.runtimes.languages import TOOLCHAINS
from redraft.runtimes.top_level import Item, go_import, leaves, one_by_one, parse, split, text_of
from redraft.sandbox.base import Sandbox
from redraft.suites import preamble
from redraft.suites.compiled import Compiled
from redraft.suites.protection import Protection
from redraft.suites.script import Script

PYTHON_SECONDS = 10.0
PYTHON_IMPORTS = [
    *preamble.modules("math re sys copy datetime itertools collections heapq statistics functools"),
    *preamble.modules("hashlib numpy"),
    "import numpy as np",
    "import string",
    *preamble.imports("typing", "*"),
    *preamble.imports("collections", "*"),
]
_CPP = "using namespace std;\n" + "".join(
    f"#include<{name}>\n" for name in TOOLCHAINS["pack-cpp"].headers
)
_GO = "math strings fmt strconv time bytes regexp sort math/rand crypto/md5"


@dataclass(frozen=True)
class PackSuite:
    language: str
    entry_point: str
    tests: str
    prompt: str
    setup: str  # Go's package clause, and the imports of its tests
    seconds: float | None = None  # to run, in place of the benchmark's own limit
    protection: Protection = "sealed"

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        code = answer.code
        if self.language == "python":
            script = Script(
                self.tests,
                self.entry_point,
                self.seconds or PYTHON_SECONDS,
                preamble.needed(PYTHON_IMPORTS, code + self.tests),
                prompt=self.prompt,
                protection=self.protection,
            )
            return script.check(answer, sandbox, partial)
        name = f"pack-{self.language}"
        suite = Compiled(name, self.tests, "\n\n", self.seconds, protection=self.protection)
        return suite.check(Answer(code=self.prepared(code)), sandbox)

    def prepared(self, code: str) -> str:
        if self.language == "javascript":
            return code
        if self.language == "cpp":
            return _CPP + re.split(r"\bint main\b", code, maxsplit=1)[0]
        if self.language == "java":
            return re.sub(r"public class Main \{\s*\}", "", code)
        own = one_by_one(split(code, self.language), self.language)
        return self._go(code, own) if self.language == "go" else self._rust(code, own)

    def _go(self, code: str, own: list[Item]) -> str:
        defined = {name for item in own for name in item.names}
        # The fix tasks' `declaration` lacks the helpers that four problems' tests call.
        given = (p for p in split(self.prompt + "}", "go") if p.kind == "function")
        helpers = [p for p in given if {*defined, self.entry_point}.isdisjoint(p.names)]
        code = re.sub(r"(?m)^package main\b", "", code) + "".join(f"\n{p.text}" for p in helpers)
        used = _packages_used(code)
        wanted = [item for item in one_by_one(split(self.setup, "go"), "go") if item.names]
        wanted += [item for item in map(go_import, _GO.split()) if item.names[0] in used]
        lacking = dict.fromkeys(item.text for item in wanted if defined.isdisjoint(item.names))
        return "; ".join(["package main", *lacking]) + "\n" + code

    def _rust(self, code: str, own: list[Item]) -> str:
        """Completes a Rust answer with the prompt's items that it lacks.

        They go last, where Rust takes them as well, so that every line keeps its number.
        """
        code = "fn main()".join(code.split("fn main()")[:2])
        defined = {name for item in own for name in item.names}
        given = one_by_one(split(self.prompt + "}", "rust"), "rust")
        lacking = [
            item.text
            for item in given
            if defined.isdisjoint(item.names) and not item.defines(self.entry_point)
        ]
        return "\n".join([code, *lacking])


def _packages_used(code: str) -> set[str]:
    """The names of the packages that Go code uses outside its comments and strings.

    Go refuses an import that is not used.
    """
    return {
        text_of(token)
        for token, following in pairwise(leaves(parse(code, "go")))
        if token.type in ("identifier", "package_identifier") and following.type == "."
    }
