"""Scores the later rounds of a samples file. Which sample a line continues depends on verdicts."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence

from redraft.errors import InputError
from redraft.manifest import TaskPlan
from redraft.plurals import counted
from redraft.records import ANSWER, Attempt, SampleKey, StoredReply
from redraft.report.text import first_few
from redraft.runs.samples import Repair
from redraft.runs.writer import RunFolder

Judge = Callable[[StoredReply], Awaitable[Attempt]]


def with_rounds(plans: Mapping[str, TaskPlan], repairs: Sequence[Repair]) -> dict[str, TaskPlan]:
    """The plans, each with as many rounds as were recorded for its problems."""
    extended = {}
    for task, plan in plans.items():
        own = (one.round for one in repairs if one.task == task and one.task_id in plan.samples)
        extended[task] = plan.updated(rounds=max(own, default=0))
    return extended


class RecordedRounds:
    """Checks the samples of a problem together, one round after another.

    A recorded sample ends where it has no next reply. So a round's verdicts are stored only after
    the next round's replies, and a command that is interrupted ends no sample too early.
    """

    def __init__(self, folder: RunFolder, repairs: Sequence[Repair], judge: Judge) -> None:
        self._folder = folder
        self._judge = judge
        self._repairs: defaultdict[tuple[str, str, int], list[Repair]] = defaultdict(list)
        for repair in repairs:
            self._repairs[repair.task, repair.task_id, repair.round].append(repair)
        self._checks: dict[tuple[str, str], asyncio.Future[None]] = {}
        self._left_out: dict[Repair, None] = {}

    def continue_checked(self, tasks: Container[str]) -> None:
        """Adds the replies that follow from verdicts that the folder has already."""
        for task, plan in self._folder.run.manifest.tasks.items():
            if task not in tasks:
                continue
            for task_id in plan.samples:
                keys = self._keys(task, task_id)
                for round in range(plan.rounds):
                    stored = [self._folder.attempt(key, round) for key in keys]
                    if not keys or not all(stored):
                        break
                    keys = self._continue(list(filter(None, stored)))

    async def check(self, key: SampleKey) -> None:
        """Checks the sample's whole problem, unless that has begun, and waits for it."""
        problem = key.task, key.task_id
        if problem not in self._checks:
            self._checks[problem] = asyncio.ensure_future(self._check_problem(*problem))
        await self._checks[problem]

    def note(self) -> str | None:
        """What a user should know about the lines that continued nothing."""
        if not self._left_out:
            return None
        ids = list(dict.fromkeys(repair.task_id for repair in self._left_out))
        return (
            f"Left out: {counted(len(self._left_out), 'line')} of later rounds, with no failing "
            f"sample to continue ({first_few(ids, 3)}). Lines go to a problem's failing samples "
            "in order, unless `sample` says which."
        )

    def _keys(self, task: str, task_id: str) -> list[SampleKey]:
        count = self._folder.run.manifest.tasks[task].samples[task_id]
        return [SampleKey(task, task_id, number) for number in range(count)]

    async def _check_problem(self, task: str, task_id: str) -> None:
        keys = self._keys(task, task_id)
        round = 0
        while keys:
            attempts = await asyncio.gather(*(self._attempt(key, round) for key in keys))
            keys = self._continue(attempts)
            for attempt in attempts:
                if not self._folder.attempt(attempt.key, round):
                    self._folder.add_attempt(attempt)
            round += 1

    async def _attempt(self, key: SampleKey, round: int) -> Attempt:
        reply = self._folder.reply(key, round, ANSWER)
        assert reply
        return self._folder.attempt(key, round) or await self._judge(reply)

    def _continue(self, attempts: Sequence[Attempt]) -> list[SampleKey]:
        """Stores the replies that follow one round of a problem, and gives their samples."""
        first = attempts[0]
        round = first.round + 1
        failing = {attempt.sample: attempt for attempt in attempts if not attempt.passed}
        in_order = iter(failing)
        replies = {}
        for repair in self._repairs[first.task, first.task_id, round]:
            sample = next(in_order, None) if repair.sample is None else repair.sample
            if sample is None or sample not in failing:
                self._left_out[repair] = None
            else:
                patch = failing[sample].code if first.labels.edits else ""
                replies[sample] = repair.as_reply(sample).updated(builds_on=patch)
        for sample in failing:
            self._require_same(first.key._replace(sample=sample), round, replies.get(sample))
        self._folder.import_replies(replies.values())
        return [replies[sample].key for sample in sorted(replies)]

    def _require_same(self, key: SampleKey, round: int, given: StoredReply | None) -> None:
        held = self._folder.reply(key, round, ANSWER)
        if not held or round > self._folder.run.manifest.tasks[key.task].rounds:
            return
        if not given or (held.text, held.continues_prompt) != (given.text, given.continues_prompt):
            raise InputError(
                f"cannot resume {self._folder.path}: it holds another answer in round {round} of "
                f"sample {key.sample} of {key.task_id}. Use another --out for other samples"
            )
