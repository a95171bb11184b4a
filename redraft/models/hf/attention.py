"""Attention for many rows packed, without padding, into one sequence."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from redraft.models.hf.cache import Block, SlotCache

NAME = "redraft_packed"
_UNSERVED = ("softcap", "s_aux", "position_bias")


class Span(NamedTuple):
    """The positions of one row that a step computes."""

    slot: int
    start: int
    end: int


class _Layout:
    """Where a pass's tokens go in one block. It is worked out once, and serves every layer."""

    def __init__(self, block: Block, spans: list[Span], device: torch.device) -> None:
        lanes = {slot: lane for lane, slot in enumerate(block.slots)}
        every = [(span.slot, at) for span in spans for at in range(span.start, span.end)]
        own = [(n, lanes[slot], at) for n, (slot, at) in enumerate(every) if slot in lanes]
        self.block = block
        self.length = max(at for _, _, at in own) + 1
        self.tokens, self.lanes, self.positions = torch.tensor(own, device=device).T.contiguous()
        # Those of one token come first.
        self.ends = [s.end for s in spans if s.slot in lanes and s.end - s.start == 1]

    def store(self, index: int, new: torch.Tensor) -> torch.Tensor:
        stored = self.block.reserve(index, new, self.length)
        tokens, lanes, at = (x.to(new.device) for x in (self.tokens, self.lanes, self.positions))
        stored[lanes, :, at] = new.transpose(0, 1)[tokens]
        return stored

    def decode(
        self, grouped: torch.Tensor, past: list[torch.Tensor], scale: float | None
    ) -> torch.Tensor:
        """One masked call for all of the block's rows that bring one token."""
        count, height, device = len(self.ends), len(self.block.slots), grouped.device
        lanes = self.lanes[:count].to(device)
        # Queries move to their lanes, which is far cheaper than gathering the keys.
        query = grouped.new_zeros(height, *grouped.shape[1:])
        query[lanes] = grouped[self.tokens[:count].to(device)]
        keys, values = (tensor[:height, :, : max(self.ends)] for tensor in past)
        mask = self._mask.to(device)
        return scaled_dot_product_attention(query, keys, values, attn_mask=mask, scale=scale)[lanes]

    @cached_property
    def _mask(self) -> torch.Tensor:
        count, last = len(self.ends), self.lanes.new_zeros(len(self.block.slots))
        last[self.lanes[:count]] = self.positions[:count]
        return torch.arange(max(self.ends), device=last.device) <= last[:, None, None, None]


class ForwardPass:
    """One forward pass. Spans of one token come first."""

    def __init__(self, cache: SlotCache, spans: list[Span], device: torch.device) -> None:
        self.cache, self.spans, self.device = cache, spans, device
        places = [at for span in spans for at in range(span.start, span.end)]
        self.positions = torch.tensor(places, device=device)
        self._blocks = [cache.place(span.slot, span.end) for span in spans]
        self._layouts = [_Layout(block, spans, device) for block in dict.fromkeys(self._blocks)]
        self._layers_done = 0

    def attend(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        index = 2 * self._layers_done
        self._layers_done += 1
        pasts = {
            layout.block: [layout.store(index, key[0]), layout.store(index + 1, value[0])]
            for layout in self._layouts
        }
        outputs = self._outputs(query[0].transpose(0, 1), key.shape[1], pasts, scale)
        return torch.cat(list(outputs))[None]

    def _outputs(
        self,
        queries: torch.Tensor,
        key_heads: int,
        pasts: dict[Block, list[torch.Tensor]],
        scale: float | None,
    ) -> Iterator[torch.Tensor]:
        """Yields [token, head, feature] for the spans in order."""
        heads, at = queries.shape[1], 0
        # The query heads that share a key head act as its tokens, so no key is ever repeated.
        grouped = queries.reshape(len(queries), key_heads, -1, queries.shape[2])
        if self.cache.decode_together and (at := sum(len(one.ends) for one in self._layouts)):
            parts = [one.decode(grouped, pasts[one.block], scale) for one in self._decoding]
            decoded = torch.cat(parts)[self._order.to(queries.device)] if parts[1:] else parts[0]
            yield decoded.reshape(at, heads, -1)
        for (slot, start, end), block in zip(self.spans[at:], self._blocks[at:], strict=True):
            lane = block.slots.index(slot)
            keys, values = (tensor[lane : lane + 1, :, :end] for tensor in pasts[block])
            if end - start == 1:
                output = scaled_dot_product_attention(
                    grouped[at : at + 1], keys, values, scale=scale
                )
                yield output.reshape(1, heads, -1)
            else:
                query = queries[None, at : at + end - start].transpose(1, 2)
                mask = query.new_ones(end - start, end, dtype=torch.bool).tril(start)
                yield scaled_dot_product_attention(
                    query, keys, values, attn_mask=mask, scale=scale, enable_gqa=True
                )[0].transpose(0, 1)
            at += end - start

    @cached_property
    def _decoding(self) -> list[_Layout]:
        return [layout for layout in self._layouts if layout.ends]

    @cached_property
    def _order(self) -> torch.Tensor:
        """Puts the blocks' outputs back in the order of the spans."""
        return torch.cat([one.tokens[: len(one.ends)] for one in self._decoding]).argsort()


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
