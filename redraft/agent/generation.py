"""Makes the requests of a sample: for its answers, and for the feedback on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from redraft.agent.client import Labeller, ModelClient, ReplyContext
from redraft.agent.prompts import PromptBuilder, described, seed_for
from redraft.agent.store import RunStore
from redraft.benchmarks.problem import Problem
from redraft.feedback.base import HintReply, Told
from redraft.models.serving import ServingWatch
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    Message,
    Request,
    Role,
    SampleKey,
    StoredReply,
    Turn,
)

# A greedy hint that was of no use twice would be of no use again.
GREEDY_HINT_TRIES = 2
LATER_HINT_TEMPERATURE = 0.7


@dataclass(frozen=True)
class ReplyGenerator:
    """Asks the models on behalf of one arm of a run."""

    prompts: PromptBuilder
    store: RunStore
    answers: ModelClient
    hints: ModelClient | None = None
    hint_max_new_tokens: int = 0
    # The token limits for a model that turns out to think. 0 leaves the usual limit.
    answer_room: int = 0
    hint_room: int = 0
    watch: ServingWatch | None = None

    async def problem(self, key: SampleKey) -> Problem:
        """The problem as this sample is asked it. A description is asked for only once."""
        benchmark = self.prompts.benchmarks[key.task]
        if not benchmark.describer:
            return benchmark.problems[key.task_id]
        if not (reply := self.store.reply(key, 0, DESCRIPTION)):
            request = self.prompts.description_request(key)
            request = request.updated(**key._asdict(), role=DESCRIPTION)
            reply = await self.answers.ask(request, self.store, self.answer_room)
        return described(benchmark, reply)

    async def answer(
        self,
        key: SampleKey,
        round: int,
        turns: Sequence[Turn],
        told: Told,
        steps: Sequence[Turn] = (),
        labelled: Labeller | None = None,
    ) -> StoredReply:
        """The model's next reply, after the earlier rounds' `turns` and this round's `steps`."""
        problem = await self.problem(key)
        request = self.prompts.request(key, round, turns, problem, steps)
        request = request.updated(**key._asdict(), round=round)
        last_attempt = self.store.attempt(key, round - 1) if turns else None
        context = ReplyContext(
            prompt=self._prompt_to_store(key, problem) if round == 0 else None,
            feedback=told.text,
            hint=told.hint,
            step=len(steps),
            builds_on=last_attempt.code if last_attempt and problem.labels.edits else "",
        )
        watched = None
        if self.watch and self.answers.is_served:
            is_first = round == 0 and not steps
            follows_suspect = not is_first and self._opened_with_a_symptom(key)
            watched = partial(
                self.watch.note,
                self.watch.ticket(),
                follows_suspect=follows_suspect,
                is_question=problem.labels.question,
            )
        return await self.answers.ask(
            request, self.store, self.answer_room, context, labelled, watched
        )

    async def hint(
        self, key: SampleKey, round: int, number: int, chat: tuple[Message, ...]
    ) -> HintReply:
        """Gets a hint, stored or new, for the round that it leads to. `number` counts the tries."""
        assert self.hints
        role = Role.hint(number)
        if stored := self.store.reply(key, round, role):
            return HintReply(stored, replayed=True)
        request = Request(
            prompt=chat,
            max_new_tokens=self.hint_max_new_tokens,
            temperature=0 if number <= GREEDY_HINT_TRIES else LATER_HINT_TEMPERATURE,
            seed=seed_for(self.prompts.sampling.seed, key, round, role),
        )
        request = request.updated(**key._asdict(), round=round, role=role)
        reply = await self.hints.ask(request, self.store, self.hint_room)
        return HintReply(reply, replayed=False)

    async def ask(
        self, key: SampleKey, round: int, role: Role, chat: Sequence[Message]
    ) -> StoredReply:
        """The model's reply to a feedback mode's own chat, for the round that it leads to."""
        request = self.prompts.aside_request(key, round, role, chat)
        request = request.updated(**key._asdict(), round=round, role=role)
        context = ReplyContext(prompt=chat[-1].content)
        watched = None
        if self.watch and self.answers.is_served:
            watched = partial(self.watch.note, self.watch.ticket())
        return await self.answers.ask(
            request, self.store, self.answer_room, context, watched=watched
        )

    def _prompt_to_store(self, key: SampleKey, problem: Problem) -> str | None:
        """A sample's first prompt. None where it is the same as that of sample 0."""
        if key.sample > 0 and not self.store.reply(key, 0, DESCRIPTION):
            return None
        prompt = self.prompts.request(key, 0, (), problem).prompt
        return prompt if isinstance(prompt, str) else prompt[-1].content

    def _opened_with_a_symptom(self, key: SampleKey) -> bool:
        first = self.store.reply(key, 0, Role.cell(0)) or self.store.reply(key, 0, ANSWER)
        return bool(first and first.symptom)
