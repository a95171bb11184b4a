"""The record, in run.json, of when and where a command ran."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from redraft import __version__
from redraft.benchmarks.base import Benchmark
from redraft.judge.checker import Checker
from redraft.manifest import Invocation, Manifest
from redraft.options import Tag
from redraft.records import RULES_VERSION
from redraft.runs.settings import Settings, recordable, tagged

PACKAGES = ["evalplus", "langgraph", "numpy", "openai", "peft", "torch", "transformers", "vllm"]


def invoked(
    manifest: Manifest, settings: Settings, checker: Checker | None, tasks: Mapping[str, Benchmark]
) -> Manifest:
    """The manifest, with this command as its one invocation."""
    versions = dict(_own_versions())
    for benchmark in tasks.values():
        versions |= benchmark.versions
    fixed = tagged(Tag.FIXED)
    changeable = {name: value for name, value in recordable(settings).items() if name not in fixed}
    executor = checker.executor if checker and checker.settings.runs_code else None
    invocation = Invocation(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        changeable=changeable,
        sandbox=executor.sandbox_name if executor else None,
        runtime=executor.runtime if executor else None,
        versions=versions,
        idle=True,
    )
    return manifest.updated(sandbox=invocation.sandbox, invocations=(invocation,))


@cache
def _own_versions() -> dict[str, str]:
    versions = {
        "redraft": __version__,
        "python": platform.python_version(),
        "rules": str(RULES_VERSION),
    }
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
