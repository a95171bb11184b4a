"""Every bundled task's name, loader and data. It imports no loader, so that listing is instant."""

from collections.abc import Iterator
from urllib.parse import quote

from redraft.benchmarks.recode_data import PerturbedFile
from redraft.benchmarks.task import Task
from redraft.data.files import DataFile, WebFile
from redraft.data.hub import HubFile, LargeHubFile
from redraft.projects.clones import Clone
from redraft.runtimes.dependencies import Dependency
from redraft.runtimes.environments import data_science, locked
from redraft.runtimes.languages import LANGUAGES, TOOLCHAINS

# The day of the harness's commit that these tasks follow. It pins the data sets whose own commit
# is not known to us, as the harness then saw them.
HARNESS_DAY = "2025-07-22"
_HERE = "redraft.benchmarks"
_HARNESS = "redraft.benchmarks.harness"
GITHUB = "https://raw.githubusercontent.com"


def _hub(name: str, repository: str, pattern: str, rows: int, commit: str = HARNESS_DAY) -> HubFile:
    return HubFile(f"{name}.jsonl.gz", repository, commit, pattern, rows)


def _shots(name: str) -> WebFile:
    """The harness's file of examples for a few-shot prompt."""
    folder = "bigcode-project/bigcode-evaluation-harness/8fc5bae6479c/bigcode_eval/tasks"
    file = f"{name}_few_shot_prompts.json"
    return WebFile(f"few-shot/{file}", f"{GITHUB}/{folder}/few_shot_examples/{file}")


def _scored_on_text(task: Task, metric: str, summarizer: str) -> Task:
    """The task, as one that runs no code. `summarizer` is a function of metrics.py."""
    return task._replace(executes=False, metric=metric, summarizer=f"{_HERE}.metrics:{summarizer}")


def _toolchain(language: str, prefix: str = "") -> tuple[Dependency, ...]:
    """What a language needs installed. Python needs nothing."""
    return () if language == "python" else (TOOLCHAINS[prefix + language].packages,)


def _evalplus_release(name: str, version: str, md5: str) -> WebFile:
    releases = f"https://github.com/evalplus/{name.lower()}_release/releases/download"
    path = f"{name.lower()}/{version}.jsonl.gz"
    return WebFile(path, f"{releases}/{version}/{name}.jsonl.gz", md5)


def _plus() -> Iterator[Task]:
    yield Task("starter", 20, f"{_HERE}.plus:Starter", in_harness=False)

    loader = f"{_HERE}.plus:PlusBenchmark"
    data = _evalplus_release("HumanEvalPlus", "v0.1.10", "fe585eb4df8c88d844eeb463ea4d0302")
    yield Task("humanevalplus", 164, loader, data)
    yield Task("humanevalplus-unstripped", 164, loader, data, variant=("unstripped",))

    loader = f"{_HERE}.plus:MbppPlus"
    data = _evalplus_release("MbppPlus", "v0.2.0", "ee43ecabebf20deef4bb776a405ac5b1")
    yield Task("mbppplus", 378, loader, data)
    data = _evalplus_release("MbppPlus", "v0.1.0", "ebe95df0d5220f00cedd6f4bddea35e4")
    yield Task("mbppplus-v0.1.0", 399, loader, data, in_harness=False)


_HUMANEVAL = _hub(
    "humaneval/test",
    "openai/openai_humaneval",
    "openai_humaneval/test-*",
    164,
    "7dce6050a7d6d172f3cc5c32aa97f52fa1a2e544",
)


def _python_functions() -> Iterator[Task]:
    loader = f"{_HARNESS}.humaneval:HumanEval"
    yield Task("humaneval", 164, loader, _HUMANEVAL)
    yield Task("humaneval-unstripped", 164, loader, _HUMANEVAL, variant=("unstripped",))

    commit = "4bb6404fdc6cacfda99d4ac4205087b89d32030c"
    data = _hub("mbpp/test", "google-research-datasets/mbpp", "full/test-*", 500, commit)
    yield Task("mbpp", data.rows, f"{_HARNESS}.mbpp:Mbpp", data)

    loader = f"{_HARNESS}.instruct_humaneval:InstructHumanEval"
    data = _hub("instructhumaneval/test", "codeparrot/instructhumaneval", "*test*", 164)
    yield Task("instruct-humaneval", data.rows, loader, data, variant=("context",))
    yield Task("instruct-humaneval-nocontext", data.rows, loader, data)

    loader = f"{_HARNESS}.wizard_humaneval:WizardHumanEval"
    yield Task("instruct_wizard_humaneval", 164, loader, _HUMANEVAL)

    module = f"{_HARNESS}.studenteval"
    data = _hub("studenteval/test", "wellesley-easel/StudentEval", "*test*", 1749)
    yield Task(
        "studenteval", data.rows, f"{module}:StudentEval", data, summarizer=f"{module}:pooled_rates"
    )


