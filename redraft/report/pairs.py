"""Tests two runs against each other on one task, problem by problem."""

from dataclasses import dataclass
from statistics import fmean

from redraft.report.named_runs import NamedRun
from redraft.report.results import TaskResults
from redraft.report.statistics import difference_interval, paired_test
from redraft.report.tables import PARTIAL_MARK, Score

SIGNIFICANCE = 0.05


@dataclass(frozen=True, kw_only=True)
class Pair:
    """An entry of `pairs` in what `compare --json` prints."""

    a: str
    b: str
    task: str
    round: int
    problems: int  # that both runs have finished; a cluster counts once
    rate_a: float
    rate_b: float
    difference: float  # b minus a
    low: float
    high: float
    p: float
    test: str
    only_a: int  # problems on which a did better
    only_b: int
    within_noise: bool
    partial: bool  # some problem of either run is left out

    @property
    def mark(self) -> str:
        return PARTIAL_MARK if self.partial else ""

    @property
    def difference_score(self) -> Score:
        return Score(self.difference, (self.low, self.high), self.mark, signed=True)


def paired(a: NamedRun, b: NamedRun, task: str, round: int) -> Pair | None:
    """Compares two runs. Returns None if they share no finished problem with a score."""
    results_a = TaskResults.of(a.run, task)
    results_b = TaskResults.of(b.run, task)
    by_id_a = results_a.finished_rates(round)
    by_id_b = results_b.finished_rates(round)
    ids = [task_id for task_id in by_id_a if task_id in by_id_b]
    if not ids:
        return None
    rates_a = results_a.clustered({id: by_id_a[id] for id in ids})
    rates_b = results_a.clustered({id: by_id_b[id] for id in ids})
    differences = [rate_b - rate_a for rate_a, rate_b in zip(rates_a, rates_b, strict=True)]

    plans = [a.run.manifest.tasks[task], b.run.manifest.tasks[task]]
    has_clusters = len(differences) < len(ids)
    has_fractions = any(rate not in (0, 1) for rate in rates_a + rates_b)
    has_repeats = any(plan.samples[id] > 1 for plan in plans for id in ids)
    test = paired_test(differences, clustered=has_clusters or has_fractions or has_repeats)
    low, high = difference_interval(differences)
    is_waiting = bool(results_a.pending(round) or results_b.pending(round))
    return Pair(
        a=a.name,
        b=b.name,
        task=task,
        round=round,
        problems=len(differences),
        rate_a=fmean(rates_a),
        rate_b=fmean(rates_b),
        difference=fmean(differences),
        low=low,
        high=high,
        p=test.p,
        test=test.name,
        only_a=sum(difference < 0 for difference in differences),
        only_b=sum(difference > 0 for difference in differences),
        within_noise=test.p >= SIGNIFICANCE or low <= 0 <= high,
        partial=is_waiting or by_id_a.keys() != by_id_b.keys(),
    )
