"""The `run` command: generates, checks and refines, for each arm in turn."""

import asyncio
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from redraft.agent.activity import Activity
from redraft.agent.budget import REPLIES_TO_EARN_TRUST, Budget, Ceilings
from redraft.agent.client import ModelClient, StopSignal
from redraft.agent.generation import ReplyGenerator
from redraft.agent.graph import Loop
from redraft.agent.interpreter import Interpreter
from redraft.agent.sessions import MAX_SESSIONS_WITH_LIBRARIES, Sessions, open_sessions
from redraft.agent.situations import Situations
from redraft.errors import InputError
from redraft.feedback.modes import parts_of
from redraft.judge.checker import Checker
from redraft.manifest import Run
from redraft.models.batches import MAX_REQUESTS, BatchingModel
from redraft.models.openai.model import OpenAIModel
from redraft.models.own import GivenModel
from redraft.models.serving import ServingWatch
from redraft.models.symptoms import suspects_among
from redraft.records import ANSWER, HINT, Attempt, SampleKey, StoredReply
from redraft.runs.arms import Group, is_demonstration, split_into_arms
from redraft.runs.batches import ArmBatches
from redraft.runs.folder import read_run, record_sweep
from redraft.runs.invocations import invoked
from redraft.runs.migrations import reopen_answers
from redraft.runs.opening import OpenModel
from redraft.runs.planning import Selection, open_checker, require_consent, start_workers
from redraft.runs.preparing import Arm, prepare_groups
from redraft.runs.progress import ProgressDisplay, tell
from redraft.runs.resuming import arm_differences, other_sample
from redraft.runs.scheduler import RunOutcome, run_samples
from redraft.runs.settings import Settings
from redraft.runs.sharing import SharedProblems, share_first_attempts
from redraft.runs.stored_data import advising_on_rows, require_same_prompts
from redraft.runs.writer import RunFolder


class OpenArm(NamedTuple):
    arm: Arm
    folder: RunFolder
    interpreter: Interpreter | None


class Ablation(NamedTuple):
    arms: list[OpenArm]
    earlier: dict[Path, Run]  # the arms that other commands left beside these

    def runs(self) -> dict[Path, Run]:
        """Every arm's run, by its folder."""
        return self.earlier | {folder.path: folder.run for _, folder, _ in self.arms}


async def run(
    settings: Settings,
    progress: ProgressDisplay,
    adjust: Callable[[Arm], Arm] = lambda arm: arm,
    own_model: GivenModel | None = None,
) -> list[RunOutcome]:
    """Runs every arm of a command. Whatever can be refused is refused before the first request.

    `adjust` may move each arm's folder, or give it first attempts, before it is opened.
    """
    groups = split_into_arms(settings)
    demonstration = is_demonstration(settings)
    every_arm = [arm for group in groups for arm in group.arms]
    whole = settings.updated(tasks=tuple(task for arm in every_arm for task in arm.problems.tasks))
    if not settings.run.generation_only:
        require_consent(whole)  # before any download
        start_workers(whole)
    selections = list(map(_selection, groups))

    with ExitStack() as stack:
        checker = sessions = None
        if not settings.run.generation_only:
            outs = [arm.run.out for arm in every_arm if arm.run.out]
            checker = stack.enter_context(closing(open_checker(whole, selections, outs)))
            if any(any(arm.cells.cells) for arm in every_arm):
                sessions = stack.enter_context(closing(open_sessions(checker, tell)))

        prepared = await prepare_groups(groups, selections, demonstration, checker, own_model)
        ablations = [
            _open_ablation(group, list(map(adjust, arms)), checker, sessions, stack)
            for group, arms in zip(groups, prepared, strict=True)
        ]
        budget = _remaining_budget(settings, ablations)
        if settings.run.sweep:
            record_sweep(groups[0].folder.parent, [group.folder.name for group in groups])
        if demonstration:
            model = groups[0].settings.model.model
            tell(f"No --model was given: this is a demonstration with {model}.")

        outcomes = []
        for ablation in ablations:
            outcomes += await _run_ablation(ablation, checker, budget, progress)
        return outcomes


