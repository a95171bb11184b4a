import argparse
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from typing import NamedTuple

from redraft.benchmarks.registry import TASKS
from redraft.cli.output import show
from redraft.paths import cache_dir
from redraft.report.text import columns
from redraft.sandbox.base import SandboxUnavailable
from redraft.sandbox.choose import SandboxName, open_sandbox

SANDBOXES: tuple[SandboxName, ...] = ("bubblewrap", "docker")
BACKEND_PACKAGES = {"openai": ["openai"], "hf": ["torch", "transformers"], "vllm": ["vllm"]}
CACHE_BYTES = 1 << 30


class Finding(NamedTuple):
    name: str
    ok: bool
    detail: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--docker-image", metavar="IMAGE", help="the image to try Docker with")


def main(arguments: argparse.Namespace) -> int:
    findings = [*_sandboxes(arguments.docker_image), *_backends(), *_storage()]
    rows = [["ok" if ok else "missing", name, detail] for name, ok, detail in findings]
    show([finding._asdict() for finding in findings], columns(rows), as_json=arguments.json)
    return 0


def _sandboxes(image: str | None) -> Iterator[Finding]:
    for name in SANDBOXES:
        try:
            with closing(open_sandbox(name, image=image)) as sandbox:
                yield Finding(f"sandbox {name}", True, sandbox.runtime)
        except SandboxUnavailable as error:
            yield Finding(f"sandbox {name}", False, str(error).removeprefix("no working sandbox: "))


def _backends() -> Iterator[Finding]:
    for name, packages in BACKEND_PACKAGES.items():
        installed = all(map(find_spec, packages))
        remedy = f'run `pip install ".[{name}]"` in the checkout'
        yield Finding(f"back end {name}", installed, "installed" if installed else remedy)


def _storage() -> Iterator[Finding]:
    for task in TASKS.values():
        if task.data:
            there = task.data.path.exists()
            remedy = f"`redraft check {task.name} --allow-code-execution` downloads it"
            yield Finding(f"data {task.name}", there, str(task.data.path) if there else remedy)
    existing = next(path for path in (cache_dir(), *cache_dir().parents) if path.exists())
    usable = os.access(existing, os.W_OK) and shutil.disk_usage(existing).free > CACHE_BYTES
    remedy = f"{cache_dir()} needs 1 GiB that you can write; set XDG_CACHE_HOME"
    yield Finding("cache", usable, str(cache_dir()) if usable else remedy)
