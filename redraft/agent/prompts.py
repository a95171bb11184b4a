"""Builds a round's request from the rounds before it. Earlier turns are never rewritten."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from redraft.agent.cell_words import CellWords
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

History = Literal["turns", "single-message"]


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
        is_chat, is_resampled = settings.mode == "chat", round and not turns
        return Request(
            prompt=self._chat(opening, [*turns, *steps])
            if is_chat
            else opening + self._later_text(benchmark, problem, turns),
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

    def _chat(self, opening: str, turns: Sequence[Turn]) -> tuple[Message, ...]:
        system = self.settings.system_prompt
        chat = [Message(role="system", content=system)] if system else []
        if self.settings.history == "single-message" and turns:
            parts = [{"reply": turn.reply.text, "feedback": turn.feedback} for turn in turns]
            folded = self.templates.render("single_message", prompt=opening, turns=parts)
            return (*chat, Message(role="user", content=folded))
        chat.append(Message(role="user", content=opening))
        return (*chat, *(message for turn in turns for message in turn.messages()))

    def _later_text(self, benchmark: Benchmark, problem: Problem, turns: Sequence[Turn]) -> str:
        if not turns:
            return ""
        again = benchmark.prompt_again(problem, self.templates)
        variables = {"prompt": again, "comment": benchmark.language_of(problem).comment}
        return "".join(
            reply.text + self.templates.render("base_turn", feedback=feedback, **variables)
            for reply, feedback, _ in turns
        )
