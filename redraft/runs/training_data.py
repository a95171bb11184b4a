"""A run's conversations as rows to train on, with messages in OpenAI's format."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import Any

from redraft.judge.checker import ENDS_SAMPLE
from redraft.manifest import Run
from redraft.models.tools import fenced_code
from redraft.records import Attempt, Message
from redraft.report.transcripts import ChatRound, cell_words, chat_rounds, language_of
from redraft.runs.progress import tell

Row = dict[str, Any]


class TrainingData:
    def __init__(self, run: Run, histories: Sequence[Sequence[Attempt]], thoughts: bool) -> None:
        self._run, self._histories, self._thoughts = run, histories, thoughts
        self._words = cell_words(run)

    def repairs(self) -> list[Row]:
        """The whole conversations in which feedback led to a pass."""
        repaired = [h for h in self._histories if h[1:] and h[-1].passed and h[-1].feedback]
        rows = [
            {"messages": [*map(_as_sent, last.seen), *self._written(last)]}
            for *_, last in self._chats(repaired, "repairs")
        ]
        tell(f"{len(rows)} repaired conversation{'' if len(rows) == 1 else 's'}.")
        return rows

    def passes(self) -> list[Row]:
        """Failed attempts go in the prompt, on which a trainer takes no loss."""
        passed = [history for history in self._histories if history[-1].passed]
        rows = (
            self._row(last, completion=self._written(last))
            for *_, last in self._chats(passed, "passes")
        )
        return _distinct(rows, "passing answers")

    def preferences(self) -> list[Row]:
        """Each failed answer to a first prompt, beside a passing one."""
        by_prompt: defaultdict[object, list[list[ChatRound]]] = defaultdict(list)
        for rounds in self._chats(self._histories, "samples"):
            first = rounds[0]
            by_prompt[first.attempt.task, first.attempt.task_id, first.seen[-1].content] += [rounds]
        return _distinct((row for own in by_prompt.values() for row in self._pairs(own)), "pairs")

    def _pairs(self, samples: Sequence[Sequence[ChatRound]]) -> Iterator[Row]:
        untold = [one for rounds in samples for one in rounds if one.attempt.feedback is None]
        passed = [one for one in untold if one.attempt.passed]
        failed = {
            (one.attempt.code, *(reply.text for reply in one.replies)): one
            for one in untold
            if one.attempt.failure and one.attempt.status not in ENDS_SAMPLE.values()
        }
        for bad, good in zip(failed.values(), cycle(passed)):
            if bad.attempt.code != good.attempt.code:  # as where a test passes only at times
                yield self._row(good, chosen=self._written(good), rejected=self._written(bad))
        # A repair speaks of its feedback, so there both sides are their code alone.
        for first, *later in () if passed else samples:
            if later and later[-1].attempt.passed and first.attempt.code.strip():
                chosen, rejected = self._code(later[-1].attempt), self._code(first.attempt)
                if chosen != rejected:
                    row = self._row(first, chosen=chosen, rejected=rejected)
                    yield row | {"round": later[-1].attempt.round}

    def _chats(self, histories: Sequence[Sequence[Attempt]], what: str) -> list[list[ChatRound]]:
        chats = [list(chat_rounds(self._run, h[0].key, self._words))[: len(h)] for h in histories]
        if lost := chats.count([]):
            tell(f"Warning: {lost} {what} are left out: the run lacks their first prompt.")
        return list(filter(None, chats))

    def _row(self, round: ChatRound, **columns: list[Row]) -> Row:
        ids = round.attempt.model_dump(include={"task", "task_id", "round"})
        tools = {"tools": self._words.tools} if self._words and self._words.tools else {}
        return ids | {"prompt": list(map(_as_sent, round.seen)), **columns, **tools}

    def _written(self, round: ChatRound) -> list[Row]:
        turns = list(map(_as_sent, round.written))
        own = (turn for turn in turns if turn["role"] == "assistant")
        for turn, reply in zip(own, round.replies, strict=True):
            if self._thoughts and reply.reasoning:
                turn["content"] = (
                    f"<think>\n{reply.reasoning.strip()}\n</think>\n\n{turn['content']}"
                )
        return turns

    def _code(self, attempt: Attempt) -> list[Row]:
        language = "diff" if attempt.labels.edits else language_of(self._run, attempt.key)
        block = fenced_code(attempt.code, language)
        return [{"role": "assistant", "content": block}]


def _distinct(rows: Iterable[Row], what: str) -> list[Row]:
    kept: dict[str, Row] = {}
    for row in rows:
        kept.setdefault(json.dumps(row | dict.fromkeys(("task", "task_id", "round"))), row)
    tell(f"Distinct {what}: {len(kept)}.")
    return list(kept.values())


def _as_sent(message: Message) -> Row:
    fields: Row = {"role": message.role, "content": message.content}
    if message.tool_call:
        fields["tool_call_id"] = message.tool_call.id
    elif calls := message.tool_calls:
        fields["tool_calls"] = [
            {"id": call.id, "type": "function", "function": call.model_dump(exclude={"id"})}
            for call in calls
        ]
    return fields
