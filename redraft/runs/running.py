"""`run`: generate, check and refine, for each arm in turn."""

from collections.abc import Callable
from contextlib import AsyncExitStack, closing
from pathlib import Path

from redraft.agent.asker import Asker
from redraft.agent.budget import Budget
from redraft.agent.examiner import Examiner
from redraft.agent.graph import Loop
from redraft.agent.requester import Halt, Requester
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.models.own import OwnModel
from redraft.records import ANSWER
from redraft.runs.arms import is_demonstration, split_into_arms
from redraft.runs.driving import Observer, Outcome, drive, unfinished_samples
from redraft.runs.folder import RunFolder, read_run
from redraft.runs.planning import require_same_samples, this_invocation
from redraft.runs.pools import Pools
from redraft.runs.preparing import Arm, OpenModel, prepare_arms
from redraft.runs.resuming import arm_differences
from redraft.runs.selection import sandbox_for
from redraft.runs.settings import Settings
from redraft.sandbox.base import Sandbox


async def run(
    settings: Settings,
    observer: Observer,
    adjust: Callable[[Arm], Arm] = lambda arm: arm,
    own_model: OwnModel | None = None,
) -> list[Outcome]:
    """`adjust` may move each arm's folder, or give it first attempts, before it is opened."""
    groups, demonstration = split_into_arms(settings), is_demonstration(settings)
    async with AsyncExitStack() as stack:
        sandbox = None
        if not settings.generation_only:
            every_arm = [arm for group in groups for arm in group.arms]
            tasks = [task for arm in every_arm for task in arm.tasks]
            private = [arm.out for arm in every_arm if arm.out]
            sandbox = sandbox_for(
                settings.model_copy(update={"tasks": tasks}), private, observer.tell
            )
            stack.callback(sandbox.close)

        # Whatever can be refused is refused before any arm has cost anything.
        budget = Budget(settings.max_total_tokens, settings.max_cost)
        prepared = []
        for group in groups:
            arms = await prepare_arms(group.arms, demonstration, observer.tell, sandbox, own_model)
            arms = list(map(adjust, arms))
            earlier = [_earlier_arm(path, arms[0]) for path in group.earlier_arms]
            folders = [stack.enter_context(closing(_open_folder(arm, sandbox))) for arm in arms]
            ablation = list(zip(arms, folders, strict=True))
            prepared.append((ablation, earlier))
            for arm, folder in ablation:
                require_same_samples(folder, arm.first_attempts)
                _charge_earlier_replies(arm, folder, budget)
        if demonstration:
            observer.tell(
                f"No --model was given: this is a demonstration with {groups[0].arms[0].model}."
            )

        outcomes: list[Outcome] = []
        for ablation, earlier in prepared:
            outcomes += await _run_ablation(ablation, earlier, sandbox, budget, observer)
        return outcomes


def _earlier_arm(path: Path, arm: Arm) -> Run:
    earlier = read_run(path)
    if earlier.replies and (differences := arm_differences(earlier.manifest, arm.manifest)):
        raise InputError(f"cannot add an arm beside {path}: {differences[0]}. Use another --out")
    return earlier


def _open_folder(arm: Arm, sandbox: Sandbox | None) -> RunFolder:
    assert arm.settings.out
    manifest = arm.manifest.model_copy(
        update=this_invocation(arm.settings, sandbox, arm.benchmarks)
    )
    return RunFolder(arm.settings.out, manifest)


def _charge_earlier_replies(arm: Arm, folder: RunFolder, budget: Budget) -> None:
    for reply in folder.run.replies.values():
        model = arm.hints if reply.role.startswith("hint") else arm.answers
        budget.charge(reply, model.prices if model else None)


async def _run_ablation(
    ablation: list[tuple[Arm, RunFolder]],
    earlier: list[Run],
    sandbox: Sandbox | None,
    budget: Budget,
    observer: Observer,
) -> list[Outcome]:
    """The arms share first attempts and verdicts. A model that stops, stops them all."""
    first, halt = ablation[0][0], Halt()
    async with AsyncExitStack() as stack:
        requesters: dict[OpenModel | None, Requester] = {}
        for model in filter(None, {first.answers} | {arm.hints for arm, _ in ablation}):
            stack.push_async_callback(model.model.close)
            assert model.settings.concurrency
            slots = model.settings.concurrency
            requesters[model] = Requester(model.model, slots, model.prices, budget, halt)
        examiner = None
        if sandbox:
            examiner = Examiner(
                first.benchmarks,
                sandbox,
                workers=first.settings.worker_count,
                method=first.settings.extract,
                with_sanitizer=True,
            )
            stack.callback(examiner.close)

        outcomes: list[Outcome] = []
        for arm, folder in ablation:
            folder.begin()
            folder.import_replies(arm.first_attempts)
            for sibling in [*earlier, *(other.run for _, other in ablation)]:
                _share_first_attempts(sibling, folder)
            asker = Asker(
                arm.prompter,
                folder,
                requesters[arm.answers],
                requesters.get(arm.hints),
                arm.hint_max_new_tokens,
            )
            visible_only = arm.manifest.visible_only
            rounds = {name: plan.rounds for name, plan in arm.manifest.tasks.items()}
            loop = Loop(folder, asker, examiner, arm.feedback, rounds, visible_only)
            capacity = max(arm.settings.concurrency or 0, examiner.capacity if examiner else 0)
            outcomes.append(
                await drive(
                    folder,
                    unfinished_samples(folder.run, arm.benchmarks, sandbox),
                    Pools(folder, arm.benchmarks, loop.run).run,
                    halt=halt,
                    observer=observer,
                    in_flight=4 * capacity,
                )
            )
        return outcomes


def _share_first_attempts(source: Run, target: RunFolder) -> None:
    for (key, round, role), reply in list(source.replies.items()):
        if round == 0:
            target.import_replies([reply])
            attempt, own = source.attempts.get((key, 0)), target.reply(key, 0, role)
            is_same = role == ANSWER and own and own.text == reply.text
            if attempt and is_same and not target.attempt(key, 0):
                target.add_attempt(attempt)
