"""The first prompt, and the most that a whole run can ask for. Nothing is sent."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from redraft.agent.budget import usage_ceiling
from redraft.agent.sessions import OUTPUT_BYTES
from redraft.data.download import only_small_downloads
from redraft.feedback.hints import NEW_TRIES
from redraft.manifest import Run
from redraft.plurals import counted
from redraft.records import ANSWER, HINT, Role, SampleKey, Usage
from redraft.runs.arms import is_demonstration, split_into_arms
from redraft.runs.opening import OpenModel
from redraft.runs.planning import Selection
from redraft.runs.preparing import Arm, prepare_groups
from redraft.runs.progress import tell
from redraft.runs.settings import Settings

# Feedback is bounded, and so are the wordings around it.
FEEDBACK_TOKENS = 2500
CELL_TOKENS = OUTPUT_BYTES + 500
# A description is cut to its docstring's length, under 1,500 characters of up to 4 bytes.
DESCRIPTION_TOKENS = 6000


class Requests(NamedTuple):
    """Some requests that are alike."""

    model: OpenModel
    role: Role
    number: int
    usage: Usage  # the most that each can take


async def dry_run(settings: Settings) -> dict[str, Any]:
    """The estimate that `--dry-run` prints. It supposes that every attempt fails."""
    groups = split_into_arms(settings)
    with only_small_downloads():
        selections = [Selection(group.arms[0]) for group in groups]
        prepared = await prepare_groups(groups, selections, is_demonstration(settings))

    usual: list[Requests] = []
    thinking: list[Requests] = []  # the same run, if its models turn out to think
    cells = 0
    for arms in prepared:
        requests = list(_group_requests(arms, thinks=False))
        usual += requests
        thinking += _group_requests(arms, thinks=True)
        thinking += _cut_off(requests, arms[0].manifest.may_raise)
        cells += _count_cells(arms)

    estimate = {"first_prompt": _first_prompt(prepared[0][0]), "most": _total(usual, cells)}
    raised = _total(thinking, cells)
    if raised != estimate["most"]:
        estimate["most_if_it_thinks"] = raised
    left_out = {name: why for one in selections for name, why in one.left_out.items()}
    if left_out:
        estimate["left_out"] = left_out
        tasks = counted(len(left_out), "task")
        tell(f"These figures leave out {tasks} that cannot run yet; --json says why.")
    return estimate


def _samples(arm: Arm) -> Iterator[SampleKey]:
    """The samples that are asked for. Tasks of one pool share theirs."""
    seen: set[SampleKey] = set()
    for task in arm.manifest.tasks:
        for key in Run(arm.manifest).keys(task):
            pooled = key._replace(task=arm.benchmarks[task].pool)
            if pooled not in seen:
                seen.add(pooled)
                yield key


def _first_prompt(arm: Arm) -> Any:
    key = next(_samples(arm))
    if arm.benchmarks[key.task].describer:
        request = arm.prompts.description_request(key)
    else:
        request = arm.prompts.request(key, 0, ())
    return request.model_dump(exclude_defaults=True)["prompt"]


def _leads(arm: Arm, arms: Sequence[Arm]) -> bool:
    """Whether it is the first of the arms with as many cells, which share their first attempts."""
    return arm is next(other for other in arms if other.manifest.cells == arm.manifest.cells)


def _paid_rounds(arm: Arm, task: str, leads: bool) -> range:
    """The rounds in which an arm asks its model."""
    asks_first_attempt = leads and not arm.first_attempts
    return range(0 if asks_first_attempt else 1, arm.manifest.tasks[task].rounds + 1)


def _count_cells(arms: Sequence[Arm]) -> int:
    return sum(
        arm.manifest.cells * len(_paid_rounds(arm, key.task, _leads(arm, arms)))
        for arm in arms
        for key in _samples(arm)
    )


def _group_requests(arms: Sequence[Arm], *, thinks: bool) -> Iterator[Requests]:
    for arm in arms:
        leads = _leads(arm, arms)
        for key in _samples(arm):
            yield from _sample_requests(arm, key, leads=leads, thinks=thinks)


def _sample_requests(arm: Arm, key: SampleKey, *, leads: bool, thinks: bool) -> Iterator[Requests]:
    def ceiling(model: OpenModel, role: Role, usage: Usage) -> Usage:
        if thinks and role in arm.manifest.may_raise:
            raised = max(usage.completion_tokens, model.info.room_to_think)
            return usage.updated(completion_tokens=raised)
        return usage

    rounds = _paid_rounds(arm, key.task, leads)
    first = ceiling(arm.answers, ANSWER, usage_ceiling(arm.prompts.request(key, 0, ())))
    prompt_tokens = first.prompt_tokens
    if arm.benchmarks[key.task].describer:
        prompt_tokens += DESCRIPTION_TOKENS
        if leads and rounds:
            description = usage_ceiling(arm.prompts.description_request(key))
            yield Requests(arm.answers, ANSWER, 1, ceiling(arm.answers, ANSWER, description))

    # What an attempt with its feedback, and a cell with its output, add to the conversation.
    attempt_tokens = first.completion_tokens + FEEDBACK_TOKENS
    cell_tokens = first.completion_tokens + CELL_TOKENS
    cells = arm.manifest.cells
    if cells and arm.benchmarks[key.task].problems[key.task_id].kind.judged in ("program", "code"):
        cells += 1  # the request for the whole program costs no more than a cell
    for round in rounds:
        history_tokens = prompt_tokens + round * (attempt_tokens + cells * cell_tokens)
        for cells_run in range(cells + 1):
            usage = first.updated(prompt_tokens=history_tokens + cells_run * cell_tokens)
            yield Requests(arm.answers, ANSWER, 1, usage)
        if arm.feedback.needs_chat_model and round == 1:
            # A mode that asks the model is taken to do so once, after the first attempt.
            usage = first.updated(prompt_tokens=prompt_tokens + attempt_tokens)
            yield Requests(arm.answers, ANSWER, 1, usage)
        if arm.hints and round > 0:
            # It is shown the problem, the reference, the attempt, the report and an earlier hint.
            hint = Usage(
                prompt_tokens=2 * prompt_tokens + attempt_tokens + arm.hint_max_new_tokens,
                completion_tokens=arm.hint_max_new_tokens,
            )
            yield Requests(arm.hints, HINT, NEW_TRIES, ceiling(arm.hints, HINT, hint))


def _cut_off(requests: list[Requests], may_raise: tuple[Role, ...]) -> Iterator[Requests]:
    """The largest requests that can be in flight when a model is found to think.

    They are cut off and asked again, and so are paid for twice.
    """
    for model in {request.model for request in requests}:
        too_short = [
            request
            for request in requests
            if request.model is model
            and request.role in may_raise
            and request.usage.completion_tokens < model.info.room_to_think
        ]
        too_short.sort(key=lambda request: request.usage.prompt_tokens, reverse=True)
        yield from too_short[: None if model.settings.batch else model.settings.concurrency]


def _total(requests: list[Requests], cells: int) -> dict[str, Any]:
    costs = [
        one.number * prices.paid(in_batch=one.model.settings.batch).cost(one.usage)
        for one in requests
        if (prices := one.model.prices)
    ]
    are_all_priced = len(costs) == len(requests)
    return {
        "requests": sum(one.number for one in requests),
        **({"cells": cells} if cells else {}),
        "prompt_tokens": sum(one.number * one.usage.prompt_tokens for one in requests),
        "completion_tokens": sum(one.number * one.usage.completion_tokens for one in requests),
        "cost": sum(costs) if are_all_priced else None,
    }
