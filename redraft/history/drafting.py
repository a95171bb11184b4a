"""Has a model write the prompts. Each reply is recorded as it arrives, and is asked for once."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from redraft.errors import InputError, RunStopped, SampleFault
from redraft.history.fixes import Fix
from redraft.history.folder import Note, TaskFolder
from redraft.history.messages import printable_text, prompt_from
from redraft.models.base import Model
from redraft.models.choose import open_model, with_defaults
from redraft.models.settings import ModelSettings
from redraft.records import Message, Reply, Request
from redraft.runs.progress import tell
from redraft.templates import render_draft

DRAFT_TOKENS = 4096
MAX_QUOTED_CHARACTERS = 20_000  # of each thing that the model is shown


async def require_chat_model(settings: ModelSettings) -> None:
    """Refuses a model that could not serve, before any time is spent on proofs."""
    model = open_model(with_defaults(settings))
    try:
        if (await model.describe()).mode != "chat":
            raise InputError(f"drafting a prompt needs a chat model, and {settings.model} is not")
    finally:
        await model.close()


async def draft_prompts(
    fixes: Sequence[Fix], folder: TaskFolder, settings: ModelSettings, max_new_tokens: int | None
) -> None:
    """Replaces each prompt that still stands as its commit's message gave it.

    Raises RunStopped if some draft is left for another command to ask for.
    """
    settings = with_defaults(settings)
    prompts = folder.prompts()
    unedited = (fix for fix in fixes if prompts.get(fix.commit.task_id) == _from_message(fix))
    model = open_model(settings)
    try:
        tokens = max_new_tokens or max(DRAFT_TOKENS, (await model.describe()).min_new_tokens)
        drafter = _Drafter(model, folder, tokens, asyncio.Semaphore(settings.concurrency or 1))
        drafts = asyncio.gather(*map(drafter.draft, unedited))
        try:
            await asyncio.shield(drafts)
        except asyncio.CancelledError:
            drafter.stop = RunStopped("interrupted")
            tell("Waiting for the drafts that were asked for. Ctrl-C again gives them up.")
            await drafts
            raise
    finally:
        await model.close()
    if fault := drafter.stop or drafter.fault:
        raise RunStopped(f"{str(fault).rstrip('.')}. The same command drafts the remaining prompts")


@dataclass
class _Drafter:
    model: Model
    folder: TaskFolder
    tokens: int
    slots: asyncio.Semaphore
    stop: Exception | None = None  # no more is asked, but replies on their way are kept
    fault: Exception | None = None

    async def draft(self, fix: Fix) -> None:
        task_id = fix.commit.task_id
        try:
            reply = self._recorded(fix) or await self._ask(fix)
            if reply is None:
                return
            if not (text := _text_of(reply)):
                advice = "; raise --max-new-tokens" if reply.finish == "length" else ""
                tell(f"{task_id} keeps its message as its prompt: no whole draft came{advice}")
            elif self.folder.replace_prompt(task_id, _from_message(fix), text):
                tell(f"{task_id} has the model's draft as its prompt")
            else:
                tell(f"{task_id} was edited, so its draft is only in {self.folder.record}")
        except SampleFault as fault:
            self.fault = fault
        except (RunStopped, InputError) as stop:
            self.stop = stop

    def _recorded(self, fix: Fix) -> Reply | None:
        """Returns the reply that was paid for, unless it was cut off and now has more room."""
        for note in reversed(self.folder.notes):
            if note.reply and note.commit == fix.commit.hash:
                has_more_room = note.reply.finish == "length" and self.tokens > note.tokens
                return None if has_more_room else note.reply
        return None

    async def _ask(self, fix: Fix) -> Reply | None:
        async with self.slots:
            if self.stop:
                return None
            message = Message(role="user", content=_question(fix))
            reply = await self.model.generate(
                Request(prompt=(message,), max_new_tokens=self.tokens)
            )
        self.folder.note(
            Note(kind="draft", commit=fix.commit.hash, reply=reply, tokens=self.tokens)
        )
        return reply


def _question(fix: Fix) -> str:
    quoted = {
        "message": "\n\n".join(one.message for one in (fix.commit, *fix.commit.merged)),
        "fix": fix.patch,
        "tests": fix.diff(fix.tests or fix.support),
    }
    cut = {
        name: text[:MAX_QUOTED_CHARACTERS].strip()
        + ("\n..." if text[MAX_QUOTED_CHARACTERS:] else "")
        for name, text in quoted.items()
    }
    return render_draft("prompt_request", **cut)


def _from_message(fix: Fix) -> str:
    return prompt_from(fix.commit, fix.added)


def _text_of(reply: Reply) -> str:
    return printable_text(reply.text) if reply.finish == "stop" else ""
