"""Answers made elsewhere: a samples file, the harness's list of lists, or a folder."""

import gzip
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.data import DAMAGED_GZIP
from redraft.compat.files import name_rows
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.records import ANSWER, StoredReply
from redraft.runs.folder import is_run_folder, read_run
from redraft.runs.planning import require_made_from

MOST_REPLY_CHARACTERS = 1_000_000
MOST_LINE_CHARACTERS = 16_000_000
MOST_LIST_CHARACTERS = 1_000_000_000  # the harness writes a whole run on one line
_ONE_DOCUMENT = re.compile(r'\s*(?:\[|\{\s*$|\{\s*"(?:date": "[^"]*",\s*")?eval":)')
# Gives the task_id of each row of a list of lists.
NameRows = Callable[[list[list[Any]]], list[str]]


class _Sample(NamedTuple):
    where: str
    written_id: str
    text: str
    continues_prompt: bool = False


def read_samples(
    path: Path, benchmarks: Sequence[Benchmark], tell: Callable[[str], None], start: int = 0
) -> list[StoredReply]:
    """`start` is the number of the problem with which a list of lists begins."""
    if is_run_folder(path):
        run = read_run(path)
        return [reply for benchmark in benchmarks for reply in _first_replies(path, run, benchmark)]
    try:
        ids_of = partial(name_rows, path, benchmarks, tell, start)
        samples = list(_from_folder(path) if path.is_dir() else _from_file(path, ids_of))
    except DAMAGED_GZIP as error:
        raise InputError(f"{path} is a damaged or cut-off gzip file: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
    left_out: set[str] = set()
    for benchmark in benchmarks:
        strays, note = benchmark.other_release({sample.written_id for sample in samples})
        left_out |= strays
        if note:
            tell(note)

    replies, counts = [], Counter[tuple[str, str]]()
    for sample in samples:
        if sample.written_id in left_out:
            continue
        task, task_id = _problem_of(sample, benchmarks)
        replies.append(
            StoredReply(
                task=task,
                task_id=task_id,
                sample=counts[task, task_id],
                round=0,
                text=sample.text.encode(errors="replace").decode(),
                continues_prompt=sample.continues_prompt,
            )
        )
        counts[task, task_id] += 1
    for benchmark in benchmarks:
        if not any(task == benchmark.name for task, _ in counts):
            raise InputError(f"{path} holds no samples for {benchmark.name}")
    return replies


def _problem_of(sample: _Sample, benchmarks: Sequence[Benchmark]) -> tuple[str, str]:
    written = sample.written_id
    found = [(one.name, task_id) for one in benchmarks if (task_id := one.find_id(written))]
    if not found:
        raise InputError(
            f"{sample.where}: {' and '.join(one.name for one in benchmarks)} has no problem "
            f"{written[:80]!r}; its ids look like {next(iter(benchmarks[0].problems))}"
        )
    if found[1:]:
        tasks = " and ".join(task for task, _ in found)
        raise InputError(f"{sample.where}: {written!r} is a problem of {tasks}; name one task")
    return found[0]


def _first_replies(path: Path, run: Run, benchmark: Benchmark) -> list[StoredReply]:
    """Later rounds answered that run's own verdicts, so they mean nothing under other rules."""
    require_made_from(run.manifest, benchmark, path)
    if run.manifest.cells:
        raise InputError(
            f"the first attempts of {path} came after cells, and would pass for single turns here"
        )
    keys = run.keys(benchmark.name)
    replies = [reply for key in keys if (reply := run.replies.get((key, 0, ANSWER)))]
    if len(replies) < len(keys):
        raise InputError(f"{path} has {len(replies)} of its {len(keys)} first replies; finish it")
    # Whoever carries on may be offered no tool. The call's code is in the text too.
    return [reply.model_copy(update={"tool_call": None}) for reply in replies]


def _from_folder(path: Path) -> Iterator[_Sample]:
    """EvalPlus's layout: HumanEval_0/0.py, HumanEval_0/1.py, ..."""
    for program in sorted(path.glob("*/[!.]*.py"), key=lambda p: (p.parent, len(p.name), p.name)):
        with _open_text(program) as file:
            text = _decoded(file.read(MOST_REPLY_CHARACTERS + 1), str(program))
        yield _sample(str(program), program.parent.name, text)


def _open_text(path: Path) -> TextIO:
    raw = path.open("rb")
    unpacked: Any = gzip.open(raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw  # noqa: SIM115
    return io.TextIOWrapper(unpacked, "utf-8-sig", errors="surrogateescape")


def _decoded(text: str, where: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{where}: this is not UTF-8 text; save the file as UTF-8") from error
    return text


def _from_file(path: Path, ids_of: NameRows) -> Iterator[_Sample]:
    with _open_text(path) as file:
        lines = iter(lambda: file.readline(MOST_LINE_CHARACTERS + 1), "")
        numbered = ((n, line) for n, line in enumerate(lines, 1) if line.strip())
        if (first := next(numbered, None)) is None:
            return
        if _ONE_DOCUMENT.match(first[1]):
            text = "\n" * (first[0] - 1) + first[1] + file.read(MOST_LIST_CHARACTERS)
            whole = _parsed(text, str(path))
            is_list = isinstance(whole, list)
            yield from _from_list(path, whole, ids_of) if is_list else _from_results(path, whole)
            return
        for number, line in itertools.chain([first], numbered):
            where = f"{path}, line {number}"
            if len(line) > MOST_LINE_CHARACTERS:
                raise InputError(f"{where} is longer than {MOST_LINE_CHARACTERS:,} characters")
            # Files that were joined end to end keep their byte-order marks.
            yield _from_row(_parsed(line.lstrip("\ufeff").rstrip(), where), where)


def _parsed(text: str, where: str) -> Any:
    try:
        return json.loads(_decoded(text, where))
    except json.JSONDecodeError as error:
        line = f", line {error.lineno}" if "\n" in text else ""
        raise InputError(
            f"{where}{line}: not JSON ({error.msg.removesuffix(' at')} at column {error.colno}); "
            "each line should be one whole object"
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: not JSON that can be read ({error})") from error


def _from_results(path: Path, results: dict[str, Any]) -> Iterator[_Sample]:
    """BigCodeBench's results file. Its verdicts are not read."""
    problems = results.get("eval")
    if not isinstance(problems, dict) or not all(isinstance(r, list) for r in problems.values()):
        raise InputError(f"{path}, line 1: each line should be one whole object, with a task_id")
    for task_id, rows in problems.items():
        yield from (_from_row(row, f"{path}, under {task_id[:80]}") for row in rows)


def _from_list(path: Path, items: list[Any], ids_of: NameRows) -> Iterable[_Sample]:
    if not all(isinstance(item, list) for item in items):
        return [_from_row(row, f"{path}, item {n}") for n, row in enumerate(items, 1)]
    return [
        _sample(f"{path}, item {n}", task_id, text)
        for n, (task_id, texts) in enumerate(zip(ids_of(items), items, strict=True), 1)
        for text in texts
    ]


def _from_row(row: Any, where: str) -> _Sample:
    if not isinstance(row, dict) or type(row.get("task_id")) not in (str, int):
        raise InputError(f"{where}: expected an object with a task_id")
    column = next((name for name in ("solution", "completion") if row.get(name) is not None), None)
    if column is None:
        raise InputError(f"{where}: there is no text under `solution` or `completion`")
    return _sample(where, str(row["task_id"]), row[column], column == "completion")


def _sample(where: str, written_id: str, text: Any, continues_prompt: bool = False) -> _Sample:
    if not isinstance(text, str):
        raise InputError(f"{where}: an answer should be text, not {type(text).__name__}")
    if len(text) > MOST_REPLY_CHARACTERS:
        raise InputError(f"{where}: the answer is longer than {MOST_REPLY_CHARACTERS:,} characters")
    return _Sample(where, written_id, text, continues_prompt)
