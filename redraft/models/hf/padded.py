"""Padded batches through transformers' own `generate`, which serves every architecture."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import GenerationConfig

from redraft.models.hf.batch import BatchRow, advance_rows, logits_agree
from redraft.models.local.codec import Codec

_STRUCTURAL_IDS = ("bos_token_id", "decoder_start_token_id", "forced_bos_token_id")


class PaddedBatch:
    """A `Batch` whose rows are padded to one length. A row is answered as soon as it ends.

    Forming a new batch means reading every prompt again, so that waits until half of the rows have
    ended, or their number could double.
    """

    def __init__(self, model: Any, size: int, codec: Codec) -> None:
        self.rows: list[BatchRow] = []
        self._model = model
        self._codec = codec
        self._pad = codec.tokenizer.pad_token_id or 0
        self._start: list[int] = []  # what a seq2seq decoder is first given
        # generate() falls back on the model's own penalties and beams, so they must go.
        kept = {name: getattr(model.generation_config, name, None) for name in _STRUCTURAL_IDS}
        plain = GenerationConfig(pad_token_id=self._pad, use_cache=True, **kept)
        base = model.get_base_model() if hasattr(model, "get_base_model") else model
        model.generation_config = base.generation_config = plain
        self._size = size if size == 1 or self._ignores_padding() else 1

    def room(self) -> int:
        # A seq2seq decoder takes no padding, so its rows must all have started together.
        if self._codec.seq2seq and any(row.new_ids for row in self.rows):
            return 0
        return self._size - len(self.rows)

    def remembers(self, row: BatchRow) -> bool:
        return False

    def add(self, row: BatchRow) -> None:
        self.rows.append(row)

    def step(self, waiting: Callable[[], int]) -> None:
        rows = self.rows
        steps = max(row.prompt.budget - len(row.new_ids) for row in rows)
        if self._codec.seq2seq:
            inputs = self._inputs([row.prompt.ids for row in rows])
            if rows[0].new_ids:
                begun = [self._start + row.new_ids for row in rows]
                inputs["decoder_input_ids"] = torch.tensor(begun, device=self._model.device)
        else:
            inputs = self._inputs([row.ids for row in rows])
            if self._codec.limit:  # a row that has ended still moves on through the positions
                steps = min(steps, self._codec.limit - inputs["input_ids"].shape[1])

        def choose(ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            """Advances the rows, and gives logits that make `generate` pick the same tokens."""
            if self._codec.seq2seq and not self._start:
                self._start = ids[0].tolist()
            live = [at for at, row in enumerate(rows) if not row.reply.done()]
            chosen = torch.zeros_like(logits)
            tokens = advance_rows([rows[at] for at in live], logits[live])
            chosen[live, tokens] = 1
            return chosen

        def regroup(ids: torch.Tensor, logits: Any, **_: Any) -> torch.Tensor:
            """Stops `generate` once a new batch is worth its cost."""
            live = sum(not row.reply.done() for row in rows)
            joining = 0 if self._codec.seq2seq else min(waiting(), self._size - live)
            worthwhile = 2 * live <= len(rows) or joining >= live
            return torch.full((len(rows),), worthwhile, device=ids.device)

        self._model.generate(
            **inputs, max_new_tokens=steps, logits_processor=[choose], stopping_criteria=[regroup]
        )
        self.rows = [row for row in rows if not row.reply.done()]

    def _inputs(self, sequences: list[list[int]]) -> dict[str, torch.Tensor]:
        width = max(map(len, sequences))
        ids = torch.full((len(sequences), width), self._pad)
        mask = torch.zeros_like(ids)
        for at, sequence in enumerate(sequences):
            # An encoder counts positions from the left edge; a decoder continues from the right.
            place = slice(len(sequence)) if self._codec.seq2seq else slice(-len(sequence), None)
            ids[at, place] = torch.tensor(sequence)
            mask[at, place] = 1
        device = self._model.device
        return {"input_ids": ids.to(device), "attention_mask": mask.to(device)}

    def _ignores_padding(self) -> bool:
        """Whether padding leaves the logits alone. Some recurrent models read it as text."""
        short = [10, 11, 12]
        long = list(range(20, 32))
        alone = self._first_logits([short])
        padded = self._first_logits([short, long])
        return logits_agree(padded, alone, self._model.dtype)

    def _first_logits(self, sequences: list[list[int]]) -> torch.Tensor:
        """The logits of the token after the first sequence."""
        output = self._model.generate(
            **self._inputs(sequences),
            max_new_tokens=1,
            output_logits=True,
            return_dict_in_generate=True,
        )
        return output.logits[0][0]