def _apps() -> Iterator[Task]:
    commit = "21e74ddf8de1a21436da12e3e653065c5213e9d1"
    for level, rows in {"introductory": 1000, "interview": 3000, "competition": 1000}.items():
        name = f"apps/{level}.jsonl.gz"
        yield Task(
            f"apps-{level}",
            rows,
            f"{_HARNESS}.apps:Apps",
            HubFile(name, "codeparrot/apps", commit, "test.jsonl", rows, ("difficulty", level)),
            metric="pass@k, share of cases",
            summarizer=f"{_HARNESS}.apps:accuracies",
        )


def _mercury() -> Iterator[Task]:
    commit = "98946f8e1ab656b7acdbd308d0de1eade9b2aefe"
    data = _hub("mercury/eval", "Elfsong/Mercury", "*eval*", 256, commit)
    yield Task(
        "mercury",
        data.rows,
        f"{_HARNESS}.mercury:Mercury",
        data,
        metric="pass@k, Beyond",
        summarizer=f"{_HARNESS}.mercury:rates_and_beyond",
    )


_GSM8K = _hub(
    "gsm8k/test", "openai/gsm8k", "main/test-*", 1319, "e53f048856ff4f594e959d75785d2c2d37b678ee"
)
_GSM_HARD = _hub(
    "gsm-hard/train",
    "reasoning-machines/gsm-hard",
    "*.jsonl",
    1319,
    "960448f73503112d4226baeb8eb41d3fb5ae2506",
)


def _pal() -> Iterator[Task]:
    for name, data in {"gsm8k": _GSM8K, "gsmhard": _GSM_HARD}.items():
        for choice in ("greedy", "majority_voting"):
            yield Task(
                f"pal-{name}-{choice}",
                data.rows,
                f"{_HARNESS}.pal:Pal",
                data,
                more_data=(_shots("gsm8k"),),
                variant=(choice,),
                pool=f"pal-{name}",
                metric="accuracy",
                summarizer=f"{_HARNESS}.pal:{choice}",
            )


def _recode() -> Iterator[Task]:
    # How many perturbations are the same under every seed, and how many have ten seeds.
    counts = {"format": (5, 1), "func_name": (1, 5), "natgen": (5, 2), "nlaugmenter": (3, 7)}
    url = f"{GITHUB}/amazon-science/recode/66885222dc27/dataset-release/nominal"
    half_written = WebFile("recode/nominal.jsonl.gz", f"{url}/humaneval_partial.jsonl")
    for kind, (fixed, seeded) in counts.items():
        data = PerturbedFile(
            f"recode/{kind}.jsonl.gz",
            "RaymondLi/perturbed_humaneval",
            HARNESS_DAY,
            f"*{kind}.tar.gz",
            rows=164 * (fixed + 10 * seeded),
            is_count_sure=False,
        )
        unperturbed = half_written if kind in ("format", "natgen") else _HUMANEVAL
        for seeds in range(1, 11):
            yield Task(
                f"perturbed-humaneval-{kind}-num_seeds_{seeds}",
                164 * (fixed + seeds * seeded),
                f"{_HARNESS}.recode:ReCode",
                data,
                more_data=(unperturbed,),
                variant=(str(seeds),),
                pool=f"perturbed-humaneval-{kind}",
                metric="robust pass@1",
                summarizer=f"{_HARNESS}.recode:robustness",
            )


def _repairs() -> Iterator[Task]:
    data = _hub("quixbugs/train", "Muennighoff/quixbugs", "*", 40)
    yield Task("quixbugs", data.rows, f"{_HARNESS}.repair:QuixBugs", data)
    yield Task("parity", 5, f"{_HARNESS}.repair:Parity")
    data = _hub("python-bugs/train", "Muennighoff/python-bugs", "*", 1000)
    task = Task("python_bugs", data.rows, f"{_HARNESS}.repair:PythonBugs", data)
    yield _scored_on_text(task, "exact match", "exact_match")


