"""Everything about a run that can be settled, refused or estimated before the first request."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import get_args

from redraft.agent.cell_words import CellWords
from redraft.agent.generation import Prices
from redraft.agent.prompts import PromptBuilder, PromptSettings
from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError
from redraft.feedback.base import Feedback
from redraft.feedback.modes import feedback_class, feedback_templates
from redraft.judge.checker import Checker
from redraft.manifest import Manifest
from redraft.models.base import Model
from redraft.models.choose import open_model
from redraft.models.own import GivenModel, open_given
from redraft.models.settings import ModelSettings
from redraft.records import (
    ANSWER,
    HINT,
    CellStatus,
    Failure,
    Frame,
    ModelInfo,
    Reply,
    SampleKey,
    Status,
    StoredReply,
    Turn,
)
from redraft.runs.arms import answer_model, hint_model
from redraft.runs.folder import has_replies, is_run_folder, read_manifest
from redraft.runs.planning import Selection, require_made_from, within_plan
from redraft.runs.progress import tell
from redraft.runs.samples import read_samples
from redraft.runs.settings import Settings, recordable
from redraft.sandbox.session import CellResult
from redraft.templates import Templates
from redraft.templates.defaults import CELLS, LOOP

HINT_TOKENS = 256


@dataclass(frozen=True, eq=False)
class OpenModel:
    settings: ModelSettings
    model: Model
    info: ModelInfo

    @property
    def prices(self) -> Prices | None:
        if self.settings.input_price is None or self.settings.output_price is None:
            return None
        return Prices(
            self.settings.input_price, self.settings.output_price, self.settings.cached_input_price
        )


@dataclass(frozen=True)
class Arm:
    settings: Settings
    manifest: Manifest
    benchmarks: Mapping[str, Benchmark]
    first_attempts: list[StoredReply]
    prompts: PromptBuilder
    feedback: Feedback
    answers: OpenModel
    hints: OpenModel | None

    @property
    def hint_max_new_tokens(self) -> int:
        least = self.hints.info.min_new_tokens if self.hints else 0
        return self.settings.hint_max_new_tokens or max(HINT_TOKENS, least)

    def author_of(self, reply: StoredReply) -> OpenModel | None:
        return self.hints if reply.role.is_hint else self.answers


async def prepare_arms(
    group: list[Settings],
    selection: Selection,
    demonstration: bool,
    checker: Checker | None = None,
    own_model: GivenModel | None = None,
) -> list[Arm]:
    """The arms of an ablation share their data, their first attempts and their models."""
    settings = group[0]
    templates = Templates(settings.templates)
    _rehearse_feedback(Templates(settings.templates))
    modes = [feedback_class(arm.feedback[0])(templates) for arm in group]
    benchmarks, first_attempts = selection.benchmarks, []
    if path := settings.first_attempts:
        if is_run_folder(path):
            selection.require(partial(require_made_from, read_manifest(path), path=path))
        start, as_is = settings.limit_start, settings.extract == "none"
        first_attempts = read_samples(path, list(benchmarks.values()), tell, start, as_is)
        selection.narrow(first_attempts)
    if with_cells := [arm for arm in group if any(arm.cells)]:
        selection.require(partial(_require_python, selection.chosen))
    selection.prepare(checker)
    selection.require(partial(_require_feedback_possible, settings, modes, selection.chosen))

    begun = _begun(settings)
    answers = await _open(answer_model(settings), own_model, begun.model if begun else None)
    hints = None
    if settings.rounds and any(mode.needs_hint_model for mode in modes):
        wanted = hint_model(settings)
        hints = answers
        if wanted != answers.settings:
            hints = await _open(wanted, own_model, begun.hint_model if begun else None)
        if hints.info.mode != "chat":
            raise InputError(
                f"hints need a chat model, and {wanted.model} is not: use --hint-model"
            )
        if wanted.model == settings.model:
            tell(f"The model under test, {settings.model}, writes its own hints.")
    for model in filter(None, (answers, hints)):
        if settings.max_cost and not model.prices:
            raise InputError(
                f"--max-cost needs the prices of {model.settings.model}: --input-price and "
                "--output-price, or those keys under `hint`"
            )
    for arm in with_cells:
        _require_cells_possible(arm, answers.info)
    if settings.system_prompt and answers.info.mode == "base":
        raise InputError("--system-prompt is for chat models, and this run is in base mode")
    if settings.as_harness and answers.info.mode == "chat":
        raise InputError("--as-harness gives raw prompts, so it needs --mode base")
    is_live = own_model and own_model.tokenizer is not None
    if settings.max_length and settings.backend in ("openai", "python") and not is_live:
        raise InputError("--max-length needs a tokenizer; for a server, use --max-new-tokens")
    if settings.n_samples > 1 and not settings.temperature:
        tell("At temperature 0 the samples of a problem are all alike; pass@k needs --temperature.")

    limits = {
        name: settings.max_new_tokens
        or (settings.max_length if benchmark.takes_max_length else None)
        or max(benchmark.max_new_tokens, answers.info.min_new_tokens)
        for name, benchmark in benchmarks.items()
    }
    plans = selection.plans(first_attempts, settings.n_samples, settings.rounds)
    plans = {
        name: plan.updated(
            max_new_tokens=limits[name],
            incomparable=benchmarks[name].incomparable(answers.info.mode, templates),
        )
        for name, plan in plans.items()
    }
    first_attempts = within_plan(first_attempts, plans)
    prompting = settings.part(PromptSettings, mode=answers.info.mode)
    prompts = PromptBuilder(prompting, templates, benchmarks, limits)
    for name, plan in plans.items():
        prompts.rehearse(name, plan.samples)
    in_first_prompts = set(templates.used)
    refined = [SampleKey(name, next(iter(p.samples)), 0) for name, p in plans.items() if p.rounds]
    for key in refined:
        prompts.request(key, 1, [Turn(Reply(text="text"), "text")])
    is_limited = {
        ANSWER: settings.max_new_tokens or settings.max_length or settings.as_harness,
        HINT: settings.hint_max_new_tokens,
    }
    if any(re.fullmatch(r"max_\w*tokens", field) for field in settings.omit_fields):
        is_limited = dict.fromkeys(is_limited, True)  # by the server
    arms = []
    for own, mode in zip(group, modes, strict=True):
        writer = hints if mode.needs_hint_model else None
        used = in_first_prompts
        if refined and own.feedback[0] != "resample":  # which only asks the first prompt again
            used = {*templates.used, *feedback_templates(own.feedback[0])}
        own_prompts = replace(prompts, cells=_cell_words(own))
        manifest = Manifest(
            command="run",
            settings=recordable(own),
            tasks=plans,
            left_out=selection.left_out,
            demonstration=demonstration,
            model=answers.info,
            hint_settings=recordable(writer.settings) if writer else None,
            hint_model=writer.info if writer else None,
            may_raise=tuple(role for role, limit in is_limited.items() if not limit),
            templates=templates.hashes({*used, *(CELLS if own_prompts.cells else ())}),
        )
        arms.append(
            Arm(own, manifest, benchmarks, first_attempts, own_prompts, mode, answers, writer)
        )
    return arms


def _rehearse_feedback(templates: Templates) -> None:
    """A wording that fails only after round 0 could not be mended without starting again."""
    details = dict.fromkeys(("test", "input", "expected", "actual", "difference", "error"), "text")
    frames = [Frame(line=1, function="f", source="text")]
    for name, status in product(LOOP.keys() & templates.replaced, Status):
        variables: dict[str, object] = dict.fromkeys(LOOP[name].variables, "text")
        variables["failure"] = Failure.model_validate(
            details | {"status": status, "traceback": frames}
        )
        variables["turns"] = [{"reply": "text", "feedback": "text"}]
        templates.render(name, **variables)


def _cell_words(settings: Settings) -> CellWords | None:
    """Each is tried, as the wordings of feedback are."""
    if not settings.cell_style:
        return None
    templates = Templates(settings.templates)
    words = CellWords(settings.cell_style, settings.cells[0], settings.cell_timeout, templates)
    words.failed_turn(Reply(text="text"), words.opening("text") + str(words.tools))
    for status in get_args(CellStatus):
        output = words.output(CellResult(status, "text"))
        for left in (0, 1):
            words.result(output, left)
    return words


def _require_python(chosen: Mapping[str, list[str]], benchmark: Benchmark) -> None:
    if not benchmark.task.executes:
        raise InputError(
            f"--cells is for tasks that run Python, and {benchmark.name} is scored on text"
        )
    for task_id in chosen[benchmark.name]:
        language = benchmark.language_of(benchmark.problems[task_id])
        if "python" not in language.tags:
            raise InputError(
                f"--cells is for Python tasks, and {task_id} of {benchmark.name} "
                f"is in {language.name}"
            )


def _require_cells_possible(settings: Settings, model: ModelInfo) -> None:
    if model.mode != "chat":
        raise InputError("--cells is for chat models, and this run is in base mode")
    if settings.cell_style == "tool" and not model.takes_tools:
        raise InputError(
            f"the chat template of {settings.model} has no place for tools: use --cell-style tags"
        )


def _begun(settings: Settings) -> Manifest | None:
    """The run that this command would resume."""
    return read_manifest(settings.out) if settings.out and has_replies(settings.out) else None


async def _open(
    settings: ModelSettings, own: GivenModel | None, earlier: ModelInfo | None
) -> OpenModel:
    opened = settings
    # What `auto` means depends on the machine and the release, but a run keeps what it began with.
    if settings.dtype == "auto" and earlier and "dtype" in earlier.identity:
        opened = settings.model_copy(update={"dtype": earlier.identity["dtype"]})
    model = open_given(settings, own) if settings.backend == "python" else open_model(opened)
    return OpenModel(settings, model, await model.describe())


def _require_feedback_possible(
    settings: Settings, modes: list[Feedback], chosen: Mapping[str, list[str]], benchmark: Benchmark
) -> None:
    name = benchmark.name
    if not benchmark.task.refines:
        return
    if settings.feedback_tests == "visible":
        benchmark.require_visible_tests()
    if not any(mode.needs_reference for mode in modes):
        return
    if benchmark.has_secret_references:
        raise InputError(f"oracle hints would give away {name}'s answers")
    if lacking := [id for id in chosen[name] if not benchmark.problems[id].reference]:
        raise InputError(f"oracle hints need a reference solution, and {lacking[0]} has none")
