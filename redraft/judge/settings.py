"""The settings of the checker."""

from dataclasses import dataclass
from pathlib import Path

from redraft.extraction.kinds import Method
from redraft.options import Tag, fixed, free
from redraft.sandbox.choose import SandboxName

_WHERE = Tag.EXECUTION | Tag.WHOLE_COMMAND


@dataclass(frozen=True)
class CheckerSettings:
    extract: Method = fixed("answer", "how code is taken from a reply", Tag.RULE)
    allow_code_execution: bool = free(
        False, "run the model's code, in the sandbox", Tag.SCORING | Tag.WHOLE_COMMAND | Tag.COMMON
    )
    sandbox: SandboxName = free(
        "auto", "auto takes the first that works, never unsafe-local", _WHERE | Tag.COMMON
    )
    docker_image: str | None = free(
        None, "an image with python3 and NumPy; default: build one", _WHERE | Tag.FOR_DOCKER
    )
    workers: int | None = free(
        None, "checks in flight; default: one for each core", _WHERE | Tag.COMMON, ge=1, le=1024
    )
    ray_address: str | None = free(
        None, "run the checks on this Ray cluster: HOST:PORT or auto", _WHERE
    )

    private: tuple[Path, ...] = ()  # folders that no program may see
    memory: int | None = None  # the MiB that a program may use, in place of the usual
    runs_code: bool = True  # else no sandbox is opened, and only text is scored
