"""Settles all that can be settled about a run, and refuses what it must, before any request."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from redraft.agent.prompts import PromptBuilder
from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError
from redraft.feedback.base import Feedback
from redraft.feedback.modes import feedback_class, feedback_templates
from redraft.judge.checker import Checker
from redraft.manifest import Manifest, TaskPlan
from redraft.models.own import GivenModel
from redraft.records import ANSWER, HINT, ModelInfo, Role, StoredReply
from redraft.runs.arms import Group
from redraft.runs.few_shot import read_few_shot
from redraft.runs.folder import is_run_folder
from redraft.runs.opening import OpenModel, open_models
from redraft.runs.planning import Selection, within_plan
from redraft.runs.progress import tell
from redraft.runs.refusals import (
    require_feedback_possible,
    require_files_shown,
    require_fit_for_cells,
    require_patches_continuable,
    require_python,
)
from redraft.runs.samples import read_samples
from redraft.runs.settings import Settings, recordable
from redraft.runs.stored_data import manifest_for, require_made_from
from redraft.runs.unused import require_used_by_tasks
from redraft.runs.wording import (
    UsedTemplates,
    feedback_hash,
    rehearse_feedback,
    rehearse_prompts,
    rehearsed_cell_words,
)
from redraft.templates import Templates
from redraft.templates.defaults import CELLS, FIRST_PROMPTS, LOOP

HINT_TOKENS = 256


@dataclass(frozen=True)
class Arm:
    """One run, ready to begin."""

    settings: Settings
    manifest: Manifest
    benchmarks: Mapping[str, Benchmark]
    first_attempts: list[StoredReply]
    prompts: PromptBuilder
    feedback: Feedback
    answers: OpenModel
    hints: OpenModel | None
    usable_templates: frozenset[str]  # those that it uses, or would with more rounds

    @property
    def hint_max_new_tokens(self) -> int:
        least = self.hints.info.min_new_tokens if self.hints else 0
        return self.settings.hints.hint_max_new_tokens or max(HINT_TOKENS, least)

    def author_of(self, reply: StoredReply) -> OpenModel | None:
        return self.hints if reply.role.is_hint else self.answers


@dataclass(frozen=True)
class _Shared:
    """What the arms of an ablation have in common."""

    selection: Selection
    plans: dict[str, TaskPlan]
    first_attempts: list[StoredReply]
    prompts: PromptBuilder
    used_templates: UsedTemplates
    answers: OpenModel
    hints: OpenModel | None
    demonstration: bool


async def prepare_groups(
    groups: Sequence[Group],
    selections: Sequence[Selection],
    demonstration: bool,
    checker: Checker | None = None,
    own_model: GivenModel | None = None,
) -> list[list[Arm]]:
    """The arms of each of a command's groups."""
    begun = [manifest for group in groups for manifest in group.begun()]
    members = zip((group.settings for group in groups), selections, strict=True)
    require_used_by_tasks(list(members), begun)
    prepared = [
        await _prepare_arms(group.arms, selection, demonstration, checker, own_model)
        for group, selection in zip(groups, selections, strict=True)
    ]
    _require_templates_used([arm for arms in prepared for arm in arms], begun)
    return prepared


async def _prepare_arms(
    arms: Sequence[Settings],
    selection: Selection,
    demonstration: bool,
    checker: Checker | None,
    own_model: GivenModel | None,
) -> list[Arm]:
    settings = arms[0]
    templates = Templates(settings.prompts.templates)
    rehearse_feedback(settings.prompts.templates)
    modes = [feedback_class(arm.refinement.feedback[0])(templates) for arm in arms]

    few_shot = read_few_shot(settings.prompts.few_shot) if settings.prompts.few_shot else ()
    given = _read_first_attempts(settings, selection)
    _prepare_tasks(arms, modes, selection, checker)
    if settings.refinement.rounds:
        chosen = [one for one in given if one.task_id in selection.chosen.get(one.task, ())]
        selection.require(partial(require_patches_continuable, chosen))

    needs_hints = settings.refinement.rounds > 0 and any(mode.needs_hint_model for mode in modes)
    answers, hints = await open_models(arms, own_model, needs_hints=needs_hints)
    for arm, feedback in zip(arms, modes, strict=True):
        if feedback.needs_chat_model and answers.info.mode != "chat":
            name = arm.refinement.feedback[0]
            raise InputError(f"--feedback {name} is for chat models, and this run is in base mode")
    if settings.sampling.n_samples > 1 and not settings.sampling.temperature:
        tell("At temperature 0 the samples of a problem are all alike; pass@k needs --temperature.")

    benchmarks, mode = selection.benchmarks, answers.info.mode
    if settings.prompts.prompts == "published":  # which words those are depends on the mode
        from redraft.runs.published import with_published_words  # it imports several benchmarks

        settings = replace(
            settings, prompts=with_published_words(settings.prompts, selection, mode)
        )
        templates = Templates(settings.prompts.templates)
        modes = [type(feedback)(templates) for feedback in modes]
    limits = {name: _token_limit(settings, one, answers.info) for name, one in benchmarks.items()}
    plans = selection.plans(given, settings.sampling.n_samples, settings.refinement.rounds)
    for name, plan in plans.items():
        incomparable = benchmarks[name].incomparable(mode, templates)
        plans[name] = plan.updated(max_new_tokens=limits[name], incomparable=incomparable)

    prompts = PromptBuilder(
        mode, settings.prompts, settings.sampling, templates, benchmarks, limits, few_shot=few_shot
    )
    shared = _Shared(
        selection=selection,
        plans=plans,
        first_attempts=within_plan(given, plans),
        prompts=prompts,
        used_templates=rehearse_prompts(prompts, plans),
        answers=answers,
        hints=hints,
        demonstration=demonstration,
    )
    return [_arm(arm, feedback, shared) for arm, feedback in zip(arms, modes, strict=True)]


