"""`run`: generate, check and refine, for each arm in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, closing
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from redraft.agent.generation import Budget, ModelClient, ReplyGenerator, StopSignal
from redraft.agent.graph import Loop
from redraft.agent.interpreter import MAX_SESSIONS_WITH_LIBRARIES, Interpreter, Sessions
from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.registry import TASKS
from redraft.errors import InputError
from redraft.judge.checker import Checker, local_cores
from redraft.manifest import Run
from redraft.models.own import GivenModel
from redraft.models.serving import ServingWatch
from redraft.records import ANSWER, HINT, SampleKey
from redraft.runs.arms import is_demonstration, split_into_arms
from redraft.runs.folder import RunFolder, read_run, record_sweep
from redraft.runs.planning import Selection, invoked, open_checker, require_consent
from redraft.runs.preparing import Arm, OpenModel, prepare_arms
from redraft.runs.progress import ProgressDisplay, tell
from redraft.runs.resuming import arm_differences, other_sample
from redraft.runs.scheduler import RunOutcome, run_samples
from redraft.runs.settings import MAX_ROUNDS, Settings
from redraft.sandbox.choose import open_sandbox


async def run(
    settings: Settings,
    progress: ProgressDisplay,
    adjust: Callable[[Arm], Arm] = lambda arm: arm,
    own_model: GivenModel | None = None,
) -> list[RunOutcome]:
    """`adjust` may move each arm's folder, or give it first attempts, before it is opened."""
    groups, demonstration = split_into_arms(settings), is_demonstration(settings)
    async with AsyncExitStack() as stack:
        checker = sessions = None
        every_arm = [arm for group in groups for arm in group.arms]
        whole = settings.model_copy(update={"tasks": [t for arm in every_arm for t in arm.tasks]})
        if not settings.generation_only:
            require_consent(whole)  # before any download
        selections = [Selection.of(group.arms[0]) for group in groups]
        if not settings.generation_only:
            checker = open_checker(whole, selections, [arm.out for arm in every_arm if arm.out])
            stack.callback(checker.close)
            if any(any(arm.cells) for arm in every_arm):
                sessions = stack.enter_context(closing(_open_sessions(checker)))

        # Whatever can be refused is refused before any arm has cost anything.
        budget = Budget(settings.max_total_tokens, settings.max_cost)
        prepared = []
        for group, selection in zip(groups, selections, strict=True):
            arms = await prepare_arms(group.arms, selection, demonstration, checker, own_model)
            arms = list(map(adjust, arms))
            earlier = {path: _earlier_arm(path, arms[0]) for path in group.earlier_arms}
            interpreters = [_interpreter(arm, sessions) for arm in arms]
            folders = [stack.enter_context(closing(_open_folder(arm, checker))) for arm in arms]
            ablation = list(zip(arms, folders, strict=True))
            prepared.append((ablation, interpreters, earlier))
            for arm, folder in ablation:
                _require_same_first_attempts(arm, folder, earlier)
                for reply in (*folder.run.replies.values(), *folder.withdrawn_suspects()):
                    model = arm.author_of(reply)
                    budget.charge(reply, model.prices if model else None)
        if settings.sweep:
            record_sweep(groups[0].folder.parent, [group.folder.name for group in groups])
        if demonstration:
            tell(f"No --model was given: this is a demonstration with {groups[0].arms[0].model}.")

        outcomes: list[RunOutcome] = []
        for ablation, interpreters, earlier in prepared:
            outcomes += await _run_ablation(
                ablation, interpreters, earlier, checker, budget, progress
            )
        return outcomes


def _open_sessions(checker: Checker) -> Sessions:
    """On this machine, even where the checks go to a cluster."""
    wanted = checker.settings
    sandbox = open_sandbox(
        wanted.sandbox, image=wanted.docker_image, private=wanted.private, tell=tell
    )
    return Sessions(sandbox, local_cores() if wanted.ray_address else checker.executor.cores)


def _interpreter(arm: Arm, sessions: Sessions | None) -> Interpreter | None:
    if not (sessions and arm.prompts.cells):
        return None
    # While some samples wait for a cell or a check, others keep the model busy.
    seats = (arm.settings.concurrency or 1) + 2 * sessions.workers
    for task, plan in arm.manifest.tasks.items():
        benchmark = arm.benchmarks[task]
        for task_id in plan.samples:
            if (workspace := benchmark.workspace(benchmark.problems[task_id])).environment:
                sessions.sandbox_for(workspace, task)  # it is refused before anything is paid for
                seats = min(seats, MAX_SESSIONS_WITH_LIBRARIES)
    return Interpreter(sessions, arm.prompts.cells, arm.benchmarks, arm.settings.sessions or seats)


def _earlier_arm(path: Path, arm: Arm) -> Run:
    earlier = read_run(path)
    if earlier.replies and (differences := arm_differences(earlier.manifest, arm.manifest)):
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


def _open_folder(arm: Arm, checker: Checker | None) -> RunFolder:
    assert arm.settings.out
    return RunFolder(arm.settings.out, invoked(arm.manifest, arm.settings, checker, arm.benchmarks))


