"""Compares the `hf` back end's packed batches with transformers' own ways to batch.

Each way answers the same 16 prompts greedily, with the same weights, on one CPU thread. Prompts and
replies are of mixed lengths. The time is CPU time, so a busy machine changes it little.
"""

import argparse
import inspect
import random
import textwrap
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from transformers import ContinuousBatchingConfig, GenerationConfig

from bench.measure import print_heading, print_row
from redraft.models.choose import DEMONSTRATION_MODEL
from redraft.models.hf.batch import Batch, BatchRow
from redraft.models.hf.loading import load_model, make_batch
from redraft.models.hf.packed import PackedBatch
from redraft.models.hf.padded import PaddedBatch
from redraft.models.local.checkpoint import open_checkpoint
from redraft.models.local.codec import Codec, Prompt
from redraft.models.settings import ModelSettings
from redraft.records import Message, Request

PROMPTS = 16
PROMPT_CHARACTERS = (50, 900)
REPLY_TOKENS = (16, 80)
Replies = list[list[int]]  # the tokens of each


def make_prompts(codec: Codec) -> list[Prompt]:
    """Questions about pieces of a module of the standard library."""
    source = inspect.getsource(textwrap)
    draw = random.Random(0)
    prompts = []
    for _ in range(PROMPTS):
        length = draw.randint(*PROMPT_CHARACTERS)
        start = draw.randrange(len(source) - length)
        question = Message(role="user", content=f"Explain:\n{source[start : start + length]}")
        request = Request(prompt=(question,), max_new_tokens=draw.randint(*REPLY_TOKENS))
        prompts.append(codec.encode(request))
    return prompts


def padded_generate(model: Any, prompts: list[Prompt]) -> Replies:
    width = max(len(prompt.ids) for prompt in prompts)
    ids = [[0] * (width - len(prompt.ids)) + prompt.ids for prompt in prompts]
    mask = [[0] * (width - len(prompt.ids)) + [1] * len(prompt.ids) for prompt in prompts]
    output = model.generate(
        torch.tensor(ids),
        attention_mask=torch.tensor(mask),
        max_new_tokens=max(prompt.budget for prompt in prompts),
    )
    rows = output[:, width:].tolist()
    return [row[: prompt.budget] for row, prompt in zip(rows, prompts, strict=True)]


def continuous_batching(model: Any, prompts: list[Prompt]) -> Replies:
    with model.continuous_batching_context_manager(
        generation_config=GenerationConfig(do_sample=False, eos_token_id=-1),
        continuous_batching_config=ContinuousBatchingConfig(num_blocks=64, max_batch_tokens=256),
        warmup=False,
    ) as manager:
        names = [manager.add_request(one.ids, max_new_tokens=one.budget) for one in prompts]
        replies = {}
        while len(replies) < len(names):
            if result := manager.get_result(timeout=1):
                replies[result.request_id] = result.generated_tokens
            elif not manager.is_running():
                raise SystemExit("transformers' continuous batching stopped")
    return [replies[name] for name in names]


@torch.inference_mode()
def drain(batch: Batch, codec: Codec, prompts: list[Prompt]) -> Replies:
    rows = [BatchRow(prompt, codec) for prompt in prompts]
    for row in rows:
        batch.add(row)
    while batch.rows:
        batch.step(lambda: 0)
    return [row.new_ids for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEMONSTRATION_MODEL, help="a causal chat model")
    settings = ModelSettings(model=parser.parse_args().model, batch_size=PROMPTS)
    torch.set_num_threads(1)
    checkpoint = open_checkpoint(settings, widen=True)
    codec = checkpoint.codec
    codec.end_ids = frozenset()  # so that every reply runs to its limit
    prompts = make_prompts(codec)
    lengths = [len(prompt.ids) for prompt in prompts]
    tokens = sum(prompt.budget for prompt in prompts)
    print(f"Prompts of {min(lengths)} to {max(lengths)} tokens; {tokens} tokens to write.\n")

    model = load_model(checkpoint, settings, [])
    usual_attention = model.config._attn_implementation
    with torch.inference_mode():
        # It also clears the model's sampling defaults and end tokens, for `generate`.
        padded = PaddedBatch(model, PROMPTS, codec)
        packed = make_batch(model, checkpoint, settings)
    if not isinstance(packed, PackedBatch):
        raise SystemExit("this model's attention cannot be packed")
    ways: dict[str, Callable[[list[Prompt]], Replies]] = {
        "packed batches": partial(drain, packed, codec),
        "`generate`, padded": partial(padded_generate, model),
        "transformers' continuous batching": partial(continuous_batching, model),
        "`generate`, regrouped as rows end": partial(drain, padded, codec),
    }

    print_heading("way", "CPU seconds", "beside packed", "replies as packed")
    results = []
    for name, answer in ways.items():
        began = time.process_time()
        replies = answer(prompts)
        seconds = time.process_time() - began
        model.set_attn_implementation(usual_attention)
        results.append((seconds, replies))
        packed_seconds, packed_replies = results[0]
        same = sum(one == other for one, other in zip(replies, packed_replies, strict=True))
        print_row(name, f"{seconds:.1f}", f"{seconds / packed_seconds:.2f}", f"{same} of {PROMPTS}")


if __name__ == "__main__":
    main()
