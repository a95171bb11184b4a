"""Brings what an earlier release stored into today's form, as a run folder is opened.

No other file knows that an earlier release existed. A migration works on the JSON as it was read,
and leaves today's JSON as it is. It changes no file: only a command that writes the folder does.
"""

from collections.abc import Callable, Iterable
from typing import Any

from redraft.errors import InputError
from redraft.manifest import Run
from redraft.records import ANSWER, DESCRIPTION, SampleKey

Json = dict[str, Any]

# Earlier hashes of built-in templates, each with the hash of the text that took its place. The new
# text gives the same words for every task that the old one served, so a run goes on under it.
REWORDED_TEMPLATES = {
    "048915c0e9ee8005": "30d5afc495c40798",  # failure
    "fdf2ce8ac15924dd": "30d5afc495c40798",  # failure
    "b95ebe749133b760": "d5724030cee11a42",  # execution
    "628ef1d7c6b638e2": "cac5a26b084d622e",  # retry
    "2c61d0e49b80a1f6": "5ec172afbb9f0a5e",  # hint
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


def migrate_manifest(stored: Json, default_settings: Json, default_model_settings: Json) -> Json:
    """The content of run.json. A setting that its release lacked gets the default."""
    manifest = dict(stored)
    manifest["settings"] = default_settings | stored["settings"]
    if stored.get("hint_settings"):
        manifest["hint_settings"] = default_model_settings | stored["hint_settings"]
    manifest["templates"] = {
        name: REWORDED_TEMPLATES.get(digest, digest)
        for name, digest in stored.get("templates", {}).items()
    }
    if manifest["settings"].get("python_tool"):
        # Its stored `tool_call`s need nothing: the code of each is in the reply's text too.
        manifest["cannot_resume"] = (
            "it was made with --python-tool, which has been removed. To keep its first attempts, "
            "give it as --first-attempts"
        )
    return manifest


def migrate_reply(stored: Json) -> Json:
    """A line of replies.jsonl."""
    if stored.get("tool_call"):
        # What a service wanted back belongs to a call of --python-tool, which is no longer sent.
        return stored | {"opaque": None}
    return stored


def migrate_attempt(stored: Json) -> Json:
    """A line of attempts.jsonl. Release 0.1.0 recorded neither the rules' version nor a seal."""
    return {"rules_version": 1, "sealed": None} | stored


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
