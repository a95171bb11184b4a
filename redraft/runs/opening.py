"""Opens the models of a run, and refuses the settings that they cannot follow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from redraft.agent.budget import Prices
from redraft.errors import InputError
from redraft.models.base import Model
from redraft.models.choose import open_model
from redraft.models.own import GivenModel, open_given
from redraft.models.settings import ModelSettings
from redraft.records import ModelInfo
from redraft.runs.arms import hint_model, own_hint_settings
from redraft.runs.folder import has_replies, read_manifest
from redraft.runs.progress import tell
from redraft.runs.settings import Settings
from redraft.runs.unused import require_hint_settings_used


@dataclass(frozen=True, eq=False)
class OpenModel:
    settings: ModelSettings
    model: Model
    info: ModelInfo

    @property
    def prices(self) -> Prices | None:
        own = self.settings
        if own.input_price is None or own.output_price is None:
            return None
        return Prices(own.input_price, own.output_price, own.cached_input_price)


async def open_models(
    arms: Sequence[Settings], own_model: GivenModel | None, *, needs_hints: bool
) -> tuple[OpenModel, OpenModel | None]:
    """The model under test and the hint model, which the arms of an ablation share."""
    settings, out = arms[0], arms[0].run.out
    resumed = read_manifest(out) if out and has_replies(out) else None
    answers = await _open(settings.model, own_model, resumed.model if resumed else None)
    hints = None
    if needs_hints:
        earlier = resumed.hint_model if resumed else None
        hints = await _open_hint_model(settings, answers, own_model, earlier)
    for model in (answers, hints):
        if model and settings.run.max_cost and not model.prices:
            raise InputError(
                f"--max-cost needs the prices of {model.settings.model}: --input-price and "
                "--output-price, or those keys under `hint`"
            )
        if model and model.settings.batch and any(any(arm.cells.cells) for arm in arms):
            raise InputError(
                "--cells cannot go with --batch: each cell could wait a day for its batch, while "
                "all the sessions stay open"
            )
    for arm in arms:
        _require_cells_possible(arm, answers.info)
    _require_prompts_possible(settings, answers.info, own_model)
    return answers, hints


async def _open(
    settings: ModelSettings, own_model: GivenModel | None, earlier: ModelInfo | None
) -> OpenModel:
    if settings.backend == "python":
        model = open_given(settings, own_model)
    elif settings.dtype == "auto" and earlier and "dtype" in earlier.identity:
        # What `auto` means depends on the machine, but a run keeps what it began with.
        began_with: Any = earlier.identity["dtype"]
        model = open_model(replace(settings, dtype=began_with))
    else:
        model = open_model(settings)
    return OpenModel(settings, model, await model.describe())


async def _open_hint_model(
    settings: Settings, answers: OpenModel, own_model: GivenModel | None, earlier: ModelInfo | None
) -> OpenModel:
    wanted = hint_model(settings)
    if earlier is None:  # a run that is resumed keeps the settings that it began with
        require_hint_settings_used(own_hint_settings(settings), wanted.backend)
    hints = answers if wanted == answers.settings else await _open(wanted, own_model, earlier)
    if hints.info.mode != "chat":
        raise InputError(f"hints need a chat model, and {wanted.model} is not: use --hint-model")
    if wanted.model == settings.model.model:
        tell(f"The model under test, {wanted.model}, writes its own hints.")
    if answers.prices and not hints.prices:
        tell(
            f"The hint model, {wanted.model}, has no prices, so the run's whole cost is unknown. "
            """Give them as --hint '{"input_price": N, "output_price": N}'."""
        )
    return hints


def _require_cells_possible(settings: Settings, info: ModelInfo) -> None:
    if not any(settings.cells.cells):
        return
    if info.mode != "chat":
        raise InputError("--cells is for chat models, and this run is in base mode")
    if settings.cells.cell_style == "tool" and not info.takes_tools:
        raise InputError(
            f"the chat template of {settings.model.model} has no place for tools: "
            "use --cell-style tags"
        )


def _require_prompts_possible(
    settings: Settings, info: ModelInfo, own_model: GivenModel | None
) -> None:
    if settings.prompts.system_prompt and info.mode == "base":
        raise InputError("--system-prompt is for chat models, and this run is in base mode")
    if settings.prompts.few_shot and info.mode == "base":
        raise InputError(
            "--few-shot is for chat models; give a base model its examples as --prefix"
        )
    if settings.choices.as_harness and info.mode == "chat":
        raise InputError("--as-harness gives raw prompts, so it needs --mode base")
    is_live = own_model is not None and own_model.tokenizer is not None
    has_tokenizer = is_live or settings.model.backend in ("hf", "vllm")
    if settings.sampling.max_length and not has_tokenizer:
        raise InputError("--max-length needs a tokenizer; for a server, use --max-new-tokens")
