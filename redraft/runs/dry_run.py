"""`run --dry-run`: the first prompt, and the most that a run can ask for. Nothing is sent."""

from typing import Any

from redraft.agent.generation import usage_ceiling
from redraft.feedback.modes import NEW_TRIES
from redraft.manifest import Run
from redraft.records import SampleKey, Usage
from redraft.runs.arms import is_demonstration, split_into_arms
from redraft.runs.preparing import Arm, OpenModel, prepare_arms
from redraft.runs.settings import Settings

# Feedback is bounded, and so are the wordings around it.
FEEDBACK_TOKENS = 2500
# A description is cut to its docstring's length, under 1,500 characters of up to 4 bytes.
DESCRIPTION_TOKENS = 6000


async def dry_run(settings: Settings) -> dict[str, Any]:
    """Counts a whole run from its start, in which every attempt fails and fills its limit."""
    requests: list[tuple[OpenModel, int, Usage]] = []
    first_prompt = None
    for group in split_into_arms(settings):
        arms = await prepare_arms(group.arms, is_demonstration(settings))
        for arm in arms:
            paid_first = arm is arms[0] and not arm.first_attempts
            pooled: set[SampleKey] = set()
            for task, plan in arm.manifest.tasks.items():
                for key in Run(arm.manifest).keys(task):
                    if (twin := key._replace(task=arm.benchmarks[task].pool)) in pooled:
                        continue
                    pooled.add(twin)
                    request = arm.prompts.request(key, 0, ())
                    first = usage_ceiling(request)
                    if arm.prompts.describer(task):
                        request = arm.prompts.description_request(key)
                        if arm is arms[0] and (paid_first or plan.rounds):
                            requests.append((arm.answers, 1, usage_ceiling(request)))
                        first = first.updated(
                            prompt_tokens=first.prompt_tokens + DESCRIPTION_TOKENS
                        )
                    first_prompt = first_prompt or request.model_dump(exclude_none=True)["prompt"]
                    requests += _requests_of_sample(arm, first, paid_first, plan.rounds)
    priced = all(model.prices for model, _, _ in requests)
    return {
        "first_prompt": first_prompt,
        "most": {
            "requests": sum(count for _, count, _ in requests),
            "prompt_tokens": sum(count * usage.prompt_tokens for _, count, usage in requests),
            "completion_tokens": sum(n * usage.completion_tokens for _, n, usage in requests),
            "cost": sum(n * m.prices.cost(u) for m, n, u in requests if m.prices)
            if priced
            else None,
        },
    }


def _requests_of_sample(
    arm: Arm, first: Usage, paid_first: bool, rounds: int
) -> list[tuple[OpenModel, int, Usage]]:
    turn = first.completion_tokens + FEEDBACK_TOKENS
    requests = [(arm.answers, 1, first)] if paid_first else []
    for round in range(1, rounds + 1):
        history = first.model_copy(update={"prompt_tokens": first.prompt_tokens + round * turn})
        requests.append((arm.answers, 1, history))
        if arm.hints:
            # The problem, the reference, the attempt, the report and an earlier hint.
            prompt_tokens = 2 * first.prompt_tokens + turn + arm.hint_max_new_tokens
            hint = Usage(prompt_tokens=prompt_tokens, completion_tokens=arm.hint_max_new_tokens)
            requests.append((arm.hints, NEW_TRIES, hint))
    return requests
