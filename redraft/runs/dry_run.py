"""The first prompt, and the most that a whole run can ask for. Nothing is sent."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from redraft.agent.generation import usage_ceiling
from redraft.agent.interpreter import OUTPUT_BYTES
from redraft.agent.prompts import describer_of
from redraft.feedback.hints import NEW_TRIES
from redraft.manifest import Run
from redraft.records import ANSWER, HINT, Role, SampleKey, Usage
from redraft.runs.arms import is_demonstration, split_into_arms
from redraft.runs.opening import OpenModel
from redraft.runs.planning import Selection
from redraft.runs.preparing import Arm, prepare_groups
from redraft.runs.settings import Settings

# Feedback is bounded, and so are the wordings around it.
FEEDBACK_TOKENS = 2500
CELL_TOKENS = OUTPUT_BYTES + 500
# A description is cut to its docstring's length, under 1,500 characters of up to 4 bytes.
DESCRIPTION_TOKENS = 6000


class Requests(NamedTuple):
    model: OpenModel
    role: Role
    number: int
    usage: Usage  # of each


async def dry_run(settings: Settings) -> dict[str, Any]:
    requests: list[Requests] = []
    thinking: list[Requests] = []
    first_prompt, cells = None, 0
    groups = split_into_arms(settings)
    selections = [Selection(group.arms[0]) for group in groups]
    for arms in await prepare_groups(groups, selections, is_demonstration(settings)):
        usual: list[Requests] = []
        for arm in arms:
            # Arms with as many cells share their first attempts.
            leads = arm is next(one for one in arms if one.manifest.cells == arm.manifest.cells)
            for key in _samples(arm):
                first_prompt = first_prompt or _first_prompt(arm, key)
                usual += _requests(arm, key, leads, thinks=False)
                thinking += _requests(arm, key, leads, thinks=True)
                paid_first = leads and not arm.first_attempts
                cells += arm.manifest.cells * (paid_first + arm.manifest.tasks[key.task].rounds)
        requests += usual
        thinking += _cut_off(usual, arms[0].manifest.may_raise)
    estimate = {"first_prompt": first_prompt, "most": _total(requests, cells)}
    if (raised := _total(thinking, cells)) != estimate["most"]:
        estimate["most_if_it_thinks"] = raised
    return estimate


def _samples(arm: Arm) -> Iterator[SampleKey]:
    pooled: set[SampleKey] = set()
    for task in arm.manifest.tasks:
        for key in Run(arm.manifest).keys(task):
            if (twin := key._replace(task=arm.benchmarks[task].pool)) not in pooled:
                pooled.add(twin)
                yield key


def _first_prompt(arm: Arm, key: SampleKey) -> Any:
    describes = describer_of(arm.benchmarks[key.task])
    request = arm.prompts.description_request(key) if describes else arm.prompts.request(key, 0, ())
    return request.model_dump(exclude_defaults=True)["prompt"]


def _requests(arm: Arm, key: SampleKey, leads: bool, *, thinks: bool) -> Iterator[Requests]:
    def of(model: OpenModel, role: Role, number: int, usage: Usage) -> Requests:
        room = model.info.room_to_think if thinks and role in arm.manifest.may_raise else 0
        most = max(usage.completion_tokens, room)
        return Requests(model, role, number, usage.updated(completion_tokens=most))

    rounds, cells = arm.manifest.tasks[key.task].rounds, arm.manifest.cells
    paid_first = leads and not arm.first_attempts
    first = of(arm.answers, ANSWER, 1, usage_ceiling(arm.prompts.request(key, 0, ()))).usage
    if describer_of(arm.benchmarks[key.task]):
        if leads and (paid_first or rounds):
            yield of(arm.answers, ANSWER, 1, usage_ceiling(arm.prompts.description_request(key)))
        first = first.updated(prompt_tokens=first.prompt_tokens + DESCRIPTION_TOKENS)
    turn, step = first.completion_tokens + FEEDBACK_TOKENS, first.completion_tokens + CELL_TOKENS
    for round in range(0 if paid_first else 1, rounds + 1):
        history = first.prompt_tokens + round * (turn + cells * step)
        for steps in range(cells + 1):
            yield of(arm.answers, ANSWER, 1, first.updated(prompt_tokens=history + steps * step))
        if arm.hints and round:
            # The problem, the reference, the attempt, the report and an earlier hint.
            prompt_tokens = 2 * first.prompt_tokens + turn + arm.hint_max_new_tokens
            hint = Usage(prompt_tokens=prompt_tokens, completion_tokens=arm.hint_max_new_tokens)
            yield of(arm.hints, HINT, NEW_TRIES, hint)


def _cut_off(requests: list[Requests], may_raise: tuple[Role, ...]) -> Iterator[Requests]:
    """Those in flight when a model is found to think are paid for twice."""
    for model in {one.model for one in requests}:
        own = [one for one in requests if one.model is model and one.role in may_raise]
        own = [one for one in own if one.usage.completion_tokens < model.info.room_to_think]
        own.sort(key=lambda one: -one.usage.prompt_tokens)
        yield from own[: model.settings.concurrency]


def _total(requests: list[Requests], cells: int) -> dict[str, Any]:
    costs = [one.number * one.model.prices.cost(one.usage) for one in requests if one.model.prices]
    return {
        "requests": sum(one.number for one in requests),
        **({"cells": cells} if cells else {}),
        "prompt_tokens": sum(one.number * one.usage.prompt_tokens for one in requests),
        "completion_tokens": sum(one.number * one.usage.completion_tokens for one in requests),
        "cost": sum(costs) if len(costs) == len(requests) else None,
    }
