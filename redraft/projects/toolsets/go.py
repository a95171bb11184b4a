"""Go: modules that are fetched once, and a warm build cache."""

import posixpath
import re
import shlex
from dataclasses import dataclass
from typing import Self

from redraft.projects.toolsets.base import Needs, Tools, Toolset
from redraft.projects.toolsets.fetching import Fetched, compiler_tools
from redraft.projects.toolsets.finding import (
    commands,
    folders_with,
    inside,
    uses,
    with_and_without_changes,
    working_folders,
)
from redraft.projects.toolsets.kits import warmed
from redraft.projects.trees import Tree
from redraft.runtimes.compilers import Compiler, Span, version_of
from redraft.runtimes.dependencies import Dependency
from redraft.runtimes.languages import compiler_of
from redraft.runtimes.toolchains import Packages
from redraft.sandbox.base import Sandbox
from redraft.sandbox.connection import JOB_FOLDER

MANIFESTS = ("go.mod", "go.sum", "go.work", "go.work.sum")
MODULES = ".cache/go-modules"
VARIABLES = {
    "GOCACHE": f"{JOB_FOLDER}/.cache/go",
    "GOMODCACHE": f"{JOB_FOLDER}/{MODULES}",
    "XDG_CONFIG_HOME": f"{JOB_FOLDER}/.config",  # where telemetry is turned off
    "GOFLAGS": "-count=1",  # so that no test's result comes from the cache
    "GO111MODULE": "auto",
    "GOPROXY": "off",
    "GOSUMDB": "off",
    "GOTOOLCHAIN": "local",
}
# What the cache of all projects holds. The rest of the library would take thrice as long to build.
COMMON = """
    bufio bytes cmp container/heap container/list container/ring context encoding
    encoding/base64 encoding/binary encoding/csv encoding/hex encoding/json errors flag fmt
    hash/fnv io io/fs io/ioutil iter log maps math math/big math/bits math/cmplx math/rand
    math/rand/v2 os os/exec path path/filepath reflect regexp runtime slices sort strconv
    strings sync sync/atomic testing testing/iotest testing/quick text/tabwriter time unicode
    unicode/utf16 unicode/utf8
"""
_C_COMPILER = Packages("gcc", ("gcc",))
_BUILD_FLAGS = r"(?<!\S)--?(?:race|cover|trimpath|(?:tags|covermode)[= ][\w,]+)(?!\S)"
_IMPORTS = rb"(?m)^import\s*(\([^)]*\)|.*)"
# Go renews the time of each old entry that it uses, for which an overlay would copy the entry.
_KEEP_FRESH = 'find "$GOCACHE" -type f ! -newermt 2090-01-01 -exec touch -d 2100-01-01 {} +'
_WARM = f"go telemetry off; cp -r common /tmp; cd /tmp/common; go test .; {_KEEP_FRESH}"


@dataclass(frozen=True)
class Go(Toolset):
    compiler: Compiler
    modules: Fetched | None
    build: str

    @classmethod
    def of(cls, needs: Needs) -> Self | None:
        if not uses(
            needs, ["go"], r"go(?= +(?:test|run|build|vet|-C)\b)|\(GO\w*\) +test|gotestsum"
        ):
            return None
        tree = needs.tree
        folders = working_folders(needs, "go.work") if "go.work" in tree else []
        folders = folders or working_folders(needs, "go.mod")
        own = [inside(folder, name) for folder in folders for name in ("go.mod", "go.work")]
        texts = (content.decode(errors="replace") for _, content in tree.read(set(own) & set(tree)))
        asked = [one for text in texts for one in re.findall(r"(?m)^\s*go\s+(\d\S*)", text)]
        compiler = compiler_of("go").within([Span(max(map(version_of, ["0", *asked])))])
        modules = _modules(tree, folders, compiler)
        return cls(compiler, modules, _build(needs, folders) if _gains_by_build(needs) else "")

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        return (self.compiler, self.modules) if self.modules else (self.compiler,)

    def tools(self, sandbox: Sandbox) -> Tools:
        # conda-forge's Go would look for conda's own C compiler.
        has_c = sandbox.name != "docker" and not _C_COMPILER.missing()
        variables = VARIABLES | {"CGO_ENABLED": str(int(has_c)), "CC": "gcc", "CXX": "g++"}
        tools = compiler_tools(self.compiler, None, sandbox)._replace(variables=variables)
        imports = "".join(f'import _ "{name}"\n' for name in COMMON.split())
        files = {
            "common/go.mod": b"module common\ngo 1.24\n",
            "common/common_test.go": f"package common\n{imports}".encode(),
        }
        tools = warmed(tools, sandbox, _WARM, files)
        fetched = (self.modules.layer(sandbox),) if self.modules else ()
        return tools._replace(layers=(*tools.layers, *fetched), build=self.build)


def _modules(tree: Tree, folders: list[str], compiler: Compiler) -> Fetched | None:
    files: dict[str, bytes] = {}
    lines = []
    for number, version in enumerate(with_and_without_changes(tree, MANIFESTS)):
        # Any of the project's modules may stand in for one that another requires.
        every = {*folders_with(version, "go.mod"), *folders}
        names = {inside(folder, name) for folder in every for name in MANIFESTS} & set(version)
        found = dict(version.read(sorted(names)))
        files |= {f"manifests/{number}/{name}": content for name, content in found.items()}
        for folder in folders:
            in_use = [found.get(inside(folder, "go.mod"), b"")]
            if inside(folder, "go.work") in found:
                in_use = list(found.values())
            requires = any(re.search(rb"(?m)^\s*require\b", content) for content in in_use)
            if requires and inside(folder, "vendor/modules.txt") not in version:
                lines.append(f"go -C {shlex.quote(f'manifests/{number}/{folder}')} mod download")
    settings = f'export GOMODCACHE="$top/{MODULES}" GOTOOLCHAIN=local GOFLAGS=-modcacherw'
    script = "\n".join([f"{settings} GO111MODULE=on; unset GOROOT", *lines, "rm -r manifests"])
    return Fetched("Go modules", compiler, tuple(files.items()), script) if lines else None


def _gains_by_build(needs: Needs) -> bool:
    """Says whether anything that a build leaves would outlast an edit."""
    sources = [name for name in needs.tree if name.endswith(".go") and not name.startswith(".")]
    if len(set(map(posixpath.dirname, sources))) > 1 or re.search(_BUILD_FLAGS, commands(needs)):
        return True
    lists = (one for _, text in needs.tree.read(sources) for one in re.findall(_IMPORTS, text))
    imported = {name for one in lists for name in re.findall(rb'"(.*?)"', one)}
    return not imported <= {name.encode() for name in (*COMMON.split(), "unsafe")}


def _build(needs: Needs, folders: list[str]) -> str:
    flags = " ".join(dict.fromkeys(re.findall(_BUILD_FLAGS, commands(needs))))
    # What does not compile before the fix is left to each check.
    tests = [
        f"go -C {shlex.quote(folder)} test -exec true {flags} ./... || true"
        for folder in folders or ["."]
    ]
    return "\n".join([*tests, _KEEP_FRESH])
