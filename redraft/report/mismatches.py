"""What, besides the model, could explain a difference between two runs."""

from collections.abc import Iterator
from typing import Any

from redraft.manifest import Run
from redraft.templates.first_prompts import FIRST_PROMPTS

DECODING = ["temperature", "top_p", "system_prompt", "reasoning_effort", "max_model_len"]
DECODING += ["python_tool", "chat_template_kwargs", "extra_body", "top_k", "max_length"]
DECODING += ["prefix", "prompt_style", "instruction_tokens"]
REFINEMENT = ["feedback", "feedback_tests", "history"]


def mismatches(a: Run, b: Run, task: str, round: int) -> Iterator[tuple[str, str]]:
    """The name of each, and how the runs differ in it."""
    left, right = dict(_conditions(a, task, round)), dict(_conditions(b, task, round))
    for name, value in left.items():
        if name in right and value != right[name]:
            yield name, f"{value} and {right[name]}"
    ours, theirs = (run.manifest.tasks[task].samples.keys() for run in (a, b))
    if ours != theirs:
        sizes = f"{len(ours)} and {len(theirs)} problems"
        yield (
            f"the problem set of {task}",
            f"{sizes}; the {len(ours & theirs)} in common are paired",
        )


def _conditions(run: Run, task: str, round: int) -> Iterator[tuple[str, Any]]:
    manifest, plan = run.manifest, run.manifest.tasks[task]
    settings = manifest.settings
    yield f"the data version of {task}", plan.data_hash
    yield "--tests", settings["tests"]
    yield "extraction, --extract", settings["extract"]
    yield "--as-harness", settings["as_harness"]
    if manifest.model is None:  # how scored samples were made is not known
        return
    yield f"the token limit for {task}, --max-new-tokens", plan.max_new_tokens
    yield "--mode", manifest.model.mode
    yield "taking --first-attempts from elsewhere", settings["first_attempts"] is not None
    for name in DECODING + REFINEMENT * bool(round):
        value = ",".join(settings[name]) if name == "feedback" else settings[name]
        yield f"the protocol, --{name.replace('_', '-')}", value
    if round and manifest.hint_settings:
        yield "the protocol, --hint-model", manifest.hint_settings["model"]
    for name, digest in manifest.templates.items():
        if round or name in FIRST_PROMPTS:
            yield f"the template {name}", digest
