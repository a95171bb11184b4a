"""Pairs runs problem by problem."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from redraft.errors import InputError
from redraft.manifest import Run
from redraft.report.rounds import TaskResults, rules_versions
from redraft.report.statistics import difference_interval, paired_test
from redraft.report.summary import summarize
from redraft.templates.defaults import FIRST_PROMPTS

SIGNIFICANCE = 0.05
DECODING = ["temperature", "top_p", "system_prompt", "reasoning_effort", "max_model_len"]
DECODING += ["python_tool", "chat_template_kwargs", "extra_body", "top_k", "max_length"]
DECODING += ["prefix", "prompt_style", "instruction_tokens"]
REFINEMENT = ["feedback", "feedback_tests", "history"]


class NamedRun(NamedTuple):
    name: str
    run: Run


def compare(runs: Sequence[NamedRun], round: int | None = None) -> dict[str, Any]:
    """Each pair is taken at `round`, or else at the highest round that both runs have."""
    if len(runs) > 2:  # the first run is the baseline, and feedback is tested against resampling
        runs = sorted(
            runs, key=lambda named: named.run.manifest.settings["feedback"] != ["resample"]
        )
    summaries = [summarize(run) for _, run in runs]
    names, pairs, warnings = [name for name, _ in runs], [], []
    unpaired: dict[str, str] = {}
    told: set[tuple[str, str]] = set()
    for a, b in combinations(runs, 2):
        common = [task for task in a.run.manifest.tasks if task in b.run.manifest.tasks]
        differing = {} if common else {"their tasks": "none in common"}
        for task in common:
            at = _round_to_compare(a, b, task, round)
            differing |= dict(mismatches(a.run, b.run, task, at))
            if pair := _pair(a, b, task, at):
                pairs.append(pair)
            elif "bleu" in summaries[names.index(a.name)]["tasks"][task]["rounds"][0]["metrics"]:
                unpaired[task] = f"{task}: corpus BLEU has no score for each problem, so no test."
        # Among many runs, each difference is told once for each run that has it.
        news = [name for name in differing if not {(a.name, name), (b.name, name)} <= told]
        told |= {(run.name, name) for run in (a, b) for name in news}
        if news:
            listed = "; ".join(f"{name} ({differing[name]})" for name in news)
            warnings.append(f"{a.name} and {b.name} differ in {listed}.")
    if not pairs and not unpaired:
        raise InputError("these runs have no finished problem with a score in common")
    warnings += unpaired.values()
    for (name, _), summary in zip(runs, summaries, strict=True):
        warnings += [f"{name}: {warning}" for warning in summary["warnings"]]
        if not summary["complete"]:
            warnings.append(f"{name}: its unfinished problems are left out of the pairs.")
    return {
        "runs": names,
        "leaderboard": _leaderboard(runs, summaries),
        "pairs": pairs,
        "warnings": warnings,
    }


def _round_to_compare(a: NamedRun, b: NamedRun, task: str, wanted: int | None) -> int:
    highest, name = min((run.manifest.tasks[task].rounds, name) for name, run in (a, b))
    if wanted is not None and wanted > highest:
        raise InputError(f"{name} has no round {wanted} of {task}; its last is {highest}")
    return highest if wanted is None else wanted


def _pair(a: NamedRun, b: NamedRun, task: str, round: int) -> dict[str, Any] | None:
    left, right = (TaskResults.of(run, task).finished_rates(round) for _, run in (a, b))
    ids = [task_id for task_id in left if task_id in right]
    if not ids:
        return None
    in_clusters = TaskResults.of(a.run, task).clustered
    left_rates, right_rates = (in_clusters({id: own[id] for id in ids}) for own in (left, right))
    differences = [after - before for before, after in zip(left_rates, right_rates, strict=True)]
    clustered = (
        len(differences) < len(ids)
        or not {*left_rates, *right_rates} <= {0, 1}
        or any(run.manifest.tasks[task].samples[id] > 1 for _, run in (a, b) for id in ids)
    )
    test = paired_test(differences, clustered=clustered)
    low, high = difference_interval(differences)
    return {
        "a": a.name,
        "b": b.name,
        "task": task,
        "round": round,
        "problems": len(differences),
        "rate_a": fmean(left_rates),
        "rate_b": fmean(right_rates),
        "difference": fmean(differences),
        "low": low,
        "high": high,
        "p": test.p,
        "test": test.name,
        "only_a": sum(difference < 0 for difference in differences),
        "only_b": sum(difference > 0 for difference in differences),
        "within_noise": test.p >= SIGNIFICANCE or low <= 0 <= high,
    }


def _leaderboard(runs: Sequence[NamedRun], summaries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """By task; then best first, at the highest round that every run of the task has."""
    by_task: dict[str, list[dict[str, Any]]] = {}
    for (name, _), summary in zip(runs, summaries, strict=True):
        for task, results in summary["tasks"].items():
            if metrics := results["rounds"][0]["metrics"]:
                metric = "pass@1" if "pass@1" in metrics else next(iter(metrics))
                row = {"run": name, "task": task, "protocol": summary["protocol"], "metric": metric}
                row |= {key: results[key] for key in ("problems", "of", "unfinished")}
                row["rounds"] = [
                    {metric: one["metrics"][metric], "interval": one["intervals"].get(metric, [])}
                    for one in results["rounds"]
                ]
                by_task.setdefault(task, []).append(row)
    ranked = []
    for rows in by_task.values():
        last = min(len(row["rounds"]) for row in rows) - 1
        ranked += sorted(rows, key=lambda row: -row["rounds"][last][row["metric"]])
    return ranked


def mismatches(a: Run, b: Run, task: str, round: int) -> Iterator[tuple[str, str]]:
    """What, besides the model, could explain a difference: its name, and how the runs differ."""
    left, right = dict(_conditions(a, task, round)), dict(_conditions(b, task, round))
    for name, value in left.items():
        if name in right and value != right[name]:
            yield name, f"{value} and {right[name]}"
    ours, theirs = (run.manifest.tasks[task].samples.keys() for run in (a, b))
    if ours != theirs:
        sizes = f"{len(ours)} and {len(theirs)} problems"
        yield (
            f"the problem set of {task}",
            f"{sizes}; the {len(ours & theirs)} in common are paired",
        )


def _conditions(run: Run, task: str, round: int) -> Iterator[tuple[str, Any]]:
    manifest, plan = run.manifest, run.manifest.tasks[task]
    settings = manifest.settings
    yield f"the data version of {task}", plan.data_hash
    if versions := rules_versions(run, TaskResults.of(run, task), round):
        yield "the version of the judging rules", " mixed with ".join(map(str, versions))
    yield "--tests", settings["tests"]
    yield "extraction, --extract", settings["extract"]
    yield "--as-harness", settings["as_harness"]
    if manifest.model is None:  # how scored samples were made is not known
        return
    yield f"the token limit for {task}, --max-new-tokens", plan.max_new_tokens
    yield "--mode", manifest.model.mode
    yield "taking --first-attempts from elsewhere", settings["first_attempts"] is not None
    for name in DECODING + REFINEMENT if round else DECODING:
        value = ",".join(settings[name]) if name == "feedback" else settings[name]
        yield f"the protocol, --{name.replace('_', '-')}", value
    if round and manifest.hint_settings:
        yield "the protocol, --hint-model", manifest.hint_settings["model"]
    for name, digest in manifest.templates.items():
        if round or name in FIRST_PROMPTS:
            yield f"the template {name}", digest
