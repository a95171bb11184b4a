"""Every bundled task's name, loader and data. It imports no loader, so that listing is instant."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from redraft.benchmarks.task import Task
from redraft.data.files import DataFile, WebFile
from redraft.data.hub import HubFile, LargeHubFile
from redraft.runtimes.environments import locked
from redraft.runtimes.languages import LANGUAGES, TOOLCHAINS
from redraft.runtimes.needs import Need

# The day of the harness's commit that these tasks follow. It pins the data sets whose own commit
# is not known to us, as the harness then saw them.
HARNESS_DAY = "2025-07-22"
_HERE = "redraft.benchmarks"
_GITHUB = "https://raw.githubusercontent.com"
_CODE_TO_TEXT = {"python": 14918, "java": 10955, "javascript": 3291, "ruby": 1261, "php": 14014}
_CODE_TO_TEXT["go"] = 8122
_APPS = {"introductory": 1000, "interview": 3000, "competition": 1000}
# How many perturbations are the same under every seed, and how many have ten seeds.
_RECODE = {"format": (5, 1), "func_name": (1, 5), "natgen": (5, 2), "nlaugmenter": (3, 7)}
_MULTIPLE = ("nuprl/MultiPL-E", "28441b6024e71d4a1c1c0f6bf171c935cd5a43f2")
_PACK = ("bigcode/humanevalpack", "9a41762f73a8cb23bb5811b73d5aab164efcf378")
# Python is what the others were translated from, and that revision may have no part for it.
# The authors' own copy indents its docstrings otherwise, so taking it would change every prompt.
_PYTHON = "https://raw.githubusercontent.com/rowan-walshe/MultiPL-E/3c9a62a1a8f8/prompts"
_PYTHON_MD5 = {
    "humaneval": "c997ae81c0c4845f2fd233d736e6bc9f",
    "mbpp": "530a9cdf516afdcbf3bf1865f9d3d097",
}
_MERCURY = "98946f8e1ab656b7acdbd308d0de1eade9b2aefe"
_GSM_HARD = "960448f73503112d4226baeb8eb41d3fb5ae2506"
_CODE_TO_TEXT_COMMIT = "2678080e78a4b20ad79d1f0a514f04d815912564"

# How many problems of HumanEval and of MBPP each language has.
MULTIPLE = {
    "python": (161, 399),
    "bash": (158, 382),
    "clojure": (161, 397),
    "cpp": (161, 397),
    "csharp": (158, 386),
    "d": (156, 358),
    "dart": (157, 0),
    "elixir": (161, 397),
    "go": (154, 374),
    "haskell": (156, 355),
    "java": (158, 386),
    "javascript": (161, 397),
    "julia": (159, 390),
    "lua": (161, 397),
    "ocaml": (155, 355),
    "perl": (161, 396),
    "php": (161, 397),
    "r": (161, 397),
    "racket": (161, 397),
    "ruby": (161, 397),
    "rust": (156, 354),
    "scala": (160, 396),
    "swift": (158, 396),
    "typescript": (159, 390),
}
PACK = {name: name for name in ("python", "cpp", "java", "go", "rust")} | {"js": "javascript"}
_NLTK_DATA = (
    "corpora/stopwords",
    "corpora/words",
    "sentiment/vader_lexicon",
    "taggers/averaged_perceptron_tagger",
    "tokenizers/punkt",
)
BIGCODEBENCH = locked("bigcodebench", "3.10", _NLTK_DATA)
DS1000 = locked("ds1000", "3.10")
# In the order of their ids, with how many problems each has.
DS1000_LIBRARIES = {"Pandas": 291, "Numpy": 220, "Matplotlib": 155, "Tensorflow": 45}
DS1000_LIBRARIES |= {"Scipy": 106, "Sklearn": 115, "Pytorch": 68}


def _release(name: str, version: str, md5: str) -> WebFile:
    releases = f"https://github.com/evalplus/{name.lower()}_release/releases/download"
    path = f"{name.lower()}/{version}.jsonl.gz"
    return WebFile(path, f"{releases}/{version}/{name}.jsonl.gz", md5)


_HUMANEVAL_PLUS = _release("HumanEvalPlus", "v0.1.10", "fe585eb4df8c88d844eeb463ea4d0302")
_MBPP = _release("MbppPlus", "v0.2.0", "ee43ecabebf20deef4bb776a405ac5b1")
_FIRST_MBPP = _release("MbppPlus", "v0.1.0", "ebe95df0d5220f00cedd6f4bddea35e4")
_PLUS, _MBPP_PLUS = f"{_HERE}.plus:PlusBenchmark", f"{_HERE}.plus:MbppPlus"

PLUS_TASKS = (
    Task("starter", 20, f"{_HERE}.plus:Starter", in_harness=False),
    Task("humanevalplus", 164, _PLUS, _HUMANEVAL_PLUS),
    Task("humanevalplus-unstripped", 164, _PLUS, _HUMANEVAL_PLUS, variant=("unstripped",)),
    Task("mbppplus", 378, _MBPP_PLUS, _MBPP),
    Task("mbppplus-v0.1.0", 399, _MBPP_PLUS, _FIRST_MBPP, in_harness=False),
)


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
_bleu = partial(_text, metric="BLEU", summarizer=f"{_HERE}.metrics:bleu")
_exact = partial(_text, metric="exact match", summarizer=f"{_HERE}.metrics:exact_match")


def _functions() -> Iterator[Task]:
    yield _task("humaneval", "humaneval:HumanEval", _HUMANEVAL)
    yield _task("humaneval-unstripped", "humaneval:HumanEval", _HUMANEVAL, variant=("unstripped",))
    commit = "4bb6404fdc6cacfda99d4ac4205087b89d32030c"
    mbpp = _hub("mbpp/test", "google-research-datasets/mbpp", "full/test-*", 500, commit)
    yield _task("mbpp", "mbpp:Mbpp", mbpp)
    described = _hub("instructhumaneval/test", "codeparrot/instructhumaneval", "*test*", 164)
    yield _task("instruct-humaneval", "humaneval:Described", described, variant=("context",))
    yield _task("instruct-humaneval-nocontext", "humaneval:Described", described)
    yield _task("instruct_wizard_humaneval", "humaneval:Wizard", _HUMANEVAL)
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
        _hub("mercury/eval", "Elfsong/Mercury", "*eval*", 256, _MERCURY),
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
        "gsmhard": _hub(
            "gsm-hard/train", "reasoning-machines/gsm-hard", "*.jsonl", 1319, _GSM_HARD
        ),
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
        data = replace(data, is_count_sure=False)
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
        file, pattern = f"codexglue-code-to-text/{language}", f"{language}/test-*"
        yield _text(
            f"codexglue_code_to_text-{name}",
            "code_to_text:CodeToText",
            _hub(file, repository, pattern, rows, _CODE_TO_TEXT_COMMIT),
            variant=tuple(variant),
            language=language,
            metric="sentence BLEU",
            summarizer=f"{_HERE}.metrics:sentence_bleu",
        )
    lines = _hub("santacoder-fim/train", "bigcode/santacoder-fim-task", "*train*", 4792)
    for name, joint in (("santacoder_fim", "-"), ("starcoder_fim", "_")):
        yield _exact(name, "infill:Infill", lines, variant=(joint,), language="several")


def _needs(language: str, prefix: str = "") -> tuple[Need, ...]:
    return () if language == "python" else (TOOLCHAINS[prefix + language].packages,)


def _multiple() -> Iterator[Task]:
    for column, (source, stem) in enumerate((("humaneval", "multiple"), ("mbpp", "multiple-mbpp"))):
        for language, sizes in MULTIPLE.items():
            ending = LANGUAGES[language].short_name
            part, rows = f"{source}-{ending}", sizes[column]
            name = f"multipl-e/{part}.jsonl.gz"
            data: DataFile = HubFile(name, *_MULTIPLE, f"{part}/test-*", rows, is_count_sure=False)
            if language == "python":
                data = WebFile(name, f"{_PYTHON}/{part}-reworded.jsonl", _PYTHON_MD5[source])
            if rows:
                yield Task(
                    f"{stem}-{ending}",
                    rows,
                    f"{_HERE}.multiple:Multiple",
                    data,
                    needs=_needs(language),
                    language=language,
                    in_harness=source == "humaneval",
                )


def _pack() -> Iterator[Task]:
    for ending, language in PACK.items():
        data = HubFile(f"humanevalpack/{ending}.jsonl.gz", *_PACK, f"{ending}/test-*", 164)
        task = Task("", 164, "", data, needs=_needs(language, "pack-"), language=language)
        for job, loader in {
            "synthesize": "humanevalpack:Synthesize",
            "fixtests": "humanevalpack:Fix",
            "fixdocs": "humanevalpack:Fix",
            "explainsynthesize": "humanevalexplain:Rebuild",
        }.items():
            name, variant = f"humaneval{job}-{ending}", ("docs",) if job == "fixdocs" else ()
            yield task._replace(name=name, loader=f"{_HERE}.{loader}", variant=variant)
        yield task._replace(
            name=f"humanevalexplaindescribe-{ending}",
            loader=f"{_HERE}.humanevalexplain:Describe",
            needs=(),
            metric="none",
            summarizer=f"{_HERE}.humanevalexplain:no_score",
            executes=False,
        )


def _bigcodebench() -> Iterator[Task]:
    for subset, file, revision, rows in (
        ("", "v0.1.4", "b74c0d0bf70d2c0bc459be537895cca163007f1a", 1140),
        ("-hard", "hard-v0.1.4", "298d2cc7b96612e15e47313c3603ee124cee0c1f", 148),
    ):
        repository = f"bigcode/bigcodebench{subset}"
        data = HubFile(f"bigcodebench/{file}.jsonl.gz", repository, revision, "data/v0.1.4-*", rows)
        for split in ("complete", "instruct"):
            yield Task(
                f"bigcodebench{subset}-{split}",
                rows,
                f"{_HERE}.bigcodebench:BigCodeBench",
                data,
                needs=(BIGCODEBENCH,),
                variant=(split,),
                pool=f"bigcodebench-{split}",
                summarizer=f"{_HERE}.bigcodebench:calibrated_and_plain",
                in_harness=False,
            )


def _ds1000() -> Iterator[Task]:
    commit = "4416080ac5cb80bdf7576aefb8f9a0b4d5426a44"
    rows = HubFile("ds1000/test.jsonl.gz", "xlangai/DS-1000", commit, "test.jsonl", 1000)
    archive = WebFile(
        "ds1000/ds1000_data.zip",
        "https://raw.githubusercontent.com/HKUNLP/DS-1000/"
        "49c1c543ada8b58138181333cdc62e613204efcf/ds1000_data.zip",
    )
    completion = Task("", 0, f"{_HERE}.ds1000:Completion", rows, pool="ds1000-completion")
    insertion = Task("", 0, f"{_HERE}.ds1000:Insertion", archive, pool="ds1000-insertion")
    with_gaps = tuple(name for name in DS1000_LIBRARIES if name != "Matplotlib")
    forms = [("all-completion", completion, tuple(DS1000_LIBRARIES))]
    forms.append(("all-insertion", insertion, with_gaps))
    for name in DS1000_LIBRARIES:
        forms.append((f"{name}-completion", completion, (name,)))
        forms.append((f"{name}-insertion", insertion if name in with_gaps else completion, (name,)))
    for name, form, libraries in forms:
        yield form._replace(
            name=f"ds1000-{name.lower()}",
            problems=sum(DS1000_LIBRARIES[library] for library in libraries),
            needs=(DS1000,),
            variant=libraries,
        )


def _livecodebench() -> Iterator[Task]:
    place = ("livecodebench/code_generation_lite", "0fe84c3912ea0c4d4a78037083943e8f0c4dd505")
    sizes = [400, 111, 101, 101, 167, 175]
    files = [LargeHubFile(f"livecodebench/test{n}.jsonl", *place) for n in ("", *range(2, 7))]
    parts = {"": (0, 6)} | {f"-release_v{n}": (0, n) for n in range(1, 7)}
    for name, (start, end) in (parts | {f"-v{n}": (n - 1, n) for n in range(2, 7)}).items():
        first, *more = files[start:end]
        yield Task(
            f"livecodebench{name}",
            sum(sizes[start:end]),
            f"{_HERE}.livecodebench:LiveCodeBench",
            first,
            tuple(more),
            pool="livecodebench",
            in_harness=False,
        )


def _cruxeval() -> Iterator[Task]:
    url = f"{_GITHUB}/facebookresearch/cruxeval/190faf16d175/data/cruxeval.jsonl"
    data = WebFile("cruxeval/test.jsonl.gz", url)
    for side in ("input", "output"):
        loader = f"{_HERE}.cruxeval:CruxEval"
        yield Task(f"cruxeval-{side}", 800, loader, data, variant=(side,), in_harness=False)


# Release 0.1.0 lacked these, so a user's own task or a package's may have the name of one.
LATER_TASKS = (*_livecodebench(), *_cruxeval())
LIBRARY_TASKS = (*_bigcodebench(), *_ds1000())
_HARNESS_TASKS = (*_functions(), *_programs(), *_perturbed(), *_repairs(), *_texts())
BUNDLED = (*PLUS_TASKS, *_HARNESS_TASKS, *_multiple(), *_pack(), *LIBRARY_TASKS, *LATER_TASKS)
