"""What every kind of batch shares: its rows, and the choice of their next tokens."""

import random
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Protocol

import torch

from redraft.errors import RunStopped
from redraft.models.local.codec import Codec, Prompt
from redraft.records import Reply, Request


class BatchRow:
    """One request on its way through a batch."""

    def __init__(self, prompt: Prompt, codec: Codec) -> None:
        self.prompt = prompt
        self.new_ids: list[int] = []
        self.cached_tokens = 0
        self.reply: Future[Reply] = Future()  # done once answered, failed or cancelled
        self._codec = codec
        # A stream of its own, so that a sample does not depend on its neighbours in a batch.
        self._random = random.Random(prompt.request.seed)

    @property
    def ids(self) -> list[int]:
        return self.prompt.ids + self.new_ids

    def advance(self, logits: torch.Tensor, likeliest: int) -> int:
        """Chooses the next token, and answers the request if it is the last."""
        request = self.prompt.request
        token = likeliest
        if request.temperature > 0:
            token = _sample(logits, request, self._random.random())
        self.new_ids.append(token)
        spent = len(self.new_ids) >= self.prompt.budget
        if spent or self._codec.has_ended(self.prompt, self.new_ids):
            with suppress(InvalidStateError):  # cancelled meanwhile
                self.reply.set_result(
                    self._codec.reply(self.prompt, self.new_ids, self.cached_tokens)
                )
        return token

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.reply.set_exception(error)


class Batch(Protocol):
    """The rows that one copy of the model is working on."""

    rows: list[BatchRow]

    def room(self) -> int:
        """How many more rows it can take now."""

    def remembers(self, row: BatchRow) -> bool:
        """Whether an earlier round of this row's conversation is still cached."""

    def add(self, row: BatchRow) -> None: ...

    def step(self, waiting: Callable[[], int]) -> None:
        """Advances the rows, and drops those that are done. `waiting` counts the queue."""


def advance_rows(rows: list[BatchRow], logits: torch.Tensor) -> list[int]:
    """Gives each row its next token, and returns those tokens."""
    best, likeliest = logits.max(dim=-1)
    # Decoding such logits would give garbage that counts as a wrong answer.
    if not best.isfinite().all():
        raise RunStopped("the model's logits overflowed: start again with a wider --dtype")
    return [
        row.advance(row_logits, token)
        for row, row_logits, token in zip(rows, logits, likeliest.tolist(), strict=True)
    ]


def logits_agree(actual: torch.Tensor, expected: torch.Tensor, dtype: torch.dtype) -> bool:
    """Whether two ways to compute the same logits differ by no more than rounding."""
    actual = actual.float() - actual.float().mean(-1, keepdim=True)
    expected = expected.float() - expected.float().mean(-1, keepdim=True)
    tolerance = 1e-3 if dtype == torch.float32 else 0.1
    return bool((actual - expected).norm() <= tolerance * expected.norm())


def _sample(logits: torch.Tensor, request: Request, draw: float) -> int:
    """The token that `draw`, a random number from 0 to 1, picks under the request's sampling."""
    if 0 < request.top_k < len(logits):
        logits = logits.masked_fill(logits < logits.topk(request.top_k).values[-1], -torch.inf)
    chances = ((logits.float() - logits.max()) / request.temperature).softmax(-1)
    if request.top_p < 1:
        ranked, order = chances.sort(descending=True, stable=True)
        beyond = ranked.cumsum(-1) - ranked >= request.top_p
        beyond[0] = False
        chances[order] = ranked.masked_fill(beyond, 0)
    total = chances.cumsum(-1)
    return int(torch.searchsorted(total, total[-1:] * (1 - draw)))
