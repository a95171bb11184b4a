"""The names of MultiPL-E's and HumanEvalPack's tasks, and where their data is."""

from collections.abc import Iterator

from redraft.benchmarks.data import DataFile, HubFile, WebFile
from redraft.benchmarks.task import Need, Task
from redraft.runtimes.toolchains.table import TOOLCHAINS

_HERE = "redraft.benchmarks.polyglot"
_MULTIPLE = ("nuprl/MultiPL-E", "28441b6024e71d4a1c1c0f6bf171c935cd5a43f2")
_PACK = ("bigcode/humanevalpack", "9a41762f73a8cb23bb5811b73d5aab164efcf378")
# Python is what the others were translated from, and that revision may have no part for it.
_PYTHON = "https://raw.githubusercontent.com/rowan-walshe/MultiPL-E/3c9a62a1a8f8/prompts"

# The name's ending: the language, and how many problems of HumanEval and of MBPP it has.
MULTIPLE = {
    "py": ("python", 161, 399),
    "sh": ("bash", 158, 382),
    "clj": ("clojure", 161, 397),
    "cpp": ("cpp", 161, 397),
    "cs": ("csharp", 158, 386),
    "d": ("d", 156, 358),
    "dart": ("dart", 157, 0),
    "elixir": ("elixir", 161, 397),
    "go": ("go", 154, 374),
    "hs": ("haskell", 156, 355),
    "java": ("java", 158, 386),
    "js": ("javascript", 161, 397),
    "jl": ("julia", 159, 390),
    "lua": ("lua", 161, 397),
    "ml": ("ocaml", 155, 355),
    "pl": ("perl", 161, 396),
    "php": ("php", 161, 397),
    "r": ("r", 161, 397),
    "rkt": ("racket", 161, 397),
    "rb": ("ruby", 161, 397),
    "rs": ("rust", 156, 354),
    "scala": ("scala", 160, 396),
    "swift": ("swift", 158, 396),
    "ts": ("typescript", 159, 390),
}
PACK = {name: name for name in ("python", "cpp", "java", "go", "rust")} | {"js": "javascript"}


def _needs(language: str, prefix: str = "") -> tuple[Need, ...]:
    return () if language == "python" else (TOOLCHAINS[prefix + language],)


def _multiple() -> Iterator[Task]:
    for column, (source, stem) in enumerate((("humaneval", "multiple"), ("mbpp", "multiple-mbpp"))):
        for ending, (language, *sizes) in MULTIPLE.items():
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
