"""Makes the requests of a sample: for its answers, and for hints about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from redraft.agent.conversation import Conversation, Turn
from redraft.agent.ledger import Ledger
from redraft.agent.requester import Requester, seed_for
from redraft.benchmarks.base import Benchmark
from redraft.feedback.base import HintReply, Told
from redraft.records import ANSWER, Message, Request, SampleKey, StoredReply

# A greedy hint that was of no use twice would be of no use again.
GREEDY_HINT_TRIES = 2
LATER_HINT_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Prompter:
    benchmarks: Mapping[str, Benchmark]
    conversation: Conversation
    max_new_tokens: Mapping[str, int]  # by task
    temperature: float
    resample_temperature: float
    top_p: float
    seed: int

    def request(self, key: SampleKey, round: int, turns: Sequence[Turn]) -> Request:
        benchmark, conversation = self.benchmarks[key.task], self.conversation
        problem = benchmark.problems[key.task_id]
        opening = benchmark.prompt(problem, conversation.mode, conversation.templates)
        return Request(
            prompt=conversation.prompt(opening, turns),
            max_new_tokens=self.max_new_tokens[key.task],
            temperature=self.resample_temperature if round and not turns else self.temperature,
            top_p=self.top_p,
            seed=seed_for(self.seed, key, round, ANSWER),
            stop=benchmark.stops if conversation.mode == "base" else (),
        )


@dataclass(frozen=True)
class Asker:
    prompter: Prompter
    ledger: Ledger
    answers: Requester
    hints: Requester | None = None
    hint_max_new_tokens: int = 0

    async def answer(
        self, key: SampleKey, round: int, turns: Sequence[Turn], told: Told
    ) -> StoredReply:
        request = self.prompter.request(key, round, turns)
        return await self.answers.ask(
            request,
            self.ledger,
            **key._asdict(),
            round=round,
            feedback=told.text,
            hint=told.hint,
            continues_prompt=isinstance(request.prompt, str),
        )

    async def hint(
        self, key: SampleKey, round: int, number: int, chat: tuple[Message, ...]
    ) -> HintReply:
        """A hint belongs to the round that it leads to."""
        assert self.hints
        role = "hint" if number == 1 else f"hint-{number}"
        if stored := self.ledger.reply(key, round, role):
            return HintReply(stored, replayed=True)
        request = Request(
            prompt=chat,
            max_new_tokens=self.hint_max_new_tokens,
            temperature=0 if number <= GREEDY_HINT_TRIES else LATER_HINT_TEMPERATURE,
            seed=seed_for(self.prompter.seed, key, round, role),
        )
        reply = await self.hints.ask(request, self.ledger, **key._asdict(), round=round, role=role)
        return HintReply(reply, replayed=False)
