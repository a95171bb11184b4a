"""Continuous batching: rows join and leave at every token, and nothing is padded."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any
from weakref import WeakKeyDictionary

import torch

from redraft.models.hf import attention
from redraft.models.hf.attention import ForwardPass, Span
from redraft.models.hf.batch import BatchRow, advance_rows, logits_agree
from redraft.models.hf.cache import SlotCache
from redraft.models.hf.prefixes import PrefixCache
from redraft.models.local.errors import is_out_of_memory

PROMPT_TOKENS_PER_STEP = 1024  # bounds the memory for activations


class PackedBatch:
    """A `Batch` whose rows go through the model as one sequence. Each holds a slot of the cache."""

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
        free_slots = set(range(self._cache.slots)) - set(self._slot.values())
        slot = self._slot[row] = min(free_slots)
        # The last token is always computed, for its logits.
        row.cached_tokens, states = self._prefixes.take(row.prompt.ids[:-1])
        self._cache.place(slot, len(row.prompt.ids))
        self._cache.write(slot, states, row.cached_tokens)

    def step(self, waiting: Callable[[], int]) -> None:
        spans = self._plan()
        ids = [token for row, span in spans.items() for token in row.ids[span.start : span.end]]
        step = ForwardPass(self._cache, list(spans.values()), self._model.device)
        logits = _forward(self._model, step, ids)
        # A row whose prompt is only partly read has no next token yet.
        ready = {index: row for index, row in enumerate(spans) if spans[row].end == len(row.ids)}
        advance_rows(list(ready.values()), logits[list(ready)])
        for row in list(self.rows):
            if row.reply.done():
                self._remove(row)

    def _remove(self, row: BatchRow) -> None:
        """Frees a row's slot, and keeps what it held for a later round."""
        self.rows.remove(row)
        slot = self._slot.pop(row)
        computed_ids = row.ids[: self._cache.lengths[slot]]
        states = self._cache.release(slot)
        if row.new_ids:
            self._prefixes.put(computed_ids, len(row.prompt.ids), states)

    def _plan(self) -> dict[BatchRow, Span]:
        """A token for each row that is decoding, and as much of the new prompts as fits."""
        spans = {}
        allowance = PROMPT_TOKENS_PER_STEP
        for row in self.rows:
            slot = self._slot[row]
            start = self._cache.lengths[slot]
            if row.new_ids:
                count = 1
            else:
                count = min(len(row.prompt.ids) - start, allowance)
                allowance -= count
            if count:
                spans[row] = Span(slot, start, start + count)
        shortest_first = sorted(spans, key=lambda row: spans[row].length)
        return {row: spans[row] for row in shortest_first}


def _forward(model: Any, step: ForwardPass, ids: list[int]) -> torch.Tensor:
    """Returns the logits after each span."""
    ends = list(accumulate(span.length for span in step.spans))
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
    """Switches the model's attention, if it then gives the same logits. Says whether it did."""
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
        # In two passes, so that the second reads the cache, and holds spans of both kinds.
        starts = ForwardPass(cache, [Span(1, 0, 2), Span(0, 0, 5)], model.device)
        _forward(model, starts, second[:2] + first[:5])
        ends = ForwardPass(cache, [Span(0, 5, 6), Span(1, 2, 5)], model.device)
        actual = _forward(model, ends, first[5:] + second[2:])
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
    usual_kind = "sliding_attention" if window else "full_attention"
    kinds = set(getattr(config, "layer_types", None) or [usual_kind])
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
