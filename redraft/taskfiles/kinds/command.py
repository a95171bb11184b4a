"""A row whose answer is a change to a whole project, which its own command judges."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, Self

from redraft.benchmarks.problem import Workspace
from redraft.extraction.edits.patches import plain
from redraft.extraction.project_edits import ProjectEdits
from redraft.projects.access import Access
from redraft.projects.patterns import matching
from redraft.projects.project import Project
from redraft.projects.toolsets import toolsets_for
from redraft.projects.toolsets.base import Needs
from redraft.projects.trees import Tree
from redraft.records import Answer
from redraft.runtimes.languages import language_key
from redraft.suites.projects.command import Command
from redraft.suites.projects.runs import Runner
from redraft.suites.projects.suite import ProjectSuite
from redraft.taskfiles.digests import digest_of
from redraft.taskfiles.kinds.base import TEST_COLUMNS, Built
from redraft.taskfiles.kinds.edits import EditsRow
from redraft.taskfiles.project_files import ProjectFiles, commit_named, from_commit, from_folder
from redraft.taskfiles.project_trials import ProjectStage, ProjectTrial
from redraft.taskfiles.root import Root
from redraft.taskfiles.support import Support
from redraft.taskfiles.values import Paths, PathText, PythonVersion, Text, Word


class CommandRow(EditsRow):
    describes = "a row with test_command"
    is_built_late = True

    commit: Word = ""
    test_command: Text
    visible_test_command: Text = ""
    test_files: Paths = ()
    test_report: PathText = ""
    python: PythonVersion = ""
    environment: PathText = ""
    docker_image: Word = ""

    @classmethod
    @cache
    def columns(cls) -> tuple[str, ...]:
        return tuple(name for name in super().columns() if name != "files")  # it has them all

    @classmethod
    def claims(cls, columns: Mapping[str, Any]) -> bool:
        has_other_tests = any(name in columns for name in (*TEST_COLUMNS, "expected_answer"))
        return "test_command" in columns and ("edit" in columns or not has_other_tests)

    def checked(self, support: Support) -> Self:
        row = super().checked(support)
        for other in ("python", "requirements", "docker_image"):
            if self.environment and getattr(self, other):
                complaint = f"environment is used as it is, so it cannot go with {other}"
                raise self.origin.error(other, complaint)
        for other in ("python", "requirements"):
            if self.docker_image and getattr(self, other):
                complaint = f"docker_image is used as it is, so it cannot go with {other}"
                raise self.origin.error(other, complaint)
        if self.commit:
            row = row.updated(commit=commit_named(self.find_root(), self.commit))
        return row

    @property
    def python_environment(self) -> None:
        """Its requirements go into the project's own environment."""

    def _require_python(self, column: str) -> None:
        """A project may be in several languages."""

    def _hidden_tests(self) -> Collection[str]:
        return () if self.commit else self.test_files

    def hashed_columns(self) -> dict[str, Any]:
        columns = super().hashed_columns()
        for name in {"timeout", "language"} & self.model_fields_set:
            columns[name] = getattr(self, name)  # even at its default
        if self.environment:
            columns["environment"] = True  # its path is this machine's
        return columns

    def late_digest(self, support: Support) -> str:
        root = self.find_root()
        columns = self.updated(canonical_patch=plain(self._patch(root, support).text))
        if self.commit:
            return digest_of(columns.hashed_columns(), (), {})
        files = self._files(root, support)
        tests = {name: content or b"" for name, content in sorted(files.tests.items())}
        return digest_of(columns.hashed_columns(), (), tests, (files.tree.digest,))

    def build(self, support: Support) -> Built:
        root = self.find_root()
        files = self._files(root, support)
        patch = self._patch(root, support)
        created = patch.created if patch.text else (files.later or {}).keys() - files.tree.keys()
        edits = self._edits(root, files, created)
        reference = self._reference(edits, patch) or self._commits_reference(edits, files)
        project = self._project(files, reference, support)
        trial = self._trial(
            task_id=self.task_id,
            origin=self.origin,
            stages=tuple(self._stages(project, files)),
            environment=None,
            reference=reference,
            reference_place=self.origin.at("canonical_patch" if patch.text else "commit"),
            project=project,
        )
        return self._built(
            edits,
            edits.files,
            trial,
            partial(Workspace, edits=edits, project=project),
            digest=self.late_digest(support),
            left_out=files.left_out,
            language=edits.language,
        )

    def _trial(self, **fields: Any) -> ProjectTrial:
        return ProjectTrial(**fields)

    def _suite(self, runner: Runner) -> ProjectSuite:
        timeout = self.timeout if "timeout" in self.model_fields_set else None
        return ProjectSuite(runner, timeout=timeout)

    @property
    def _folder(self) -> str:
        """The name of the project's root in a sandbox."""
        return "project"

    @property
    def _named_language(self) -> str | None:
        return self.language if "language" in self.model_fields_set else None

    def _files(self, root: Root, support: Support) -> ProjectFiles:
        if self.commit:
            return from_commit(root, self.commit, self.test_files, support)
        return from_folder(root, self.test_files, support)

    def _edits(self, root: Root, files: ProjectFiles, created: Collection[str]) -> ProjectEdits:
        tree = files.tree
        context = self._context(root, files)
        patterns = tuple(root.name_of("edit", written) for written in self.edit)
        access = Access(tree, patterns, self.test_command, frozenset(files.tests))
        names = {*tree, *created}
        editable: list[str] = []
        for written, pattern in zip(self.edit, patterns, strict=True):
            found = matching(names, [pattern])
            if not found:
                raise self.origin.error("edit", f"the project has no {written}")
            if not (sources := access.sources(found)):
                complaint = f"{written} holds only tests or settings, which no answer may change"
                raise self.origin.error("edit", complaint)
            editable += sources
        shown_names = self._shown_names(root, dict.fromkeys(editable))
        shown: dict[str, str | None] = dict.fromkeys(one for one in shown_names if one not in tree)
        shown |= _texts(tree, [name for name in shown_names if name in tree])
        shown = {name: shown[name] for name in shown_names if name in shown}
        return ProjectEdits(
            shown,
            {name: text for name, text in context.items() if name not in shown},
            access=access,
            language=self._named_language or _commonest_language(shown or editable),
        )

    def _context(self, root: Root, files: ProjectFiles) -> dict[str, str]:
        texts = {}
        for written in self.context:
            pattern = root.name_of("context", written)
            found = matching(files.tree, [pattern])
            if not found and matching(files.tests, [pattern]):
                complaint = f"{written} holds hidden tests, so it cannot be shown"
                raise self.origin.error("context", complaint)
            if not found:
                raise self.origin.error("context", f"the project has no {written}")
            for name, content in files.tree.read(found):
                texts[name] = plain(self._text("context", name, content))
        return texts

    def _commits_reference(self, edits: ProjectEdits, files: ProjectFiles) -> Answer | None:
        """Returns the commit's changes to the files that an answer may change."""
        before, after = files.tree, files.later
        if after is None:
            return None
        assert edits.access
        differing = {name for name, _ in before.entries.items() ^ after.entries.items()}
        changed = edits.access.sources(sorted(differing - edits.context.keys()))
        texts: dict[str, str | None] = {name: None for name in changed if name not in after}
        for name, text in _texts(after, [name for name in changed if name in after]):
            texts[name] = plain(text)
        try:
            reference = edits.answer(texts)
        except ValueError as error:
            raise self.origin.error("edit", f"no answer could make its fix: {error}") from error
        if not reference.files:
            complaint = f"the commit {self.commit[:12]} changes no file that edit allows"
            raise self.origin.error("edit", complaint)
        return reference

    def _project(self, files: ProjectFiles, reference: Answer | None, support: Support) -> Project:
        task = str(support.task_path)
        if self.docker_image:
            return Project(files.tree, image=self.docker_image, task=task)
        fix = reference.files if reference else {}
        encoded = {name: None if text is None else text.encode() for name, text in fix.items()}
        needs = Needs(
            files.tree.changed({**encoded, **files.tests}),
            "\n".join(filter(None, [self.test_command, self.visible_test_command])),
            language=self._named_language,
            date=files.date,
            folder=self._folder,
            requirements=self.requirements,
            python=self.python or None,
            environment=self._virtual_environment(),
        )
        with self.origin.blamed("test_command"):
            return Project(files.tree, toolsets_for(needs), self._folder, task=task)

    def _virtual_environment(self) -> Path | None:
        if not self.environment:
            return None
        beside = self.origin.at("environment").path.parent
        places = [
            (start / os.path.expanduser(self.environment)).resolve()
            for start in (self.find_root().folder, beside)
        ]
        for place in places:
            if os.path.lexists(place / "bin/python"):
                return place
        raise self.origin.error("environment", f"there is no virtual environment at {places[0]}")

    def _stages(self, project: Project, files: ProjectFiles) -> Iterator[ProjectStage]:
        command = Command(project, self.test_command, files.tests, self.test_report)
        if self.visible_test_command:
            visible = replace(command, command=self.visible_test_command, test_files={})
            place = self.origin.at("visible_test_command")
            yield ProjectStage(self._suite(visible), place, visible=True)
        yield ProjectStage(self._suite(command), self.origin.at("test_command"))


def _texts(tree: Tree, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yields those of the files that are text."""
    for name, content in tree.read(names):
        with suppress(UnicodeDecodeError):
            yield name, content.decode()


def _commonest_language(names: Iterable[str]) -> str:
    suffixes = Counter(PurePosixPath(name).suffix[1:] for name in names)
    keys = (language_key(suffix) for suffix, _ in suffixes.most_common())
    return next(filter(None, keys), "python")
