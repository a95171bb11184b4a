"""The names of MultiPL-E's and HumanEvalPack's tasks, and where their data is."""

from collections.abc import Iterator

from redraft.benchmarks.data import DataFile, HubFile, WebFile
from redraft.benchmarks.task import Task
from redraft.runtimes.languages import LANGUAGES, TOOLCHAINS
from redraft.runtimes.needs import Need

_HERE = "redraft.benchmarks.polyglot"
_MULTIPLE = ("nuprl/MultiPL-E", "28441b6024e71d4a1c1c0f6bf171c935cd5a43f2")
_PACK = ("bigcode/humanevalpack", "9a41762f73a8cb23bb5811b73d5aab164efcf378")
# Python is what the others were translated from, and that revision may have no part for it.
_PYTHON = "https://raw.githubusercontent.com/rowan-walshe/MultiPL-E/3c9a62a1a8f8/prompts"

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


def _needs(language: str, prefix: str = "") -> tuple[Need, ...]:
    return () if language == "python" else (TOOLCHAINS[prefix + language].packages,)


def _multiple() -> Iterator[Task]:
    for column, (source, stem) in enumerate((("humaneval", "multiple"), ("mbpp", "multiple-mbpp"))):
        for language, sizes in MULTIPLE.items():
            ending = LANGUAGES[language].short_name
            part, rows = f"{source}-{ending}", sizes[column]
            name = f"multipl-e/{part}.jsonl.gz"
            data: DataFile = HubFile(name, *_MULTIPLE, f"{part}/test-*", rows)
            if language == "python":
                data = WebFile(name, f"{_PYTHON}/{part}-reworded.jsonl")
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
            "synthesize": "pack:Synthesize",
            "fixtests": "fix:FixWithTests",
            "fixdocs": "fix:FixWithDocs",
            "explainsynthesize": "explain:Rebuild",
        }.items():
            yield task._replace(name=f"humaneval{job}-{ending}", loader=f"{_HERE}.{loader}")
        yield task._replace(
            name=f"humanevalexplaindescribe-{ending}",
            loader=f"{_HERE}.explain:Describe",
            needs=(),
            metric="none",
            summarizer=f"{_HERE}.explain:no_score",
            executes=False,
        )


POLYGLOT_TASKS = (*_multiple(), *_pack())
