"""Java: a JDK and, for Maven, the libraries and plugins that are fetched once."""

import posixpath
import re
import shlex
from dataclasses import dataclass, replace
from typing import Self

from redraft.errors import InputError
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
from redraft.runtimes.compilers import Compiler, Span
from redraft.runtimes.dependencies import Dependency
from redraft.runtimes.languages import compiler_of
from redraft.sandbox.base import Sandbox
from redraft.sandbox.connection import JOB_FOLDER

MANIFEST = "pom.xml"
LIBRARIES = ".cache/maven"
STAND_INS = f"{JOB_FOLDER}/.cache/java"
_RELEASE = r"<(?:maven\.compiler\.)?(?:release|source|target)>(\d\d)<|<java\.version>(\d\d)<"
# Without these a manifest runs nothing of the project's.
_INSTRUCTIONS = re.compile(
    rb"<!--.*?-->|<(executions|configuration|extensions)\b[^>]*(?<!/)>.*?</\1\s*>", re.S
)
# Maven fetches the part of Surefire that suits the tests only when it has one to run.
_EMPTY_TEST = ("src/test/java/OutlineTest.java", b"public class OutlineTest {}\n")
_FETCH = (
    'mvn --batch-mode --quiet --fail-at-end "-Dmaven.repo.local=$top/{libraries}" --file {manifest}'
    " -Dmaven.compiler.source=11 -Dmaven.compiler.target=11"
    " -Dmaven.compiler.fork=false -DforkCount=0 -Dmaven.test.failure.ignore -DfailIfNoTests=false"
    " test dependency:resolve-plugins >outlines/log 2>&1"
    " || {{ grep -m2 ERROR outlines/log || cat outlines/log; exit 1; }}"
)
_MAKE_STAND_INS = f"""\
mkdir -p {STAND_INS}
printf '#!/bin/sh\\nexec %s --offline -Dmaven.repo.local=%s "$@"\\n' \\
    "$(type -p mvn)" {JOB_FOLDER}/{LIBRARIES} >{STAND_INS}/mvn
chmod +x {STAND_INS}/mvn
"""
QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


@dataclass(frozen=True)
class Java(Toolset):
    compiler: Compiler
    libraries: Fetched | None

    @classmethod
    def of(cls, needs: Needs) -> Self | None:
        command = commands(needs)
        if re.search(r"\bgradlew?(?![\w./-])", command):
            raise InputError(
                "Gradle can fetch its dependencies only by running the project's build, which may "
                "not have a network: name a docker_image that holds them, and give it --offline"
            )
        if re.search(r"\bmvnw\b", command):
            raise InputError("mvnw would download Maven, and a check has no network: write mvn")
        if not uses(needs, ["java"], r"javac?|mvn"):
            return None
        compiler = compiler_of("java")
        if not re.search(r"\bmvn\b", command):
            return cls(compiler, None)
        folders = working_folders(needs, MANIFEST)
        texts = " ".join(needs.tree.text(inside(folder, MANIFEST)) for folder in folders)
        release = max((int("".join(one)) for one in re.findall(_RELEASE, texts)), default=0)
        compiler = replace(
            compiler,
            name="maven",
            programs=(*compiler.programs, "mvn"),
            conda=(*compiler.conda, "maven"),
            settings=(*compiler.settings, "/etc/maven/m2.conf", "/etc/maven/logging"),
        ).within([Span((release, 0, 0))])
        return cls(compiler, _libraries(needs.tree, folders, compiler))

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        return (self.compiler, self.libraries) if self.libraries else (self.compiler,)

    def tools(self, sandbox: Sandbox) -> Tools:
        tools = compiler_tools(self.compiler, self.libraries, sandbox)
        if not self.libraries:
            return tools
        tools = warmed(tools, sandbox, _MAKE_STAND_INS)
        variables = {"MAVEN_OPTS": " ".join(QUICK_JVM)}
        return tools._replace(path=(STAND_INS, *tools.path), variables=variables)


def _libraries(tree: Tree, folders: list[str], compiler: Compiler) -> Fetched:
    if not folders:
        raise InputError(f"its command runs mvn, and the project has no {MANIFEST}")
    files = {}
    lines: list[str] = []
    for number, version in enumerate(with_and_without_changes(tree, [MANIFEST])):
        place = f"outlines/{number}"
        names = (inside(folder, MANIFEST) for folder in folders_with(version, MANIFEST))
        for name, content in version.read(names):
            files[f"{place}/{name}"] = _INSTRUCTIONS.sub(b"", content)
            files[posixpath.join(place, posixpath.dirname(name), _EMPTY_TEST[0])] = _EMPTY_TEST[1]
        manifests = (shlex.quote(inside(f"{place}/{folder}", MANIFEST)) for folder in folders)
        lines += (_FETCH.format(libraries=LIBRARIES, manifest=one) for one in manifests)
    # These say which mirror each file came from, and the sandbox's Maven knows of none.
    lines.append(f"rm -r outlines; find {LIBRARIES} -name _remote.repositories -delete")
    return Fetched("Maven libraries", compiler, tuple(files.items()), "\n".join(lines))