def _selection(group: Group) -> Selection:
    with advising_on_rows(group.arms[0], [arm.run.out for arm in group.arms]):
        first = group.arms[0]
        has_cells = all(any(arm.cells.cells) for arm in group.arms)
        return Selection(replace(first, choices=replace(first.choices, has_cells=has_cells)))


def _open_ablation(
    group: Group,
    arms: Sequence[Arm],
    checker: Checker | None,
    sessions: Sessions | None,
    stack: ExitStack,
) -> Ablation:
    """Opens the folder of each arm, and leaves it to `stack` to close them."""
    earlier = {path: _earlier_arm(path, arms[0]) for path in group.earlier_arms}
    interpreters = [_interpreter(arm, sessions) for arm in arms]
    opened = []
    for arm, interpreter in zip(arms, interpreters, strict=True):
        assert arm.settings.run.out
        manifest = invoked(arm.manifest, arm.settings, checker, arm.benchmarks)
        folder = RunFolder(arm.settings.run.out, manifest, arm.benchmarks.values())
        stack.enter_context(closing(folder))
        _require_same_first_attempts(arm, folder, earlier)
        if interpreter:  # in every arm, before any of them shares its first attempts
            folder.set_aside(reopen_answers(folder.run, arm.benchmarks, interpreter.lacks_answer))
            for sibling in earlier.values():
                reopen_answers(sibling, arm.benchmarks, interpreter.lacks_answer)
        opened.append(OpenArm(_worded_as_stored(arm, folder), folder, interpreter))
    return Ablation(opened, earlier)


def _worded_as_stored(arm: Arm, folder: RunFolder) -> Arm:
    """The arm, with the first prompts with which its folder was begun."""
    if not arm.prompts.cells:
        return arm
    words = replace(arm.prompts.cells, describes_session=folder.run.manifest.describes_session)
    return replace(arm, prompts=replace(arm.prompts, cells=words))


def _interpreter(arm: Arm, sessions: Sessions | None) -> Interpreter | None:
    if not (sessions and arm.prompts.cells):
        return None
    # While some samples wait for a cell or a check, others keep the model busy.
    max_sessions = (arm.settings.model.concurrency or 1) + 2 * sessions.workers
    for task, plan in arm.manifest.tasks.items():
        benchmark = arm.benchmarks[task]
        for task_id in plan.samples:
            workspace = benchmark.problems[task_id].workspace()
            if workspace.environment:
                sessions.sandbox_for(workspace, task)  # it is refused before anything is paid for
            if workspace.is_heavy:
                max_sessions = min(max_sessions, MAX_SESSIONS_WITH_LIBRARIES)
    max_sessions = arm.settings.cells.sessions or max_sessions
    return Interpreter(sessions, arm.prompts.cells, arm.benchmarks, max_sessions)


def _earlier_arm(path: Path, arm: Arm) -> Run:
    """Reads the run at `path`, which must be fit to stand beside this arm."""
    earlier = read_run(path)
    require_same_prompts(earlier, arm.benchmarks.values(), path)
    differences = arm_differences(earlier.manifest, arm.manifest)
    if earlier.replies and differences:
        raise InputError(f"cannot add an arm beside {path}: {differences[0]}. Use another --out")
    return earlier


def _require_same_first_attempts(arm: Arm, folder: RunFolder, siblings: Mapping[Path, Run]) -> None:
    folder.require_same_samples(arm.first_attempts)
    new = [reply for reply in arm.first_attempts if not folder.reply(reply.key, 0, reply.role)]
    for path, sibling in siblings.items():
        if reply := other_sample(sibling, new):
            raise InputError(
                f"cannot add an arm beside {path}: --first-attempts has another answer as sample "
                f"{reply.sample} of {reply.task_id}, and arms share round 0. Use another --out"
            )


