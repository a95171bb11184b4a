"""Refuses a setting that has no effect on a command, so that none is silently dropped.

A setting is accepted if it has its default, if some run of a sweep uses it, or if the run that is
being resumed or extended has it already. A config file serves many runs, so one that comes from it
is named on standard error instead.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError
from redraft.feedback.modes import MODES, feedback_class, parts_of
from redraft.manifest import Manifest
from redraft.models.settings import Backend
from redraft.options import ANY_BACKEND, Option, Tag, flag
from redraft.registry import TASKS
from redraft.runs.planning import Selection
from redraft.runs.progress import tell
from redraft.runs.settings import OPTIONS, Settings, recordable

BACKEND_TAGS: dict[Backend | None, Tag] = {
    "openai": Tag.OPENAI,
    "hf": Tag.HF,
    "vllm": Tag.VLLM,
    "python": Tag.PYTHON,
}


class _Unused(NamedTuple):
    name: str
    reason: str  # it completes "has no effect"
    is_from_a_config: bool


def require_used(members: Sequence[Settings], begun: Sequence[Manifest] = ()) -> None:
    """Raises InputError for a setting that would have no effect on any run.

    `members` has the settings of each run of a command, and `begun` its stored runs.
    """
    unused = []
    for settings in members:
        for name, value in _changed_settings(settings, begun):
            sharers = [one for one in members if one.values()[name] == value]
            reasons = [_why_unused(OPTIONS[name], one) for one in sharers]
            if all(reasons):
                unused.append(_Unused(name, str(reasons[0]), name in settings.configured))
    _refuse_or_name(unused)


def require_used_by_tasks(
    members: Sequence[tuple[Settings, Selection]], begun: Sequence[Manifest] = ()
) -> None:
    """Raises InputError for a setting that none of the loaded tasks reads."""
    if any(selection.left_out for _, selection in members):
        return  # it may be for a task that cannot run here
    unused = []
    for settings, selection in members:
        for name, value in _changed_settings(settings, begun):
            if not OPTIONS[name].has(Tag.FOR_SOME_TASKS):
                continue
            sharers = [tasks for one, tasks in members if one.values()[name] == value]
            benchmarks = [one for tasks in sharers for one in tasks.benchmarks.values()]
            if not any(_reads(benchmark, name) for benchmark in benchmarks):
                tasks = " or ".join(selection.benchmarks)
                unused.append(_Unused(name, f"on {tasks}", name in settings.configured))
    _refuse_or_name(unused)


def _refuse_or_name(unused: Sequence[_Unused]) -> None:
    for setting in unused:
        if not setting.is_from_a_config:
            raise InputError(f"{flag(setting.name)} has no effect {setting.reason}: leave it out")
    for setting in dict.fromkeys(unused):
        tell(f"The config's {setting.name} has no effect {setting.reason}.")


def _reads(benchmark: Benchmark, name: str) -> bool:
    """Whether a benchmark makes use of the setting."""
    if name == "max_length":
        return benchmark.takes_max_length
    is_from_a_package = benchmark.name not in TASKS and not benchmark.task.source
    return is_from_a_package or name in benchmark.choices_used  # a plugin need not list them


def require_hint_settings_used(names: Collection[str], backend: Backend | None) -> None:
    """Raises InputError for a setting of the hint model that its back end does not take."""
    for name in names:
        if not _serves(OPTIONS[name], backend):
            raise InputError(f"hint: {name} has no effect on the {backend} back end: leave it out")


def _changed_settings(settings: Settings, begun: Sequence[Manifest]) -> Iterator[tuple[str, Any]]:
    """The given settings that must have an effect, with their values."""
    as_stored = recordable(settings)
    for name, value in settings.given().items():
        if value == OPTIONS[name].default or name in settings.tolerated:
            continue
        if not any(stored.settings.get(name) == as_stored.get(name) for stored in begun):
            yield name, value


def _serves(option: Option, backend: Backend | None) -> bool:
    """Whether the option applies to the back end."""
    return not option.has(ANY_BACKEND) or option.has(BACKEND_TAGS[backend])


def _why_unused(option: Option, settings: Settings) -> str | None:
    """The end of the sentence "FLAG has no effect ...", or None if the option has one."""
    modes, sandbox = settings.refinement.feedback, settings.checking.sandbox
    if not _serves(option, settings.model.backend):
        return f"on the {settings.model.backend} back end"
    if option.name == "concurrency" and settings.model.batch:
        return "with --batch"
    if option.has(Tag.FOR_CELLS) and not any(settings.cells.cells):
        return "without --cells"
    if reason := _why_unused_by_checker(option.name, settings):
        return reason
    if option.has(Tag.FOR_DOCKER) and sandbox not in ("auto", "docker"):
        return f"with --sandbox {sandbox}"
    if option.has(Tag.FOR_HINTS) and not any(map(_asks_for_hints, modes)):
        return f"with --feedback {','.join(modes)}, which asks for no hints"
    if option.has(Tag.FOR_RESAMPLE) and not any(map(_may_resample, modes)):
        return "without --feedback resample"
    return None


def _why_unused_by_checker(name: str, settings: Settings) -> str | None:
    if not settings.checking.checker_url:
        return "without --checker-url" if name == "checker_retry_for" else None
    is_for_cells = name in ("sandbox", "docker_image")  # which still run on this machine
    if name == "workers" or (is_for_cells and not any(settings.cells.cells)):
        return "with --checker-url, whose service has its own"
    return None


def _asks_for_hints(mode: str) -> bool:
    return feedback_class(mode).needs_hint_model


def _may_resample(mode: str) -> bool:
    # A user's own class may start afresh too.
    return all(part == "resample" or part not in MODES for part in parts_of(mode))
