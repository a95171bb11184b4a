"""Brings what an earlier release stored into today's form, as a run folder is opened.

No other file knows that an earlier release existed. A migration leaves today's JSON as it is.
It changes no file: only a command that writes the folder does.
"""

import os
import re
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.task import OWN_LOADER, Choices, Task
from redraft.data.places import Placed, Row
from redraft.errors import InputError
from redraft.manifest import Manifest, Run
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    Attempt,
    Cell,
    Keyed,
    Role,
    SampleKey,
    StoredReply,
    Submission,
    codes_of,
)
from redraft.registry import RESERVED
from redraft.runs.journal import fields_in, record_in
from redraft.templates import Templates

Json = dict[str, Any]
OfATask = TypeVar("OfATask", bound=Keyed)
# A line with neither of these needs no change.
_KEYS_OF_EARLIER_REPLIES = (b'"written"', b'"tool_call"')

# Earlier hashes of built-in templates, each with the hash of the text that took its place. The new
# text gives the same words for every task that the old one served, so a run goes on under it.
REWORDED_TEMPLATES = {
    "486c6430b1047ff3": "f16bd086beeb96ee",  # cell_instruction
    "5ec172afbb9f0a5e": "4822df1bf2496bab",  # hint
    "cac5a26b084d622e": "0617eeced699899b",  # retry
    "d5724030cee11a42": "db89b9ceeee3d54d",  # execution
    "30d5afc495c40798": "7d78912519b396ce",  # failure
    "048915c0e9ee8005": "7d78912519b396ce",  # failure
    "fdf2ce8ac15924dd": "7d78912519b396ce",  # failure
    "b95ebe749133b760": "db89b9ceeee3d54d",  # execution
    "628ef1d7c6b638e2": "0617eeced699899b",  # retry
    "2c61d0e49b80a1f6": "4822df1bf2496bab",  # hint
    "8816cd1408bcc7a7": "105e7c5eff2af1b5",  # hint_request
    "5bcd40582948a551": "68c536e7c2dc38e7",  # base_turn
    "00c2e569e659becc": "808902996cedec2a",  # own_edits
}
# Settings that are gone, each with what to tell a user who still names it.
REMOVED_SETTINGS = {
    "python_tool": "--python-tool has been removed: give the model an interpreter with --cells N",
}

# What release 0.1.0 read of a task file's row. All else in it had no part in the hash of the data.
_FIRST_TESTS = ("test", "visible_test", "cases", "pytest", "visible_pytest")
_CONTEST_TESTS = ("public_tests", "private_tests", "generated_tests")
_SETUP = ("test_imports", "test_setup_code")
_EDITS = ("edit", "context", "canonical_patch")
_COLUMNS_READ = {
    *("task_id", "prompt", "entry_point", "canonical_solution", "language", "replace", "files"),
    *("root", "requirements", "timeout", "groups", "input_output", "starter_code", "checker"),
    *("tolerance", "ignore_case", *_FIRST_TESTS, *_CONTEST_TESTS, *_SETUP, *_EDITS),
}
_NAMES_SOLUTION = re.compile(rb"""(?:from|import) +solution\b|["']solution(?:\.py)?["']""")


def refuse_removed_settings(names: Iterable[str], origin: str = "") -> None:
    for name in names:
        if name in REMOVED_SETTINGS:
            raise InputError(origin + REMOVED_SETTINGS[name])


