"""Opens the sandbox that the user asked for."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from redraft.paths import cache_dir, data_dir
from redraft.sandbox.base import Sandbox, SandboxUnavailable
from redraft.sandbox.bubblewrap import open_bubblewrap
from redraft.sandbox.process import open_unsafe_local

SandboxName = Literal["auto", "bubblewrap", "docker", "landlock", "unsafe-local"]


def open_sandbox(
    name: SandboxName,
    *,
    image: str | None = None,
    private: Sequence[Path] = (),
    tell: Callable[[str], None] = lambda note: None,
    was_auto: bool = False,
) -> Sandbox:
    """Opens a sandbox, and proves it by running a program. `auto` never takes `unsafe-local`.

    `was_auto` says that `name` is not the user's choice, but what `auto` took before.
    """
    if name == "unsafe-local":
        return open_unsafe_local()
    causes = []
    hidden = [Path.home(), Path.cwd(), data_dir(), cache_dir(), *private]
    if name in ("auto", "bubblewrap"):
        try:
            return open_bubblewrap(hidden)
        except SandboxUnavailable as error:
            causes.append(str(error))
    if name in ("auto", "docker"):
        from redraft.sandbox.docker import open_docker  # the SDK is slow to import

        try:
            return open_docker(image, tell)
        except SandboxUnavailable as error:
            causes.append(str(error))
    if name in ("auto", "landlock"):
        try:
            return _open_landlock(hidden, was_named=name == "landlock" and not was_auto)
        except SandboxUnavailable as error:
            causes.append(str(error))
    raise SandboxUnavailable("no working sandbox: " + "; and ".join(causes))


def _open_landlock(private: Sequence[Path], was_named: bool) -> Sandbox:
    if sys.platform != "linux":
        raise SandboxUnavailable("Landlock needs Linux")
    from redraft.sandbox.landlock.launching import open_landlock  # it loads only on Linux

    return open_landlock(private, was_named)
