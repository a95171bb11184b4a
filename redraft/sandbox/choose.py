"""Opens the sandbox that the user asked for."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from redraft.paths import cache_dir, data_dir
from redraft.sandbox.base import Sandbox, SandboxUnavailable
from redraft.sandbox.bubblewrap import open_bubblewrap
from redraft.sandbox.process import open_unsafe_local

SandboxName = Literal["auto", "bubblewrap", "docker", "unsafe-local"]


def open_sandbox(
    name: SandboxName,
    *,
    image: str | None = None,
    private: Sequence[Path] = (),
    tell: Callable[[str], None] = lambda note: None,
) -> Sandbox:
    """Opens a sandbox, and proves it by running a program. `auto` never takes `unsafe-local`."""
    if name == "unsafe-local":
        return open_unsafe_local()
    causes = []
    if name != "docker":
        try:
            return open_bubblewrap([Path.home(), Path.cwd(), data_dir(), cache_dir(), *private])
        except SandboxUnavailable as error:
            causes.append(str(error))
    if name != "bubblewrap":
        from redraft.sandbox.docker import open_docker  # the SDK is slow to import

        try:
            return open_docker(image, tell)
        except SandboxUnavailable as error:
            causes.append(str(error))
    raise SandboxUnavailable("no working sandbox: " + "; and ".join(causes))