class Migration:
    """Reads the files of one run folder, given the content of its run.json."""

    def __init__(self, stored_manifest: Json, wanted: Manifest | None = None) -> None:
        """`wanted` is the plan of a command that is to go on with the run."""
        self._stored = stored_manifest
        # A user's task could keep a name that a bundled task has since taken.
        self._new_names = {
            name: f"own-{name}"
            for name, plan in stored_manifest["tasks"].items()
            if name in RESERVED and (plan.get("source") or self._is_a_packages(name, wanted))
        }

    def _is_a_packages(self, task: str, wanted: Manifest | None) -> bool:
        """Only its data tells a package's task class from the bundled task of that name."""
        own = wanted.tasks.get(f"own-{task}") if wanted else None
        invocations = self._stored.get("invocations", ())
        if not (own and all(_is_first_release(one["versions"]) for one in invocations)):
            return False
        return bool(own.data_hash == self._stored["tasks"][task]["data_hash"])

    @property
    def needs_rewritten_journals(self) -> bool:
        """Whether the stored lines could not be understood beside a rewritten run.json."""
        return bool(self._new_names)

    def manifest(self, default_settings: Json, default_model_settings: Json) -> Manifest:
        """A setting that its release lacked gets the default."""
        fields = dict(self._stored)
        fields["settings"] = default_settings | fields["settings"]
        if fields.get("hint_settings"):
            fields["hint_settings"] = default_model_settings | fields["hint_settings"]
        fields["tasks"] = {self._name(task): plan for task, plan in fields["tasks"].items()}
        fields["templates"] = {
            name: REWORDED_TEMPLATES.get(digest, digest)
            for name, digest in fields.get("templates", {}).items()
        }
        if fields["settings"]["cells"][0]:
            fields.setdefault("describes_session", False)
        if fields["settings"].get("python_tool"):
            fields["cannot_resume"] = (
                "it was made with --python-tool, which has been removed. To keep its first "
                "attempts, give it as --first-attempts"
            )
        return Manifest.model_validate(fields)

    def reply(self, cells: Mapping[tuple[SampleKey, int, int], Cell], line: bytes) -> StoredReply:
        """Reads a stored reply. `cells` are the run's."""
        if any(key in line for key in _KEYS_OF_EARLIER_REPLIES):
            return self._earlier_reply(cells, fields_in(line))
        return self._renamed(record_in(line, StoredReply))

    def _earlier_reply(
        self, cells: Mapping[tuple[SampleKey, int, int], Cell], line: Json
    ) -> StoredReply:
        submission = line.get("submission")
        if submission and any("written" in cell for cell in submission["cells"]):
            # Only the text of the session's cells was kept here, and not how each had ended.
            reply = self._earlier_reply(cells, line | {"submission": submission | {"cells": []}})
            return self._with_cells(reply, cells, len(submission["cells"]))
        if line.get("tool_call"):
            # A call of --python-tool is dropped, since its code is in the reply's text too.
            # What the service wanted back belongs to that call.
            line = line | {"opaque": None}
        return self._renamed(StoredReply.model_validate(line))

    def _with_cells(
        self, reply: StoredReply, cells: Mapping[tuple[SampleKey, int, int], Cell], count: int
    ) -> StoredReply:
        """Gives a reply's submission the last so many cells that came before it."""
        assert reply.submission
        settings = self._stored["settings"]
        places = product([reply.key], range(reply.round + 1), range(settings["cells"][0]))
        session = [cells[place] for place in places if place in cells][-count:]
        seconds = settings["cell_timeout"]
        submission = reply.submission.updated(cells=codes_of(session), seconds=seconds)
        return reply.updated(submission=submission)

    def attempt(self, line: bytes) -> Attempt:
        """Reads a stored attempt. Release 0.1.0 did not record the version of its rules."""
        attempt = self._renamed(record_in(line, Attempt))
        has_version = "rules_version" in attempt.model_fields_set
        return attempt if has_version else attempt.updated(rules_version=1)

    def cell(self, line: bytes) -> Cell:
        return self._renamed(record_in(line, Cell))

    def _renamed(self, record: OfATask) -> OfATask:
        return record.updated(task=self._name(record.task)) if self._new_names else record

    def _name(self, task: str) -> str:
        return self._new_names.get(task, task)


def _is_first_release(versions: Mapping[str, str]) -> bool:
    return versions.get("redraft") == "0.1.0"


