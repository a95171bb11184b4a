"""The settings of the checker."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from redraft.extraction.kinds import Method
from redraft.options import Tag, fixed, free
from redraft.sandbox.choose import SandboxName

_WHERE = Tag.EXECUTION | Tag.WHOLE_COMMAND


def _service_address(value: object) -> object:
    """Returns the address without a closing slash. It is recorded, so it may hold no secret."""
    if not isinstance(value, str):
        return value
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", value.strip()):
        raise ValueError("should look like http://HOST:8080; its token goes in REDRAFT_TOKEN")
    _ = urlsplit(value).port  # which raises if that is no port
    return value.strip().rstrip("/")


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
    checker_url: str | None = free(
        None, "send the checks to the `redraft serve` there", _WHERE, parse=_service_address
    )
    checker_retry_for: float = free(
        300.0, "seconds for which that service may fail before it is given up", _WHERE, ge=0
    )

    private: tuple[Path, ...] = ()  # folders that no program may see
    memory: int | None = None  # the MiB that a program may use, in place of the usual
    runs_code: bool = True  # else no sandbox is opened, and only text is scored

    @property
    def uses_service(self) -> bool:
        return self.runs_code and bool(self.checker_url)

    @property
    def checks_elsewhere(self) -> bool:
        return bool(self.ray_address or self.checker_url)
