"""Libraries of the system, which a benchmark knows that its projects need."""

from dataclasses import dataclass

from redraft.projects.toolsets.base import Needs, Tools, Toolset
from redraft.runtimes.dependencies import Dependency
from redraft.runtimes.toolchains import Packages
from redraft.sandbox.base import Sandbox


@dataclass(frozen=True)
class SystemLibraries(Toolset):
    """Under Docker their image is the project's, so they must bring its compiler too."""

    packages: Packages

    @classmethod
    def of(cls, needs: Needs) -> None:
        """No file of a project names them."""

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        return (self.packages,)

    def tools(self, sandbox: Sandbox) -> Tools:
        kit = self.packages.kit(sandbox)
        found = {} if sandbox.name == "docker" else self.packages.locations()
        return Tools(
            # The name of a library's own file has its version.
            versions={name: path.resolve().name for name, path in found.items() if path},
            mounts=kit.mounts,
            variables={name: value for name, value in kit.environment if name != "PATH"},
            image=kit.image,
        )
