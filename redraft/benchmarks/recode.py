"""ReCode, by Wang et al. (arXiv 2212.10264), under Apache-2.0: HumanEval with perturbed prompts.

The unperturbed problems are run too, so that the drop from their score can be given. For `format`
and `natgen`, every prompt already holds the first half of the solution.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.humaneval import CODE_STOPS, HumanEvalRow
from redraft.benchmarks.metrics import by_group, pass_rates
from redraft.benchmarks.rows import Dataset
from redraft.benchmarks.task import Choices, Task
from redraft.records import Attempt, Labels

UNPERTURBED = "nominal"


class PerturbedRow(HumanEvalRow):
    perturbation_name: str
    seed: int


class ReCode(Dataset[PerturbedRow]):
    has_sanitizer = True
    row_type = PerturbedRow
    stops = CODE_STOPS

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self._unperturbed = 0
        if choices.as_harness:  # its files have no place for them
            return
        groups = tuple(dict.fromkeys(row.perturbation_name for row in self.rows.values()))
        clusters = {row.task_id for row in self.rows.values()}
        for row in self.read(1, HumanEvalRow):
            if row.task_id in clusters:
                labels = Labels(groups=groups, cluster=row.task_id, baseline=True)
                task_id = f"{row.task_id}:{UNPERTURBED}"
                self.problems[task_id] = replace(row.problem(), task_id=task_id, labels=labels)
                self._unperturbed += 1

    @property
    def size(self) -> int:
        return max(self.task.problems + self._unperturbed, len(self.problems))

    def problem(self, row: PerturbedRow, number: int) -> Problem | None:
        if row.seed >= int(self.task.variant[0]):
            return None
        labels = Labels(groups=(row.perturbation_name,), cluster=row.task_id)
        task_id = f"{row.task_id}:{row.perturbation_name}:{row.seed}"
        if row.perturbation_name == "tab_indent":  # the data's solutions still have spaces
            row = row.updated(canonical_solution=row.canonical_solution.replace("    ", "\t"))
        return replace(row.problem(), task_id=task_id, labels=labels)

    def find_ids(self, written: str) -> Collection[str]:
        """A problem of HumanEval stands for all its forms, as it does for `--limit`."""
        cluster = f"HumanEval/{written.strip().replace('_', '/').rpartition('/')[2]}"
        forms = [id for id, problem in self.problems.items() if problem.labels.cluster == cluster]
        return forms or super().find_ids(written)

    def first(self, ids: list[str], limit: int | None) -> list[str]:
        if self.choices.as_harness:
            return super().first(ids, limit)
        clusters = [self.problems[id].labels.cluster for id in ids]
        kept = set(list(dict.fromkeys(clusters))[:limit])
        return [id for id, cluster in zip(ids, clusters, strict=True) if cluster in kept]


def robustness(problems: Samples) -> dict[str, float]:
    """Each perturbation counts alike. The drop is a share of the unperturbed score."""
    if not (perturbed := perturbed_only(problems)):
        return {}
    robust = fmean(
        fmean(map(robust_rate, by_cluster(own).values())) for own in by_group(perturbed).values()
    )
    metrics = {"robust_pass@1": robust, "pass@1": pass_rates(perturbed)["pass@1"]}
    unperturbed = by_cluster([samples for samples in problems if samples[0].labels.baseline])
    clusters = by_cluster(perturbed).keys()
    if clusters <= unperturbed.keys():
        metrics["unperturbed_pass@1"] = before = fmean(
            pass_rate(unperturbed[c][0]) for c in clusters
        )
        if before:
            metrics["robust_drop"] = (before - robust) / before
    return metrics


def perturbed_only(problems: Samples) -> Samples:
    return [samples for samples in problems if not samples[0].labels.baseline]


def by_cluster(problems: Samples) -> dict[str | None, list[Sequence[Attempt]]]:
    clusters: dict[str | None, list[Sequence[Attempt]]] = {}
    for samples in problems:
        clusters.setdefault(samples[0].labels.cluster, []).append(samples)
    return clusters


def pass_rate(samples: Sequence[Attempt]) -> float:
    return fmean(attempt.passed for attempt in samples)


def robust_rate(seeds: Samples) -> float:
    """The share of sample numbers that pass under every seed."""
    return fmean(all(a.passed for a in same) for same in zip(*seeds, strict=False))
