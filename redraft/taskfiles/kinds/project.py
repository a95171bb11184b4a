"""A row whose answer is a change to a project: what is shown, and what may be changed."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from redraft.benchmarks.problem import Problem
from redraft.benchmarks.task import Choices
from redraft.extraction.edits.patches import lines_of, plain
from redraft.extraction.kinds import ProjectEdits
from redraft.models.tools import fence_for
from redraft.records import Answer, Labels
from redraft.taskfiles.copies import holding
from redraft.taskfiles.digests import digest_of
from redraft.taskfiles.editable import editable_files
from redraft.taskfiles.kinds.base import CLOSING_FENCE, Built
from redraft.taskfiles.kinds.tested import TestedRow
from redraft.taskfiles.pytest_files import Files, TestIds, is_named_like_tests, paths_of
from redraft.taskfiles.root import Root
from redraft.taskfiles.stages import PytestStage
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import ProjectTrial
from redraft.taskfiles.values import Paths, Text
from redraft.taskfiles.workspace import project_workspace
from redraft.templates import Templates

MAX_SHOWN_CHARACTERS = 200_000  # some 60,000 tokens
_NEW_FILE = re.compile(r"^--- /dev/null.*\n\+\+\+ (?:b/)?([^\t\n]+)", re.MULTILINE)
_HUNK = re.compile(r"^@@.*\n((?:[-+ \\].*\n|\n)*)", re.MULTILINE)


class Patch(NamedTuple):
    """The reference, as the row gives it."""

    text: str  # "" if there is none
    path: Path | None = None  # unless it is written out in the row


class ProjectRow(TestedRow):
    describes = "a row with edit"
    marks = ("edit",)

    edit: Paths
    context: Paths = ()
    canonical_patch: Text = ""

    def checked(self, support: Support) -> Self:
        self._require_python("edit")
        if not self.edit:
            raise self.origin.lacks("edit")
        return super().checked(support)

    def build(self, support: Support) -> Built:
        root = self.find_root()
        ids = self._test_ids(root)
        patch = self._patch(root, support)
        edits, files, left_out = self._project(root, ids, patch, support)
        reference = self._reference(edits, patch)
        reference_text = reference.text if reference else None
        packages = [root.package_of(name) for name in edits.files if name.endswith(".py")]
        trial = ProjectTrial(
            task_id=self.task_id,
            origin=self.origin,
            stages=tuple(self._stages(ids, files, edits, packages)),
            environment=self.environment,
            reference=reference,
            reference_place=self.origin.at("canonical_patch"),
        )
        shown = (f"# {name}\n{plain(text or '')}" for name, text in edits.files.items())
        problem = Problem(
            self.task_id,
            "\n\n".join([self.prompt.strip(), *shown]),
            "",
            reference_text,
            trial.suite(),
            Labels(groups=self.groups, edits=True),
            kind=edits,
            stops=CLOSING_FENCE,
            workspace=partial(
                project_workspace,
                environment=trial.environment,
                files=files,
                tests=ids.paths,
                prompt=self.prompt,
                edits=edits,
                packages=packages,
                stages=trial.stages,
            ),
        )
        as_meant = self.updated(
            edit=tuple(edits.files),
            context=tuple(edits.context),
            canonical_patch=plain(reference_text or ""),
        )
        return Built(
            problem=problem,
            digest=digest_of(as_meant.hashed_columns(), trial.stages, files),
            trial=trial,
            instruction=partial(self._instruction, edits),
            left_out=left_out,
            file_characters=sum(len(text or "") for text in edits.files.values()),
        )

    def _instruction(self, edits: ProjectEdits, templates: Templates, choices: Choices) -> str:
        return templates.render(
            "own_edits",
            prompt=self.prompt.strip(),
            files=_fenced(edits.files),
            context=_fenced(edits.context),
            format=choices.edit_format,
        )

    def _patch(self, root: Root, support: Support) -> Patch:
        written = self.canonical_patch.strip()
        if not written or "\n" in written:
            return Patch(self.canonical_patch)
        for folder in (root.folder, self.origin.at("canonical_patch").path.parent):
            path = (folder / written.replace("\\", "/")).resolve()
            if path.is_file():
                return Patch(support.read_text(path), path)
        raise self.origin.error("canonical_patch", f"there is no file {written} in {root.folder}")

    def _reference(self, edits: ProjectEdits, patch: Patch) -> Answer | None:
        if not patch.text:
            return None
        reference = edits.read(patch.text, continues_prompt=False, method="none")
        if reference.failure:
            cause = reference.failure.error or "It holds no unified diff."
            complaint = f"canonical_patch cannot be applied. {cause}"
            raise self.origin.error("canonical_patch", complaint)
        return reference

    def _project(
        self, root: Root, ids: TestIds, patch: Patch, support: Support
    ) -> tuple[ProjectEdits, Files, tuple[str, ...]]:
        """Returns what may be edited, the files that the tests have, and those left out."""
        named = self._named_files(root, ids, support)
        created = set(_NEW_FILE.findall(patch.text))
        editable = editable_files(root, self.edit, ids.paths, created, support)
        context = support.gather(root, [("context", path) for path in self.context])
        self._refuse_hidden_tests(context, ids)
        shown = context | {name: data for name, data in editable.items() if data is not None}
        self._refuse_long_prompt(shown)

        packages = (root.package_of(name) for name in shown if name.endswith(".py"))
        named += [("edit", str(package)) for package in dict.fromkeys(packages)]
        files = support.gather(root, named) | shown
        fixed = {name: content for name, content in files.items() if name not in editable}
        left_out = self._holding_reference(fixed, context, root, patch)
        files = {name: files[name] for name in sorted(files) if name not in left_out}

        texts = {name: self._text(name, content) for name, content in shown.items()}
        edits = ProjectEdits(
            {name: texts.get(name) for name in editable},
            {name: plain(texts[name]) for name in context if name not in editable},
            frozenset(files.keys() - shown.keys()),
        )
        return edits, files, left_out

    def _refuse_hidden_tests(self, context: Files, ids: TestIds) -> None:
        hidden = paths_of(ids.hidden) - paths_of(ids.visible)
        for name in context:
            if any(PurePosixPath(name).is_relative_to(path) for path in hidden):
                raise self.origin.error(
                    "context", f"{name} holds hidden tests, so it cannot be shown"
                )

    def _refuse_long_prompt(self, shown: Files) -> None:
        size = sum(map(len, shown.values()))
        if size > MAX_SHOWN_CHARACTERS:
            largest = max(shown, key=lambda name: len(shown[name]))
            raise self.origin.error(
                "edit",
                f"edit and context hold {size:,} characters, and a prompt may show "
                f"{MAX_SHOWN_CHARACTERS:,}. Name only the files that matter (the largest is "
                f"{largest}), and put the rest under files, where a model with --cells can still "
                "read them",
            )

    def _holding_reference(
        self, files: Files, context: Files, root: Root, patch: Patch
    ) -> tuple[str, ...]:
        """Returns the files to leave out. Raises InputError if the row cannot do without one."""
        patch_files = [name for name in files if root.folder / name == patch.path]
        found = tuple(dict.fromkeys([*patch_files, *holding(files, _telling_texts(patch.text))]))
        for name in found:
            if name in context or (is_named_like_tests(name) and name not in patch_files):
                raise self.origin.error("canonical_patch", f"{name} holds a copy of the reference")
        return found

    def _text(self, name: str, content: bytes) -> str:
        try:
            return content.decode()
        except UnicodeDecodeError as error:
            complaint = f"{name} is not UTF-8 text, so it cannot be shown"
            raise self.origin.error("edit", complaint) from error

    def _stages(
        self, ids: TestIds, files: Files, edits: ProjectEdits, packages: list[PurePosixPath]
    ) -> Iterator[PytestStage]:
        for stage in self._pytest_only_stages(ids, files):
            folders = [*stage.suite.import_from, *(str(package.parent) for package in packages)]
            yield stage.with_fields(
                {
                    "edited": tuple(edits.files),
                    "packages": tuple(dict.fromkeys(package.stem for package in packages)),
                    "import_from": tuple(dict.fromkeys(folders)),
                }
            )


def _telling_texts(patch: str) -> Iterator[str]:
    """Yields each hunk that adds code, and then that part of the code as the hunk leaves it."""
    for hunk in _HUNK.findall(patch):
        if re.search(r"(?m)^\+.*\w", hunk):
            without_next_header = re.sub(r"(?m)^--- .*\n\+\+\+ .*\n\Z", "", hunk)
            yield without_next_header
            yield re.sub(r"(?m)^[-\\].*\n|^[+ ]", "", without_next_header)


def _fenced(files: Mapping[str, str | None]) -> dict[str, str | None]:
    """Returns each file in a fence, with its blank lines, which the numbers of a diff count."""
    blocks: dict[str, str | None] = dict.fromkeys(files)
    for path, text in files.items():
        if text is not None:
            fence = fence_for(text)
            language = "python" if path.endswith((".py", ".pyi")) else ""
            blocks[path] = "\n".join([fence + language, *lines_of(plain(text)), fence])
    return blocks
