"""The names of BigCodeBench's and DS-1000's tasks, with their data and environments."""

from collections.abc import Iterator

from redraft.benchmarks.data import HubFile, WebFile
from redraft.benchmarks.task import Task
from redraft.runtimes.environments import locked

_HERE = "redraft.benchmarks.libraries"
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


def _bigcodebench() -> Iterator[Task]:
    for subset, file, revision, rows in (
        ("", "v0.1.4", "b74c0d0bf70d2c0bc459be537895cca163007f1a", 1140),
        ("-hard", "hard-v0.1.4", "2025-07-22", 148),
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
    insertion = Task("", 0, f"{_HERE}.insertion:Insertion", archive, pool="ds1000-insertion")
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


LIBRARY_TASKS = (*_bigcodebench(), *_ds1000())
