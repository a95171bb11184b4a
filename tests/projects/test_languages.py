"""Projects in six languages, judged by their real compilers."""

import json
import re
from types import SimpleNamespace

import pytest

from redraft.errors import InputError
from redraft.project_sets.polyglot import JUNIT
from redraft.projects.project import _kits
from redraft.records import Answer, Status
from tests.needs import require
from tests.projects.samples import cpp, go, java, javascript, python, rust
from tests.projects.trying import project_of, set_up, suite_of, toolsets_of

pytestmark = pytest.mark.toolchain


@pytest.mark.parametrize(
    "sample", [cpp, go, java, javascript, python, rust], ids=lambda one: one.SOURCE
)
def test_only_a_right_answer_passes(sample, sandbox):
    require(*[JUNIT] if sample is java else [])
    project = project_of(sample)
    assert not any(one.missing() for one in project.dependencies)  # with no setup
    suite = suite_of(project, sample, sandbox)
    fixed = sample.FIX[sample.SOURCE]

    def failure(text):
        return suite.check(Answer(files={sample.SOURCE: text}), sandbox).failure

    assert failure(fixed.replace("a + b", "b + a")) is None
    wrong = failure(fixed.replace("a + b", "a * b"))
    assert wrong.status == Status.WRONG_ANSWER
    assert "53900" in wrong.error
    assert failure(sample.EXITING[sample.SOURCE])
    assert failure(fixed.replace("a * 2", "a * 3")).status == Status.WRONG_ANSWER


@pytest.mark.parametrize("sample", [go, rust], ids=lambda one: one.COMMAND)
def test_a_project_need_not_compile_before_its_fix(sample, sandbox):
    stub = sample.FILES[sample.SOURCE].replace("a - b", "a -") + "// padding\n" * 4000
    project = project_of(sample, {sample.SOURCE: stub})
    assert project.toolsets[0].build
    suite = suite_of(project, sample, sandbox)
    assert suite.check(Answer(), sandbox).failure.status == Status.BUILD_ERROR


def test_an_edit_outranks_the_build_of_a_crate(sandbox):
    padding = "// padding\n" * 4000
    project = project_of(rust, {rust.SOURCE: rust.FILES[rust.SOURCE] + padding})
    assert project.toolsets[0].build
    suite = suite_of(project, rust, sandbox, {rust.SOURCE: rust.FIX[rust.SOURCE] + padding})
    assert len(suite.proof.to_fix) >= 1


def test_a_cache_of_objects_never_stands_in_for_an_edit(sandbox):
    padding = "// padding\n" * 10_000
    cmake = (
        "cmake_minimum_required(VERSION 3.16)\nproject(sums CXX)\nenable_testing()\n"
        "file(GLOB sources src/*.cpp tests/*.cpp)\nadd_executable(checks ${sources})\n"
        "add_test(NAME checks COMMAND checks)\n"
    )
    command = "mkdir build && cd build && cmake .. && make && ctest --output-on-failure"
    project = project_of(cpp, {"CMakeLists.txt": cmake, "src/padding.cpp": padding}, command)
    require(*project.dependencies)
    suite = suite_of(project, cpp, sandbox, command=command)
    assert suite.proof.to_fix == ("checks",)
    project.equip(sandbox)
    kit, _ = _kits[sandbox][project]
    assert any(kit.layers[-1].glob(".cache/ccache/*/*/*"))
    wrong = {cpp.SOURCE: cpp.FIX[cpp.SOURCE].replace("a * 2", "a * 3")}
    assert not suite.check(Answer(files=wrong), sandbox).passed


POM = """\
<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>sums</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source>
<maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.x</version></dependency></dependencies>
<build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version>
<configuration><fork>true</fork><executable>./javac.sh</executable></configuration></plugin>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
</plugins></build></project>
"""


def test_maven_fetches_without_the_projects_instructions():
    [toolset] = toolsets_of(java.FILES | {"pom.xml": POM}, "mvn test")
    [pom] = [text for name, text in toolset.libraries.files if name.endswith("pom.xml")]
    assert b"maven-compiler-plugin" in pom and b"javac.sh" not in pom


@pytest.mark.parametrize(
    ("command", "advice"),
    [("./gradlew test", "docker_image"), ("./mvnw test", "write mvn"), ("uv run pytest", "bare")],
)
def test_a_command_that_would_need_the_network_is_refused(command, advice):
    with pytest.raises(InputError, match=advice):
        toolsets_of(java.FILES, command)


@pytest.mark.environment
@pytest.mark.parametrize(
    ("runner", "version", "head"),
    [
        ("jest", "29.7.0", ""),
        ("mocha", "10.8.2", "const test = it;\n"),
        ("vitest", "2.1.8", 'import { test } from "vitest";\n'),
        (
            "tape",
            "5.9.0",
            'const test = (name, run) => require("tape")(name, async () => run());\n',
        ),
    ],
)
def test_nodes_runners_name_each_test(sandbox, runner, version, head):
    def moved(files):
        own = 'const { test } = require("node:test");\n'
        return {
            re.sub(r"(test/.*)\.js", r"\1.test.js", name): text.replace(own, head)
            for name, text in files.items()
        }

    scripts = {"test": {"vitest": "vitest run", "tape": "tape test/*.js"}.get(runner, runner)}
    manifest = json.dumps({"scripts": scripts, "devDependencies": {runner: version}})
    sample = SimpleNamespace(**vars(javascript))
    sample.FILES = moved(javascript.FILES) | {"package.json": manifest}
    sample.TESTS = moved(javascript.TESTS)
    project = project_of(sample)
    set_up(project)
    suite = suite_of(project, sample, sandbox)
    assert any("adds" in name for name in suite.proof.to_fix)
    assert not suite.check(Answer(files=javascript.EXITING), sandbox).passed
