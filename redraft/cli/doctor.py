"""The `doctor` command, which says what this machine can do."""

import argparse
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from redraft.benchmarks.catalog import PLUS_TASKS
from redraft.cli.output import show
from redraft.extras import EXTRAS, install_command
from redraft.paths import cache_dir, data_dir
from redraft.registry import TASKS
from redraft.report.text import columns
from redraft.sandbox.base import Sandbox, SandboxUnavailable
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.docker import open_docker

CACHE_BYTES = 1 << 30


class Finding(NamedTuple):
    name: str
    ok: bool
    detail: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--docker-image", metavar="IMAGE", help="the image to try Docker with")


def main(arguments: argparse.Namespace) -> int:
    findings = [*_sandboxes(arguments.docker_image), *_backends(), *_data(), _cache()]
    rows = [["ok" if ok else "missing", name, detail] for name, ok, detail in findings]
    show([finding._asdict() for finding in findings], columns(rows), as_json=arguments.json)
    return 0


def _sandboxes(image: str | None) -> Iterator[Finding]:
    openers: dict[str, Callable[[], Sandbox]] = {
        "bubblewrap": partial(open_sandbox, "bubblewrap"),
        "docker": partial(open_docker, image, lambda note: None, may_build=False),
        "landlock": partial(open_sandbox, "landlock"),
    }
    for name, opener in openers.items():
        try:
            with closing(opener()) as sandbox:
                yield Finding(f"sandbox {name}", True, sandbox.runtime)
        except SandboxUnavailable as error:
            yield Finding(f"sandbox {name}", False, str(error).removeprefix("no working sandbox: "))


def _backends() -> Iterator[Finding]:
    for name, packages in ({"openai": ("openai",)} | EXTRAS).items():
        label = name if name == "ray" else f"back end {name}"
        if all(map(find_spec, packages)):
            yield Finding(label, True, "installed")
        else:
            yield Finding(label, False, f"run `{install_command(name)}`")


def _data() -> Iterator[Finding]:
    lacking = [task.name for task in TASKS.values() if task.missing()]
    ready = f"{len(TASKS) - len(lacking)} of {len(TASKS)} are ready, with data in {data_dir()}"
    remedy = "; `redraft tasks` says what the others lack, and `redraft setup TASK` brings it"
    yield Finding("tasks", not lacking, ready + remedy if lacking else ready)
    for task in PLUS_TASKS:
        if task.data:
            there = os.path.exists(task.data.path)
            remedy = f"`redraft setup {task.name}` downloads it"
            yield Finding(f"data {task.name}", there, str(task.data.path) if there else remedy)


def _cache() -> Finding:
    folder = cache_dir()
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    is_writable = nearest.is_dir() and os.access(nearest, os.W_OK)
    if is_writable and shutil.disk_usage(nearest).free > CACHE_BYTES:
        return Finding("cache", True, str(folder))
    return Finding("cache", False, f"{folder} needs 1 GiB that you can write; set XDG_CACHE_HOME")
