"""Builds a round's request from the rounds before it. Earlier turns are never rewritten."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from redraft.agent.cell_words import CellWords
from redraft.agent.conversation import ConversationBuilder, History
from redraft.benchmarks.base import Benchmark, Problem
from redraft.judge.checker import read_answer
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    Message,
    Mode,
    Request,
    SampleKey,
    StoredReply,
    Turn,
    cell_role,
)
from redraft.templates import Templates


@dataclass(frozen=True)
class PromptSettings:
    mode: Mode
    history: History
    system_prompt: str | None
    prefix: str
    temperature: float
    resample_temperature: float
    top_p: float
    top_k: int
    seed: int
    max_length: int | None


def seed_for(run_seed: int, key: SampleKey, round: int, role: str) -> int:
    """Independent of the order of requests, so that a resumed run asks for the same things."""
    digest = hashlib.sha256(repr((run_seed, *key, round, role)).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def describer_of(benchmark: Benchmark) -> Benchmark | None:
    """The first step of a task whose problems the model itself must put into words."""
    return getattr(benchmark, "describer", None)


def described(benchmark: Benchmark, description: StoredReply) -> Problem:
    """The problem as the sample that wrote this description is asked it."""
    describer = describer_of(benchmark)
    assert describer
    words = read_answer(describer, description, "answer").code
    return replace(benchmark.problems[description.task_id], prompt=words)


@dataclass(frozen=True)
class PromptBuilder:
    settings: PromptSettings
    templates: Templates
    benchmarks: Mapping[str, Benchmark]
    max_new_tokens: Mapping[str, int]  # by task
    cells: CellWords | None = None

    @property
    def conversation(self) -> ConversationBuilder:
        history, system_prompt = self.settings.history, self.settings.system_prompt
        return ConversationBuilder(history, system_prompt, self.templates, self.cells)

    def request(
        self,
        key: SampleKey,
        round: int,
        turns: Sequence[Turn],
        problem: Problem | None = None,
        steps: Sequence[Turn] = (),
    ) -> Request:
        """`turns` are those of the earlier rounds, and `steps` this round's, which ran cells."""
        benchmark = self.benchmarks[key.task]
        problem = problem or benchmark.problems[key.task_id]
        role = cell_role(len(steps)) if steps else ANSWER
        return self._request(benchmark, problem, key, round, turns, role, steps)

    def description_request(self, key: SampleKey) -> Request:
        describer = describer_of(self.benchmarks[key.task])
        assert describer
        return self._request(describer, describer.problems[key.task_id], key, 0, (), DESCRIPTION)

    def rehearse(self, task: str, task_ids: Collection[str]) -> None:
        """Words each first prompt, so that a faulty template shows before anything is paid for."""
        for benchmark in filter(None, (self.benchmarks[task], describer_of(self.benchmarks[task]))):
            for task_id in task_ids:
                benchmark.prompt(benchmark.problems[task_id], self.settings.mode, self.templates)

    def _request(
        self,
        benchmark: Benchmark,
        problem: Problem,
        key: SampleKey,
        round: int,
        turns: Sequence[Turn],
        role: str,
        steps: Sequence[Turn] = (),
    ) -> Request:
        settings = self.settings
        opening = settings.prefix + benchmark.prompt(problem, settings.mode, self.templates)
        if cells := None if role == DESCRIPTION else self.cells:
            opening = cells.opening(opening)
        is_chat = settings.mode == "chat"
        is_resampled = round > 0 and not turns
        prompt: str | tuple[Message, ...]
        if is_chat:
            prompt = self.conversation.chat(opening, [*turns, *steps])
        else:
            prompt = self.conversation.text(opening, turns, benchmark, problem)
        return Request(
            prompt=prompt,
            max_new_tokens=self.max_new_tokens[key.task],
            max_length=settings.max_length if benchmark.takes_max_length else None,
            temperature=settings.resample_temperature if is_resampled else settings.temperature,
            top_p=settings.top_p,
            top_k=settings.top_k,
            # Whichever task of a pool comes to a problem first asks for the same thing.
            seed=seed_for(settings.seed, key._replace(task=benchmark.pool), round, role),
            stop=() if is_chat else benchmark.stops_of(key.task_id),
            tools=cells.tools if cells else (),
        )
