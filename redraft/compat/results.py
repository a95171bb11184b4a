"""Metrics and references, with the names and in the shapes that the harness writes."""

import json
from collections import Counter
from math import prod
from statistics import fmean
from typing import Any

from redraft.benchmarks import apps, mercury, pal, recode, repair, studenteval
from redraft.benchmarks.base import Benchmark, Problem, Samples
from redraft.benchmarks.code_to_text import CodeToText
from redraft.benchmarks.ds1000 import Ds1000
from redraft.benchmarks.humaneval import test_script
from redraft.benchmarks.humanevalexplain import Describe
from redraft.benchmarks.humanevalpack import Pack
from redraft.benchmarks.infill import Infill
from redraft.benchmarks.metrics import bleu, by_group, exact_match, pass_rates, sentence_bleu
from redraft.benchmarks.multiple import Multiple
from redraft.benchmarks.plus import PlusBenchmark
from redraft.benchmarks.rows import Dataset
from redraft.benchmarks.two_shot import TwoShot
from redraft.records import Attempt, Status
from redraft.suites.script import Script
from redraft.suites.text import corpus_bleu

_ENDINGS = ("failed@load", "failed@eval", "failed@cases", "failed@timeout", "failed@error")


def harness_metrics(benchmark: Benchmark, problems: Samples) -> Any:
    groups = by_group(problems)
    match benchmark:
        case apps.Apps() if all(len(samples) == 1 for samples in problems):
            metrics, names = apps.accuracies(problems), ("avg_accuracy", "strict_accuracy")
            return {name: metrics[name] for name in names} | {"pass_at_k": None}
        case apps.Apps():
            return {"avg_accuracy": None, "strict_accuracy": None, "pass_at_k": _rates(problems)}
        case mercury.Mercury():
            return _mercury(problems)
        case pal.Pal():
            chosen = map(pal.CHOOSERS[benchmark.task.variant[0]], problems)
            failed = sum(not one or one.measures.answer is None for one in chosen)
            accuracy = benchmark.task.summarize(problems)["accuracy"]
            return {"accuracy": accuracy, "num_failed_execution": failed}
        case recode.ReCode():
            perturbed = by_group(recode.perturbed_only(problems))
            return {name: _robust_rates(own) for name, own in perturbed.items()}
        case studenteval.StudentEval():
            return [
                {"group": name, "pass1": studenteval.pooled_rates(own)["pass@1"]}
                for name, own in sorted(groups.items())
            ]
        case repair.QuixBugs():
            overall, each = _rates(problems), {own[0].task_id: _rates([own]) for own in problems}
            return each | {"all": overall, "num_correct": overall["pass@1"] * len(problems)}
        case repair.Parity():
            return {
                f"{int(own[0].task_id) + 1} bugs": {"pass@1": _rates([own])["pass@1"]}
                for own in problems
            }
        case repair.PythonBugs():
            return {"mean exact match": exact_match(problems)["exact_match"]}
        case Infill():
            return {
                f"{name} Exact Match": exact_match(groups.get(name, ())).get("exact_match", 0)
                for name in ("py", "js", "java")
            }
        case CodeToText():
            return {"blue": 100 * sentence_bleu(problems)["sentence_bleu"]}  # its spelling
        case TwoShot():
            score = corpus_bleu([samples[0].measures for samples in problems])
            return bleu(problems) | {
                "precisions": [precision / 100 for precision in score.precisions],
                "brevity_penalty": score.bp,
                "length_ratio": score.ratio,
                "translation_length": score.sys_len,
                "reference_length": score.ref_len,
            }
        case Ds1000():
            name = f"mean pass@1 accuracy ({max(map(len, problems), default=0)} samples)"
            return {name: pass_rates(problems).get("pass@1", 0)}
        case Describe():
            return {}
    return _rates(problems)


def harness_reference(benchmark: Benchmark, problem: Problem) -> Any:
    """The problem's entry in the harness's file of references."""
    row: Any = benchmark.rows[problem.task_id] if isinstance(benchmark, Dataset) else None
    tests = problem.suite.tests if isinstance(problem.suite, Script) else problem.reference
    match benchmark:
        case PlusBenchmark():  # the release has no script of its plus tests, only of the original
            row = json.loads(benchmark.suites[problem.task_id].row)
            return row.get("assertion") or test_script(row.get("test", ""), problem.entry_point)
        case apps.Apps():
            return None
        case mercury.Mercury():
            return row.model_dump()
        case pal.Pal():
            return int(row.target) if row.target.is_integer() else row.target
        case recode.ReCode():
            labels = row.model_dump(include={"task_id", "seed", "perturbation_name"})
            return labels | {"test_code": tests}
        case studenteval.StudentEval():
            columns = row.model_dump(include={"prompt", "assertions", "problem"})
            return columns | {"group": row.group}
        case repair.QuixBugs():
            return [problem.task_id, row.tests]
        case Multiple():
            return row.tests
        case Pack():
            return "\n" + row.test
    return tests


def _rates(problems: Samples) -> dict[str, float]:
    rates = pass_rates(problems)
    return {name: rates[name] for name in ("pass@1", "pass@10", "pass@100") if name in rates}


def _robust_rates(problems: Samples) -> dict[str, float]:
    clusters = recode.by_cluster(problems).values()
    return {
        "robust-pass-at-1": fmean(map(recode.robust_rate, clusters)),
        "alt-robust-pass-at-1": fmean(prod(map(recode.pass_rate, seeds)) for seeds in clusters),
    }


def _mercury(problems: Samples) -> dict[str, Any]:
    metrics: dict[str, Any] = {}
    groups = by_group(problems)
    for name, own in (*groups.items(), ("Average", problems)):
        rates = mercury.rates_and_beyond(own)
        wanted = (f"{metric}@{k}" for metric in ("pass", "beyond") for k in mercury.BEYOND_K)
        metrics |= {f"{name}_{key}": rates[key] for key in wanted if key in rates}
    for name, own in groups.items():
        counts = Counter(_ending(attempt) for samples in own for attempt in samples)
        metrics[name] = {ending: counts[ending] for ending in (*_ENDINGS, "passed")}
    return metrics


def _ending(attempt: Attempt) -> str:
    if attempt.failure is None:
        return "passed"
    if attempt.failure.status is Status.EXCEPTION or not attempt.code.strip():
        return "failed@eval" if attempt.failure.input else "failed@load"
    names = {Status.WRONG_ANSWER: "failed@cases", Status.TIMEOUT: "failed@timeout"}
    return names.get(attempt.failure.status, "failed@error")
