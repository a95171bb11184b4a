"""The names of the harness's Python and text tasks, and where their data is."""

from collections.abc import Iterator
from functools import partial

from redraft.benchmarks.data import HubFile, WebFile
from redraft.benchmarks.task import Task

# The day of the harness's commit that these tasks follow. It pins the data sets whose own commit
# is not known to us, as the harness then saw them.
HARNESS_DAY = "2025-07-22"
_GITHUB = "https://raw.githubusercontent.com"
_HERE = "redraft.benchmarks.harness"
_TEXT = "redraft.benchmarks.metrics"
_CODE_TO_TEXT = {"python": 14918, "java": 10955, "javascript": 3291, "ruby": 1261, "php": 14014}
_CODE_TO_TEXT["go"] = 8122
_APPS = {"introductory": 1000, "interview": 3000, "competition": 1000}
# How many perturbations are the same under every seed, and how many have ten seeds.
_RECODE = {"format": (5, 1), "func_name": (1, 5), "natgen": (5, 2), "nlaugmenter": (3, 7)}


def _hub(name: str, repository: str, pattern: str, rows: int, commit: str = "") -> HubFile:
    return HubFile(f"{name}.jsonl.gz", repository, commit or HARNESS_DAY, pattern, rows)


def _shots(name: str) -> WebFile:
    folder = "bigcode-project/bigcode-evaluation-harness/8fc5bae6479c/bigcode_eval/tasks"
    file = f"{name}_few_shot_prompts.json"
    return WebFile(f"few-shot/{file}", f"{_GITHUB}/{folder}/few_shot_examples/{file}")


def _task(name: str, loader: str, data: HubFile, **more: object) -> Task:
    return Task(name, data.rows, f"{_HERE}.{loader}", data)._replace(**more)  # type: ignore[arg-type]


_HUMANEVAL = _hub(
    "humaneval/test",
    "openai/openai_humaneval",
    "openai_humaneval/test-*",
    164,
    "7dce6050a7d6d172f3cc5c32aa97f52fa1a2e544",
)
_text = partial(_task, executes=False)
_bleu = partial(_text, metric="BLEU", summarizer=f"{_TEXT}:bleu")
_exact = partial(_text, metric="exact match", summarizer=f"{_TEXT}:exact_match")


def _functions() -> Iterator[Task]:
    yield _task("humaneval", "humaneval:HumanEval", _HUMANEVAL)
    yield _task("humaneval-unstripped", "humaneval:HumanEval", _HUMANEVAL, variant=("unstripped",))
    commit = "4bb6404fdc6cacfda99d4ac4205087b89d32030c"
    mbpp = _hub("mbpp/test", "google-research-datasets/mbpp", "full/test-*", 500, commit)
    yield _task("mbpp", "mbpp:Mbpp", mbpp)
    described = _hub("instructhumaneval/test", "codeparrot/instructhumaneval", "*test*", 164)
    yield _task("instruct-humaneval", "instruct:Described", described, variant=("context",))
    yield _task("instruct-humaneval-nocontext", "instruct:Described", described)
    yield _task("instruct_wizard_humaneval", "instruct:Wizard", _HUMANEVAL)
    students = _hub("studenteval/test", "wellesley-easel/StudentEval", "*test*", 1749)
    pooled = f"{_HERE}.studenteval:pooled_rates"
    yield _task("studenteval", "studenteval:StudentEval", students, summarizer=pooled)


def _programs() -> Iterator[Task]:
    commit = "21e74ddf8de1a21436da12e3e653065c5213e9d1"
    for level, rows in _APPS.items():
        name, where = f"apps/{level}.jsonl.gz", ("difficulty", level)
        yield _task(
            f"apps-{level}",
            "apps:Apps",
            HubFile(name, "codeparrot/apps", commit, "test.jsonl", rows, where),
            metric="pass@k, share of cases",
            summarizer=f"{_HERE}.apps:accuracies",
        )
    yield _task(
        "mercury",
        "mercury:Mercury",
        _hub("mercury/eval", "Elfsong/Mercury", "*eval*", 256),
        metric="pass@k, Beyond",
        summarizer=f"{_HERE}.mercury:rates_and_beyond",
    )
    for name, data in {
        "gsm8k": _hub(
            "gsm8k/test",
            "openai/gsm8k",
            "main/test-*",
            1319,
            "e53f048856ff4f594e959d75785d2c2d37b678ee",
        ),
        "gsmhard": _hub("gsm-hard/train", "reasoning-machines/gsm-hard", "*.jsonl", 1319),
    }.items():
        for choice in ("greedy", "majority_voting"):
            yield _task(
                f"pal-{name}-{choice}",
                "pal:Pal",
                data,
                more_data=(_shots("gsm8k"),),
                variant=(choice,),
                pool=f"pal-{name}",
                metric="accuracy",
                summarizer=f"{_HERE}.pal:{choice}",
            )