def task_as_first_read(run: Run, task: Task, choices: Choices) -> Benchmark | None:
    """A task file without what release 0.1.0 passed over, if that gives the run's hash of it.

    All that the run was made from is then unchanged, whatever more is read of the file today.
    """
    plan, invocations = run.manifest.tasks.get(task.name), run.manifest.invocations
    if not (plan and task.loader == OWN_LOADER and invocations):
        return None
    if not _is_first_release(invocations[0].versions):
        return None
    # A later release has read the whole file, so what it did not find there has been added.
    if any(one.task == task.name and one.rules_version > 2 for one in run.attempts.values()):
        return None

    from redraft.taskfiles.benchmark import OwnTasks, rows_of  # most commands read no task file
    from redraft.taskfiles.columns import renamed_by

    with suppress(InputError):
        renamed = renamed_by(choices.columns)
        rows = (_as_first_read(row, renamed) for row in rows_of(task, choices))
        earlier = OwnTasks(task, replace(choices, skip_invalid=True), rows)
        if earlier.data_hash == plan.data_hash:
            return earlier
        # Rows that were skipped then may be of use now.
        is_whole = plan.of == earlier.size and plan.samples.keys() <= earlier.problems.keys()
        if plan.skipped and is_whole and earlier.hash_of(plan.samples) == plan.data_hash:
            return earlier
    return None


def _as_first_read(row: Row, renamed: Mapping[str, str]) -> Row:
    """Takes out of a row what release 0.1.0 passed over."""
    from redraft.taskfiles.columns import is_empty, spelt
    from redraft.taskfiles.shapes.literals import unpacked

    if not isinstance(row, Placed):
        return row
    row.is_from_arrow = False  # its nulls were taken as they came
    named = {spelt(theirs): ours for ours, theirs in renamed.items() if theirs}
    names = {heading: named.get(spelt(heading), spelt(heading)) for heading in row}
    ours = {
        name: row[heading]
        for heading, name in names.items()
        if not is_empty(row[heading]) and (spelt(heading) in named or name not in renamed)
    }
    read = set(_COLUMNS_READ)
    if not ours.keys().isdisjoint(_FIRST_TESTS):
        read -= {"input_output", *_CONTEST_TESTS}
    if "edit" in ours and "task_id" in ours and not renamed and _tests_name_solution(row, ours):
        read -= set(_EDITS)
    with suppress(ValueError):  # the row is then refused, as it was
        if not isinstance(unpacked(ours.get("test")), list | tuple):
            read -= set(_SETUP)
        for heading, name in names.items():
            if name not in read and spelt(heading) not in named:
                del row[heading]
            elif name in ("input_output", "cases", *_CONTEST_TESTS):
                row[heading] = _tests_as_first_read(name, unpacked(row[heading]), row[heading])
    return row


def _tests_as_first_read(column: str, tests: Any, written: Any) -> Any:
    """The inputs and outputs alone, with no word on their type and nothing beside them."""
    match tests:
        case {"input": inputs, "output": outputs}:
            return {"input": inputs, "output": outputs}
        case {"inputs": _, "outputs": _} if column == "input_output":
            kept = {key: tests[key] for key in ("inputs", "outputs", "fn_name") if key in tests}
            return written if len(kept) == len(tests) else kept
        case [*cases] if column in _CONTEST_TESTS:
            return [_tests_as_first_read(column, case, case) for case in cases]
    return None if column == "input_output" else written


def _tests_name_solution(row: Placed, ours: Mapping[str, Any]) -> bool:
    """Whether a file of the row's tests holds that name, for which its `edit` was passed over."""
    root = row.place_of("root").path.parent / os.path.expanduser(str(ours.get("root", ".")))
    values = (ours.get(column, []) for column in ("pytest", "visible_pytest"))
    patterns = [one for value in values for one in (value if isinstance(value, list) else [value])]
    with suppress(OSError, ValueError, NotImplementedError):
        for path in (path for one in patterns for path in root.glob(str(one).partition("::")[0])):
            tests = path.rglob("*.py") if path.is_dir() else [path]
            files = filter(
                Path.is_file, [*tests, root / "conftest.py", path.with_name("conftest.py")]
            )
            if any(_NAMES_SOLUTION.search(file.read_bytes()) for file in files):
                return True
    return False


