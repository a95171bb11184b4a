"""Continuous batching: rows join and leave at every token, and nothing is padded."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray

from redraft.models.hf import attention
from redraft.models.hf.attention import ForwardPass, Span
from redraft.models.hf.batch import BatchRow, advance_rows, logits_agree
from redraft.models.hf.cache import SlotCache
from redraft.models.local_files import is_out_of_memory

PROMPT_TOKENS_PER_STEP = 1024  # bounds the memory for activations


@dataclass(eq=False)
class _Entry:
    ids: NDArray[np.int64]
    prompt_length: int
    states: list[torch.Tensor]
    size: int


class PrefixCache:
    """The keys and values of finished rows, so that a later round need not compute them."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._entries: list[_Entry] = []  # oldest first

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self._entries)

    def put(self, ids: list[int], prompt_length: int, states: list[torch.Tensor]) -> None:
        size = sum(state.nbytes for state in states)
        self._entries.append(_Entry(np.array(ids), prompt_length, states, size))
        while self.size > self._max_bytes:
            del self._entries[0]

    def continues(self, ids: list[int]) -> bool:
        """Whether `ids` start with the whole prompt of an entry."""
        length, entry = self._longest(ids)
        return entry is not None and length >= entry.prompt_length

    def take(self, ids: list[int]) -> tuple[int, list[torch.Tensor]]:
        """Returns how many of `ids` are known, and states that cover at least those."""
        length, entry = self._longest(ids)
        if entry is None:
            return 0, []
        if length == len(entry.ids):  # its conversation has moved on, and will be put back longer
            self._entries.remove(entry)
        return length, entry.states

    def _longest(self, ids: list[int]) -> tuple[int, _Entry | None]:
        wanted, longest, found = np.array(ids), 0, None
        for entry in self._entries:
            length = min(len(wanted), len(entry.ids))
            differing = np.flatnonzero(wanted[:length] != entry.ids[:length])
            length = int(differing[0]) if len(differing) else length
            if length > longest:
                longest, found = length, entry
        return longest, found


class PackedBatch:
    def __init__(self, model: Any, size: int, prefixes: PrefixCache) -> None:
        self.rows: list[BatchRow] = []
        self._model = model
        self._cache = SlotCache(size, decode_together=model.device.type != "cpu")
        self._prefixes = prefixes
        self._slot: dict[BatchRow, int] = {}
        self._remembered: WeakKeyDictionary[BatchRow, bool] = WeakKeyDictionary()

    def room(self) -> int:
        return self._cache.slots - len(self.rows)

    def remembers(self, row: BatchRow) -> bool:
        # Asked of every waiting row whenever a slot is free, so it is worked out once.
        if row not in self._remembered:
            self._remembered[row] = self._prefixes.continues(row.prompt.ids)
        return self._remembered[row]

    def add(self, row: BatchRow) -> None:
        self.rows.append(row)
        self._slot[row] = min(set(range(self._cache.slots)) - set(self._slot.values()))
        # The last token is always computed, for its logits.
        row.cached_tokens, states = self._prefixes.take(row.prompt.ids[:-1])
        self._cache.place(self._slot[row], len(row.prompt.ids))
        self._cache.write(self._slot[row], states, row.cached_tokens)

    def step(self, waiting: Callable[[], int]) -> None:
        spans = self._plan()
        ids = [token for row, span in spans.items() for token in row.ids[span.start : span.end]]
        step = ForwardPass(self._cache, list(spans.values()), self._model.device)
        logits = _forward(self._model, step, ids)
        ready = {at: row for at, row in enumerate(spans) if spans[row].end == len(row.ids)}
        advance_rows(list(ready.values()), logits[list(ready)])
        for row in [row for row in self.rows if row.reply.done()]:
            self.rows.remove(row)
            slot = self._slot.pop(row)
            known = row.ids[: self._cache.lengths[slot]]
            states = self._cache.release(slot)
            if row.new_ids:
                self._prefixes.put(known, len(row.prompt.ids), states)

    def _plan(self) -> dict[BatchRow, Span]:
        """A token for each row that is decoding, and as much of the new prompts as fits."""
        spans, allowance = {}, PROMPT_TOKENS_PER_STEP
        for row in self.rows:
            start, count = self._cache.lengths[self._slot[row]], 1
            if not row.new_ids:
                count = min(len(row.prompt.ids) - start, allowance)
                allowance -= count
            if count:
                spans[row] = Span(self._slot[row], start, start + count)
        return dict(sorted(spans.items(), key=lambda item: item[1].end - item[1].start))


def _forward(model: Any, step: ForwardPass, ids: list[int]) -> torch.Tensor:
    """Returns the logits after each span."""
    ends = list(accumulate(span.end - span.start for span in step.spans))
    logits = model(
        input_ids=torch.tensor([ids], device=step.device),
        position_ids=step.positions[None],
        logits_to_keep=[end - 1 for end in ends],  # a tensor would be moved to the wrong GPU
        use_cache=False,
        packed_step=step,
    ).logits[0]
    for span in step.spans:
        step.cache.lengths[span.slot] = span.end
    return logits


def switch_to_packed_attention(model: Any, limit: int | None) -> bool:
    """Switches only if the model then gives the logits that it gave before."""
    if not _is_plain_decoder(model, limit):
        return False
    first, second = list(range(10, 16)), list(range(20, 25))
    expected = torch.cat(
        [model(torch.tensor([ids], device=model.device)).logits[:, -1] for ids in (first, second)]
    )
    original = model.config._attn_implementation
    cache = SlotCache(2, decode_together=model.device.type != "cpu")
    try:
        model.set_attn_implementation(attention.NAME)
        for spans, ids in (
            ([Span(1, 0, 2), Span(0, 0, 5)], second[:2] + first[:5]),
            ([Span(0, 5, 6), Span(1, 2, 5)], first[5:] + second[2:]),
        ):
            actual = _forward(model, ForwardPass(cache, spans, model.device), ids)
        if actual.shape == expected.shape and logits_agree(actual, expected, model.dtype):
            return True
    except Exception as error:  # an architecture can object in any way
        if is_out_of_memory(error):
            raise
    model.set_attn_implementation(original)
    return False


def _is_plain_decoder(model: Any, limit: int | None) -> bool:
    """Rules out what a short trial cannot show: whatever sets in only at some length."""
    config = model.config.get_text_config(decoder=True)
    window = getattr(config, "sliding_window", None)
    kinds = set(
        getattr(config, "layer_types", None)
        or ["sliding_attention" if window else "full_attention"]
    )
    if window and limit and window >= limit:
        kinds.discard("sliding_attention")
    return (
        model.is_backend_compatible()
        and not getattr(model.config, "is_encoder_decoder", False)
        and not getattr(model, "_is_stateful", False)
        and not getattr(config, "attn_temperature_tuning", False)
        and not getattr(config, "index_topk", None)
        and kinds <= {"full_attention"}
    )
