"""Attention for many rows packed, without padding, into one sequence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

NAME = "redraft_packed"
_GROWTH = 256  # tokens
_UNSERVED = ("softcap", "s_aux", "position_bias")


class Span(NamedTuple):
    """The positions of one row that a step computes."""

    slot: int
    start: int
    end: int


class SlotCache:
    """Keys and values of the rows in a batch, written in place."""

    def __init__(self, slots: int, *, decode_together: bool) -> None:
        self.slots = slots
        # One masked call for all rows suits a GPU, which is bound by the number of calls.
        # A CPU is bound by the keys that it reads, and does better with a call for each row.
        self.decode_together = decode_together
        self.lengths = [0] * slots  # positions that each slot holds
        # Keys, then values, for each layer in turn: [slot, head, position, feature].
        self.tensors: list[torch.Tensor] = []

    def reserve(self, index: int, like: torch.Tensor, length: int) -> torch.Tensor:
        """Returns tensor `index`, long enough. `like` is [head, position, feature]."""
        if index < len(self.tensors) and self.tensors[index].shape[2] >= length:
            return self.tensors[index]
        # Memory that is never touched costs a CPU nothing, but a mask cannot hide a NaN.
        allocate = like.new_zeros if self.decode_together else like.new_empty
        grown = allocate(
            self.slots, like.shape[0], length + max(_GROWTH, length // 4), like.shape[2]
        )
        if index < len(self.tensors):
            for slot, held in enumerate(self.lengths):
                grown[slot, :, :held] = self.tensors[index][slot, :, :held]
        self.tensors[index : index + 1] = [grown]
        return grown

    def read(self, slot: int) -> list[torch.Tensor]:
        return [tensor[slot, :, : self.lengths[slot]].clone() for tensor in self.tensors]

    def write(self, slot: int, states: list[torch.Tensor], length: int) -> None:
        for index, state in enumerate(states):
            self.reserve(index, state, length)[slot, :, :length] = state[:, :length]
        self.lengths[slot] = length


@dataclass
class ForwardPass:
    """One forward pass. Spans of one token come first."""

    cache: SlotCache
    spans: list[Span]
    device: torch.device
    layers_done: int = 0

    @cached_property
    def positions(self) -> torch.Tensor:
        return self._tensor([at for span in self.spans for at in range(span.start, span.end)])

    @cached_property
    def slots(self) -> torch.Tensor:
        return self._tensor([span.slot for span in self.spans for _ in range(span.start, span.end)])

    def attend(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        keys, values = (
            self._store(2 * self.layers_done + at, new[0]) for at, new in enumerate((key, value))
        )
        self.layers_done += 1
        return torch.cat(list(self._outputs(query[0].transpose(0, 1), keys, values, scale)))[None]

    def _tensor(self, numbers: list[int]) -> torch.Tensor:
        return torch.tensor(numbers, device=self.device)

    def _store(self, index: int, new: torch.Tensor) -> torch.Tensor:
        stored = self.cache.reserve(index, new, max(span.end for span in self.spans))
        stored[self.slots.to(new.device), :, self.positions.to(new.device)] = new.transpose(0, 1)
        return stored

    def _outputs(
        self, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float | None
    ) -> Iterator[torch.Tensor]:
        """Yields [token, head, feature] for the spans in order."""
        heads, at = queries.shape[1], 0
        # The query heads that share a key head act as its tokens, so no key is ever repeated.
        grouped = queries.reshape(len(queries), keys.shape[1], -1, queries.shape[2])
        if self.cache.decode_together and (at := sum(s.end - s.start == 1 for s in self.spans)):
            yield self._decode(grouped[:at], keys, values, scale).reshape(at, heads, -1)
        for slot, start, end in self.spans[at:]:
            past = keys[slot : slot + 1, :, :end], values[slot : slot + 1, :, :end]
            if end - start == 1:
                output = scaled_dot_product_attention(grouped[at : at + 1], *past, scale=scale)
                yield output.reshape(1, heads, -1)
            else:
                query = queries[None, at : at + end - start].transpose(1, 2)
                mask = query.new_ones(end - start, end, dtype=torch.bool).tril(start)
                yield scaled_dot_product_attention(
                    query, *past, attn_mask=mask, scale=scale, enable_gqa=True
                )[0].transpose(0, 1)
            at += end - start

    def _decode(
        self, grouped: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        spans = self.spans[: len(grouped)]
        height, width = max(span.slot for span in spans) + 1, max(span.end for span in spans)
        slots = self.slots[: len(spans)].to(keys.device)
        # Queries move to their slots, which is far cheaper than gathering the keys.
        query, last = grouped.new_zeros(height, *grouped.shape[1:]), slots.new_zeros(height)
        query[slots], last[slots] = grouped, self.positions[: len(spans)].to(keys.device)
        mask = torch.arange(width, device=keys.device) <= last[:, None, None, None]
        past = keys[:height, :, :width], values[:height, :, :width]
        return scaled_dot_product_attention(query, *past, attn_mask=mask, scale=scale)[slots]


def _packed_attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    packed_step: ForwardPass,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if attention_mask is not None or any(options.get(name) is not None for name in _UNSERVED):
        raise NotImplementedError("this model's attention is not plain causal attention")
    return packed_step.attend(query, key, value, scaling), None


AttentionInterface.register(NAME, _packed_attention)
