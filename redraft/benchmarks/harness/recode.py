"""ReCode, by Wang et al. (arXiv 2212.10264), under Apache-2.0: HumanEval with perturbed prompts.

The unperturbed problems are run too, so that the drop from their score can be given. For `format`
and `natgen`, every prompt already holds the first half of the solution.
"""

from collections.abc import Sequence
from math import prod
from statistics import fmean

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness.humaneval import CODE_STOPS, HumanEvalRow, test_script
from redraft.benchmarks.metrics import Samples, by_group, pass_rates
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.prompts import function_prompt
from redraft.benchmarks.quirks import HarnessFormat
from redraft.benchmarks.rows import combined_hash, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.records import Attempt, Labels, Mode
from redraft.templates import Templates


class PerturbedRow(HumanEvalRow):
    perturbation_name: str
    seed: int


class ReCode(Benchmark):
    """HumanEval with perturbed prompts, which measures robustness.

    The variant is the number of seeds. All the forms of one problem are a family.
    """

    has_sanitizer = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_harness_metrics, self._harness_reference)
        self._perturbed: dict[str, PerturbedRow] = {}
        rows, self.data_hash = load_rows(task.files[0], PerturbedRow)
        seeds = int(task.variant[0])
        for row in rows:
            if row.seed < seeds:
                self._add_perturbed(row)
        if not choices.as_harness:  # its files have no place for the unperturbed problems
            originals, originals_hash = load_rows(task.files[1], HumanEvalRow)
            self.data_hash = combined_hash(self.data_hash, originals_hash)
            self._add_unperturbed(originals)

    def _add_perturbed(self, row: PerturbedRow) -> None:
        if row.perturbation_name == "tab_indent":  # the data's solutions still have spaces
            row = row.updated(canonical_solution=row.canonical_solution.replace("    ", "\t"))
        task_id = f"{row.task_id}:{row.perturbation_name}:{row.seed}"
        self._add_form(task_id, row, Labels(groups=(row.perturbation_name,), cluster=row.task_id))
        self._perturbed[task_id] = row

    def _add_unperturbed(self, originals: list[HumanEvalRow]) -> None:
        perturbations = dict.fromkeys(row.perturbation_name for row in self._perturbed.values())
        in_use = {row.task_id for row in self._perturbed.values()}
        for row in originals:
            if row.task_id in in_use:
                labels = Labels(groups=tuple(perturbations), cluster=row.task_id, baseline=True)
                self._add_form(f"{row.task_id}:nominal", row, labels)

    def _add_form(self, task_id: str, row: HumanEvalRow, labels: Labels) -> None:
        self.add(row.problem(CODE_STOPS, task_id=task_id, labels=labels))
        number = row.task_id.rpartition("/")[2]
        self.families.setdefault(number, []).append(task_id)

    @property
    def size(self) -> int:
        unperturbed = len(self.problems) - len(self._perturbed)
        return max(self.task.problems + unperturbed, len(self.problems))

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        return function_prompt(problem, mode, templates)

    def _harness_reference(self, problem: Problem) -> dict[str, object]:
        row = self._perturbed[problem.task_id]
        columns = row.model_dump(include={"task_id", "seed", "perturbation_name"})
        return columns | {"test_code": test_script(row.test, row.entry_point)}


def robustness(problems: Samples) -> dict[str, float]:
    """Robust pass@1, in which each perturbation counts alike, and its drop from the unperturbed."""
    perturbed = _perturbed_only(problems)
    if not perturbed:
        return {}
    robust = fmean(map(_mean_robust_rate, by_group(perturbed).values()))
    metrics = {"robust_pass@1": robust, "pass@1": pass_rates(perturbed)["pass@1"]}

    baselines = [samples for samples in problems if samples[0].labels.baseline]
    unperturbed = {samples[0].labels.cluster: samples for samples in baselines}
    clusters = _by_cluster(perturbed).keys()
    if clusters <= unperturbed.keys():
        before = fmean(_pass_rate(unperturbed[cluster]) for cluster in clusters)
        metrics["unperturbed_pass@1"] = before
        if before:
            metrics["robust_drop"] = (before - robust) / before
    return metrics


def _perturbed_only(problems: Samples) -> Samples:
    return [samples for samples in problems if not samples[0].labels.baseline]


def _by_cluster(problems: Samples) -> dict[str | None, list[Sequence[Attempt]]]:
    """The forms of each of HumanEval's problems."""
    clusters: dict[str | None, list[Sequence[Attempt]]] = {}
    for samples in problems:
        clusters.setdefault(samples[0].labels.cluster, []).append(samples)
    return clusters


def _pass_rate(samples: Sequence[Attempt]) -> float:
    return fmean(attempt.passed for attempt in samples)


def _robust_rate(seeds: Samples) -> float:
    """The share of sample numbers that pass under every seed of one perturbed problem."""
    by_sample_number = zip(*seeds, strict=False)
    return fmean(all(attempt.passed for attempt in attempts) for attempts in by_sample_number)


def _mean_robust_rate(problems: Samples) -> float:
    return fmean(map(_robust_rate, _by_cluster(problems).values()))


def _harness_metrics(problems: Samples) -> dict[str, dict[str, float]]:
    metrics = {}
    for perturbation, group in by_group(_perturbed_only(problems)).items():
        products = [prod(map(_pass_rate, seeds)) for seeds in _by_cluster(group).values()]
        metrics[perturbation] = {
            "robust-pass-at-1": _mean_robust_rate(group),
            "alt-robust-pass-at-1": fmean(products),
        }
    return metrics