def _perturbed() -> Iterator[Task]:
    url = f"{_GITHUB}/amazon-science/recode/66885222dc27/dataset-release/nominal"
    half_written = WebFile("recode/nominal.jsonl.gz", f"{url}/humaneval_partial.jsonl")
    for kind, (fixed, seeded) in _RECODE.items():
        rows = 164 * (fixed + 10 * seeded)
        data = _hub(f"recode/{kind}", "RaymondLi/perturbed_humaneval", f"*{kind}.tar.gz", rows)
        for seeds in range(1, 11):
            yield _task(
                f"perturbed-humaneval-{kind}-num_seeds_{seeds}",
                "recode:ReCode",
                data,
                problems=164 * (fixed + seeds * seeded),
                more_data=(half_written if kind in ("format", "natgen") else _HUMANEVAL,),
                variant=(str(seeds),),
                pool=f"perturbed-humaneval-{kind}",
                metric="robust pass@1",
                summarizer=f"{_HERE}.recode:robustness",
            )


def _repairs() -> Iterator[Task]:
    yield _task(
        "quixbugs", "repair:QuixBugs", _hub("quixbugs/train", "Muennighoff/quixbugs", "*", 40)
    )
    yield Task("parity", 5, f"{_HERE}.repair:Parity")
    bugs = _hub("python-bugs/train", "Muennighoff/python-bugs", "*", 1000)
    yield _exact("python_bugs", "repair:PythonBugs", bugs)


def _texts() -> Iterator[Task]:
    commit = "fbc749f1c537e5c3834e93b15784302e331debe2"
    conala = _hub("conala/test", "neulab/conala", "data/conala-paired-test.json", 500, commit)
    yield _bleu("conala", "two_shot:Conala", conala, more_data=(_shots("conala"),))
    concode = _hub(
        "concode/validation", "google/code_x_glue_tc_text_to_code", "*validation-*", 2000
    )
    yield _bleu(
        "concode", "two_shot:Concode", concode, more_data=(_shots("concode"),), language="java"
    )
    for pair in ("da_en", "zh_en", "no_en", "lv_en"):
        repository = "google/code_x_glue_tt_text_to_text"
        yield _bleu(
            f"codexglue_text_to_text-{pair}",
            "two_shot:Translation",
            _hub(f"codexglue-text-to-text/{pair}", repository, f"{pair}/test-*", 1000),
            more_data=(_shots("codexglue_text_to_text"),),
            variant=(pair,),
            language="text",
        )
    for name in (*_CODE_TO_TEXT, "python-left"):
        language, *variant = name.split("-")
        repository, rows = "google/code_x_glue_ct_code_to_text", _CODE_TO_TEXT[language]
        yield _text(
            f"codexglue_code_to_text-{name}",
            "code_to_text:CodeToText",
            _hub(f"codexglue-code-to-text/{language}", repository, f"{language}/test-*", rows),
            variant=tuple(variant),
            language=language,
            metric="sentence BLEU",
            summarizer=f"{_TEXT}:sentence_bleu",
        )
    lines = _hub("santacoder-fim/train", "bigcode/santacoder-fim-task", "*train*", 4792)
    for name, joint in (("santacoder_fim", "-"), ("starcoder_fim", "_")):
        yield _exact(name, "infill:Infill", lines, variant=(joint,), language="several")


HARNESS_TASKS = (*_functions(), *_programs(), *_perturbed(), *_repairs(), *_texts())
