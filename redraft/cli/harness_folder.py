"""Chooses the run folder of `redraft harness`.

A script for the harness names no folder. So each model, setting and slice gets one of its own, and
the same command resumes in it. A folder is found by what it holds, whatever its name.
"""

import json
from collections.abc import Collection
from pathlib import Path

from redraft.benchmarks.base import Benchmark
from redraft.data.files import digest
from redraft.errors import InputError
from redraft.manifest import Manifest, Run
from redraft.records import StoredReply
from redraft.registry import HARNESS_ALL
from redraft.runs.folder import has_replies, read_run
from redraft.runs.resuming import continues, fingerprint
from redraft.runs.stored_data import manifest_for
from redraft.runs.sweeps import folder_name

MAX_MODEL_NAME = 80  # characters of a folder's name


def folder_for(
    root: Path, wanted: Manifest, given: list[StoredReply], benchmarks: Collection[Benchmark]
) -> Path:
    """The folder that holds this command's replies already, or else a new one.

    `given` are the replies that the command takes from its files of intermediate generations.
    """
    model = folder_name(str(wanted.settings["model"]))[-MAX_MODEL_NAME:]
    for path in sorted(root.glob(f"{model}-*")):
        if _was_begun_in(path, wanted, given, benchmarks):
            return path
    identity = json.dumps([fingerprint(wanted), _slice(wanted, given)])
    return root / f"{model}-{digest(identity.encode())[:12]}"


def _was_begun_in(
    path: Path, wanted: Manifest, given: list[StoredReply], benchmarks: Collection[Benchmark]
) -> bool:
    """Whether the folder holds replies of this same command."""
    try:
        if not (has_replies(path) and continues(manifest_for(path, benchmarks), wanted)):
            return False
        run = read_run(path)
    except InputError:  # it is no run folder, or is damaged
        return False
    return _slice(run.manifest, _given_to(run)) == _slice(wanted, given)


def _given_to(run: Run) -> list[StoredReply]:
    """The replies that a run took from a file, and not from another of its own tasks."""
    replies = run.replies.values()
    own = {(reply.task_id, reply.sample, reply.text) for reply in replies if not reply.imported}
    return [reply for reply in replies if (reply.task_id, reply.sample, reply.text) not in own]


def _slice(manifest: Manifest, given: list[StoredReply]) -> list[object]:
    """What sets a command's folder apart from others with the same model and settings.

    Slices are run side by side, and a folder takes one writer, so each start has its own.
    """
    settings = manifest.settings
    tasks: list[object] = [*sorted(manifest.tasks)]
    if HARNESS_ALL in settings["tasks"]:  # which are ready may change from one try to the next
        tasks = [HARNESS_ALL, settings["max_new_tokens"], settings["descriptions"]]
    answers = sorted((reply.key, reply.text) for reply in given)
    return [tasks, settings["limit_start"], answers]
