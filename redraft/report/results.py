"""The checked attempts of one task, and each problem's score in a round."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from operator import attrgetter
from statistics import fmean

from redraft.manifest import Run
from redraft.records import ANSWER, HINT, Attempt, Labels, SampleKey

History = Sequence[Attempt]  # a sample's attempts, by round


@dataclass(frozen=True)
class TaskResults:
    task: str
    executed: bool
    histories: list[History]  # of the samples that have a checked attempt, in the plan's order
    waiting: dict[SampleKey, int]  # for each unfinished sample, the round that it waits for
    _rates: dict[tuple[int, bool], dict[str, float]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, run: Run, task: str) -> "TaskResults":
        results = cls(task, run.manifest.tasks[task].executes, [], {})
        for key in run.keys(task):
            attempts, finished = run.history(key)
            if attempts:
                results.histories.append(attempts)
            if not finished:
                results.waiting[key] = len(attempts)
        return results

    def latest(self, round: int) -> list[Attempt]:
        """Each sample's latest attempt, up to that round."""
        return [history[: round + 1][-1] for history in self.histories]

    def problems(self, round: int) -> list[list[Attempt]]:
        """The same attempts, grouped by problem."""
        latest = self.latest(round)
        return [latest[start:end] for start, end in self._spans]

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        """Where the histories of each problem begin and end."""
        return list(pairwise(accumulate(map(len, by_problem(self.latest(0))), initial=0)))

    @cached_property
    def labels(self) -> dict[str, Labels]:
        """Each problem's labels, which are the same in every round."""
        return {first.task_id: first.labels for first in self.latest(0)}

    @cached_property
    def used_labels(self) -> set[str]:
        """The names of those that any problem has. Most tasks have none, which saves passes."""
        distinct = {tuple(vars(labels).items()) for labels in self.labels.values()}
        return {name for labels in distinct for name, value in labels if value}

    @cached_property
    def first_passes(self) -> list[list[int | None]]:
        """For each problem that counts, the round in which each sample first passed, if it did."""
        rounds = [next((one.round for one in own if one.passed), None) for own in self.histories]
        spans = zip(self._spans, self.labels.values(), strict=True)
        return [rounds[start:end] for (start, end), labels in spans if not labels.baseline]

    def reaching(self, round: int) -> list[History]:
        """The histories that have an attempt in that very round."""
        return [history for history in self.histories if len(history) > round]

    def pending(self, round: int) -> list[SampleKey]:
        """The samples that wait for that round, or for an earlier one."""
        return [key for key, waits_for in self.waiting.items() if waits_for <= round]

    def rates(self, round: int, *, base_tests: bool = False) -> dict[str, float]:
        """Each problem's own score. Corpus BLEU has none, and nor has a text that is not scored."""
        if (round, base_tests) not in self._rates:
            self._rates[round, base_tests] = self._work_out_rates(round, base_tests)
        return self._rates[round, base_tests]

    def _work_out_rates(self, round: int, base_tests: bool) -> dict[str, float]:
        rates = {}
        for samples in self.problems(round):
            first = samples[0]
            has_score = self.executed or first.measures.score is not None
            if has_score and not first.labels.baseline:
                rates[first.task_id] = fmean([score_of(one, base_tests) for one in samples])
        return rates

    def finished_rates(self, round: int) -> dict[str, float]:
        """The rates without the problems that wait, which would count as the model's failures."""
        waiting = {key.task_id for key in self.pending(round)}
        return {id: rate for id, rate in self.rates(round).items() if id not in waiting}

    @cached_property
    def clusters(self) -> dict[str, str]:
        """Each problem's cluster. Most are alone in theirs."""
        return {task_id: labels.cluster or task_id for task_id, labels in self.labels.items()}

    def clustered(self, values: Mapping[str, float]) -> list[float]:
        return cluster_means(values, self.clusters)


def cluster_means(values: Mapping[str, float], cluster_of: Mapping[str, str]) -> list[float]:
    """The mean value of each cluster's problems. Only clusters are independent."""
    if len(set(cluster_of.values())) == len(cluster_of):  # each problem is alone
        return [float(values[task_id]) for task_id in cluster_of if task_id in values]
    clusters: dict[str, list[float]] = {}
    for task_id, cluster in cluster_of.items():
        if task_id in values:
            clusters.setdefault(cluster, []).append(values[task_id])
    return list(map(fmean, clusters.values()))


def score_of(attempt: Attempt, base_tests: bool = False) -> float:
    if attempt.measures.score is not None:
        return attempt.measures.score
    return bool(attempt.base_passed) if base_tests else attempt.passed


def by_problem(attempts: Iterable[Attempt]) -> list[list[Attempt]]:
    """Groups attempts that come in the order of their problems."""
    return [list(samples) for _, samples in groupby(attempts, attrgetter("task_id"))]


def rules_versions(run: Run, results: TaskResults, round: int) -> list[int]:
    """The versions of the rules behind a round's verdicts, and behind the feedback up to it."""
    versions = set()
    for history in results.histories:
        for attempt in history[: round + 1]:
            versions.add(attempt.rules_version)
            if attempt.feedback is None:
                continue
            for role in (ANSWER, HINT):
                if reply := run.replies.get((attempt.key, attempt.round, role)):
                    versions.add(reply.rules_version or 1)
    return sorted(versions)
