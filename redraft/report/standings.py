"""Each run's results on each task, as tables and plots show them."""

from collections.abc import Iterator
from typing import NamedTuple

from redraft.report.comparison import Comparison
from redraft.report.named_runs import NamedRun
from redraft.report.pairs import Pair
from redraft.report.protocol import score_in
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
        return self.results.unfinished > 0 or self.results.problems < self.results.of


def standings(comparison: Comparison, *, ranked: bool = False) -> Iterator[Standing]:
    """Yields each run's standing, task by task. If ranked, the runs with no score come last."""
    for task in comparison.tasks:
        runs = comparison.having(task)
        if ranked:
            runs = list(dict.fromkeys([*comparison.ranked(task), *runs]))
        for run in runs:
            metric = comparison.metric(run, task)
            protocol = run.summary.protocol
            scores = (score_in(round, metric, protocol) for round in run.summary.tasks[task].rounds)
            baseline = comparison.baseline(run)
            pair = comparison.pair(baseline, run, task) if baseline else None
            yield Standing(task, run, metric, list(filter(None, scores)), baseline, pair)
