"""Gathers what a feedback mode may know of a sample, and makes the calls that it asks for."""

import asyncio
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random

from pydantic import ValidationError

from redraft.agent.generation import ReplyGenerator
from redraft.agent.prompts import seed_for
from redraft.agent.store import RunStore
from redraft.errors import InputError
from redraft.feedback.base import Feedback, Situation
from redraft.judge.checker import Checker
from redraft.manifest import Manifest
from redraft.records import ANSWER, Attempt, Execution, GivenTests, Message, Ran, Role, SampleKey
from redraft.runtimes.languages import LANGUAGES


@dataclass(frozen=True)
class Situations:
    """Makes the `Situation` of each attempt of one arm of a run."""

    store: RunStore
    generator: ReplyGenerator
    checker: Checker | None
    feedback: Feedback
    manifest: Manifest
    _failed_first: dict[str, list[Attempt]] = field(default_factory=dict)  # by task

    async def after(self, attempt: Attempt) -> Situation:
        """What the mode may know of an attempt, and what it may call."""
        key, round, mode = attempt.key, attempt.round + 1, self.feedback
        problem = await self.generator.problem(key)
        other = self._other_failure(attempt) if mode.needs_other_failure else None
        ask_for_hint = partial(self.generator.hint, key, round)
        return replace(
            await self.described(attempt, with_failure=mode.sees_verdicts()),
            reference=problem.reference if mode.needs_reference else None,
            ask_for_hint=ask_for_hint if mode.needs_hint_model else None,
            other=await self.described(other, with_failure=True) if other else None,
            calls=StoredCalls(self.store, self.generator, self.checker, key, round),
        )

    async def described(self, attempt: Attempt, *, with_failure: bool) -> Situation:
        """An attempt's situation, without the calls and whatever only some modes may know."""
        key, prompts = attempt.key, self.generator.prompts
        problem = await self.generator.problem(key)
        stored = (self.store.reply(key, round, ANSWER) for round in range(attempt.round + 1))
        replies = [reply for reply in stored if reply]
        history = prompts.conversation.attempts(prompts.first_prompt(key.task, problem), replies)
        return Situation(
            prompt=problem.prompt,
            entry_point=problem.entry_point,
            code=attempt.code,
            failure=attempt.shown_failure(self.manifest.visible_only) if with_failure else None,
            cut_off=replies[-1].finish == "length",
            language=LANGUAGES[problem.language].tags[0],
            edits=problem.labels.edits,
            question=problem.labels.question,
            task=key.task,
            task_id=key.task_id,
            round=attempt.round,
            history=tuple({"role": one.role, "content": one.content} for one in history),
        )

    def _other_failure(self, attempt: Attempt) -> Attempt | None:
        """Draws a failed first attempt at another problem. The order of events has no part."""
        failed = self._failed_first_attempts(attempt.task)
        if all(one.family == attempt.family for one in failed):
            return None
        seed = self.generator.prompts.sampling.seed
        random = Random(seed_for(seed, attempt.key, attempt.round + 1, ANSWER))
        while True:
            drawn = random.choice(failed)
            if drawn.family != attempt.family:
                return drawn

    def _failed_first_attempts(self, task: str) -> list[Attempt]:
        """Those of the whole plan, in its order. All have been checked before this is called."""
        if task not in self._failed_first:
            failed = self._failed_first[task] = []
            for task_id, count in self.manifest.tasks[task].samples.items():
                for sample in range(count):
                    first = self.store.attempt(SampleKey(task, task_id, sample), 0)
                    if first and first.shown_failure(self.manifest.visible_only):
                        failed.append(first)
        return self._failed_first[task]


@dataclass(frozen=True)
class StoredCalls:
    """A mode's calls about one sample. Each is stored by its content, and is made only once."""

    store: RunStore
    generator: ReplyGenerator
    checker: Checker | None
    key: SampleKey
    round: int  # that they lead to
    _locks: dict[str, asyncio.Lock] = field(default_factory=dict)  # equal calls may come at once

    async def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        chat = _chat(messages)
        digest = _digest([(message.role, message.content) for message in chat])
        role = Role.ask(digest)
        async with self._locks.setdefault(digest, asyncio.Lock()):
            for round in range(1, self.round + 1):
                if stored := self.store.reply(self.key, round, role):
                    return stored.text
            reply = await self.generator.ask(self.key, self.round, role, chat)
            return reply.text

    async def execute(self, code: str, seconds: float, tests: GivenTests | None) -> Ran:
        digest = _digest([code, seconds, tests])
        async with self._locks.setdefault(digest, asyncio.Lock()):
            for round in range(1, self.round + 1):
                if stored := self.store.execution(self.key, round, digest):
                    return stored.result
            if self.checker is None:
                raise InputError("this feedback mode runs code, which --generation-only forbids")
            benchmark = self.generator.prompts.benchmarks[self.key.task]
            result = await self.checker.execute(benchmark, self.key.task_id, code, seconds, tests)
            execution = Execution(
                **self.key._asdict(),
                round=self.round,
                digest=digest,
                code=code,
                tests=tests,
                result=result,
            )
            self.store.add_execution(execution)
            return result


def _chat(messages: Sequence[Mapping[str, str]]) -> tuple[Message, ...]:
    complaint = 'ask takes a list of messages, such as [{"role": "user", "content": "..."}]'
    if not messages:
        raise InputError(complaint)
    try:
        return tuple(Message.model_validate(message) for message in messages)
    except ValidationError as error:
        raise InputError(complaint) from error


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