def _read_first_attempts(settings: Settings, selection: Selection) -> list[StoredReply]:
    """The replies of `--first-attempts`. The selection is narrowed to their problems."""
    path = settings.refinement.first_attempts
    if not path:
        return []
    if is_run_folder(path):
        stored = manifest_for(path, selection.benchmarks.values())
        selection.require(partial(require_made_from, stored, path=path))
    benchmarks = list(selection.benchmarks.values())
    as_is = settings.checking.extract == "none"
    given = read_samples(path, benchmarks, tell, settings.problems.limit_start, as_is)
    selection.narrow(given)
    return given


def _prepare_tasks(
    arms: Sequence[Settings], modes: list[Feedback], selection: Selection, checker: Checker | None
) -> None:
    selection.choose()
    if not all(arm.cells.cells[0] or arm.refinement.first_attempts for arm in arms):
        selection.require(partial(require_files_shown, selection.chosen))
    if any(any(arm.cells.cells) for arm in arms):
        selection.require(partial(require_python, selection.chosen))
    for arm, mode in zip(arms, modes, strict=True):
        require_fit_for_cells(arm, mode)
    selection.prepare(checker)
    if arms[0].refinement.feedback_tests == "visible":
        selection.require(_require_visible_tests)
    selection.require(partial(require_feedback_possible, modes, selection.chosen))


def _require_visible_tests(benchmark: Benchmark) -> None:
    if benchmark.task.refines:
        benchmark.require_visible_tests()


def _token_limit(settings: Settings, benchmark: Benchmark, model: ModelInfo) -> int:
    """The most tokens that a reply to this task may have."""
    sampling = settings.sampling
    if sampling.max_new_tokens:
        return sampling.max_new_tokens
    if sampling.max_length and benchmark.takes_max_length:
        return sampling.max_length
    return max(benchmark.max_new_tokens, model.min_new_tokens)


def _raisable_limits(settings: Settings) -> tuple[Role, ...]:
    """The roles whose token limit nobody has set, so that it may be raised if the model thinks."""
    if any(re.fullmatch(r"max_\w*tokens", field) for field in settings.model.omit_fields):
        return ()  # the server sets them
    sampling, roles = settings.sampling, []
    if not (sampling.max_new_tokens or sampling.max_length or settings.choices.as_harness):
        roles.append(ANSWER)
    if not settings.hints.hint_max_new_tokens:
        roles.append(HINT)
    return tuple(roles)


def _arm(settings: Settings, feedback: Feedback, shared: _Shared) -> Arm:
    prompts = replace(shared.prompts, cells=rehearsed_cell_words(settings))
    hints = shared.hints if feedback.needs_hint_model else None

    in_round_0 = shared.used_templates.first.union(CELLS if prompts.cells else ())
    in_any_round = in_round_0
    mode = settings.refinement.feedback[0]
    if shared.used_templates.later and mode != "resample":  # which only asks the first prompt again
        in_any_round = in_round_0.union(shared.used_templates.later, feedback_templates(mode))
    is_refined = any(plan.rounds for plan in shared.plans.values())

    manifest = Manifest(
        command="run",
        settings=recordable(replace(settings, prompts=prompts.settings)),
        tasks=shared.plans,
        left_out=shared.selection.left_out,
        demonstration=shared.demonstration,
        model=shared.answers.info,
        hint_settings=recordable(hints.settings) if hints else None,
        hint_model=hints.info if hints else None,
        may_raise=_raisable_limits(settings),
        templates=prompts.templates.hashes(in_any_round if is_refined else in_round_0),
        feedback_hash=feedback_hash(feedback),
        stops_by_itself=feedback.stops_by_itself,
        sees_verdicts=feedback.sees_verdicts(),
        few_shot=prompts.few_shot,
    )
    return Arm(
        settings=settings,
        manifest=manifest,
        benchmarks=shared.selection.benchmarks,
        first_attempts=shared.first_attempts,
        prompts=prompts,
        feedback=feedback,
        answers=shared.answers,
        hints=hints,
        usable_templates=in_any_round,
    )


def _require_templates_used(arms: Sequence[Arm], begun: Sequence[Manifest]) -> None:
    """Refuses a user's template that no arm uses, unless a run that is continued has it."""
    if any(arm.manifest.left_out for arm in arms):
        return  # it may be for a task that cannot run here
    accounted_for = [item for stored in begun for item in stored.settings["templates"].items()]
    for arm in arms:
        own = arm.settings.prompts.templates
        accounted_for += [(name, own[name]) for name in own if name in arm.usable_templates]
    spare = set()
    for arm in arms:
        for name, text in arm.settings.prompts.templates.items():
            if (name, text) in accounted_for:
                continue
            if not _is_for_another_run(name, arm):
                raise InputError(
                    f"this run does not use the template {name}; "
                    f"it uses {', '.join(sorted(arm.usable_templates)) or 'none'}"
                )
            spare.add(name)
    if spare:
        tell(f"These templates of the config are for another run: {', '.join(sorted(spare))}.")


def _is_for_another_run(template: str, arm: Arm) -> bool:
    """Whether a template that the arm does not use is a config's wording for other runs.

    That is so if the config also words the same step of this run, as with one template for chat
    models and one for base models, or if this run has no such step. Otherwise the user has probably
    named the wrong template, and would get our words in place of their own.
    """
    if "templates" not in arm.settings.configured:
        return False
    step = next(step for step in (FIRST_PROMPTS, LOOP, CELLS) if template in step)
    used = arm.usable_templates.intersection(step)
    if not used:
        return step is not FIRST_PROMPTS
    return not used.isdisjoint(arm.settings.prompts.templates)