def _lines_of_code() -> Iterator[Task]:
    commit = "fbc749f1c537e5c3834e93b15784302e331debe2"
    conala = _hub("conala/test", "neulab/conala", "data/conala-paired-test.json", 500, commit)
    repository = "google/code_x_glue_tc_text_to_code"
    concode = _hub("concode/validation", repository, "*validation-*", 2000)
    for name, data, language in (("conala", conala, "python"), ("concode", concode, "java")):
        task = Task(
            name,
            data.rows,
            f"{_HARNESS}.two_shot:LineOfCode",
            data,
            more_data=(_shots(name),),
            variant=(name,),
            language=language,
        )
        yield _scored_on_text(task, "BLEU", "bleu")


def _translations() -> Iterator[Task]:
    repository = "google/code_x_glue_tt_text_to_text"
    for pair in ("da_en", "zh_en", "no_en", "lv_en"):
        data = _hub(f"codexglue-text-to-text/{pair}", repository, f"{pair}/test-*", 1000)
        task = Task(
            f"codexglue_text_to_text-{pair}",
            data.rows,
            f"{_HARNESS}.two_shot:Translation",
            data,
            more_data=(_shots("codexglue_text_to_text"),),
            variant=(pair,),
            language="text",
        )
        yield _scored_on_text(task, "BLEU", "bleu")


def _code_to_text() -> Iterator[Task]:
    repository = "google/code_x_glue_ct_code_to_text"
    commit = "2678080e78a4b20ad79d1f0a514f04d815912564"
    sizes = {
        "python": 14918,
        "java": 10955,
        "javascript": 3291,
        "ruby": 1261,
        "php": 14014,
        "go": 8122,
    }
    for name in (*sizes, "python-left"):
        language, *variant = name.split("-")
        file = f"codexglue-code-to-text/{language}"
        task = Task(
            f"codexglue_code_to_text-{name}",
            sizes[language],
            f"{_HARNESS}.code_to_text:CodeToText",
            _hub(file, repository, f"{language}/test-*", sizes[language], commit),
            variant=tuple(variant),
            language=language,
        )
        yield _scored_on_text(task, "sentence BLEU", "sentence_bleu")


def _infill() -> Iterator[Task]:
    data = _hub("santacoder-fim/train", "bigcode/santacoder-fim-task", "*train*", 4792)
    loader = f"{_HARNESS}.infill:Infill"
    for model in ("santacoder", "starcoder"):
        task = Task(f"{model}_fim", data.rows, loader, data, variant=(model,), language="several")
        yield _scored_on_text(task, "exact match", "exact_match")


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


def _multiple_data(source: str, language: str, rows: int) -> DataFile:
    part = f"{source}-{LANGUAGES[language].short_name}"
    name = f"multipl-e/{part}.jsonl.gz"
    if language != "python":
        commit = "28441b6024e71d4a1c1c0f6bf171c935cd5a43f2"
        return HubFile(name, "nuprl/MultiPL-E", commit, f"{part}/test-*", rows, is_count_sure=False)
    # Python is what the others were translated from, and that commit may have no part for it.
    # The authors' own copy indents its docstrings otherwise, so it would change every prompt.
    url = f"{GITHUB}/rowan-walshe/MultiPL-E/3c9a62a1a8f8/prompts/{part}-reworded.jsonl"
    md5 = {
        "humaneval": "c997ae81c0c4845f2fd233d736e6bc9f",
        "mbpp": "530a9cdf516afdcbf3bf1865f9d3d097",
    }
    return WebFile(name, url, md5[source])


def _multiple() -> Iterator[Task]:
    for source, stem in {"humaneval": "multiple", "mbpp": "multiple-mbpp"}.items():
        for language, (of_humaneval, of_mbpp) in MULTIPLE.items():
            rows = of_humaneval if source == "humaneval" else of_mbpp
            if rows:
                yield Task(
                    f"{stem}-{LANGUAGES[language].short_name}",
                    rows,
                    f"{_HARNESS}.multiple:Multiple",
                    _multiple_data(source, language, rows),
                    needs=_toolchain(language),
                    language=language,
                    in_harness=source == "humaneval",
                )


