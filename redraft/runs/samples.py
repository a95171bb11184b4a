"""Answers that were made elsewhere, as the first replies of a run."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness.generations import name_rows
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.records import ANSWER, StoredReply
from redraft.runs.folder import is_run_folder, read_run
from redraft.runs.planning import require_made_from
from redraft.runs.sample_formats import Sample, samples_in


def read_samples(
    paths: Path | Sequence[Path],
    benchmarks: Sequence[Benchmark],
    tell: Callable[[str], None],
    start: int = 0,
    as_is: bool = False,
) -> list[StoredReply]:
    """The answers in a run folder, or in samples files, which are read as if they were one.

    `start` is the number of the problem with which a list of lists begins. `as_is` says that
    nothing will be extracted, so that a results file gives its code and not its raw replies.
    """
    paths = [paths] if isinstance(paths, Path) else paths
    if len(paths) == 1 and is_run_folder(paths[0]):
        run = read_run(paths[0])
        return [reply for one in benchmarks for reply in _first_replies(paths[0], run, one)]

    _require_separate_files(paths)
    samples: list[Sample] = []
    for path in paths:
        name_lists = partial(name_rows, path, benchmarks, tell, start)
        found = list(samples_in(path, name_lists, as_is))
        if not found:
            raise InputError(f"{path} holds no samples")
        samples += found

    replies = _as_replies(_without_other_releases(samples, benchmarks, tell), benchmarks)
    answered = {reply.task for reply in replies}
    for benchmark in benchmarks:
        if benchmark.name not in answered:
            files = " and ".join(map(str, paths))
            verb = "holds" if len(paths) == 1 else "hold"
            raise InputError(f"{files} {verb} no samples for {benchmark.name}")
    return replies


def _require_separate_files(paths: Sequence[Path]) -> None:
    seen = set()
    for path in paths:
        if is_run_folder(path):
            raise InputError(f"{path} is a run folder, which cannot be joined with other samples")
        if path.resolve() in seen:
            raise InputError(f"{path} is given twice, which would count each answer twice")
        seen.add(path.resolve())


def _without_other_releases(
    samples: list[Sample], benchmarks: Sequence[Benchmark], tell: Callable[[str], None]
) -> list[Sample]:
    """Leaves out the answers to problems that only another release of a benchmark has."""
    written_ids = {sample.written_id for sample in samples}
    left_out: set[str] = set()
    for benchmark in benchmarks:
        strays, note = benchmark.other_release(written_ids)
        left_out |= strays
        if note:
            tell(note)
    return [sample for sample in samples if sample.written_id not in left_out]


def _as_replies(samples: list[Sample], benchmarks: Sequence[Benchmark]) -> list[StoredReply]:
    """Numbers each problem's samples in the order in which they came."""
    replies = []
    counts: Counter[tuple[str, str]] = Counter()
    for sample in samples:
        task, task_id = _problem_of(sample, benchmarks)
        reply = StoredReply(
            task=task,
            task_id=task_id,
            sample=counts[task, task_id],
            round=0,
            text=sample.text,
            continues_prompt=sample.continues_prompt,
        )
        replies.append(reply)
        counts[task, task_id] += 1
    return replies


def _problem_of(sample: Sample, benchmarks: Sequence[Benchmark]) -> tuple[str, str]:
    """The task and the task_id that a sample's written id means."""
    written = sample.written_id
    found = [(one.name, task_id) for one in benchmarks if (task_id := one.find_id(written))]
    if not found:
        tasks = " and ".join(benchmark.name for benchmark in benchmarks)
        example = next(iter(benchmarks[0].problems))
        raise InputError(
            f"{sample.where}: {tasks} has no problem {written[:80]!r}; its ids look like {example}"
        )
    if len(found) > 1:
        tasks = " and ".join(task for task, _ in found)
        raise InputError(f"{sample.where}: {written!r} is a problem of {tasks}; name one task")
    return found[0]


def _first_replies(path: Path, run: Run, benchmark: Benchmark) -> list[StoredReply]:
    """A run's first replies. Later ones answered its own verdicts, and mean nothing here."""
    require_made_from(run.manifest, benchmark, path)
    if run.manifest.cells:
        raise InputError(
            f"the first attempts of {path} came after cells, and would pass for single turns here"
        )
    keys = run.keys(benchmark.name)
    replies = [reply for key in keys if (reply := run.replies.get((key, 0, ANSWER)))]
    if len(replies) < len(keys):
        raise InputError(f"{path} has {len(replies)} of its {len(keys)} first replies; finish it")
    return [reply.updated(opaque=None, symptom=None) for reply in replies]