async def _run_ablation(
    ablation: list[tuple[Arm, RunFolder]],
    interpreters: list[Interpreter | None],
    earlier: Mapping[Path, Run],
    checker: Checker | None,
    budget: Budget,
    progress: ProgressDisplay,
) -> list[RunOutcome]:
    """Arms with as many cells share first attempts. A model that stops, stops them all."""
    first, stop_signal = ablation[0][0], StopSignal()
    async with AsyncExitStack() as stack:
        clients: dict[OpenModel | None, ModelClient] = {}
        for model in filter(None, {first.answers} | {arm.hints for arm, _ in ablation}):
            stack.push_async_callback(model.model.close)
            assert model.settings.concurrency
            slots = asyncio.Semaphore(model.settings.concurrency)
            is_served = model.settings.backend != "python"
            clients[model] = ModelClient(
                model.model, slots, model.prices, budget, stop_signal, is_served
            )

        outcomes: list[RunOutcome] = []
        for (arm, folder), interpreter in zip(ablation, interpreters, strict=True):
            folder.begin(arm.manifest.tasks if checker else ())
            if arm.settings.serving_check and _ended_before_it_could_tell(folder.run):
                folder.withdraw_suspects()
            folder.import_replies(arm.first_attempts)
            for sibling in [*earlier.values(), *(other.run for _, other in ablation)]:
                _share_first_attempts(sibling, folder)
            generator = _generator(arm, folder, clients, earlier.values())
            visible_only = arm.manifest.visible_only
            rounds = {name: plan.rounds for name, plan in arm.manifest.tasks.items()}
            loop = Loop(
                folder,
                generator,
                checker,
                arm.settings.extract,
                arm.feedback,
                rounds,
                visible_only,
                interpreter,
            )
            work = SharedProblems(folder, arm.benchmarks, loop.run).run
            concurrency, client = arm.settings.concurrency or 0, generator.answers
            finish = partial(
                run_samples, folder, arm.benchmarks, checker, work, progress, stop_signal
            )
            outcome = await finish(concurrency)
            may_ask_again = client.has_thought and generator.answer_room and not outcome.stop
            if may_ask_again and (late := folder.mark_cut_off()):
                client.learn(late[0])
                outcome = await finish(concurrency)
            outcomes.append(outcome)
        return outcomes


def _unasked(run: Run) -> list[SampleKey]:
    keys = (key for task in run.manifest.tasks for key in run.keys(task))
    return [key for key in keys if (key, 0, ANSWER) not in run.replies]


def _ended_before_it_could_tell(run: Run) -> bool:
    """Whether all its replies show broken serving, and it stopped for some other reason."""
    answers = [reply for reply in run.replies.values() if reply.role == ANSWER]
    return bool(answers and all(reply.symptom for reply in answers) and _unasked(run))


def _generator(
    arm: Arm,
    folder: RunFolder,
    clients: Mapping[OpenModel | None, ModelClient],
    siblings: Iterable[Run],
) -> ReplyGenerator:
    for reply in folder.run.replies.values():
        is_given = reply.imported and arm.settings.first_attempts
        if (client := clients.get(arm.author_of(reply))) and not is_given:
            client.learn(reply)
    runs = [run for run in siblings if run.replies] + [folder.run]
    may_raise = set.intersection(*(set(run.manifest.may_raise) for run in runs))
    problems = sum(len(plan.samples) for plan in arm.manifest.tasks.values())
    watch = ServingWatch(problems, len({key[:2] for key in _unasked(folder.run)}))
    return ReplyGenerator(
        arm.prompts,
        folder,
        clients[arm.answers],
        clients.get(arm.hints),
        arm.hint_max_new_tokens,
        answer_room=arm.answers.info.room_to_think if ANSWER in may_raise else 0,
        hint_room=arm.hints.info.room_to_think if arm.hints and HINT in may_raise else 0,
        watch=watch if arm.settings.serving_check else None,
    )


def _share_first_attempts(source: Run, target: RunFolder) -> None:
    if source.manifest.cells != target.run.manifest.cells:
        return
    for key in {key for key, round, _ in source.cells if round == 0}:
        target.import_steps(source, key, 0, key.task)
    for (key, round, _), reply in list(source.replies.items()):
        if round == 0:
            target.import_replies([reply])
            target.import_attempt(source.attempts.get((key, 0)))


class SharedProblems:
    """Tasks that have a problem in common share its attempts, which are paid for once."""

    def __init__(
        self,
        folder: RunFolder,
        benchmarks: Mapping[str, Benchmark],
        work: Callable[[SampleKey], Awaitable[None]],
    ) -> None:
        self._folder, self._benchmarks, self._work = folder, benchmarks, work
        self._turns: WeakValueDictionary[SampleKey, asyncio.Lock] = WeakValueDictionary()
        plans = folder.run.manifest.tasks
        # A task of an earlier command counts too, if it was made from the same data.
        self._others = {
            name: [
                other
                for other, plan in plans.items()
                if other != name and other in TASKS and TASKS[other].pool == benchmark.pool
                if other in benchmarks or plan.data_hash == benchmark.data_hash
            ]
            for name, benchmark in benchmarks.items()
        }

    async def run(self, key: SampleKey) -> None:
        if not self._others[key.task]:
            await self._work(key)
            return
        shared = key._replace(task=self._benchmarks[key.task].pool)
        async with self._turns.setdefault(shared, asyncio.Lock()):
            for other in self._others[key.task]:
                self._copy(key._replace(task=other), key)
            await self._work(key)

    def _copy(self, source: SampleKey, key: SampleKey) -> None:
        folder = self._folder
        labels = self._benchmarks[key.task].problems[key.task_id].labels
        for round in range(MAX_ROUNDS + 1):
            folder.import_steps(folder.run, source, round, key.task)
            if not (reply := folder.reply(source, round, ANSWER)):
                return
            folder.import_replies([reply.updated(task=key.task)])
            own = folder.reply(key, round, ANSWER)
            if not (own and own.text == reply.text):
                return
            folder.import_attempt(folder.attempt(source, round), task=key.task, labels=labels)
