"""Each run's results on each task, as tables and plots show them."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from redraft.report.comparison import Comparison
from redraft.report.named_runs import NamedRun
from redraft.report.pairs import Pair
from redraft.report.protocol import mark_of_rank
from redraft.report.spending import Spent, spent_until
from redraft.report.summary import TaskSummary
from redraft.report.tables import Score


class Standing(NamedTuple):
    """A run's results on a task."""

    task: str
    run: NamedRun
    metric: str
    scores: list[Score]  # by round; none until an attempt is checked
    baseline: NamedRun | None
    pair: Pair | None  # against the baseline

    @property
    def results(self) -> TaskSummary:
        return self.run.summary.tasks[self.task]

    @property
    def measure(self) -> str:
        """The metric, with `base` or `plus` where the task has both sets of tests."""
        if "base_pass@1" in self.results.rounds[0].metrics:
            return f"{self.metric} {self.run.summary.protocol.tests}"
        return self.metric

    @property
    def problems(self) -> str:
        return f"{self.results.problems} of {self.results.of}"

    @property
    def is_partial(self) -> bool:
        return any(one.unfinished > 0 or one.problems < one.of for one in self.repeats)

    @property
    def repeats(self) -> list[TaskSummary]:
        """The results of each of its seeds."""
        return [run.summary.tasks[self.task] for run in self.run.repeats]

    def spent(self, round: int) -> Spent:
        begun = sum(one.samples > 0 for one in self.repeats)
        return spent_until(self.repeats, round, begun)

    @property
    def mrr(self) -> Score | None:
        """The mean reciprocal rank of the first pass, over all its rounds."""
        if len(self.scores) < 2:
            return None
        last = len(self.scores) - 1
        changes = (one.rounds[last].changes for one in self.repeats)
        return Score(
            fmean(one.mrr for one in changes if one),
            mark=mark_of_rank(last, self.metric, self.run.summary.protocol),
            so_far=self.scores[last].so_far,
        )


def standings(comparison: Comparison, *, ranked: bool = False) -> Iterator[Standing]:
    """Yields each run's standing, task by task. If ranked, the runs with no score come last."""
    for task in comparison.tasks:
        runs = comparison.entries_with(task)
        if ranked:
            runs = list(dict.fromkeys([*comparison.ranked(task), *runs]))
        for run in runs:
            metric = comparison.metric(run, task)
            scores = (run.score(task, round, metric) for round in range(run.last_round(task) + 1))
            baseline = comparison.baseline(run)
            pair = comparison.pair(baseline, run, task) if baseline else None
            yield Standing(task, run, metric, list(filter(None, scores)), baseline, pair)
