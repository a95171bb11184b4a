"""Makes the requests of a sample: for its answers, and for hints about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from redraft.agent.conversation import Conversation, Turn
from redraft.agent.ledger import Ledger
from redraft.agent.requester import Requester, seed_for
from redraft.benchmarks.base import Benchmark, Problem
from redraft.feedback.base import HintReply, Told
from redraft.records import ANSWER, Message, Request, SampleKey, StoredReply

# A greedy hint that was of no use twice would be of no use again.
GREEDY_HINT_TRIES = 2
LATER_HINT_TEMPERATURE = 0.7
DESCRIPTION = "description"  # the role of HumanEvalExplain's first step


@dataclass(frozen=True)
class Prompter:
    benchmarks: Mapping[str, Benchmark]
    conversation: Conversation
    max_new_tokens: Mapping[str, int]  # by task
    temperature: float
    resample_temperature: float
    top_p: float
    seed: int
    top_k: int = 0
    max_length: int | None = None
    prefix: str = ""

    def request(
        self, key: SampleKey, round: int, turns: Sequence[Turn], problem: Problem | None = None
    ) -> Request:
        benchmark = self.benchmarks[key.task]
        problem = problem or benchmark.problems[key.task_id]
        return self._request(benchmark, problem, key, round, turns, ANSWER)

    def describer(self, task: str) -> Benchmark | None:
        """The first step of a task whose problems the model itself must put into words."""
        return getattr(self.benchmarks[task], "describer", None)

    def description_request(self, key: SampleKey) -> Request:
        describer = self.describer(key.task)
        assert describer
        return self._request(describer, describer.problems[key.task_id], key, 0, (), DESCRIPTION)

    def _request(
        self,
        benchmark: Benchmark,
        problem: Problem,
        key: SampleKey,
        round: int,
        turns: Sequence[Turn],
        role: str,
    ) -> Request:
        return Request(
            prompt=self._prompt(benchmark, problem, turns),
            max_new_tokens=self.max_new_tokens[key.task],
            max_length=self.max_length if benchmark.takes_max_length else None,
            temperature=self.resample_temperature if round and not turns else self.temperature,
            top_p=self.top_p,
            top_k=self.top_k,
            # Whichever task of a pool comes to a problem first asks for the same thing.
            seed=seed_for(self.seed, key._replace(task=benchmark.pool), round, role),
            stop=benchmark.stops_of(key.task_id) if self.conversation.mode == "base" else (),
        )

    def _prompt(
        self, benchmark: Benchmark, problem: Problem, turns: Sequence[Turn]
    ) -> str | tuple[Message, ...]:
        conversation = self.conversation
        opening = self.prefix + benchmark.prompt(problem, conversation.mode, conversation.templates)
        if conversation.mode == "chat":
            return conversation.as_chat(opening, turns)
        if not turns:
            return opening
        again = benchmark.prompt_again(problem, conversation.templates)
        return conversation.as_text(opening, turns, again, benchmark.language_of(problem))


def _last_text(request: Request) -> str:
    return request.prompt if isinstance(request.prompt, str) else request.prompt[-1].content


@dataclass(frozen=True)
class Asker:
    prompter: Prompter
    ledger: Ledger
    answers: Requester
    hints: Requester | None = None
    hint_max_new_tokens: int = 0

    async def problem(self, key: SampleKey) -> Problem:
        """As this sample is asked it. A description is asked for once, and stored."""
        problem = self.prompter.benchmarks[key.task].problems[key.task_id]
        if not (describer := self.prompter.describer(key.task)):
            return problem
        if not (reply := self.ledger.reply(key, 0, DESCRIPTION)):
            request = self.prompter.description_request(key)
            reply = await self.answers.ask(
                request,
                self.ledger,
                **key._asdict(),
                round=0,
                role=DESCRIPTION,
                continues_prompt=isinstance(request.prompt, str),
            )
        description = describer.extract(
            describer.problems[key.task_id],
            reply.text,
            continues_prompt=reply.continues_prompt,
            method="answer",
        )
        return replace(problem, prompt=description)

    async def answer(
        self, key: SampleKey, round: int, turns: Sequence[Turn], told: Told
    ) -> StoredReply:
        request = self.prompter.request(key, round, turns, await self.problem(key))
        return await self.answers.ask(
            request,
            self.ledger,
            **key._asdict(),
            round=round,
            prompt=None if round or key.sample else _last_text(request),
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
