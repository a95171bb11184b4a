"""What the rows share whose answer is a change to a project: the prompt and the reference."""

import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Self

from redraft.benchmarks.edit_prompts import edits_instruction
from redraft.benchmarks.problem import Problem, Workspace
from redraft.benchmarks.task import Choices
from redraft.extraction.edits.patches import Files, plain
from redraft.extraction.project_edits import ProjectEdits
from redraft.projects.patterns import matching
from redraft.records import Answer, Labels
from redraft.suites.base import Suite
from redraft.taskfiles.kinds.base import CLOSING_FENCE, Built, TaskRow
from redraft.taskfiles.patches import Patch
from redraft.taskfiles.root import Root
from redraft.taskfiles.stages import RowStage
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import Trial
from redraft.taskfiles.values import Paths, Text
from redraft.templates import Templates

MAX_SHOWN_CHARACTERS = 200_000  # some 60,000 tokens


class EditsRow(TaskRow):
    marks = ("edit",)

    edit: Paths
    show: Paths | None = None  # by default, all of `edit`
    context: Paths = ()
    canonical_patch: Text = ""

    def checked(self, support: Support) -> Self:
        if not self.edit:
            raise self.origin.lacks("edit")
        root = self.find_root()
        support.hidden_paths += (
            Path(os.path.normpath(root.folder / written)) for written in self._hidden_tests()
        )
        patch = self._patch(root, support)
        support.patches.append(patch)
        support.hidden_paths += filter(None, [patch.path])
        return super().checked(support)

    def _hidden_tests(self) -> Collection[str]:
        """Returns the paths or patterns of the files in its root that no model may see."""
        return ()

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

    def _shown_names(self, root: Root, editable: Collection[str]) -> list[str]:
        """Returns those of the files that may be changed that the prompt holds."""
        if self.show is None:
            return list(editable)
        names: list[str] = []
        for written in self.show:
            found = matching(editable, [root.name_of("show", written)])
            if not found:
                complaint = f"{written} is no file that edit allows; if it exists, use context"
                raise self.origin.error("show", complaint)
            names += found
        return list(dict.fromkeys(names))

    def _refuse_long_prompt(self, shown: Files) -> None:
        sizes = {name: len(text or "") for name, text in shown.items()}
        if sum(sizes.values()) > MAX_SHOWN_CHARACTERS:
            raise self.origin.error(
                "show" if self.show else "edit",
                f"the files to show hold {sum(sizes.values()):,} characters, and a prompt may show "
                f"{MAX_SHOWN_CHARACTERS:,}. Name only those that matter under show (the largest is "
                f"{max(sizes, key=sizes.__getitem__)}); a model with --cells can read the rest",
            )

    def _text(self, column: str, name: str, content: bytes) -> str:
        try:
            return content.decode()
        except UnicodeDecodeError as error:
            complaint = f"{name} is not UTF-8 text, so it cannot be shown"
            raise self.origin.error(column, complaint) from error

    def _built(
        self,
        edits: ProjectEdits,
        shown: Files,
        trial: Trial[RowStage[Suite]],
        workspace: Callable[[], Workspace],
        *,
        digest: str,
        left_out: tuple[str, ...],
        language: str = "python",
    ) -> Built:
        self._refuse_long_prompt({**edits.context, **shown})
        listed = (f"# {name}\n{plain(text or '')}" for name, text in shown.items())
        problem = Problem(
            self.task_id,
            "\n\n".join([self.prompt.strip(), *listed]),
            "",
            trial.reference.text if trial.reference else None,
            trial.suite(),
            Labels(groups=self.groups, edits=True),
            kind=edits,
            language=language,
            stops=CLOSING_FENCE,
            workspace=workspace,
            needs_cells=not shown,
        )
        return Built(
            problem=problem,
            digest=digest,
            trial=trial,
            instruction=partial(self._instruction, shown, edits),
            left_out=left_out,
            file_characters=sum(len(text or "") for text in shown.values()),
        )

    def _instruction(
        self, shown: Files, edits: ProjectEdits, templates: Templates, choices: Choices
    ) -> str:
        return edits_instruction(
            templates,
            choices.edit_format,
            self.prompt,
            shown,
            edits.context,
            unshown=[one for one in self.edit if self.show and one not in shown],
            tags_languages=self._tags_languages,
        )

    @property
    def _tags_languages(self) -> bool:
        return True