def _remaining_budget(settings: Settings, ablations: Sequence[Ablation]) -> Budget:
    """The command's budget, charged with the replies that its folders hold already."""
    budget = Budget(settings.run.max_total_tokens, settings.run.max_cost)
    for ablation in ablations:
        for arm, folder, _ in ablation.arms:
            for reply in (*folder.run.replies.values(), *folder.withdrawn_suspects()):
                model = arm.author_of(reply)
                budget.charge(reply, model.prices if model else None)
            for discarded in folder.run.discarded:
                model = arm.hints if discarded.is_hint else arm.answers
                budget.charge_discarded(discarded, model.prices if model else None)
    return budget


async def _run_ablation(
    ablation: Ablation, checker: Checker | None, budget: Budget, progress: ProgressDisplay
) -> list[RunOutcome]:
    """Runs one model's arms in turn. A model that stops, stops them all."""
    stop_signal = StopSignal()
    activity = Activity()
    models = {model for arm, _, _ in ablation.arms for model in (arm.answers, arm.hints) if model}
    async with AsyncExitStack() as stack:
        clients: dict[OpenModel | None, ModelClient] = {}
        for model in models:
            stack.push_async_callback(model.model.close)
            clients[model] = _client(model, budget, stop_signal, activity)

        outcomes = []
        for opened in ablation.arms:
            batches = ArmBatches(opened.folder, ablation.runs(), activity, stop_signal, progress)
            batches.note_changed_settings()
            _begin(opened, ablation, is_checked=checker is not None)
            for model in models:
                if isinstance(model.model, BatchingModel):
                    model.model.serve(batches)
            earlier = ablation.earlier.values()
            generator = _generator(opened.arm, opened.folder, clients, earlier, checker)
            outcomes.append(await _run_arm(opened, generator, checker, progress, stop_signal))
        return outcomes


def _client(
    model: OpenModel, budget: Budget, stop_signal: StopSignal, activity: Activity
) -> ModelClient:
    assert model.settings.concurrency
    in_batches = model.settings.batch
    return ModelClient(
        model.model,
        asyncio.Semaphore(sys.maxsize if in_batches else model.settings.concurrency),
        model.prices,
        budget,
        Ceilings(_replies_to_earn_trust(model)),
        stop_signal,
        activity,
        is_served=model.settings.backend != "python",
        in_batches=in_batches,
    )


def _replies_to_earn_trust(model: OpenModel) -> int:
    """How many replies a model must give before it is taken to obey its token limit."""
    if not isinstance(model.model, OpenAIModel):
        return 0
    if not model.settings.batch:
        return REPLIES_TO_EARN_TRUST
    return 0 if model.model.is_at_openai else 1  # each further reply could take a day


def _begin(opened: OpenArm, ablation: Ablation, *, is_checked: bool) -> None:
    """Writes an arm's plan, and gives it the first attempts that exist already."""
    arm, folder, _ = opened
    folder.begin(arm.manifest.tasks if is_checked else ())
    if arm.settings.run.serving_check and _has_only_suspects(folder.run):
        folder.withdraw_suspects()
    folder.import_replies(arm.first_attempts)
    for sibling in ablation.runs().values():
        share_first_attempts(sibling, folder)


async def _run_arm(
    opened: OpenArm,
    generator: ReplyGenerator,
    checker: Checker | None,
    progress: ProgressDisplay,
    stop_signal: StopSignal,
) -> RunOutcome:
    arm, folder, interpreter = opened
    loop = Loop(
        folder,
        generator,
        checker,
        arm.settings.checking.extract,
        Situations(folder, generator, checker, arm.feedback, arm.manifest),
        {name: plan.rounds for name, plan in arm.manifest.tasks.items()},
        interpreter,
    )
    if arm.feedback.needs_other_failure and _lacks_first_verdicts(folder.run, arm):
        # A failure is drawn from all of them, so that the draw is the same in every run.
        first_attempts = replace(loop, rounds=dict.fromkeys(loop.rounds, 0))
        outcome = await _run_loop(first_attempts, opened, progress, stop_signal)
        if outcome.stop or _lacks_first_verdicts(folder.run, arm):
            return outcome
    return await _run_loop(loop, opened, progress, stop_signal)