def _humanevalpack() -> Iterator[Task]:
    commit = "9a41762f73a8cb23bb5811b73d5aab164efcf378"
    loaders = {
        "synthesize": "humanevalpack:Synthesize",
        "fixtests": "humanevalpack:Fix",
        "fixdocs": "humanevalpack:Fix",
        "explainsynthesize": "humanevalexplain:Rebuild",
    }
    for ending in ("python", "cpp", "java", "go", "rust", "js"):
        language = "javascript" if ending == "js" else ending
        file = f"humanevalpack/{ending}"
        data = _hub(file, "bigcode/humanevalpack", f"{ending}/test-*", 164, commit)
        for job, loader in loaders.items():
            yield Task(
                f"humaneval{job}-{ending}",
                data.rows,
                f"{_HARNESS}.{loader}",
                data,
                needs=_toolchain(language, "pack-"),
                variant=("docs",) if job == "fixdocs" else (),
                language=language,
            )
        yield Task(
            f"humanevalexplaindescribe-{ending}",
            data.rows,
            f"{_HARNESS}.humanevalexplain:Describe",
            data,
            language=language,
            metric="none",
            summarizer=f"{_HARNESS}.humanevalexplain:no_score",
            executes=False,
        )


_NLTK_DATA = (
    "corpora/stopwords",
    "corpora/words",
    "sentiment/vader_lexicon",
    "taggers/averaged_perceptron_tagger",
    "tokenizers/punkt",
)
BIGCODEBENCH = locked("bigcodebench", "3.10", _NLTK_DATA)


def _bigcodebench() -> Iterator[Task]:
    for subset, file, commit, rows in (
        ("", "v0.1.4", "b74c0d0bf70d2c0bc459be537895cca163007f1a", 1140),
        ("-hard", "hard-v0.1.4", "298d2cc7b96612e15e47313c3603ee124cee0c1f", 148),
    ):
        repository = f"bigcode/bigcodebench{subset}"
        data = _hub(f"bigcodebench/{file}", repository, "data/v0.1.4-*", rows, commit)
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


DS1000 = locked("ds1000", "3.10")
# In the order of their ids, with how many problems each has.
DS1000_LIBRARIES = {
    "Pandas": 291,
    "Numpy": 220,
    "Matplotlib": 155,
    "Tensorflow": 45,
    "Scipy": 106,
    "Sklearn": 115,
    "Pytorch": 68,
}


def _ds1000_task(name: str, form: str, libraries: tuple[str, ...]) -> Task:
    """Makes a DS-1000 task. `form` is "completion" or "insertion"."""
    data: DataFile
    if form == "completion":
        commit = "4416080ac5cb80bdf7576aefb8f9a0b4d5426a44"
        data = _hub("ds1000/test", "xlangai/DS-1000", "test.jsonl", 1000, commit)
    else:
        folder = f"{GITHUB}/HKUNLP/DS-1000/49c1c543ada8b58138181333cdc62e613204efcf"
        data = WebFile("ds1000/ds1000_data.zip", f"{folder}/ds1000_data.zip")
    return Task(
        f"ds1000-{name.lower()}",
        sum(DS1000_LIBRARIES[library] for library in libraries),
        f"{_HARNESS}.ds1000:{form.capitalize()}",
        data,
        needs=(DS1000,),
        variant=libraries,
        pool=f"ds1000-{form}",
    )


def _ds1000() -> Iterator[Task]:
    with_gaps = tuple(library for library in DS1000_LIBRARIES if library != "Matplotlib")
    yield _ds1000_task("all-completion", "completion", tuple(DS1000_LIBRARIES))
    yield _ds1000_task("all-insertion", "insertion", with_gaps)
    for library in DS1000_LIBRARIES:
        yield _ds1000_task(f"{library}-completion", "completion", (library,))
        form = "insertion" if library in with_gaps else "completion"
        yield _ds1000_task(f"{library}-insertion", form, (library,))


