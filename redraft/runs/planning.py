"""From settings to a plan: which problems, how many samples, and the record of it all."""

import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from redraft import __version__
from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError
from redraft.manifest import Invocation, Manifest, TaskPlan
from redraft.options import is_fixed
from redraft.records import StoredReply
from redraft.runs.folder import RunFolder
from redraft.runs.settings import Settings, recordable
from redraft.sandbox.base import NoSandbox, Sandbox

PACKAGES = ["evalplus", "langgraph", "numpy", "openai", "peft", "torch", "transformers", "vllm"]


def plan_tasks(
    settings: Settings,
    benchmarks: Mapping[str, Benchmark],
    given: Sequence[StoredReply] | None = None,
    max_new_tokens: Mapping[str, int] = {},
) -> dict[str, TaskPlan]:
    """With `given` first attempts, the plan covers just those."""
    for written in settings.ids:
        if not any(benchmark.find_ids(written) for benchmark in benchmarks.values()):
            names = " and ".join(benchmarks) if len(benchmarks) < 5 else "each of the tasks"
            raise InputError(f"--ids: {names} has no problem {written!r}")
    plans = {}
    counts = Counter((reply.task, reply.task_id) for reply in given or ())
    for name, benchmark in benchmarks.items():
        ids = chosen_ids(settings, benchmark)
        samples = {id: counts[name, id] if given else settings.n_samples for id in ids}
        if any(samples.values()):
            plans[name] = TaskPlan(
                data_hash=benchmark.data_hash,
                of=benchmark.size,
                samples={id: count for id, count in samples.items() if count},
                rounds=settings.rounds if benchmark.task.refines else 0,
                max_new_tokens=max_new_tokens.get(name),
                source=benchmark.task.source,
                executes=benchmark.task.executes,
            )
    if not plans:
        raise InputError("no sample is left after --ids and --limit")
    return plans


def chosen_ids(settings: Settings, benchmark: Benchmark) -> list[str]:
    wanted = {id for written in settings.ids for id in benchmark.find_ids(written)}
    ids = [id for id in benchmark.problems if id in wanted or not settings.ids]
    return benchmark.first(ids[settings.limit_start :], settings.limit)


def within_plan(replies: Sequence[StoredReply], plans: Mapping[str, TaskPlan]) -> list[StoredReply]:
    return [r for r in replies if r.task in plans and r.task_id in plans[r.task].samples]


def require_same_samples(folder: RunFolder, given: Sequence[StoredReply]) -> None:
    for reply in given:
        stored = folder.reply(reply.key, 0, reply.role)
        answer = reply.text, reply.continues_prompt
        if stored and (stored.text, stored.continues_prompt) != answer:
            raise InputError(
                f"cannot resume {folder.path}: it holds another answer as sample {reply.sample} of "
                f"{reply.task_id}. Use another --out for other samples"
            )


def require_made_from(manifest: Manifest, benchmark: Benchmark, path: Path) -> None:
    name = benchmark.name
    if name not in manifest.tasks:
        raise InputError(f"{path} is a run of {', '.join(manifest.tasks)}, not {name}")
    if benchmark.data_hash != manifest.tasks[name].data_hash:
        raise InputError(f"{name}'s data here is not the data that {path} was made from")


def this_invocation(
    settings: Settings, sandbox: Sandbox | None, benchmarks: Mapping[str, Benchmark]
) -> dict[str, Any]:
    """The fields of a manifest that say where and when a command ran."""
    versions = {"redraft": __version__, "python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    for benchmark in benchmarks.values():
        versions |= benchmark.versions
    fields = Settings.model_fields
    if isinstance(sandbox, NoSandbox):
        sandbox = None
    invocation = Invocation(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        changeable={k: v for k, v in recordable(settings).items() if not is_fixed(fields[k])},
        sandbox=sandbox.name if sandbox else None,
        runtime=sandbox.runtime if sandbox else None,
        versions=versions,
    )
    return {"sandbox": invocation.sandbox, "invocations": (invocation,)}
