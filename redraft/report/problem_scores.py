"""Each problem's scores on a task: all that a comparison needs of a run besides its summary."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

from redraft.manifest import Run
from redraft.records import SampleKey
from redraft.report.results import TaskResults, cluster_means, score_of
from redraft.report.spending import UNKNOWN, Spent, spent_on_attempts


class Trace(NamedTuple):
    """One sample's way through the rounds."""

    tokens: list[float]  # that each attempt took
    scores: list[float]
    is_accepted: bool  # the tests that give feedback found no fault in its first attempt


Traces = dict[str, list[Trace]]  # by problem


@dataclass(frozen=True)
class ProblemScores:
    rates: list[dict[str, float]]  # by round, of the problems that do not wait for it
    clusters: dict[str, str]  # of each problem
    traces: Traces  # none if any tokens are unknown

    @classmethod
    def of(cls, run: Run, results: TaskResults) -> Self:
        rounds = range(run.manifest.tasks[results.task].rounds + 1)
        rates = [results.finished_rates(round) for round in rounds]
        return cls(rates, results.clusters, _traces(run, results, spent_on_attempts(run)))

    @classmethod
    def pooled(cls, repeats: Sequence[Self]) -> Self:
        """The scores of a run's repeats, taken as further samples of the same problems."""
        by_round = zip(*(repeat.rates for repeat in repeats), strict=True)
        clusters = {id: cluster for one in repeats for id, cluster in one.clusters.items()}
        traces: defaultdict[str, list[Trace]] = defaultdict(list)
        if all(repeat.traces or not repeat.clusters for repeat in repeats):
            for repeat in repeats:
                for task_id, own in repeat.traces.items():
                    traces[task_id] += own
        return cls(list(map(_mean_rates, by_round)), clusters, dict(traces))

    def clustered(self, values: Mapping[str, float]) -> list[float]:
        return cluster_means(values, self.clusters)


def _mean_rates(repeats: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each problem's mean over the seeds that have begun. It waits while any of them does."""
    begun = [rates for rates in repeats if rates]
    ids = [id for id in next(iter(begun), ()) if all(id in rates for rates in begun)]
    return {id: fmean([rates[id] for rates in begun]) for id in ids}


def _traces(run: Run, results: TaskResults, spent: Mapping[tuple[SampleKey, int], Spent]) -> Traces:
    traces: Traces = {}
    if not results.executed:
        return traces
    visible_only = run.manifest.visible_only
    for history in results.histories:
        first = history[0]
        if first.labels.baseline:
            continue
        key = first.key
        tokens = []
        for attempt in history:
            used = spent.get((key, attempt.round), UNKNOWN).tokens
            if used is None:
                return {}
            tokens.append(used)
        is_accepted = first.failure is None or (visible_only and first.failure.hidden)
        trace = Trace(tokens, list(map(score_of, history)), is_accepted)
        traces.setdefault(first.task_id, []).append(trace)
    return traces
