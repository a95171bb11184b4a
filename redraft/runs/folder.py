"""Finds and reads run folders."""

import itertools
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from operator import itemgetter
from pathlib import Path

from redraft.errors import InputError
from redraft.manifest import FORMAT, Manifest, Run
from redraft.models.settings import ModelSettings
from redraft.paths import write_file
from redraft.records import (
    ANSWER,
    Cell,
    DiscardedReply,
    Execution,
    Record,
    Role,
    SampleKey,
    Stop,
    picture_path,
)
from redraft.runs.journal import READ_BUFFER, read_journal, read_lines
from redraft.runs.migrations import Migration
from redraft.runs.settings import Settings, recordable

MANIFEST = "run.json"
REPLIES = "replies.jsonl"
ATTEMPTS = "attempts.jsonl"
CELLS = "cells.jsonl"
EXECUTIONS = "executions.jsonl"
STOPS = "stops.jsonl"
ORPHANS = "orphans.jsonl"
BATCHES = "batches.jsonl"
DISCARDED = "discarded.jsonl"
SUMMARY = "summary.json"
SWEEP = "sweep.json"  # beside the runs of a sweep: their folders, in the user's order
DEPTHS = ("*", "*/*", "*/seed-*/*")  # at which a folder of runs holds them


def is_run_folder(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def has_replies(path: Path) -> bool:
    return is_run_folder(path) and has_content(path / REPLIES)


def has_content(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


@contextmanager
def unused_folder(out: Path, *, is_named: bool) -> Iterator[Path]:
    """A folder for a new run: `out`, or else the first of `out-2`, `out-3`, ... that is not there.

    If the user named `out`, it may exist, as long as it holds no run.
    """
    if is_named and out.is_dir() and not run_folders(out):
        yield out
        return
    path = out
    stem = os.path.abspath(out) if out.name in ("", "..") else out
    for number in itertools.count(2):
        try:
            path.mkdir(parents=True)  # so that no other call can take it
            break
        except FileExistsError:
            path = Path(f"{stem}-{number}")
        except OSError as error:
            raise InputError(f"cannot write the run folder {path}: {error.strerror}") from error
    try:
        yield path
    finally:
        with suppress(OSError):
            path.rmdir()  # it is empty if the call was refused


def require_outside_records(path: Path) -> None:
    """Refuses an output file that would overwrite one of a run's own."""
    journals = (REPLIES, ATTEMPTS, CELLS, EXECUTIONS, STOPS, ORPHANS, BATCHES, DISCARDED)
    if path.name in (MANIFEST, SUMMARY, *journals) and is_run_folder(path.parent):
        raise InputError(f"{path} is a run's own record; write to another file")


def run_folders(path: Path) -> list[Path]:
    """The folder itself, or the runs under it: by model, by seed, and then by arm."""
    if is_run_folder(path):
        return [path]
    positions = {name: position for position, name in enumerate(_sweep_order(path))}

    def sort_key(folder: Path) -> tuple[int, list[list[str | int]]]:
        names = folder.relative_to(path).parts
        return positions.get(names[0], len(positions)), [_natural_order(name) for name in names]

    manifests = [found for depth in DEPTHS for found in path.glob(f"{depth}/{MANIFEST}")]
    return sorted((manifest.parent for manifest in sorted(manifests)), key=sort_key)


def _natural_order(name: str) -> list[str | int]:
    """A key by which step-200 comes before step-1000."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _sweep_order(path: Path) -> list[str]:
    try:
        return [str(name) for name in json.loads((path / SWEEP).read_bytes())["runs"]]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path / SWEEP} is damaged; it holds only an order, so delete it"
        ) from error


def record_sweep(path: Path, names: list[str]) -> None:
    """Records the order of a sweep's runs. New ones follow the earlier ones."""
    earlier = _sweep_order(path)
    names = list(dict.fromkeys(names))
    if set(names) < set(earlier):
        return  # to run some again changes nothing
    order = [name for name in earlier if name not in names] + names
    write_file(path / SWEEP, json.dumps({"runs": order}, indent=2) + "\n")


def count_attempts(path: Path) -> int:
    """The lines of a run's journal of attempts. None is parsed."""
    if not is_run_folder(path) or not has_content(path / ATTEMPTS):
        return 0
    with (path / ATTEMPTS).open("rb", buffering=READ_BUFFER) as file:
        return sum(1 for _ in file)


def read_manifest(path: Path) -> Manifest:
    return open_manifest(path)[0]


def open_manifest(path: Path, wanted: Manifest | None = None) -> tuple[Manifest, Migration]:
    """A folder's run.json, and what brings the lines of its journals into the same form."""
    if not is_run_folder(path):
        arms = ", ".join(map(str, run_folders(path)))
        instead = f"its runs are {arms}" if arms else "it has no run.json"
        raise InputError(f"{path} is not a run folder: {instead}")
    try:
        stored = json.loads((path / MANIFEST).read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{path} was written by a later redraft; upgrade to open it")
        migration = Migration(stored, wanted)
        manifest = migration.manifest(recordable(Settings()), recordable(ModelSettings()))
        return manifest, migration
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path / MANIFEST} is damaged, or is not redraft's") from error


def read_run(path: Path) -> Run:
    """Reads a whole run, even while another process writes it."""
    run = read_records(path, *open_manifest(path))
    take_orphans(run)
    return run


def read_records(path: Path, manifest: Manifest, migration: Migration) -> Run:
    """Every record of the journals, even those that followed from a reply that is gone."""
    run = Run(manifest)
    # Attempts first: a reply is written before its attempt, so none is then missing.
    for attempt in read_lines(path / ATTEMPTS, migration.attempt):
        run.attempts[attempt.key, attempt.round] = attempt
    for cell in read_lines(path / CELLS, migration.cell):
        run.cells[cell.key, cell.round, cell.cell] = _with_pictures(cell, path)
    for execution in read_journal(path / EXECUTIONS, Execution.model_validate):
        run.executions[execution.key, execution.round, execution.digest] = execution
    for stop in read_journal(path / STOPS, Stop.model_validate):
        run.stops[stop.key, stop.round] = stop
    run.discarded += read_journal(path / DISCARDED, DiscardedReply.model_validate)
    for reply in read_lines(path / REPLIES, partial(migration.reply, run.cells)):
        run.replies[reply.key, reply.round, reply.role] = reply
    return run


def _with_pictures(cell: Cell, folder: Path) -> Cell:
    """The cell with the contents of its pictures, but for those that were deleted or changed."""
    if not cell.pictures:
        return cell
    found = {}
    for name in cell.pictures:
        file = folder / "pictures" / Path(name).name
        if file.is_file() and picture_path(png := file.read_bytes()) == name:
            found[name] = png
    return cell.updated(pictures=tuple(found), pngs=tuple(found.values()))


def take_orphans(run: Run) -> list[Record]:
    """Removes the records that followed from a reply that is gone, and gives them."""
    orphans: list[Record] = []
    places = [(round, one.step, key, role) for (key, round, role), one in run.replies.items()]
    for round, step, key, role in sorted(places, key=itemgetter(0, 1)):
        if not _follows_a_reply(run, key, round, step):
            orphans.append(run.replies.pop((key, round, role)))
    for slot, cell in list(run.cells.items()):
        if (cell.key, cell.round, Role.cell(cell.step)) not in run.replies:
            orphans.append(run.cells.pop(slot))
    for key, round, digest in list(run.executions):
        if (key, round - 1, ANSWER) not in run.replies:
            orphans.append(run.executions.pop((key, round, digest)))
    for key, round in list(run.stops):
        if (key, round - 1, ANSWER) not in run.replies:
            orphans.append(run.stops.pop((key, round)))
    for (key, round), attempt in list(run.attempts.items()):
        answer = run.replies.get((key, round, ANSWER))
        if answer is None or answer.text != attempt.reply:
            orphans.append(run.attempts.pop((key, round)))
    return orphans


def _follows_a_reply(run: Run, key: SampleKey, round: int, step: int) -> bool:
    """Whether the run has the reply that came before this one. A sample's first needs none."""
    if step > 0:
        return (key, round, Role.cell(step - 1)) in run.replies
    if round > 0:
        return (key, round - 1, ANSWER) in run.replies
    return True
