"""Answers that were made elsewhere, as the replies of a run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness.generations import name_rows
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.records import ANSWER, StoredReply
from redraft.report.text import first_few
from redraft.runs.folder import REPLIES, is_run_folder, read_run
from redraft.runs.sample_formats import Sample, samples_in
from redraft.runs.stored_data import require_made_from, require_same_prompts
from redraft.runs.unjudged import UNJUDGED


class Repair(NamedTuple):
    """A recorded answer of a later round."""

    task: str
    task_id: str
    sample: int | None  # None if it continues whichever is next among those that fail
    line: Sample

    @property
    def round(self) -> int:
        return self.line.round

    def as_reply(self, sample: int) -> StoredReply:
        return _as_reply(self.line, self.task, self.task_id, sample)


class Recorded(NamedTuple):
    first_replies: list[StoredReply]
    repairs: list[Repair]


def read_samples(
    paths: Path | Sequence[Path],
    benchmarks: Sequence[Benchmark],
    tell: Callable[[str], None],
    start: int = 0,
    as_is: bool = False,
) -> list[StoredReply]:
    """The first attempts alone, of what `read_rounds` finds."""
    first_replies, repairs = read_rounds(paths, benchmarks, tell, start, as_is)
    if repairs:
        tell("Only round 0 of the samples is used here; `redraft score` scores their later rounds.")
    return first_replies


def read_rounds(
    paths: Path | Sequence[Path],
    benchmarks: Sequence[Benchmark],
    tell: Callable[[str], None],
    start: int = 0,
    as_is: bool = False,
) -> Recorded:
    """The answers in a run folder, or in samples files, which are read as if they were one.

    `start` is the number of the problem with which a list of lists begins. `as_is` says that
    nothing will be extracted, so that a results file gives its code and not its raw replies.
    """
    paths = [paths] if isinstance(paths, Path) else paths
    if len(paths) == 1 and is_run_folder(paths[0]):
        return Recorded(_from_folder(paths[0], benchmarks, tell), [])
    if len(paths) == 1 and paths[0].name == REPLIES and is_run_folder(paths[0].parent):
        return Recorded(_from_journal(paths[0], benchmarks, tell), [])

    _require_separate_files(paths)
    samples: list[Sample] = []
    for path in paths:
        name_lists = partial(name_rows, path, benchmarks, tell, start)
        found = list(samples_in(path, name_lists, as_is))
        if not found:
            raise InputError(f"{path} holds no samples")
        counts = Counter(one.written_id for one in found if one.is_patch)
        if repeated := [name for name, count in counts.items() if count > 1]:
            tell(
                f"Warning: {path} has several patches for {first_few(repeated, 3)}. Each is judged "
                "as a sample, and SWE-bench's own files cannot hold the result."
            )
        samples += found

    recorded = _by_round(_without_other_releases(samples, benchmarks, tell), benchmarks)
    answered = {reply.task for reply in recorded.first_replies}
    for benchmark in benchmarks:
        if benchmark.name not in answered:
            files = " and ".join(map(str, paths))
            verb = "holds" if len(paths) == 1 else "hold"
            raise InputError(f"{files} {verb} no samples for {benchmark.name}")
    return recorded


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


def _by_round(samples: list[Sample], benchmarks: Sequence[Benchmark]) -> Recorded:
    """Numbers each problem's first attempts in the order in which they came."""
    named = {benchmark.name: benchmark for benchmark in benchmarks}
    recorded = Recorded([], [])
    lines: defaultdict[tuple[str, str, int], list[Sample]] = defaultdict(list)
    for sample in samples:
        task, task_id = _problem_of(sample, benchmarks)
        earlier = lines[task, task_id, sample.round]
        if sample.round == 0:
            reply = _as_reply(sample, task, task_id, len(earlier))
            if not earlier:
                with suppress(InputError):  # its row is refused or skipped once it is chosen
                    reply = reply.updated(statement=named[task].problems[task_id].prompt)
            recorded.first_replies.append(reply)
        earlier.append(sample)

    for (task, task_id, round), own in lines.items():
        if round == 0:
            continue
        if not named[task].task.refines:
            raise InputError(f"{own[0].where}: {task} is scored on text, and has only round 0")
        if (task, task_id, round - 1) not in lines:
            raise InputError(
                f"{own[0].where}: {task_id} has a round {round} but no round {round - 1}; "
                "a first attempt is round 0"
            )
        _require_clear(own, before=lines[task, task_id, round - 1])
        for line in own:
            number = _continued_sample(line, lines[task, task_id, 0])
            recorded.repairs.append(Repair(task, task_id, number, line))
    return recorded


