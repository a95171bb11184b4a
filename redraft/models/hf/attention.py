"""Attention for many rows packed, without padding, into one sequence."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from redraft.models.hf.cache import Block, SlotCache

NAME = "redraft_packed"
_UNSUPPORTED_OPTIONS = ("softcap", "s_aux", "position_bias")


class Span(NamedTuple):
    """The positions of one row that a step computes."""

    slot: int
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


class _Layout:
    """Where a pass's tokens go in one block. It is worked out once, and serves every layer."""

    def __init__(self, block: Block, spans: list[Span], device: torch.device) -> None:
        lanes = {slot: lane for lane, slot in enumerate(block.slots)}
        places = []  # of each token in this block: its index in the pass, lane and position
        offset = 0
        for span in spans:
            if span.slot in lanes:
                for step in range(span.length):
                    places.append((offset + step, lanes[span.slot], span.start + step))
            offset += span.length
        own_spans = [span for span in spans if span.slot in lanes]
        self.block = block
        self.length = max(span.end for span in own_spans)
        self.tokens, self.lanes, self.positions = torch.tensor(places, device=device).T.contiguous()
        # The lengths of the rows that bring one token. Their tokens come first.
        self.ends = [span.end for span in own_spans if span.length == 1]

    def store(self, index: int, new: torch.Tensor) -> torch.Tensor:
        """Writes the pass's new keys or values into the block's tensor, and returns that."""
        stored = self.block.reserve(index, new, self.length)
        lanes = self.lanes.to(new.device)
        positions = self.positions.to(new.device)
        stored[lanes, :, positions] = new.transpose(0, 1)[self.tokens.to(new.device)]
        return stored

    def decode(
        self, grouped: torch.Tensor, past: list[torch.Tensor], scale: float | None
    ) -> torch.Tensor:
        """One masked call for all of the block's rows that bring one token."""
        count = len(self.ends)
        height = len(self.block.slots)
        device = grouped.device
        lanes = self.lanes[:count].to(device)
        # Queries move to their lanes, which is far cheaper than gathering the keys.
        query = grouped.new_zeros(height, *grouped.shape[1:])
        query[lanes] = grouped[self.tokens[:count].to(device)]
        keys, values = (tensor[:height, :, : max(self.ends)] for tensor in past)
        mask = self._mask.to(device)
        return scaled_dot_product_attention(query, keys, values, attn_mask=mask, scale=scale)[lanes]

    @cached_property
    def _mask(self) -> torch.Tensor:
        """Lets each lane see its own positions alone."""
        count = len(self.ends)
        last = self.lanes.new_zeros(len(self.block.slots))
        last[self.lanes[:count]] = self.positions[:count]
        return torch.arange(max(self.ends), device=last.device) <= last[:, None, None, None]


class ForwardPass:
    """One forward pass. Spans of one token come first."""

    def __init__(self, cache: SlotCache, spans: list[Span], device: torch.device) -> None:
        self.cache = cache
        self.spans = spans
        self.device = device
        places = [at for span in spans for at in range(span.start, span.end)]
        self.positions = torch.tensor(places, device=device)
        self._blocks = [cache.place(span.slot, span.end) for span in spans]
        self._layouts = [_Layout(block, spans, device) for block in dict.fromkeys(self._blocks)]
        self._layers_done = 0

    def attend(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        """Attention for the next layer, whose keys and values it adds to the cache."""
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
        heads = queries.shape[1]
        # The query heads that share a key head act as its tokens, so no key is ever repeated.
        grouped = queries.reshape(len(queries), key_heads, -1, queries.shape[2])
        together = 0  # how many spans, each of one token, are done in one call for each block
        if self.cache.decode_together and self._decoding:
            decoded = self._decode_together(grouped, pasts, scale)
            together = len(decoded)
            yield decoded.reshape(together, heads, -1)
        offset = together
        for span, block in zip(self.spans[together:], self._blocks[together:], strict=True):
            lane = block.slots.index(span.slot)
            keys, values = (tensor[lane : lane + 1, :, : span.end] for tensor in pasts[block])
            if span.length == 1:
                query = grouped[offset : offset + 1]
                output = scaled_dot_product_attention(query, keys, values, scale=scale)
                yield output.reshape(1, heads, -1)
            else:
                query = queries[None, offset : offset + span.length].transpose(1, 2)
                causal = query.new_ones(span.length, span.end, dtype=torch.bool).tril(span.start)
                output = scaled_dot_product_attention(
                    query, keys, values, attn_mask=causal, scale=scale, enable_gqa=True
                )
                yield output[0].transpose(0, 1)
            offset += span.length

    def _decode_together(
        self, grouped: torch.Tensor, pasts: dict[Block, list[torch.Tensor]], scale: float | None
    ) -> torch.Tensor:
        """The outputs of all spans of one token, in order."""
        parts = [layout.decode(grouped, pasts[layout.block], scale) for layout in self._decoding]
        if len(parts) == 1:
            return parts[0]
        return torch.cat(parts)[self._order.to(grouped.device)]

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
    """The attention function that transformers calls for each layer."""
    has_unsupported = any(options.get(name) is not None for name in _UNSUPPORTED_OPTIONS)
    if attention_mask is not None or has_unsupported:
        raise NotImplementedError("this model's attention is not plain causal attention")
    return packed_step.attend(query, key, value, scaling), None


AttentionInterface.register(NAME, _packed_attention)
