"""Finds what, besides the model, could explain a difference between runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from redraft.options import flag
from redraft.plurals import counted
from redraft.report.named_runs import PROMPTING_SETTINGS, NamedRun, labels_of
from redraft.templates.defaults import CELLS, FIRST_PROMPTS

JUDGING_SETTINGS = ("as_harness", "min_time_limit", "gt_time_limit_factor")


class Condition(NamedTuple):
    """Something in which runs may differ."""

    name: str
    is_ablated: bool = False  # an ablation varies it on purpose


class _ProblemSet(frozenset[str]):
    def __str__(self) -> str:
        return counted(len(self), "problem")


def describe_differences(compared: Iterable[tuple[NamedRun, str, int]]) -> Iterator[str]:
    """A sentence for each way in which runs differ. Each run comes with a task and a round."""
    values: defaultdict[Condition, dict[NamedRun, object]] = defaultdict(dict)
    for run, task, round in compared:
        for condition, value in _conditions(run, task, round):
            values[condition][run] = value
    between_two: defaultdict[tuple[NamedRun, ...], list[str]] = defaultdict(list)
    for condition, value_of in values.items():
        groups = _groups(value_of)
        has_same_models = len({frozenset(run.model for run in group) for group in groups}) == 1
        if len(groups) == 1 or (condition.is_ablated and has_same_models):
            continue
        if len(value_of) == 2:
            first, second = value_of.values()
            between_two[tuple(value_of)].append(f"{condition.name} ({first} and {second})")
        else:
            each = (f"{labels_of(group)}: {value_of[group[0]]}" for group in groups)
            yield f"The runs differ in {condition.name} ({'; '.join(each)})."
    for (a, b), differences in between_two.items():
        yield f"{a.label} and {b.label} differ in {'; '.join(differences)}."


def _groups(value_of: dict[NamedRun, object]) -> list[list[NamedRun]]:
    """The runs, grouped by equal values. Some values are dicts, which cannot be keys."""
    groups: list[list[NamedRun]] = []
    for run, value in value_of.items():
        if group := next((one for one in groups if value_of[one[0]] == value), None):
            group.append(run)
        else:
            groups.append([run])
    return groups


def _conditions(run: NamedRun, task: str, round: int) -> Iterator[tuple[Condition, object]]:
    """Yields each condition that shaped the task's score in that round, with its value."""
    manifest, settings = run.run.manifest, run.run.manifest.settings
    plan = manifest.tasks[task]
    yield Condition(f"the problem set of {task}"), _ProblemSet(plan.samples)
    yield Condition(f"the data version of {task}"), plan.data_hash
    rounds = (one.summary.tasks[task].rounds[round] for one in run.repeats)
    if versions := sorted({version for one in rounds for version in one.rules_versions}):
        yield Condition("the version of the judging rules"), " mixed with ".join(map(str, versions))
    yield Condition("--tests"), settings["tests"]
    yield Condition("extraction, --extract"), settings["extract"]
    for name in JUDGING_SETTINGS:
        yield Condition(flag(name)), settings[name]
    if manifest.model is None:  # how scored samples were made is not known
        return
    yield Condition(f"the token limit for {task}, --max-new-tokens"), plan.max_new_tokens
    yield Condition("--mode"), manifest.model.mode
    has_first_attempts = settings["first_attempts"] is not None
    yield Condition("taking --first-attempts from elsewhere"), has_first_attempts
    for name in PROMPTING_SETTINGS:
        yield _of_protocol(name), settings[name]
    yield _of_protocol("few_shot"), manifest.few_shot_hash
    if round > 0:
        yield _of_protocol("feedback", is_ablated=True), ",".join(settings["feedback"])
        yield _of_protocol("feedback_tests"), settings["feedback_tests"]
        yield _of_protocol("history"), settings["history"]
    yield _of_protocol("cells", is_ablated=True), manifest.cells
    if manifest.cells:
        yield _of_protocol("cell_style"), settings["cell_style"]
        yield _of_protocol("cell_timeout"), settings["cell_timeout"]
        yield _of_protocol("cell_images"), settings["cell_images"]
    if round > 0 and manifest.hint_settings:
        yield _of_protocol("hint_model"), manifest.hint_settings["model"]
    for name, digest in manifest.templates.items():
        if round > 0 or name in FIRST_PROMPTS or name in CELLS:
            yield Condition(f"the template {name}"), digest


def _of_protocol(setting: str, *, is_ablated: bool = False) -> Condition:
    return Condition(f"the protocol, {flag(setting)}", is_ablated)