def _as_reply(line: Sample, task: str, task_id: str, sample: int) -> StoredReply:
    return StoredReply(
        task=task,
        task_id=task_id,
        sample=sample,
        round=line.round,
        text=line.text,
        continues_prompt=line.continues_prompt,
        is_patch=line.is_patch,
        model=line.model,
    )


def _require_clear(lines: list[Sample], before: list[Sample]) -> None:
    """Refuses a later round of a problem unless each line can have a sample to itself."""
    last = lines[-1]
    what = f"{last.where}: round {last.round} of {last.written_id}"
    names = Counter(line.name for line in lines)
    if None in names and len(names) > 1:
        raise InputError(f"{what} has `sample` on only some lines; give it on all, or on none")
    if None not in names and len(names) < len(lines):
        raise InputError(f"{what} continues one `sample` twice")
    if len(lines) > len(before):
        raise InputError(f"{what} has more lines than the round before it")


def _continued_sample(line: Sample, first_attempts: list[Sample]) -> int | None:
    """The number of the sample that a later line names. One without a name has its place as one."""
    if line.name is None:
        return None
    names = [first.name or str(place) for place, first in enumerate(first_attempts)]
    if names.count(line.name) != 1:
        raise InputError(
            f"{line.where}: `sample` {line.name[:80]} should name one line of round 0 of "
            f"{line.written_id}, whose samples are {first_few(names, 5)}"
        )
    return names.index(line.name)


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


def _from_folder(
    path: Path, benchmarks: Sequence[Benchmark], tell: Callable[[str], None]
) -> list[StoredReply]:
    """The first replies of a run that was made from this data."""
    run = read_run(path)
    require_same_prompts(run, benchmarks, path)
    replies = []
    for benchmark in benchmarks:
        require_made_from(run.manifest, benchmark, path)
        own, planned = _first_replies(path, run, benchmark), len(run.keys(benchmark.name))
        if len(own) < planned:
            held = f"{path} has {len(own)} of its {planned} first replies"
            if not (run.manifest.cannot_resume and own):
                raise InputError(f"{held}; finish it")
            tell(f"{held}, and cannot be finished. Only those are used.")
        replies += own
    left = path / UNJUDGED
    if left.exists() and left.stat().st_size:  # this machine may judge them by now
        replies += read_samples(left, benchmarks, tell)
    return replies


def _from_journal(
    path: Path, benchmarks: Sequence[Benchmark], tell: Callable[[str], None]
) -> list[StoredReply]:
    """Whatever first replies a run has. Like a samples file's, they are matched by id alone."""
    run = read_run(path.parent)
    replies = []
    for benchmark in benchmarks:
        name = benchmark.name
        own = _first_replies(path.parent, run, benchmark) if name in run.manifest.tasks else []
        if not own:
            raise InputError(f"{path} holds no first replies for {name}")
        tell(f"{path} has {len(own)} first replies for {name}, which are matched by id alone.")
        replies += own
    return replies


def _first_replies(path: Path, run: Run, benchmark: Benchmark) -> list[StoredReply]:
    """A run's first replies. Later ones answered its own verdicts, and mean nothing here."""
    if run.manifest.cells:
        raise InputError(
            f"the first attempts of {path} came after cells, and would pass for single turns here"
        )
    keys = (key for key in run.keys(benchmark.name) if key.task_id in benchmark.problems)
    replies = (reply for key in keys if (reply := run.replies.get((key, 0, ANSWER))))
    numbers: defaultdict[str, Iterator[int]] = defaultdict(count)  # a missing one leaves no gap
    return [
        reply.updated(sample=next(numbers[reply.task_id]), opaque=None, symptom=None)
        for reply in replies
    ]
