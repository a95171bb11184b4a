"""ReCode, by Wang et al. (arXiv 2212.10264), under Apache-2.0: HumanEval with perturbed prompts.

The unperturbed problems are run too, so that the drop from their score can be given. For `format`
and `natgen`, every prompt already holds the first half of the solution.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import prod
from statistics import fmean
from typing import Any

from redraft.benchmarks.base import Choices, Problem, Samples
from redraft.benchmarks.harness.family import CODE_STOPS, PythonFunctions
from redraft.benchmarks.harness.humaneval import HumanEvalRow
from redraft.benchmarks.metrics import by_group, pass_rates
from redraft.benchmarks.task import Task
from redraft.records import Attempt, Labels

UNPERTURBED = "nominal"


class PerturbedRow(HumanEvalRow):
    perturbation_name: str
    seed: int


class ReCode(PythonFunctions[PerturbedRow]):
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

    def opening(self, problem: Problem) -> str:
        return problem.prompt.strip()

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

    def harness_metrics(self, problems: Samples) -> Any:
        return {
            name: {
                "robust-pass-at-1": fmean(map(_robust_rate, _by_cluster(own).values())),
                "alt-robust-pass-at-1": fmean(
                    prod(map(_rate, seeds)) for seeds in _by_cluster(own).values()
                ),
            }
            for name, own in by_group(_perturbed(problems)).items()
        }

    def harness_reference(self, problem: Problem) -> object:
        labels = self.rows[problem.task_id].model_dump(
            include={"task_id", "seed", "perturbation_name"}
        )
        return labels | {"test_code": super().harness_reference(problem)}


def robustness(problems: Samples) -> dict[str, float]:
    """Each perturbation counts alike. The drop is a share of the unperturbed score."""
    if not (perturbed := _perturbed(problems)):
        return {}
    robust = fmean(
        fmean(map(_robust_rate, _by_cluster(own).values())) for own in by_group(perturbed).values()
    )
    metrics = {"robust_pass@1": robust, "pass@1": pass_rates(perturbed)["pass@1"]}
    unperturbed = _by_cluster([samples for samples in problems if samples[0].labels.baseline])
    clusters = _by_cluster(perturbed).keys()
    if clusters <= unperturbed.keys():
        metrics["unperturbed_pass@1"] = before = fmean(_rate(unperturbed[c][0]) for c in clusters)
        if before:
            metrics["robust_drop"] = (before - robust) / before
    return metrics


def _perturbed(problems: Samples) -> Samples:
    return [samples for samples in problems if not samples[0].labels.baseline]


def _by_cluster(problems: Samples) -> dict[str | None, list[Sequence[Attempt]]]:
    clusters: dict[str | None, list[Sequence[Attempt]]] = {}
    for samples in problems:
        clusters.setdefault(samples[0].labels.cluster, []).append(samples)
    return clusters


def _rate(samples: Sequence[Attempt]) -> float:
    return fmean(attempt.passed for attempt in samples)


def _robust_rate(seeds: Samples) -> float:
    """The share of sample numbers that pass under every seed."""
    return fmean(all(a.passed for a in same) for same in zip(*seeds, strict=False))