def rebind_data(run: Run, benchmark: Benchmark) -> list[str]:
    """Binds a run, in memory, to today's fuller reading of its task file, if that is unchanged.

    Rows that have only been added at its end change nothing either. Gives the ids of the
    problems whose replies answer another prompt than today's.
    """
    manifest, name = run.manifest, benchmark.name
    if name not in manifest.tasks or manifest.tasks[name].data_hash == benchmark.data_hash:
        return []
    plan = manifest.tasks[name]
    if benchmark.began_as(plan.data_hash, plan.of):
        plan = plan.updated(data_hash=benchmark.data_hash, of=benchmark.size)
        run.manifest = manifest.updated(tasks=manifest.tasks | {name: plan})
        return []
    earlier = task_as_first_read(run, benchmark.task, benchmark.choices)
    if earlier is None:
        return []
    plan = plan.updated(
        data_hash=benchmark.data_hash,
        samples={id: count for id, count in plan.samples.items() if id in benchmark.problems},
        skipped=tuple(row.cause for row in benchmark.skipped),
    )
    run.manifest = manifest.updated(tasks=manifest.tasks | {name: plan})
    if manifest.model is None:  # its answers were made elsewhere
        return []
    mode, templates = manifest.model.mode, Templates(manifest.settings["templates"])
    answered = {key.task_id for key, _, _ in run.replies if key.task == name}
    return [
        id
        for id in benchmark.problems
        if id in answered
        and earlier.prompt(earlier.problems[id], mode, templates)
        != benchmark.prompt(benchmark.problems[id], mode, templates)
    ]


def reopen_answers(
    run: Run, tasks: Container[str], lacks_answer: Callable[[SampleKey, Submission], bool]
) -> list[StoredReply]:
    """Turns final replies without their code into steps, in memory, so that it is asked for.

    Release 0.1.0 took a cell for it. One that failed stays, since later rounds may rest on it.
    Gives the replies as they were.
    """
    invocations = run.manifest.invocations
    if not (invocations and _is_first_release(invocations[0].versions)):
        return []
    reopened = []
    for (key, round, role), reply in list(run.replies.items()):
        if role != ANSWER or key.task not in tasks or not reply.submission:
            continue
        attempt = run.attempts.get((key, round))
        if attempt and not (attempt.passed and attempt.rules_version <= 2):
            continue
        before = run.replies.get((key, round, Role.cell(reply.step - 1))) if reply.step else None
        was_asked = bool(before and before.lacked_answer)
        if was_asked or reply.finish != "stop" or (key, round + 1, ANSWER) in run.replies:
            continue
        if key.task_id in run.manifest.tasks[key.task].samples and lacks_answer(
            key, reply.submission
        ):
            reopened.append(run.replies.pop((key, round, role)))
            step = reply.updated(role=Role.cell(reply.step), lacked_answer=True, submission=None)
            run.replies[key, round, step.role] = step
    return reopened


def restore_prompts(run: Run, word_again: Callable[[SampleKey], str | None]) -> None:
    """Gives a first prompt to each sample that wrote its own description, in memory.

    Release 0.1.0 kept only the first sample's. The others are worded again, if that gives the first
    one's exactly.
    """
    if run.manifest.settings["first_attempts"]:
        return
    for key in [key for key, _, role in run.replies if role == DESCRIPTION]:
        reply = run.replies.get((key, 0, ANSWER))
        first = run.replies.get((key._replace(sample=0), 0, ANSWER))
        if not (reply and reply.prompt is None and first and first.prompt):
            continue
        if word_again(first.key) == first.prompt:
            run.replies[key, 0, ANSWER] = reply.updated(prompt=word_again(key))
