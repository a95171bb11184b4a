"""A project, as its checks and a model's cells find it."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from redraft.errors import NotReady
from redraft.projects.building import built_layer
from redraft.projects.layers import files_layer
from redraft.projects.toolsets.base import Tools, Toolset
from redraft.projects.toolsets.kits import empty_layer, kit_of
from redraft.projects.trees import Changes, Tree
from redraft.runtimes.dependencies import Dependency
from redraft.sandbox.base import Job, Kit, NeedsOtherSandbox, Sandbox, Step

# Only these have a job's folder at one path, and builds write that path into what they make.
SANDBOXES = ("bubblewrap", "docker")
_kits: WeakKeyDictionary[Sandbox, dict["Project", tuple[Kit, list[Tools]]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Project:
    """Files that hold no hidden test and no reference, and what builds them. It pickles."""

    tree: Tree
    toolsets: tuple[Toolset, ...] = ()
    folder: str = "project"  # the name of its root, in a job's folder
    image: str | None = None  # the user's, which holds all that it needs
    task: str = "TASK"  # as `redraft setup` is given it

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        return tuple(one for toolset in self.toolsets for one in toolset.dependencies)

    def versions(self, sandbox: Sandbox) -> dict[str, str]:
        """Returns the versions of its tools. Raises NotReady if this machine lacks any."""
        return {name: one for tools in self._tools(sandbox) for name, one in tools.versions.items()}

    def equip(self, sandbox: Sandbox, *, for_cells: bool = False) -> Sandbox:
        """Returns a sandbox in which each job starts with a fresh copy of the built project.

        The first call builds it, and raises BuildFailed if that fails.
        """
        kits = _kits.setdefault(sandbox, {})
        if self not in kits:
            every = self._tools(sandbox)
            kits[self] = (self._built_kit(every, sandbox), every)
        kit, every = kits[self]
        return sandbox.equipped(self._for_cells(kit, every, sandbox) if for_cells else kit)

    def equip_for(self, changed: Iterable[str], sandbox: Sandbox) -> tuple[Sandbox, str]:
        """Returns a sandbox for a check, and the script that builds what those files bear on."""
        equipped = self.equip(sandbox)
        kit, every = _kits[sandbox][self]
        names = list(changed)
        due = [
            tools
            for tools in every
            if tools.rebuild and any(re.fullmatch(tools.rebuilt_for, name) for name in names)
        ]
        if not due:
            return equipped, ""
        mounts = (*kit.mounts, *(mount for tools in due for mount in tools.build_mounts))
        script = "".join(f"{tools.rebuild}\n" for tools in due)
        return sandbox.equipped(replace(kit, mounts=mounts)), script

    def identity(self, sandbox: Sandbox) -> object:
        """Returns something whose `repr` changes with all that its tests' results depend on."""
        where = (self.tree, self.folder, self.image, sandbox.name)
        return (where, self.toolsets, sorted(self.versions(sandbox).items()))

    def job(
        self, steps: tuple[Step, ...], changes: Changes, beside: Mapping[str, bytes] = {}
    ) -> Job:
        """Returns a job that runs after these changes. `beside` are files outside the root."""
        inside = {f"{self.folder}/{name}": content for name, content in changes.items()}
        written = {name: content for name, content in inside.items() if content is not None}
        written |= beside
        executables = (
            path
            for path, content in written.items()
            if content.startswith(b"#!")
            or path.removeprefix(f"{self.folder}/") in self.tree.executables
        )
        return Job(steps, written, {}, tuple(inside), tuple(executables))

    def at_root(self, script: str) -> str:
        """Returns a bash script that runs another at the project's root."""
        return f"cd -- {shlex.quote(self.folder)} || exit\n{script}"

    def _tools(self, sandbox: Sandbox) -> list[Tools]:
        if sandbox.name not in SANDBOXES:
            raise NeedsOtherSandbox(
                f"{self.task}: a project's own command needs bubblewrap or Docker, and not "
                f"{sandbox.name}; see `redraft doctor`"
            )
        if self.image and sandbox.name != "docker":
            raise NeedsOtherSandbox(f"{self.task} names a docker_image: add --sandbox docker")
        for dependency in self.dependencies if sandbox.name != "docker" else ():
            if missing := dependency.missing():
                raise NotReady(f"{self.task}: {missing}; run `redraft setup {self.task}`")
        return [toolset.tools(sandbox) for toolset in self.toolsets]

    def _for_cells(self, kit: Kit, every: list[Tools], sandbox: Sandbox) -> Kit:
        """Hides the project's other copies, since a model's cells are free to look for them."""
        python = next((tools.python for tools in every if tools.python), None)
        toolsets = () if sandbox.name == "docker" else self.toolsets
        copies = (one for toolset in toolsets for one in toolset.other_copies(kit))
        binds = (*kit.binds, *((empty_layer(), str(one)) for one in copies))
        return replace(kit, python=python, binds=binds)

    def _built_kit(self, every: list[Tools], sandbox: Sandbox) -> Kit:
        kit = kit_of(every, sandbox, files_layer(self.tree, self.folder))
        kit = replace(kit, image=self.image or kit.image)
        versions = [sorted(tools.versions.items()) for tools in every]
        for tools in (tools for tools in every if tools.build):
            building = sandbox.equipped(replace(kit, mounts=(*kit.mounts, *tools.build_mounts)))
            built = built_layer((kit, versions), building, self.at_root(tools.build))
            kit = replace(kit, layers=(*kit.layers, built))
        return kit
