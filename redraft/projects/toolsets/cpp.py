"""C and C++: the compiler, and a cache of all that an answer leaves as it is."""

import re
from dataclasses import dataclass, replace
from typing import Self

from redraft.projects.building import trial_run
from redraft.projects.toolsets.base import Needs, Tools, Toolset
from redraft.projects.toolsets.fetching import compiler_tools
from redraft.projects.toolsets.finding import commands, uses
from redraft.projects.toolsets.kits import warmed
from redraft.runtimes.compilers import Compiler
from redraft.runtimes.dependencies import Dependency
from redraft.runtimes.languages import compiler_of
from redraft.runtimes.toolchains import Packages
from redraft.sandbox.base import Sandbox
from redraft.sandbox.connection import JOB_FOLDER

CCACHE = Packages("ccache", ("ccache",), apt=("ccache",), conda=("ccache",))
SMALL_BYTES = 100_000  # less source than this is not worth a cache
BUILDING_SECONDS = 3000
CACHE = f"{JOB_FOLDER}/.cache/ccache"
STAND_INS = f"{JOB_FOLDER}/.cache/compilers"
_SOURCE = re.compile(r".*\.(?:[ch](?:pp|xx)?|cc|hh)")
_PROGRAMS = r"g\+\+|gcc|c\+\+|cc|clang(?:\+\+)?|cmake|ctest|\((?:CXX|CC)\)"
_VARIABLES = {"CCACHE_DIR": CACHE, "CCACHE_NOCOMPRESS": "1", "CCACHE_NOSTATS": "1"}
# ccache takes the place of whichever compiler it is called as.
_MAKE_STAND_INS = f"""\
mkdir -p {STAND_INS}
for name in cc c++ gcc g++ clang clang++; do
    if type ccache $name &>/dev/null; then ln -s "$(type -p ccache)" {STAND_INS}/$name; fi
done
"""


@dataclass(frozen=True)
class Cpp(Toolset):
    compiler: Compiler
    build: str

    @classmethod
    def of(cls, needs: Needs) -> Self | None:
        sources = list(filter(_SOURCE.fullmatch, needs.tree))
        command = commands(needs)
        if not (uses(needs, ["cpp"], _PROGRAMS) or (sources and re.search(r"\bmake\b", command))):
            return None
        compiler = compiler_of("cpp")
        builders = [name for name in ("make", "cmake", "ninja") if name in command.lower()]
        compiler = replace(compiler, programs=(*compiler.programs, *builders))
        if sum(len(content) for _, content in needs.tree.read(sources)) < SMALL_BYTES:
            return cls(compiler, "")
        # A build folder that was kept would fail a command that begins with `mkdir build`.
        going_on = f"export MAKEFLAGS=--keep-going\n{needs.command}"
        return cls(compiler, trial_run(going_on, BUILDING_SECONDS, f"{CACHE}/*"))

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        return (self.compiler, CCACHE) if self.build else (self.compiler,)

    def tools(self, sandbox: Sandbox) -> Tools:
        tools = compiler_tools(self.compiler, None, sandbox)
        if not self.build:
            return tools
        if sandbox.name != "docker" and CCACHE.is_from_conda:
            mounts = (*tools.mounts, CCACHE.prefix)
            tools = tools._replace(mounts=mounts, path=(*tools.path, CCACHE.path[0]))
        tools = warmed(tools._replace(variables=_VARIABLES), sandbox, _MAKE_STAND_INS)
        return tools._replace(path=(STAND_INS, *tools.path), build=self.build)
