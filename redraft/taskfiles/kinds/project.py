"""A row whose answer is a change to a small Python project, which our own pytest judges."""

import os
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Self

from redraft.extraction.edits.patches import plain
from redraft.extraction.project_edits import ProjectEdits
from redraft.projects.access import Access
from redraft.projects.roles import CHANGELOG
from redraft.projects.trees import Tree
from redraft.suites.projects.own_pytest import OwnPytest
from redraft.suites.projects.suite import ProjectSuite
from redraft.taskfiles.copies import holding
from redraft.taskfiles.digests import digest_of
from redraft.taskfiles.editable import editable_files
from redraft.taskfiles.kinds.base import TEST_COLUMNS, Built
from redraft.taskfiles.kinds.edits import EditsRow
from redraft.taskfiles.kinds.tested import TestedRow
from redraft.taskfiles.patches import Patch
from redraft.taskfiles.project_trials import ProjectStage, ProjectTrial
from redraft.taskfiles.pytest_files import Files, TestIds, is_named_like_tests, paths_of
from redraft.taskfiles.root import Root
from redraft.taskfiles.stages import PytestStage
from redraft.taskfiles.support import Support
from redraft.taskfiles.workspace import project_workspace


class ProjectRow(EditsRow, TestedRow):
    describes = "a row with edit and tests for pytest"

    def checked(self, support: Support) -> Self:
        if self.language != "python" or not any(getattr(self, one, 0) for one in TEST_COLUMNS):
            raise self.origin.lacks("test_command", "; in Python, pytest may stand in for it")
        return super().checked(support)

    def _hidden_tests(self) -> Collection[str]:
        return paths_of(self.pytest) - paths_of(self.visible_pytest)

    @property
    def _tags_languages(self) -> bool:
        return False  # stored runs were prompted so

    def build(self, support: Support) -> Built:
        root = self.find_root()
        ids = self._test_ids(root)
        patch = self._patch(root, support)
        edits, files, left_out = self._project(root, ids, patch, support)
        reference = self._reference(edits, patch)
        packages = [root.package_of(name) for name in edits.files if name.endswith(".py")]
        stages = tuple(self._stages(ids, files, packages))
        trial = ProjectTrial(
            task_id=self.task_id,
            origin=self.origin,
            stages=tuple(self._proved(stage, edits) for stage in stages),
            environment=self.python_environment,
            reference=reference,
            reference_place=self.origin.at("canonical_patch"),
        )
        workspace = partial(
            project_workspace,
            environment=trial.environment,
            files=files,
            tests=ids.paths,
            prompt=self.prompt,
            edits=edits,
            packages=packages,
            stages=stages,
        )
        as_meant = self.updated(
            edit=tuple(edits.files),
            context=tuple(edits.context),
            canonical_patch=plain(reference.text if reference else ""),
        )
        digest = digest_of(as_meant.hashed_columns(), stages, files)
        shown = {name: edits.files[name] for name in self._shown_names(root, edits.files)}
        return self._built(edits, shown, trial, workspace, digest=digest, left_out=left_out)

    def _project(
        self, root: Root, ids: TestIds, patch: Patch, support: Support
    ) -> tuple[ProjectEdits, Files, tuple[str, ...]]:
        """Returns what may be edited, the files that the tests have, and those left out."""
        named = self._named_files(root, ids, support)
        editable = editable_files(root, self.edit, ids.paths, patch.created, support)
        context = support.gather(root, [("context", path) for path in self.context])
        self._refuse_hidden_tests(context, ids)
        shown = context | {name: data for name, data in editable.items() if data is not None}

        packages = (root.package_of(name) for name in shown if name.endswith(".py"))
        named += [("edit", str(package)) for package in dict.fromkeys(packages)]
        files = support.gather(root, named) | shown
        fixed = {name: content for name, content in files.items() if name not in editable}
        left_out = self._holding_reference(fixed, context, root, patch)
        files = {name: files[name] for name in sorted(files) if name not in left_out}

        texts = {name: self._text("edit", name, content) for name, content in shown.items()}
        edits = ProjectEdits(
            {name: texts.get(name) for name in editable},
            {name: plain(texts[name]) for name in context if name not in editable},
            frozenset(files.keys() - shown.keys()),
            Access(Tree(None, self._changelogs(root, support))),
        )
        return edits, files, left_out

    def _changelogs(self, root: Root, support: Support) -> Files:
        """Returns those to which an answer may add. No check and no session has them."""
        paths = (
            root.folder / name for name in os.listdir(root.folder) if CHANGELOG.fullmatch(name)
        )
        return {path.name: support.read_bytes(path) for path in paths if path.is_file()}

    def _refuse_hidden_tests(self, context: Files, ids: TestIds) -> None:
        hidden = paths_of(ids.hidden) - paths_of(ids.visible)
        for name in context:
            if any(PurePosixPath(name).is_relative_to(path) for path in hidden):
                raise self.origin.error(
                    "context", f"{name} holds hidden tests, so it cannot be shown"
                )

    def _holding_reference(
        self, files: Files, context: Files, root: Root, patch: Patch
    ) -> tuple[str, ...]:
        """Returns the files to leave out. Raises InputError if the row cannot do without one."""
        patch_files = [name for name in files if root.folder / name == patch.path]
        found = tuple(dict.fromkeys([*patch_files, *holding(files, patch.telling_texts())]))
        for name in found:
            if name in context or (is_named_like_tests(name) and name not in patch_files):
                raise self.origin.error("canonical_patch", f"{name} holds a copy of the reference")
        return found

    def _proved(self, stage: PytestStage, edits: ProjectEdits) -> ProjectStage:
        runner = OwnPytest(stage.suite, tuple(edits.files), self.python_environment)
        return ProjectStage(ProjectSuite(runner), stage.place, stage.visible)

    def _stages(
        self, ids: TestIds, files: Files, packages: list[PurePosixPath]
    ) -> Iterator[PytestStage]:
        for stage in self._pytest_only_stages(ids, files):
            folders = [*stage.suite.import_from, *(str(package.parent) for package in packages)]
            yield stage.with_fields(
                {
                    "packages": tuple(dict.fromkeys(package.stem for package in packages)),
                    "import_from": tuple(dict.fromkeys(folders)),
                }
            )
