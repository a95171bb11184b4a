"""Tests two runs against each other on one task, problem by problem."""

from dataclasses import dataclass
from statistics import fmean

from redraft.report.named_runs import NamedRun
from redraft.report.protocol import mark_of
from redraft.report.statistics import difference_interval, finding, is_within_noise, paired_test
from redraft.report.tables import PARTIAL_MARK, SHOWN_MARK, Score


@dataclass(frozen=True, kw_only=True)
class Pair:
    """An entry of `pairs` in what `compare --json` prints."""

    a: str  # the baseline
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
    starred: bool  # the scoring tests chose the attempts of either run

    @property
    def mark(self) -> str:
        return PARTIAL_MARK if self.partial else ""

    @property
    def difference_score(self) -> Score:
        mark = (SHOWN_MARK if self.starred else "") + self.mark
        return Score(self.difference, (self.low, self.high), mark, signed=True)

    @property
    def finding(self) -> str:
        return finding(self.difference, within_noise=self.within_noise)


def paired(a: NamedRun, b: NamedRun, task: str, round: int) -> Pair | None:
    """Compares two runs. Returns None if they share no finished problem with a score."""
    results_a = a.problem_scores(task)
    by_id_a = results_a.rates[round]
    by_id_b = b.problem_scores(task).rates[round]
    ids = [task_id for task_id in by_id_a if task_id in by_id_b]
    if not ids:
        return None
    rates_a = results_a.clustered({id: by_id_a[id] for id in ids})
    rates_b = results_a.clustered({id: by_id_b[id] for id in ids})
    differences = [rate_b - rate_a for rate_a, rate_b in zip(rates_a, rates_b, strict=True)]

    planned = [run.run.manifest.tasks[task].samples for run in (a, b)]
    has_clusters = len(differences) < len(ids)
    has_fractions = not {*rates_a, *rates_b} <= {0, 1}
    has_repeats = bool(a.seeds or b.seeds) or any(
        samples[id] > 1 for samples in planned for id in ids
    )
    test = paired_test(differences, clustered=has_clusters or has_fractions or has_repeats)
    low, high = difference_interval(differences)
    is_waiting = any(
        run.summary.tasks[task].rounds[round].pending for run in (*a.repeats, *b.repeats)
    )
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
        within_noise=is_within_noise(test.p, (low, high)),
        partial=is_waiting or by_id_a.keys() != by_id_b.keys(),
        starred=any(mark_of(round, "pass@1", run.summary.protocol) for run in (a, b)),
    )
