"""Brings what an earlier release stored into today's form, as a run folder is opened.

No other file knows that an earlier release existed. A migration leaves today's JSON as it is.
It changes no file: only a command that writes the folder does.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, TypeVar

from redraft.errors import InputError
from redraft.manifest import Manifest, Run
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    Attempt,
    Cell,
    Keyed,
    SampleKey,
    StoredReply,
    codes_of,
)
from redraft.registry import RESERVED
from redraft.runs.journal import fields_in, record_in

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
}
# Settings that are gone, each with what to tell a user who still names it.
REMOVED_SETTINGS = {
    "python_tool": "--python-tool has been removed: give the model an interpreter with --cells N",
}


def refuse_removed_settings(names: Iterable[str], origin: str = "") -> None:
    for name in names:
        if name in REMOVED_SETTINGS:
            raise InputError(origin + REMOVED_SETTINGS[name])


class Migration:
    """Reads the files of one run folder, given the content of its run.json."""

    def __init__(self, stored_manifest: Json) -> None:
        self._stored = stored_manifest
        # A user's task could keep a name that a bundled task has since taken.
        self._new_names = {
            name: f"own-{name}"
            for name, plan in stored_manifest["tasks"].items()
            if plan.get("source") and name in RESERVED
        }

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
