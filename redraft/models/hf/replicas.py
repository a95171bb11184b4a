"""A thread for each copy of the model, all fed from one queue."""

import math
import threading
from typing import Any

import torch

from redraft.errors import RedraftError, RunStopped
from redraft.models.hf.batch import Batch, BatchRow
from redraft.models.hf.loading import APPLE_GPU, Gpus, load_model, make_batch
from redraft.models.local.checkpoint import Checkpoint
from redraft.models.local.errors import is_out_of_memory, loading, one_line
from redraft.models.settings import ModelSettings

# transformers changes torch's global defaults while it loads a model.
_LOADING = threading.Lock()
_JOIN_SECONDS = 3
_CPU_THREADS = torch.get_num_threads()


class _Halted(BaseException):
    """Unwinds a forward pass, past any handler of errors."""


class Replicas:
    """Loads the copies, and answers the rows that are submitted. One failure stops them all."""

    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings, gpus: list[Gpus]) -> None:
        self._checkpoint = checkpoint
        self._settings = settings
        self._changed = threading.Condition()
        self._waiting: list[BatchRow] = []
        self._halt: RedraftError | None = None
        self._loaded = threading.Barrier(len(gpus))
        # On recent GPUs torch prefers cuDNN's attention. That makes a plan for each new length,
        # and has corrupted batched decoding.
        self._used_cudnn = torch.backends.cuda.cudnn_sdp_enabled()
        torch.backends.cuda.enable_cudnn_sdp(False)
        self._threads = [
            threading.Thread(target=self._serve, args=(own,), name="redraft-hf", daemon=True)
            for own in gpus
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, row: BatchRow) -> None:
        with self._changed:
            if self._halt:
                row.fail(self._halt)
            else:
                self._waiting.append(row)
                self._changed.notify_all()

    def close(self, wait: float | None = _JOIN_SECONDS) -> None:
        self._stop(RunStopped("the model was closed"))
        for thread in self._threads:
            thread.join(wait)  # a download or a load cannot be interrupted
        if self._used_cudnn:
            torch.backends.cuda.enable_cudnn_sdp(True)

    def _stop(self, reason: RedraftError) -> RedraftError:
        """Fails the waiting rows, and returns the first reason that was given."""
        with self._changed:
            self._halt = self._halt or reason
            for row in self._waiting:
                row.fail(self._halt)
            self._waiting.clear()
            self._loaded.abort()
            self._changed.notify_all()
            return self._halt

    def _serve(self, gpus: Gpus) -> None:
        """The life of one replica's thread."""
        batch = None
        try:
            batch = self._load(gpus)
            self._loaded.wait()
            with torch.inference_mode():
                while True:
                    self._admit(batch)
                    batch.step(lambda: len(self._waiting))
        except (Exception, _Halted) as error:
            reason = self._stop(_explain(error))
            if batch:
                for row in batch.rows:
                    row.fail(reason)

    def _load(self, gpus: Gpus) -> Batch:
        with _LOADING, loading(self._checkpoint.weights.name):
            self._check_halt()
            model = self._model_on(gpus)
            # One pass can take many seconds on a CPU, and Ctrl-C should not wait for it.
            for layers in model.modules():
                if isinstance(layers, torch.nn.ModuleList):
                    for layer in layers:
                        layer.register_forward_pre_hook(self._check_halt)
            with torch.inference_mode():
                return make_batch(model, self._checkpoint, self._settings)

    def _model_on(self, gpus: Gpus) -> Any:
        if not gpus:
            torch.set_num_threads(max(1, _CPU_THREADS // self._settings.data_parallel))
        elif gpus != [APPLE_GPU]:
            torch.cuda.set_device(gpus[0])
        return load_model(self._checkpoint, self._settings, gpus)

    def _check_halt(self, *_: Any) -> None:
        if self._halt:
            raise _Halted

    def _admit(self, batch: Batch) -> None:
        """Fills the batch from the queue, and waits while both are empty."""
        with self._changed:
            while True:
                self._check_halt()
                if batch.room():
                    self._move_waiting_rows(batch)
                if batch.rows:
                    return
                self._changed.wait()

    def _move_waiting_rows(self, batch: Batch) -> None:
        """Gives the batch as much of its replica's share of the queue as it has room for."""
        self._waiting = [row for row in self._waiting if not row.reply.done()]
        share = math.ceil(len(self._waiting) / self._settings.data_parallel)
        # Later rounds go first, before their history drops out of the cache.
        ranked = sorted(self._waiting, key=lambda row: not batch.remembers(row))
        for row in ranked[: min(batch.room(), share)]:
            batch.add(row)
            self._waiting.remove(row)


def _explain(error: BaseException) -> RedraftError:
    if isinstance(error, RedraftError):
        return error
    if is_out_of_memory(error):
        return RunStopped("the model ran out of memory: run again with a smaller --batch-size")
    stopped = RunStopped(f"the model failed: {type(error).__name__}: {one_line(error)}")
    stopped.__cause__ = error
    return stopped
