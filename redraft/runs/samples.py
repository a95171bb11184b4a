"""Answers made elsewhere: a samples file, another tool's results, or a folder."""

import gzip
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from redraft.benchmarks.base import Benchmark
from redraft.compat.files import name_rows
from redraft.data.text import DAMAGED_GZIP
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.records import ANSWER, StoredReply
from redraft.runs.folder import is_run_folder, read_run
from redraft.runs.planning import require_made_from

MAX_REPLY_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 16_000_000
MAX_LIST_CHARACTERS = 1_000_000_000  # the harness writes a whole run on one line
_ONE_DOCUMENT = re.compile(r'\s*(?:\[|\{\s*$|\{\s*(?:"(?:date|hash)":\s*"[^"]*",\s*)*"eval":)')
_ID_COLUMNS = ("task_id", "question_id", "id")
# Gives the task_id of each row of a list of lists.
NameRows = Callable[[list[list[Any]]], list[str]]


class _Sample(NamedTuple):
    where: str
    written_id: str
    text: str
    continues_prompt: bool = False


ReadRow = Callable[[Any, str], list[_Sample]]  # from a row, and its place


def read_samples(
    path: Path,
    benchmarks: Sequence[Benchmark],
    tell: Callable[[str], None],
    start: int = 0,
    as_is: bool = False,
) -> list[StoredReply]:
    """`start` is the number of the problem with which a list of lists begins.

    `as_is` says that nothing will be extracted. Then a results file gives the code that its tool
    ran, and not the raw replies.
    """
    if is_run_folder(path):
        run = read_run(path)
        return [reply for benchmark in benchmarks for reply in _first_replies(path, run, benchmark)]
    try:
        ids_of = partial(name_rows, path, benchmarks, tell, start)
        read_row = _RowReader(as_is).samples
        samples = list(_from_folder(path) if path.is_dir() else _from_file(path, ids_of, read_row))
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
    return [reply.updated(opaque=None, symptom=None) for reply in replies]


def _from_folder(path: Path) -> Iterator[_Sample]:
    """EvalPlus's layout: HumanEval_0/0.py, HumanEval_0/1.py, ..."""
    for program in sorted(path.glob("*/[!.]*.py"), key=lambda p: (p.parent, len(p.name), p.name)):
        with _open_text(program) as file:
            text = _decoded(file.read(MAX_REPLY_CHARACTERS + 1), str(program))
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


def _from_file(path: Path, ids_of: NameRows, read_row: ReadRow) -> Iterator[_Sample]:
    with _open_text(path) as file:
        lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), "")
        numbered = ((n, line) for n, line in enumerate(lines, 1) if line.strip())
        if (first := next(numbered, None)) is None:
            return
        if _ONE_DOCUMENT.match(first[1]):
            text = "\n" * (first[0] - 1) + first[1] + file.read(MAX_LIST_CHARACTERS)
            whole = _parsed(text, str(path))
            if isinstance(whole, list):
                yield from _from_list(path, whole, ids_of, read_row)
            else:
                yield from _from_results(path, whole)
            return
        for number, line in itertools.chain([first], numbered):
            where = f"{path}, line {number}"
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(f"{where} is longer than {MAX_LINE_CHARACTERS:,} characters")
            # Files that were joined end to end keep their byte-order marks.
            yield from read_row(_parsed(line.lstrip("\ufeff").rstrip(), where), where)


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
    """EvalPlus's or BigCodeBench's results file. Its verdicts are not read."""
    problems = results.get("eval")
    if isinstance(problems, dict) and any(isinstance(rows, dict) for rows in problems.values()):
        raise InputError(f"{path} holds verdicts but no answers; give the samples that it scored")
    if not isinstance(problems, dict) or not all(isinstance(r, list) for r in problems.values()):
        raise InputError(f"{path}, line 1: each line should be one whole object, with a task_id")
    for task_id, rows in problems.items():
        yield from (_from_row(row, f"{path}, under {task_id[:80]}") for row in rows)


def _from_list(
    path: Path, items: list[Any], ids_of: NameRows, read_row: ReadRow
) -> Iterable[_Sample]:
    if not all(isinstance(item, list) for item in items):
        return [one for n, row in enumerate(items, 1) for one in read_row(row, f"{path}, item {n}")]
    return [
        _sample(f"{path}, item {n}", task_id, text)
        for n, (task_id, texts) in enumerate(zip(ids_of(items), items, strict=True), 1)
        for text in texts
    ]


@dataclass
class _RowReader:
    as_is: bool
    first_filter: Any = None

    def samples(self, row: Any, where: str) -> list[_Sample]:
        if isinstance(row, dict) and not {"solution", "completion"} & row.keys():
            if type(row.get("question_id")) in (str, int):
                return self._from_livecodebench(row, where)
            if isinstance(row.get("doc"), dict) and "resps" in row:
                return self._from_lm_eval(row, where)
        return [_from_row(row, where)]

    def _from_livecodebench(self, row: dict[str, Any], where: str) -> list[_Sample]:
        raw, code = row.get("output_list"), row.get("code_list")
        texts = (code or raw) if self.as_is else (raw or code)
        if not isinstance(texts, list):
            raise InputError(f"{where}: there is no list under `output_list` or `code_list`")
        return [_sample(where, str(row["question_id"]), text) for text in texts]

    def _from_lm_eval(self, row: dict[str, Any], where: str) -> list[_Sample]:
        """A line of `--log_samples`. A task with several filters logs each reply once for each."""
        self.first_filter = self.first_filter or row.get("filter")
        if row.get("filter") != self.first_filter:
            return []
        doc = row["doc"]
        task_id = next((doc[name] for name in _ID_COLUMNS if name in doc), row.get("doc_id"))
        match row.get("filtered_resps" if self.as_is else "resps"):
            case [list(texts)] | ([str()] as texts):
                pass
            case _:
                raise InputError(f"{where}: `resps` should hold the replies to one request")
        match row.get("arguments"), doc.get("prompt"):
            case {"gen_args_0": {"arg_0": str(sent)}}, str(prompt) if not self.as_is:
                continues = bool(prompt.strip()) and sent.rstrip().endswith(prompt.strip())
            case _:
                continues = False
        return [_sample(where, str(task_id), text, continues) for text in texts]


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
    if len(text) > MAX_REPLY_CHARACTERS:
        raise InputError(f"{where}: the answer is longer than {MAX_REPLY_CHARACTERS:,} characters")
    return _Sample(where, written_id, text, continues_prompt)
