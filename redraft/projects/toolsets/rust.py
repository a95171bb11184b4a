"""Rust: crates that are fetched once, and built once for all projects that have the same."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from redraft.projects.toolsets.base import Needs, Tools, Toolset
from redraft.projects.toolsets.cargo_outline import (
    EMPTY_SOURCE,
    LOCK,
    MANIFEST,
    Manifest,
    manifests_from,
    outline,
    requirements,
)
from redraft.projects.toolsets.fetching import Fetched, Files, compiler_tools
from redraft.projects.toolsets.finding import (
    commands,
    inside,
    read_toml,
    uses,
    with_and_without_changes,
    working_folders,
)
from redraft.projects.toolsets.kits import warmed
from redraft.projects.trees import Tree
from redraft.runtimes.compilers import Compiler, Span, version_of
from redraft.runtimes.dependencies import Dependency
from redraft.runtimes.languages import compiler_of
from redraft.sandbox.base import Sandbox
from redraft.sandbox.connection import JOB_FOLDER

VARIABLES = {
    "CARGO_HOME": f"{JOB_FOLDER}/.cargo",
    "CARGO_TARGET_DIR": f"{JOB_FOLDER}/.cache/target",
    "CARGO_NET_OFFLINE": "true",
    "CARGO_CACHE_AUTO_CLEAN_FREQUENCY": "never",
    "CARGO_PROFILE_DEV_DEBUG": "0",
}
# With less source than this, an earlier build of the project itself saves a check nothing.
SMALL_BYTES = 40_000
_EDITIONS = {"2018": "1.31", "2021": "1.56", "2024": "1.85"}
_BUILD_FLAGS = (
    r"(?<!\S)(?:--(?:release|all-features|no-default-features|workspace|all)"
    r"|(?:--features|-F|--profile|--package|-p|--exclude)[= ](?:[\w,/-]+|\"[\w,/ -]+\"))(?!\S)"
)
# Where the registry is out of reach, Debian's crates serve if they are what the manifests ask for.
_VENDORING = """\
export CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback CARGO_TERM_QUIET=false
vendor() {{
    cargo "$@" vendor --respect-source-config --versioned-dirs --manifest-path {manifests} \\
        .cache/crates >sources.toml
}}
if ! vendor; then
    vendor --config 'source.crates-io.replace-with="debian"' \\
        --config 'source.debian.directory="/usr/share/cargo/registry"' 2>/dev/null
    echo "Installed Debian's crates, since the registry cannot be reached."
fi
rm -r outlines; mkdir .cargo; mv sources.toml .cargo/config.toml"""
_EMPTY_PROJECT = (
    (MANIFEST, f'package = {{name = "outline"}}\nlib = {{path = "{EMPTY_SOURCE}"}}\n'.encode()),
    (EMPTY_SOURCE, b""),
)


@dataclass(frozen=True)
class Rust(Toolset):
    compiler: Compiler
    crates: Fetched | None
    outline: Files
    outline_build: str
    build: str

    @classmethod
    def of(cls, needs: Needs) -> Self | None:
        if not uses(needs, ["rust"], r"cargo|rustc|\(CARGO\)"):
            return None
        tree, folders = needs.tree, working_folders(needs, MANIFEST)
        manifests = _manifests(tree, folders)
        compiler = _compiler(tree, manifests.values())
        crates = _crates(tree, folders, compiler)
        build = _build(needs, folders)
        own_build = "" if _is_small(tree) else build
        if not crates:  # cargo still keeps what it has learnt about the compiler
            return cls(compiler, None, _EMPTY_PROJECT, "cargo build", own_build)
        return cls(compiler, crates, tuple(outline(tree, manifests).items()), build, own_build)

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        return (self.compiler, self.crates) if self.crates else (self.compiler,)

    def tools(self, sandbox: Sandbox) -> Tools:
        tools = compiler_tools(self.compiler, self.crates, sandbox)._replace(variables=VARIABLES)
        files = {f"outline/{name}": content for name, content in self.outline}
        script = f"cp -r outline /tmp; cd /tmp/outline\n{self.outline_build}"
        tools = warmed(tools, sandbox, script, files)
        if self.build:
            return tools._replace(build=self.build)
        return tools._replace(variables=VARIABLES | {"CARGO_INCREMENTAL": "0"})


def _manifests(tree: Tree, folders: list[str]) -> dict[str, Manifest]:
    return {name: one for top in folders for name, one in manifests_from(tree, top).items()}


def _compiler(tree: Tree, manifests: Iterable[Manifest]) -> Compiler:
    channel = _channel(tree)
    asked = [channel]
    for manifest in manifests:
        for holder in (manifest, manifest.get("workspace", {})):
            package = holder.get("package", {})
            asked += [package.get("rust-version"), _EDITIONS.get(str(package.get("edition")), "")]
    compiler = compiler_of("rust")
    if channel.startswith("nightly"):
        compiler = replace(
            compiler,
            name="rust-nightly",
            conda=(),
            version_pattern=r"rustc ([\d.]+)-nightly",
            advice="nightly, as the project asks: run `rustup toolchain install nightly`",
        )
    return compiler.within([Span(max(version_of(one) for one in asked if isinstance(one, str)))])


def _channel(tree: Tree) -> str:
    """Returns the toolchain that the project names for rustup, or nothing."""
    for name in filter(tree.__contains__, ("rust-toolchain", "rust-toolchain.toml")):
        if b"[toolchain]" not in tree[name]:
            return tree.text(name).strip()
        return str(read_toml(tree, name).get("toolchain", {}).get("channel", ""))
    return ""


def _crates(tree: Tree, folders: list[str], compiler: Compiler) -> Fetched | None:
    for name in filter(tree.__contains__, (".cargo/config.toml", ".cargo/config")):
        if any("directory" in one for one in read_toml(tree, name).get("source", {}).values()):
            return None  # it holds its crates
    files: dict[str, bytes] = {}
    tops = []
    for number, version in enumerate(with_and_without_changes(tree, (MANIFEST, LOCK))):
        manifests = _manifests(version, folders)
        wanted = (one for manifest in manifests.values() for one in requirements(manifest))
        if any("path" not in one and "workspace" not in one for one in wanted):
            place = f"outlines/{number}"
            files |= {f"{place}/{name}": one for name, one in outline(version, manifests).items()}
            tops += [inside(f"{place}/{top}", MANIFEST) for top in folders if top in manifests]
    if not tops:
        return None
    others = " ".join(f"--sync {shlex.quote(top)}" for top in tops[1:])
    script = _VENDORING.format(manifests=f"{shlex.quote(tops[0])} {others}")
    return Fetched("crates", compiler, tuple(files.items()), script)


def _build(needs: Needs, folders: list[str]) -> str:
    """Returns a script that builds what it can. What does not compile is left to each check."""
    uses_of_cargo = " ".join(
        re.findall(r"\bcargo +test\b(?:(?! -- )[^;&|\n])*", commands(needs))[:1]
    )
    flags = " ".join(re.findall(_BUILD_FLAGS, uses_of_cargo))
    manifests = (shlex.quote(inside(folder, MANIFEST)) for folder in folders)
    build = f"cargo build --keep-going --tests {flags} --manifest-path"
    return "\n".join(f"{build} {manifest} || true" for manifest in manifests)


def _is_small(tree: Tree) -> bool:
    sources = [name for name in tree if name.endswith(".rs") and not re.match(r"tests/|\.", name)]
    if len(sources) > 20 or any(name.endswith("build.rs") for name in sources):
        return False
    return sum(len(content) for _, content in tree.read(sources)) < SMALL_BYTES
