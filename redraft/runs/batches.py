"""A run's side of its batches: their record in its folder, and cancelling them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from redraft.agent.activity import Activity
from redraft.agent.client import StopSignal
from redraft.errors import InputError, RedraftError, RunStopped
from redraft.manifest import Run
from redraft.models.batches import SentBatch
from redraft.models.openai.model import OpenAIModel
from redraft.runs.arms import hint_model, split_into_arms
from redraft.runs.folder import BATCHES, ORPHANS, open_manifest
from redraft.runs.journal import read_journal
from redraft.runs.progress import ProgressDisplay, tell
from redraft.runs.resuming import changes_of_plan
from redraft.runs.settings import Settings
from redraft.runs.writer import RunFolder


@dataclass(frozen=True)
class ArmBatches:
    """One arm, as the batches of its models see it. Arms share round 0, and so its batches."""

    folder: RunFolder
    arms: Mapping[Path, Run]  # every arm of its ablation
    activity: Activity
    stop_signal: StopSignal
    progress: ProgressDisplay

    def where(self, batch: SentBatch) -> str:
        for path in self.arms:
            if any(one.file_id == batch.file_id and one.lines for one in read_batches(path)):
                return str(path / BATCHES)
        return str(self.folder.path / BATCHES)

    def sent_batches(self) -> list[SentBatch]:
        own_last = sorted(self.arms, key=lambda path: path == self.folder.path)
        return [batch for path in own_last for batch in read_batches(path)]

    def used_lines(self) -> set[str]:
        used: list[str | None] = []
        for path, run in self.arms.items():
            used += [reply.batch_line for reply in run.replies.values()]
            used += [reply.batch_line for reply in run.discarded]
            used += [orphan.get("batch_line") for orphan in read_journal(path / ORPHANS, dict)]
        return set(filter(None, used))

    def note_changed_settings(self) -> None:
        """Tells of batches that the command may abandon. Call it before the folder's `begin`."""
        path, wanted = self.folder.path, self.folder.run.manifest
        if not (batches := read_batches(path)):
            return
        stored, _ = open_manifest(path, wanted)
        if not (changes := changes_of_plan(stored, wanted)):
            return
        used = self.used_lines()
        for batch in batches:
            if used.isdisjoint(line.id for line in batch.lines):
                tell(
                    f"Warning: {batch.id or 'a batch'} was sent to {batch.address} under other "
                    f"settings ({changes[0]}). It is billed even where its replies no longer fit. "
                    "If it is still running, the earlier command with --cancel-batches cancels "
                    f"it, and any other batch of {path}."
                )

    def record(self, batch: SentBatch) -> None:
        self.folder.add_batch(batch)

    async def until_all_wait(self) -> None:
        await self.activity.until_idle()
        if cause := self.stop_signal.cause:
            raise RunStopped(str(cause))

    def show(self, model: str, state: str | None) -> None:
        self.progress.batch(model, state)


def read_batches(path: Path) -> list[SentBatch]:
    """The batches that a run has sent, oldest first, each with its id if that is known."""
    batches: dict[str, SentBatch] = {}
    for batch in read_journal(path / BATCHES, SentBatch.model_validate):
        first = batches.get(batch.file_id, batch)
        batches[batch.file_id] = first.updated(id=batch.id)
    return list(batches.values())


async def cancel_batches(settings: Settings) -> list[str]:
    """Cancels the running batches of a command's folders, and gives their ids."""
    arms = [arm for group in split_into_arms(settings) for arm in group.arms]
    recorded = [(arm, read_batches(arm.run.out)) for arm in arms if arm.run.out]
    if not any(batches for _, batches in recorded):
        raise InputError(f"{arms[0].run.out} has sent no batch; give the command that sent it")
    cancelled: list[str] = []
    faults: list[RedraftError] = []
    for arm, batches in recorded:
        for batch in batches:
            try:
                if id := await _cancel(batch, arm):
                    cancelled.append(id)
            except RedraftError as fault:  # it must not leave the other batches running
                faults.append(fault)
    if faults:
        if cancelled:
            tell(f"Cancelled {', '.join(cancelled)}, but another batch could not be checked.")
        raise faults[-1]
    return cancelled


async def _cancel(batch: SentBatch, arm: Settings) -> str | None:
    model = _sender_of(batch, arm)
    try:
        return await model.cancel(batch)
    finally:
        await model.close()


def _sender_of(batch: SentBatch, arm: Settings) -> OpenAIModel:
    """Whichever of an arm's models sent the batch."""
    for settings in (arm.model, hint_model(arm)):
        if settings.backend == "openai" and settings.model == batch.model:
            model = OpenAIModel(settings)
            if model.address == batch.address:
                return model
    raise InputError(
        f"{arm.run.out} sent a batch to {batch.model} at {batch.address}, which this command does "
        "not name"
    )
