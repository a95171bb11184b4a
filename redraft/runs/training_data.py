"""A run's conversations as rows to train on, with messages in OpenAI's format."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from redraft.benchmarks.base import Benchmark
from redraft.judge.judging import ENDS_SAMPLE
from redraft.manifest import Run
from redraft.models.tools import chat_turn, fenced_code
from redraft.plurals import counted
from redraft.records import Attempt, Message, StoredReply
from redraft.report.transcripts import Round, Transcripts, first_prompt, language_of
from redraft.runs.progress import tell

Row = dict[str, Any]
IDS = ("task", "task_id", "round")


class Example(NamedTuple):
    """A prompt as the model saw it, and what followed: its replies, and their cells' output."""

    prompt: list[Row]
    completion: list[Row]


class CheckedRound(NamedTuple):
    round: Round
    attempt: Attempt


Sample = list[CheckedRound]


class TrainingData:
    def __init__(
        self,
        run: Run,
        histories: Sequence[Sequence[Attempt]],
        benchmark_of: Callable[[str], Benchmark],
        *,
        thoughts: bool,
    ) -> None:
        """`histories` are the attempts of each sample that has any."""
        self._run = run
        self._histories = histories
        self._benchmark_of = benchmark_of
        self._thoughts = thoughts
        self._transcripts = Transcripts(run)

    def repairs(self) -> list[Row]:
        """The whole conversations in which feedback led to a pass."""
        repaired = list(filter(_ends_in_a_repair, self._histories))
        rows = []
        for sample in self._samples(repaired, "repairs"):
            example = self._examples(sample[-1].round)[-1]
            rows.append({"messages": example.prompt + example.completion} | self._tools())
        tell(f"{counted(len(rows), 'repaired conversation')}.")
        return rows

    def passes(self) -> list[Row]:
        """Each passing round. Failed attempts go in the prompt, on which there is no loss."""
        passed = [history for history in self._histories if history[-1].passed]
        rows = []
        for sample in self._samples(passed, "passes"):
            round, attempt = sample[-1]
            for prompt, completion in self._examples(round):
                rows.append(self._row(attempt, prompt=prompt, completion=completion))
        return _distinct(rows, "passing answers")

    def preferences(self) -> list[Row]:
        """Each failed answer to a first prompt, beside a passing one."""
        by_prompt: defaultdict[tuple[str, str, str | None], list[Sample]] = defaultdict(list)
        for sample in self._samples(self._histories, "samples"):
            key = sample[0].attempt.key
            by_prompt[key.task, key.task_id, first_prompt(self._run, key)].append(sample)
        rows = (row for samples in by_prompt.values() for row in self._pairs(samples))
        return _distinct(rows, "pairs")

    def _pairs(self, samples: Sequence[Sample]) -> Iterator[Row]:
        """The preferences among samples that had the same first prompt."""
        unaided = [one for sample in samples for one in sample if one.attempt.feedback is None]
        passed = [one for one in unaided if one.attempt.passed]
        if not passed:
            # A repair speaks of its feedback, which the first prompt lacks, so only its code fits.
            for sample in samples:
                if sample[-1].attempt.passed:
                    yield from self._pair_of_code(sample[-1].attempt, sample[0])
            return
        distinct_failures = {
            (one.attempt.code, *(reply.text for reply in one.round.replies)): one
            for one in unaided
            if one.attempt.failure and one.attempt.status not in ENDS_SAMPLE.values()
        }
        for bad, good in zip(distinct_failures.values(), cycle(passed)):
            if bad.attempt.code == good.attempt.code:  # a test passes only at times
                continue
            chosen = self._examples(good.round)
            rejected = self._examples(bad.round)
            if len(chosen) > 1 or len(rejected) > 1:  # its attempt had another prompt
                yield from self._pair_of_code(good.attempt, bad)
            else:
                yield self._row(
                    good.attempt,
                    prompt=chosen[0].prompt,
                    chosen=chosen[0].completion,
                    rejected=rejected[0].completion,
                )

    def _pair_of_code(self, good: Attempt, bad: CheckedRound) -> Iterator[Row]:
        """A pair whose two sides are their code alone, unless that leaves nothing to compare."""
        chosen = self._code(good)
        rejected = self._code(bad.attempt)
        if bad.attempt.code.strip() and chosen != rejected:
            prompt = self._examples(bad.round)[0].prompt
            yield self._row(good, prompt=prompt, chosen=chosen, rejected=rejected)

    def _samples(self, histories: Sequence[Sequence[Attempt]], what: str) -> list[Sample]:
        """The checked rounds of each sample whose first prompt is known."""
        samples = []
        for history in histories:
            key = history[0].key
            if first_prompt(self._run, key) is not None:
                samples.append(list(map(CheckedRound, self._transcripts.rounds(key), history)))
        if lost := len(histories) - len(samples):
            tell(f"Warning: {lost} {what} are left out: the run lacks their first prompt.")
        return samples

    def _examples(self, round: Round) -> list[Example]:
        """Turns a round into training examples.

        A round is one example for as long as each request only adds to the one before.

        Under `--history single-message` none does, so each reply is an example of its own.
        """
        examples: list[Example] = []
        so_far: tuple[Message, ...] = ()
        for request, reply in self._transcripts.exchanges(round, self._benchmark_of):
            if so_far and request[: len(so_far)] == so_far:
                examples[-1].completion.extend(map(_as_sent, request[len(so_far) :]))
            else:
                examples.append(Example(list(map(_as_sent, request)), []))
            examples[-1].completion.append(self._as_written(reply))
            so_far = (*request, reply.as_message())
        return examples

    def _as_written(self, reply: StoredReply) -> Row:
        message = _as_sent(reply.as_message())
        if self._thoughts and reply.reasoning:
            thoughts = f"<think>\n{reply.reasoning.strip()}\n</think>\n\n"
            message["content"] = thoughts + message["content"]
        return message

    def _code(self, attempt: Attempt) -> list[Row]:
        language = "diff" if attempt.labels.edits else language_of(self._run, attempt.key)
        return [{"role": "assistant", "content": fenced_code(attempt.code, language)}]

    def _row(self, attempt: Attempt, **columns: list[Row]) -> Row:
        return attempt.model_dump(include=set(IDS)) | columns | self._tools()

    def _tools(self) -> Row:
        """The column that tells a chat template which tools the model had, if it had any."""
        cells = self._transcripts.cells
        return {"tools": cells.tools} if cells and cells.tools else {}


def _ends_in_a_repair(history: Sequence[Attempt]) -> bool:
    *earlier, last = history
    return bool(last.passed and last.feedback and earlier and not earlier[-1].passed)


def _distinct(rows: Iterable[Row], what: str) -> list[Row]:
    """The rows, without those that differ from an earlier one only in their ids."""
    kept: dict[str, Row] = {}
    for row in rows:
        content = {name: value for name, value in row.items() if name not in IDS}
        kept.setdefault(json.dumps(content), row)
    tell(f"Distinct {what}: {len(kept)}.")
    return list(kept.values())


def _as_sent(message: Message) -> Row:
    """A trainer hands this to a chat template, which takes a call's arguments as an object."""
    return chat_turn(message, decoded=True)
