"""One sample in the loop of a run, with the caller in the place of the model."""

import asyncio
from concurrent.futures import Future

from redraft.agent.activity import Activity
from redraft.agent.budget import Budget, Ceilings
from redraft.agent.client import ModelClient, StopSignal
from redraft.agent.generation import ReplyGenerator
from redraft.agent.graph import Loop
from redraft.agent.interpreter import Interpreter
from redraft.agent.prompts import PromptBuilder
from redraft.agent.sessions import Sessions
from redraft.agent.situations import Situations
from redraft.benchmarks.base import Benchmark
from redraft.episodes.background import in_background
from redraft.episodes.options import EpisodeOptions
from redraft.episodes.step import Step
from redraft.judge.checker import Checker, fault_of
from redraft.judge.executor import settle
from redraft.judge.judging import Outcome
from redraft.judge.shortcuts import is_worth_a_look
from redraft.manifest import Manifest, Run
from redraft.models.openai.replies import turn_of
from redraft.records import Message, ModelInfo, Reply, Request, SampleKey
from redraft.runs.memory import RunInMemory
from redraft.runs.wording import rehearsed_cell_words

_CLOSED = Outcome(fault="the episode or its checker has been closed")


class PausedSample:
    """Runs the graph in the background. It is the graph's `Model`, and pauses it in `generate`."""

    request: Request  # that waits for its reply

    def __init__(
        self,
        checker: Checker,
        sessions: Sessions | None,
        benchmark: Benchmark,
        task_id: str,
        options: EpisodeOptions,
    ) -> None:
        self._key = SampleKey(benchmark.name, task_id, 0)
        manifest = Manifest(
            command="run",
            settings={"feedback_tests": options.settings.refinement.feedback_tests},
            tasks={},
            stops_by_itself=options.mode.stops_by_itself,
        )
        self._store = RunInMemory(Run(manifest))
        self._loop = self._loop_for(checker, sessions, benchmark, options)
        self._chat: tuple[Message, ...] = ()  # the latest that was not a feedback mode's own
        self._replies_before_chat = 0
        self.is_over = False
        self._step = Future[Step]()
        self._reply = Future[Reply]()

    def begin(self) -> Future[Step]:
        """Runs the graph up to its first request."""
        opening = self._step
        self._running = in_background(self._run())
        self._running.add_done_callback(self._end)
        return opening

    def resume(self, reply: Reply) -> Future[Step]:
        """Runs the graph up to its next request, or to its end."""
        step = self._step = Future()
        settle(self._reply, reply)
        if self._running.done():  # it was stopped while it waited
            self._end(self._running)
        return step

    def stop(self) -> None:
        """Cancels any check, and frees the session. It returns at once, in any thread."""
        self._running.cancel()

    async def describe(self) -> ModelInfo:
        return ModelInfo(mode="chat")

    async def generate(self, request: Request) -> Reply:
        assert not isinstance(request.prompt, str)
        if not request.role.is_ask:
            self._chat, self._replies_before_chat = request.prompt, len(self._store.run.replies)
        step = self._standing(request.prompt, await self._outcome(), done=False)
        self.request = request
        reply = self._reply = Future()
        settle(self._step, step)
        return await asyncio.wrap_future(reply)

    async def close(self) -> None:
        self.stop()

    def _loop_for(
        self,
        checker: Checker,
        sessions: Sessions | None,
        benchmark: Benchmark,
        options: EpisodeOptions,
    ) -> Loop:
        settings, mode, store, task = options.settings, options.mode, self._store, benchmark.name
        words = rehearsed_cell_words(settings)
        prompts = PromptBuilder(
            "chat",
            settings.prompts,
            settings.sampling,
            mode.templates,
            {task: benchmark},
            {task: benchmark.max_new_tokens},
            words,
        )
        client = ModelClient(
            self,
            asyncio.Semaphore(1),  # a feedback mode may ask for several replies at once
            None,
            Budget(),
            Ceilings(),
            StopSignal(),
            Activity(),
            is_served=False,
        )
        generator = ReplyGenerator(prompts, store, client)
        return Loop(
            store,
            generator,
            checker,
            settings.checking.extract,
            Situations(store, generator, checker, mode, store.run.manifest),
            {task: settings.refinement.rounds},
            Interpreter(sessions, words, prompts.benchmarks, 1) if sessions and words else None,
            compares=False,
            partial=options.partial,
        )

    async def _run(self) -> Outcome | None:
        try:
            await self._loop.run(self._key)
            return await self._outcome()
        except Exception as error:
            return fault_of(error)

    def _end(self, running: Future[Outcome | None]) -> None:
        self.is_over = True
        outcome = _CLOSED if running.cancelled() else running.result()
        answers = list(self._store.run.replies.values())[self._replies_before_chat :]
        last = [reply.as_message() for reply in answers[:1]]
        settle(self._step, self._standing((*self._chat, *last), outcome, done=True))

    async def _outcome(self) -> Outcome | None:
        """The latest attempt, as `Checker.check` would give it."""
        attempt = next(reversed(self._store.run.attempts.values()), None)
        if attempt is None:
            return None
        situations = self._loop.situations
        situation = await situations.described(attempt, with_failure=True)
        return Outcome(
            passed=attempt.passed,
            status=attempt.status.value,
            score=float(attempt.passed) if attempt.credit is None else attempt.credit,
            code=attempt.code,
            feedback=situations.feedback.report(situation) if situation.failure else None,
            sealed=bool(attempt.sealed),
            worth_a_look=is_worth_a_look(attempt),
        )

    def _standing(self, chat: tuple[Message, ...], outcome: Outcome | None, *, done: bool) -> Step:
        messages = [turn_of(message, with_items=False) for message in chat]
        return Step(messages, done, outcome, len(self._store.run.attempts))
