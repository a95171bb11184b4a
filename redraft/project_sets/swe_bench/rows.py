"""One of SWE-bench's problems, as a row for the projects' suite."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from redraft.benchmarks.problem import Workspace
from redraft.errors import NotSetUp
from redraft.extraction.edits.patches import Files
from redraft.extraction.edits.records import BadEdit
from redraft.extraction.kinds import Method, Stops
from redraft.extraction.project_edits import ProjectEdits
from redraft.project_sets.swe_bench.judging import HARNESS, HarnessRun
from redraft.project_sets.swe_bench.pins import Pins
from redraft.project_sets.swe_bench.scripts import MAKE_REPOSITORY, Script
from redraft.project_sets.swe_bench.trials import SECONDS, OfficialTrial
from redraft.projects.access import Access
from redraft.projects.clones import Clone
from redraft.projects.project import Project
from redraft.projects.toolsets.base import Needs, Pinned
from redraft.projects.toolsets.preparation import Preparation
from redraft.projects.toolsets.python.toolset import Python
from redraft.projects.trees import Tree
from redraft.records import Answer
from redraft.suites.projects.suite import ProjectSuite
from redraft.taskfiles.digests import digest_of
from redraft.taskfiles.kinds.base import Built
from redraft.taskfiles.kinds.edits import EditsRow
from redraft.taskfiles.patches import Patch
from redraft.taskfiles.project_trials import ProjectStage
from redraft.taskfiles.support import Support

IMAGES_DATE = datetime(2024, 12, 31, tzinfo=UTC)  # by when the official environments had been built


class Predictions(ProjectEdits):
    """A patch that is given as it is goes to git unread, whatever it changes."""

    def read(
        self, reply: str, continues_prompt: bool, method: Method, stops: Stops = (), **more: Any
    ) -> Answer:
        if method == "none" and not (continues_prompt or more.get("earlier")):
            return Answer(code=reply)
        return super().read(reply, continues_prompt, method, stops, **more)

    def patched(self, patch: str) -> dict[str, str | None]:
        with suppress(BadEdit):
            return super().patched(patch)
        return super().patched("")  # it was given as it is, and did not apply


class Instance(EditsRow):
    describes = "a problem of SWE-bench"
    is_built_late = True

    repo: str
    base_commit: str
    patch: str
    test_patch: str
    created_at: datetime
    version: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    eval_script: str
    log_parser: str
    environment_file: str  # its text
    task: str

    @property
    def clone(self) -> Clone:
        return Clone(self.repo, self.base_commit)

    @property
    def _choice(self) -> str:
        return f"{self.task} --ids {self.task_id}"

    def late_digest(self, support: Support) -> str:
        judging = (self.base_commit, self.eval_script, *self.fail_to_pass, *self.pass_to_pass)
        return digest_of({"task_id": self.task_id, "prompt": self.prompt}, (), {}, judging)

    def build(self, support: Support) -> Built:
        source = self.clone.found()
        if source is None:
            advice = f"run `redraft setup {self._choice}`"
            raise NotSetUp(f"{self.task_id} is not set up: it needs {self.repo}; {advice}")
        tree = Tree(source)
        changed = sorted(Patch(self.patch).touched)
        shown = {} if self.show == () else _texts(tree, changed)
        edits = Predictions(shown, access=Access(tree, (*self.edit, *changed)))
        script = Script.of(self.eval_script, self.base_commit)
        project = self._project(tree, script)
        trial = OfficialTrial(
            task_id=self.task_id,
            origin=self.origin,
            stages=tuple(self._stages(project, script, support)),
            environment=None,
            reference=Answer(code=self.patch),
            reference_place=self.origin.place,
            project=project,
        )
        workspace = partial(Workspace, edits=edits, project=project)
        digest = self.late_digest(support)
        return self._built(edits, shown, trial, workspace, digest=digest, left_out=())

    def _refuse_long_prompt(self, shown: Files) -> None:
        """The benchmark has chosen its problems. One that a model has no room for says so."""

    def _project(self, tree: Tree, script: Script) -> Project:
        pins = Pins.of(self.environment_file)
        version = ".".join([*self.version.split("."), "0", "0"][:3])
        needs = Needs(
            tree,  # a dependency that the reference adds would help a patch that does not add it
            script.command,
            language="python",
            date=self.created_at,
            python=pins.python,
            pinned=Pinned(pins.installed, pins.wanted_by(tree), pins.listed, IMAGES_DATE, version),
        )
        python = Python.of(needs)
        assert python
        return Project(tree, (Preparation(MAKE_REPOSITORY, (HARNESS,)), python), task=self._choice)

    def _stages(self, project: Project, script: Script, support: Support) -> Iterator[ProjectStage]:
        run = HarnessRun(project, script, self.log_parser, self.fail_to_pass, self.pass_to_pass)
        place = self.origin.place
        if support.gives_feedback:
            touched = Patch(self.test_patch).touched
            absent = {name for name in touched if name not in project.tree}
            old = replace(run, script=script.on_old_tests(absent), fail_to_pass=())
            if not any(name.endswith(".py") for name in touched - absent):
                old = replace(old, pass_to_pass=())  # its command would run the whole suite
            yield ProjectStage(ProjectSuite(old, timeout=SECONDS), place, visible=True)
        yield ProjectStage(ProjectSuite(run, timeout=SECONDS), place)


def _texts(tree: Tree, names: list[str]) -> dict[str, str | None]:
    return {name: tree[name].decode(errors="replace") if name in tree else None for name in names}
