"""Aider's polyglot benchmark: Exercism's exercises in six languages, each a small project."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import SkipValidation

from redraft.benchmarks.base import Review
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.edits.patches import plain
from redraft.extraction.project_edits import ProjectEdits
from redraft.project_sets.base import ProjectSet, PublishedTrial, origin_of
from redraft.projects.clones import Clone
from redraft.projects.project import Project
from redraft.projects.roles import Roles
from redraft.projects.toolsets.finding import read_toml
from redraft.projects.toolsets.java import QUICK_JVM
from redraft.projects.toolsets.system import SystemLibraries
from redraft.projects.trees import Tree
from redraft.records import Answer, Mode
from redraft.runtimes.toolchains import Packages
from redraft.suites.projects.runs import Runner
from redraft.suites.projects.suite import ProjectSuite
from redraft.taskfiles.digests import digest_of
from redraft.taskfiles.kinds.command import CommandRow
from redraft.taskfiles.project_files import ProjectFiles
from redraft.taskfiles.project_trials import ProjectTrial
from redraft.taskfiles.root import Root
from redraft.taskfiles.support import Support
from redraft.templates import Templates

SECONDS = 180
QUOTED_CHARACTERS = 20_000
RULES = (
    "Change these files to do that: {}. Keep the names of their functions and classes, since "
    "tests will use them, and use no package that the project does not have."
)
_JARS = ("junit-platform-console", "junit-jupiter-engine", "junit-jupiter-params", "assertj-core")
_JARS_BESIDE = (
    *("junit-jupiter-api", "junit-platform-commons", "junit-platform-engine", "opentest4j"),
    *("junit-platform-launcher", "junit-platform-reporting", "apiguardian-api", "picocli"),
    *("univocity-parsers", "byte-buddy"),
)
CLASS_PATH = ":".join(f"/usr/share/java/{name}.jar" for name in (*_JARS, *_JARS_BESIDE))
JUNIT = Packages(
    "junit",
    apt=("default-jdk-headless", "junit5", "libassertj-core-java"),
    libraries=tuple(f"share/java/{name}.jar" for name in _JARS),
)
BOOST = Packages(
    "boost-date-time",
    apt=("g++", "make", "cmake", "ccache", "libboost-date-time-dev"),
    conda=("libboost-devel=1.82",),
    libraries=("lib/*/libboost_date_time.so",),
    activated=(("CMAKE_PREFIX_PATH", ""),),
)
COMMANDS = {
    "cpp": "cmake -S . -B build -DEXERCISM_RUN_ALL_TESTS=1 && make -C build --no-print-directory",
    "go": "go test ./...",
    "java": (
        f"javac -J{' -J'.join(QUICK_JVM)} -proc:none -nowarn -encoding UTF-8 -d build -cp "
        f"{CLASS_PATH} $(find src -name '*.java') && java {' '.join(QUICK_JVM)} -cp "
        f"build:{CLASS_PATH} org.junit.platform.console.ConsoleLauncher --scan-classpath build "
        "--disable-banner --disable-ansi-colors"
    ),
    "javascript": "jest ./*",
    "python": "pytest",
    "rust": "cargo test -- --include-ignored",
}
# Exercism skips all but the first test. These undo that just as far as Aider does.
_UNSKIPPING = {".js": (rb"\bxtest\(", b"test("), ".java": (rb"@Disabled\([^)]*\)\s*\n", b"")}
_NEVER_EDITED = ("Cargo.toml", "CMakeLists.txt")
_DOCUMENTS = ("introduction", "instructions", "instructions.append")
_A_TEST_IS_SKIPPED = "one of its tests stays skipped"
FAULTS = {
    "go/counter": "it has no test, so Aider passes anything that compiles",
    "javascript/grep": "23 of its 25 tests stay skipped",
    "java/forth": _A_TEST_IS_SKIPPED,
    "javascript/palindrome-products": _A_TEST_IS_SKIPPED,
    "javascript/robot-name": _A_TEST_IS_SKIPPED,
} | dict.fromkeys(
    ("go/ledger", "go/markdown", "java/ledger", "java/tree-building", "javascript/ledger"),
    "it asks for a refactoring, and passes untouched",
)


class Exercise(CommandRow):
    exercise: SkipValidation[Tree]  # its whole folder
    listed: dict[str, list[str]]  # its files, by what they are for

    def late_digest(self, support: Support) -> str:
        return digest_of({"task_id": self.task_id}, (), {}, (self.exercise.digest,))

    def _files(self, root: Root, support: Support) -> ProjectFiles:
        files = self.exercise
        roles = Roles(files)
        named = [name for name in files if roles.of(name) == "test" and "test/" not in name]
        tests = dict(files.read(sorted({*self.listed["test"], *named})))
        for name, content in tests.items():
            if found := _UNSKIPPING.get(posixpath.splitext(name)[1]):
                tests[name] = re.sub(*found, content)
        hidden = [name for name in files if re.match(r"\.[^/]*/|gradle", name)]
        # CMake prepares no build unless each of its sources is there.
        emptied = dict.fromkeys(tests, b"" if self.language == "cpp" else None)
        return ProjectFiles(files.without(hidden).changed(emptied), tests)

    def _commits_reference(self, edits: ProjectEdits, files: ProjectFiles) -> Answer | None:
        manifests = (".meta/Cargo-example.toml", "Cargo.toml")
        needed, given = (read_toml(self.exercise, one).get("dependencies", {}) for one in manifests)
        if needed.keys() - given.keys():  # crates that no answer has
            return None
        texts = {}
        for name in self.listed["example"]:
            fitting = [one for one in edits.files if one.endswith(posixpath.splitext(name)[1])]
            is_java = self.language == "java"
            place = f"src/main/java/{posixpath.basename(name)}" if is_java else fitting[0]
            texts[place] = plain(self.exercise.text(name))
        reference = edits.answer(texts)
        return reference if reference.files else None

    def _project(self, files: ProjectFiles, reference: Answer | None, support: Support) -> Project:
        project = super()._project(files, reference, support)
        libraries = [JUNIT] if self.language == "java" else []
        libraries += [BOOST] if "Boost" in files.tree.text("CMakeLists.txt") else []
        return replace(project, toolsets=(*map(SystemLibraries, libraries), *project.toolsets))

    @property
    def _folder(self) -> str:
        # CMake takes the files' names from it. The others share their packages under one name.
        return posixpath.basename(self.task_id) if self.language == "cpp" else super()._folder

    def _suite(self, runner: Runner) -> ProjectSuite:
        return replace(super()._suite(runner), quoted_characters=QUOTED_CHARACTERS)

    def _trial(self, **fields: Any) -> ProjectTrial:
        return PublishedTrial(**fields, may_pass_before=True, must_pass_wholly=True)


class Polyglot(ProjectSet):
    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices, _exercises(task))

    def incomparable(self, mode: Mode, templates: Templates) -> str:
        return "the prompt is in our own words, and one of Aider's tries may be four requests"

    def reviews(self) -> dict[str, Review]:
        reviews = {}
        for task_id, review in super().reviews().items():
            fault = FAULTS.get(task_id)
            warnings = [f"{task_id} is faulty: {fault}"] if fault else []
            reviews[task_id] = review._replace(warnings=warnings)
        return reviews


def _exercises(task: Task) -> Iterator[Exercise]:
    assert isinstance(task.data, Clone)
    source = task.data.source()
    for folder, files in Tree(source).subtrees(".meta/config.json").items():
        language, *_, name = folder.split("/")
        if language not in task.variant:
            continue
        task_id = f"{language}/{name}"
        documents = (f".docs/{one}.md" for one in _DOCUMENTS)
        config, *texts = files.texts([".meta/config.json", *documents])
        listed = json.loads(config)["files"]
        shown = [one for one in listed["solution"] if one not in _NEVER_EDITED]
        rules = RULES.format(", ".join(map(posixpath.basename, shown)))
        groups = [language] if len(task.variant) > 1 else []
        groups.append("faulty" if task_id in FAULTS else "sound")
        further_classes = ["src/main/java/*.java"] if language == "java" else []
        yield Exercise(
            task_id=task_id,
            prompt="\n\n".join([*filter(None, map(str.strip, texts)), rules]),
            language=language,
            root=str(source.repository.path),
            edit=(*shown, *further_classes),
            show=tuple(shown),
            test_command=COMMANDS[language],
            timeout=SECONDS,
            groups=tuple(groups),
            exercise=files,
            listed=listed,
            origin=origin_of(task),
        )