def _lacks_first_verdicts(run: Run, arm: Arm) -> bool:
    keys = (key for task in arm.manifest.tasks for key in run.keys(task))
    return any((key, 0) not in run.attempts for key in keys)


async def _run_loop(
    loop: Loop, opened: OpenArm, progress: ProgressDisplay, stop_signal: StopSignal
) -> RunOutcome:
    arm, folder, _ = opened
    generator, checker = loop.generator, loop.checker
    work = SharedProblems(folder, arm.benchmarks, generator.answers.activity.counted(loop.run)).run
    in_flight = 4 * (arm.settings.model.concurrency or 0)
    if any(client and client.in_batches for client in (generator.answers, generator.hints)):
        in_flight = MAX_REQUESTS

    async def finish() -> RunOutcome:
        return await run_samples(
            folder, arm.benchmarks, checker, work, progress, stop_signal, in_flight
        )

    outcome = await finish()
    if outcome.stop or not (generator.answers.has_thought and generator.answer_room):
        return outcome
    # Answers that were cut off before the model was seen to think are asked for again.
    cut_off = folder.mark_cut_off()
    if not cut_off:
        return outcome
    generator.answers.learn(cut_off[0])
    return await finish()


def _unasked(run: Run) -> list[SampleKey]:
    """The samples that have no first attempt yet."""
    keys = (key for task in run.manifest.tasks for key in run.keys(task))
    return [key for key in keys if (key, 0, ANSWER) not in run.replies]


def _has_only_suspects(run: Run) -> bool:
    """Whether all its answers show broken serving, and it stopped before that could be told."""
    answers = [reply for reply in run.replies.values() if reply.role == ANSWER]
    if not (answers and _unasked(run)):
        return False
    return len(suspects_among(answers, run.attempts)) == len(answers)


def _generator(
    arm: Arm,
    folder: RunFolder,
    clients: Mapping[OpenModel | None, ModelClient],
    siblings: Iterable[Run],
    checker: Checker | None,
) -> ReplyGenerator:
    """Makes an arm's requests. Its clients first learn from the stored replies."""
    for reply in folder.run.replies.values():
        client = clients.get(arm.author_of(reply))
        is_another_models = reply.imported and arm.settings.refinement.first_attempts
        if client and not is_another_models:
            client.recall(reply)

    may_raise = set(folder.run.manifest.may_raise)
    for sibling in siblings:
        if sibling.replies:
            may_raise &= set(sibling.manifest.may_raise)

    return ReplyGenerator(
        arm.prompts,
        folder,
        clients[arm.answers],
        clients.get(arm.hints),
        arm.hint_max_new_tokens,
        answer_room=arm.answers.info.room_to_think if ANSWER in may_raise else 0,
        hint_room=arm.hints.info.room_to_think if arm.hints and HINT in may_raise else 0,
        watch=_watch(arm, folder.run, checker) if arm.settings.run.serving_check else None,
    )


def _watch(arm: Arm, run: Run, checker: Checker | None) -> ServingWatch:
    async def judge(reply: StoredReply) -> Attempt:
        assert checker
        benchmark = arm.benchmarks[reply.task]
        return await checker.attempt(benchmark, reply, arm.settings.checking.extract)

    problems = sum(len(plan.samples) for plan in arm.manifest.tasks.values())
    unasked_problems = {(key.task, key.task_id) for key in _unasked(run)}
    asks_for_code = "self-test" in parts_of(arm.settings.refinement.feedback[0])
    return ServingWatch(
        problems, len(unasked_problems), judge if checker else None, asks_for_code=asks_for_code
    )