def _livecodebench_task(name: str, first: int, last: int) -> Task:
    """The problems that were added from one release to another, both included."""
    added = {1: 400, 2: 111, 3: 101, 4: 101, 5: 167, 6: 175}
    commit = "0fe84c3912ea0c4d4a78037083943e8f0c4dd505"
    releases = range(first, last + 1)
    stems = ["test" if release == 1 else f"test{release}" for release in releases]
    files = [
        LargeHubFile(f"livecodebench/{stem}.jsonl", "livecodebench/code_generation_lite", commit)
        for stem in stems
    ]
    return Task(
        name,
        sum(added[release] for release in releases),
        f"{_HERE}.livecodebench:LiveCodeBench",
        files[0],
        more_data=tuple(files[1:]),
        pool="livecodebench",
        in_harness=False,
    )


def _livecodebench() -> Iterator[Task]:
    latest = 6
    yield _livecodebench_task("livecodebench", 1, latest)
    for release in range(1, latest + 1):
        yield _livecodebench_task(f"livecodebench-release_v{release}", 1, release)
    for release in range(2, latest + 1):
        yield _livecodebench_task(f"livecodebench-v{release}", release, release)


def _cruxeval() -> Iterator[Task]:
    url = f"{GITHUB}/facebookresearch/cruxeval/190faf16d175/data/cruxeval.jsonl"
    data = WebFile("cruxeval/test.jsonl.gz", url)
    loader = f"{_HERE}.cruxeval:CruxEval"
    for wanted in ("input", "output"):
        yield Task(f"cruxeval-{wanted}", 800, loader, data, variant=(wanted,), in_harness=False)


def dabench_file(name: str) -> WebFile:
    folder = "InfiAgent/InfiAgent/d02d18a64da23f9dcc8f5a529f6203e0010c2072/examples/DA-Agent/data"
    return WebFile(f"dabench/{name}", f"{GITHUB}/{folder}/{quote(name)}")


def _questions() -> Iterator[Task]:
    for name, data in {"gsm8k": _GSM8K, "gsm-hard": _GSM_HARD}.items():
        yield Task(name, data.rows, f"{_HERE}.gsm8k:Gsm8k", data, in_harness=False)
    yield Task(
        "dabench",
        257,
        f"{_HERE}.dabench:DaBench",
        dabench_file("da-dev-questions.jsonl"),
        more_data=(dabench_file("da-dev-labels.jsonl"),),
        needs=(data_science(),),
        in_harness=False,
        attachments=f"{_HERE}.dabench:tables",
    )


def _polyglot() -> Iterator[Task]:
    sizes = {"cpp": 26, "go": 39, "java": 47, "javascript": 49, "python": 34, "rust": 30}
    data = Clone("Aider-AI/polyglot-benchmark", "7e0611e77b54e2dea774cdc0aa00cf9f7ed6144f")
    name = "aider-polyglot"
    loader = "redraft.project_sets.polyglot:Polyglot"
    whole = Task(name, sum(sizes.values()), loader, data, in_harness=False, has_projects=True)
    yield whole._replace(variant=tuple(sizes), language="six")
    for language, size in sizes.items():
        part = whole._replace(name=f"{name}-{language}", problems=size, pool=name)
        yield part._replace(variant=(language,), language=language)


def _swe_bench() -> Iterator[Task]:
    # The rows were removed from the repository by the very next commit.
    rows = Clone("SWE-bench/SWE-bench", "9fa561428aeef6406f534c8370c670f9ce51c630")
    environments = Clone("SWE-bench/SWE-bench", "7a21e05772954cc81471ae19d56f436cecf43c54")
    for name, size in {"Verified": 500, "Lite": 300}.items():
        yield Task(
            f"swe-bench-{name.lower()}",
            size,
            "redraft.project_sets.swe_bench.benchmark:SweBench",
            rows,
            more_data=(environments,),
            variant=(f"SWE-bench_{name}",),
            in_harness=False,
            has_projects=True,
            hides_tests=True,
        )


PLUS_TASKS = tuple(_plus())
LIBRARY_TASKS = (*_bigcodebench(), *_ds1000())
BUNDLED = (
    *PLUS_TASKS,
    *_python_functions(),
    *_apps(),
    *_mercury(),
    *_pal(),
    *_recode(),
    *_repairs(),
    *_lines_of_code(),
    *_translations(),
    *_code_to_text(),
    *_infill(),
    *_multiple(),
    *_humanevalpack(),
    *LIBRARY_TASKS,
    *_livecodebench(),
    *_cruxeval(),
    *_questions(),
    *_polyglot(),
    *_swe_bench(),
)
