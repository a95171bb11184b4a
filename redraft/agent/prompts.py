"""Builds a round's request from the rounds before it. Earlier turns are never rewritten."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from redraft.agent.cell_words import CellWords
from redraft.agent.conversation import ConversationBuilder
from redraft.agent.settings import PromptSettings, SamplingSettings
from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.problem import Problem
from redraft.errors import InputError
from redraft.judge.checker import read_answer
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    Message,
    Mode,
    Request,
    Role,
    SampleKey,
    StoredReply,
    Turn,
)
from redraft.templates import Templates


def seed_for(run_seed: int, key: SampleKey, round: int, role: Role) -> int:
    """A request's seed. The order of requests has no part in it, so a resumed run asks the same."""
    digest = hashlib.sha256(repr((run_seed, *key, round, role)).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def described(benchmark: Benchmark, description: StoredReply) -> Problem:
    """The problem as the sample that wrote this description is asked it."""
    assert benchmark.describer
    words = read_answer(benchmark.describer, description, "answer").code
    return replace(benchmark.problems[description.task_id], prompt=words)


@dataclass(frozen=True)
class PromptBuilder:
    mode: Mode
    settings: PromptSettings
    sampling: SamplingSettings
    templates: Templates
    benchmarks: Mapping[str, Benchmark]
    max_new_tokens: Mapping[str, int]  # by task
    cells: CellWords | None = None
    few_shot: tuple[Message, ...] = ()

    @property
    def conversation(self) -> ConversationBuilder:
        return ConversationBuilder(
            self.settings.history,
            self.settings.system_prompt,
            self.templates,
            self.cells,
            self.few_shot,
        )

    def first_prompt(self, task: str, problem: Problem) -> str:
        return self._opening(self.benchmarks[task], problem)

    def request(
        self,
        key: SampleKey,
        round: int,
        turns: Sequence[Turn],
        problem: Problem | None = None,
        steps: Sequence[Turn] = (),
    ) -> Request:
        """The next request, after the earlier rounds' `turns` and this round's cell `steps`."""
        benchmark = self.benchmarks[key.task]
        problem = problem or benchmark.problems[key.task_id]
        role = Role.cell(len(steps)) if steps else ANSWER
        return self._request(benchmark, problem, key, round, turns, role, steps)

    def description_request(self, key: SampleKey) -> Request:
        """The first step of a task whose problems the model itself must put into words."""
        describer = self.benchmarks[key.task].describer
        assert describer
        return self._request(describer, describer.problems[key.task_id], key, 0, (), DESCRIPTION)

    def aside_request(
        self, key: SampleKey, round: int, role: Role, chat: Sequence[Message]
    ) -> Request:
        """A feedback mode's own request. It is sampled as a first attempt is."""
        if self.mode != "chat":
            raise InputError("this feedback mode asks in a chat, and this run is in base mode")
        pooled = key._replace(task=self.benchmarks[key.task].pool)
        return self.request(key, 0, ()).updated(
            prompt=self.conversation.aside(chat),
            seed=seed_for(self.sampling.seed, pooled, round, role),
            tools=(),
        )

    def rehearse(self, task: str, task_ids: Collection[str]) -> None:
        """Words each first prompt, so that a faulty template shows before anything is paid for."""
        benchmark = self.benchmarks[task]
        describer = benchmark.describer
        for task_id in task_ids:
            benchmark.prompt(benchmark.problems[task_id], self.mode, self.templates)
            if describer:
                describer.prompt(describer.problems[task_id], self.mode, self.templates)

    def _opening(self, benchmark: Benchmark, problem: Problem) -> str:
        return self.settings.prefix + benchmark.prompt(problem, self.mode, self.templates)

    def _request(
        self,
        benchmark: Benchmark,
        problem: Problem,
        key: SampleKey,
        round: int,
        turns: Sequence[Turn],
        role: Role,
        steps: Sequence[Turn] = (),
    ) -> Request:
        sampling = self.sampling
        opening = self._opening(benchmark, problem)
        tools: tuple[dict[str, Any], ...] = ()
        if self.cells and role != DESCRIPTION:
            opening = self.cells.opening(opening, problem)
            tools = self.cells.tools
        is_chat = self.mode == "chat"
        is_resampled = round > 0 and not turns
        prompt: str | tuple[Message, ...]
        if is_chat:
            prompt = self.conversation.chat(opening, [*turns, *steps])
        else:
            prompt = self.conversation.text(opening, turns, benchmark, problem)
        return Request(
            prompt=prompt,
            max_new_tokens=self.max_new_tokens[key.task],
            max_length=sampling.max_length if benchmark.takes_max_length else None,
            temperature=sampling.resample_temperature if is_resampled else sampling.temperature,
            top_p=sampling.top_p,
            top_k=sampling.top_k,
            # Whichever task of a pool comes to a problem first asks for the same thing.
            seed=seed_for(sampling.seed, key._replace(task=benchmark.pool), round, role),
            stop=() if is_chat else problem.stops,
            tools=tools,
        )
