"""A step that a benchmark adds to the build of each of its projects."""

from dataclasses import dataclass

from redraft.projects.toolsets.base import Needs, Tools, Toolset
from redraft.runtimes.dependencies import Dependency
from redraft.sandbox.base import Sandbox


@dataclass(frozen=True)
class Preparation(Toolset):
    script: str
    needed: tuple[Dependency, ...] = ()  # by the benchmark's checks

    @classmethod
    def of(cls, needs: Needs) -> None:
        """No file of a project asks for it."""

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        return self.needed

    def tools(self, sandbox: Sandbox) -> Tools:
        return Tools(build=self.script)
