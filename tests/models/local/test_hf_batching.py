"""However requests are batched, each gets the reply that it would get alone."""

import asyncio
import random
import threading
from collections import Counter

import pytest

from redraft.errors import InputError
from redraft.models.settings import ModelSettings
from redraft.records import Request
from tests.models import tiny
from tests.models.tiny import ask, chat, outcome, torch

# isort: split
from redraft.models.hf import cache, packed
from redraft.models.hf.batch import BatchRow
from redraft.models.hf.loading import assign_gpus, load_model, make_batch
from redraft.models.hf.packed import PackedBatch
from redraft.models.hf.padded import PaddedBatch
from redraft.models.hf.prefixes import PrefixCache

pytestmark = pytest.mark.model

GPUS = [0] if torch.cuda.is_available() else []
PLAIN = {"head_dim": None, "num_key_value_heads": None}
SEQ2SEQ = PLAIN | {"decoder_start_token_id": tiny.PAD}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 16, "long_factor": [4.0] * 16}
ARCHITECTURES = {
    "llama": ({}, PackedBatch),
    "qwen3": ({}, PackedBatch),
    "gpt2": (PLAIN, PackedBatch),
    "gpt_neox": (PLAIN, PackedBatch),
    "mixtral": ({"num_local_experts": 4}, PackedBatch),
    "starcoder2": ({"sliding_window": 4096}, PackedBatch),
    "mistral": ({"sliding_window": 12}, PaddedBatch),
    "gemma2": ({"sliding_window": 12}, PaddedBatch),
    "phi3": ({"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 32}, PaddedBatch),
    "bloom": (PLAIN, PaddedBatch),
    "mamba": (PLAIN, PaddedBatch),
    "rwkv": (PLAIN, PaddedBatch),
    "t5": (SEQ2SEQ | {"d_ff": 64, "num_decoder_layers": 2, "initializer_factor": 3.0}, PaddedBatch),
    "bart": (
        SEQ2SEQ | {"init_std": 0.3, "decoder_layers": 2},
        PaddedBatch,
    ),
}


def mixed_requests(count, **options):
    draw = random.Random(0)
    return [
        Request(
            prompt="".join(draw.choices("abcdefg ():\n", k=draw.randint(1, 60))),
            max_new_tokens=draw.randint(2, 12),
            seed=number,
            **options,
        )
        for number in range(count)
    ]


def open_batch(folder, **options):
    """On a GPU, where there is one."""
    settings = ModelSettings(model=str(folder), **options)
    checkpoint = tiny.checkpoint(folder, **options)
    with torch.no_grad():
        batch = make_batch(load_model(checkpoint, settings, GPUS), checkpoint, settings)
    return batch, checkpoint.codec


@torch.inference_mode()
def drain(batch, codec, requests):
    rows = [BatchRow(codec.encode(request), codec) for request in requests]
    waiting = list(rows)
    while waiting or batch.rows:
        while waiting and batch.room():
            batch.add(waiting.pop(0))
        batch.step(lambda: len(waiting))
    return [row.reply.result(0) for row in rows]


def assert_plain(replies, model, codec, requests):
    expected = [outcome(tiny.plain_reply(model, codec, request)) for request in requests]
    assert [outcome(reply) for reply in replies] == expected
    assert len({text for text, *_ in expected}) > len(expected) / 2


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_greedy_text_at_batch_16_is_that_of_transformers_at_batch_1(tmp_path, kind):
    changes, path = ARCHITECTURES[kind]
    model, requests = tiny.save(tmp_path, kind, **changes), mixed_requests(18)
    model.generation_config.forced_eos_token_id = None
    batch, codec = open_batch(tmp_path, batch_size=16)
    assert type(batch) is path
    assert_plain(drain(batch, codec, requests), model, codec, requests)


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_prompts_split_over_steps_and_a_growing_cache_change_nothing(tmp_path, as_on_a_gpu):
    model, requests = tiny.save(tmp_path), mixed_requests(12)
    for at, length in (5, 400), (9, packed.PROMPT_TOKENS_PER_STEP + 300):
        requests[at] = Request(prompt="".join(map(str, range(length)))[:length], max_new_tokens=5)
    batch, codec = open_batch(tmp_path, batch_size=4)
    batch._cache.decode_together = as_on_a_gpu
    assert_plain(drain(batch, codec, requests), model, codec, requests)


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_rows_that_move_between_blocks_keep_their_text(tmp_path, monkeypatch, as_on_a_gpu):
    monkeypatch.setattr(cache, "SHORT_ROW", 4)
    monkeypatch.setattr(cache, "_GROWTH", 2)
    monkeypatch.setattr(packed, "PROMPT_TOKENS_PER_STEP", 20)
    model, requests = tiny.save(tmp_path), mixed_requests(24)
    batch, codec = open_batch(tmp_path, batch_size=7)
    batch._cache.decode_together = as_on_a_gpu
    assert_plain(drain(batch, codec, requests), model, codec, requests)
    assert batch._cache.size == 0


@torch.inference_mode()
def test_one_long_row_does_not_lengthen_the_others(tmp_path):
    tiny.save_scripted(tmp_path, "a", "b", "a", max_position_embeddings=4096)
    batch, codec = open_batch(tmp_path, batch_size=32)
    for prompt in ["a"] * 31 + ["ab" * 1500 + "a"]:
        batch.add(BatchRow(codec.encode(Request(prompt=prompt, max_new_tokens=9)), codec))
    while not batch.rows[-1].new_ids:
        batch.step(lambda: 0)
    a_token = 2 * 2 * 2 * 32 * 4  # layers, keys and values, heads, features, bytes
    assert len(batch.rows) == 32 and 3000 < batch._cache.size / a_token < 32 * 3000 / 6


@pytest.mark.parametrize("kind", ["llama", "mistral", "t5"])
def test_a_seed_gives_the_same_sample_in_any_batch(tmp_path, kind):
    # With larger weights, T5 is sure to repeat the pad token that it starts from.
    tiny.save(tmp_path, kind, **ARCHITECTURES[kind][0] | {"initializer_factor": 0.1})
    requests = [
        Request(prompt="def", max_new_tokens=6 + seed, temperature=3.0, top_p=0.95, seed=seed)
        for seed in range(10)
    ]
    alone = [reply.text for reply in ask(tmp_path, requests, batch_size=1)]
    assert [reply.text for reply in ask(tmp_path, requests[::-1], batch_size=4)] == alone[::-1]
    assert len({text[:4] for text in alone}) > 5


@pytest.mark.parametrize(
    ("temperature", "top_p", "expected"),
    [(1, 1, [1, 6, 3]), (0.5, 1, [1, 36, 9]), (1, 0.7, [0, 6, 3]), (1, 0.01, [0, 1, 0])],
)
def test_samples_follow_the_temperature_and_top_p(tmp_path, temperature, top_p, expected):
    tiny.save(tmp_path)
    codec, logits = tiny.checkpoint(tmp_path).codec, torch.tensor([0.0] * 10 + [1, 6, 3]).log()
    request = Request(prompt="a", max_new_tokens=2001, temperature=temperature, top_p=top_p)
    codec.limit = None
    row = BatchRow(codec.encode(request), codec)
    counts = Counter(row.advance(logits, 11) for _ in range(2000))
    assert {token for token, share in enumerate(expected, 10) if share} == set(counts)
    for token, share in enumerate(expected, 10):
        assert counts[token] / 2000 == pytest.approx(share / sum(expected), abs=0.03)


def test_a_later_round_starts_from_its_history_and_gets_the_same_reply(tmp_path):
    model = tiny.save(tmp_path)
    batch, codec = open_batch(tmp_path, batch_size=2)
    questions = ["one", "two two", "three three three"]
    first = drain(batch, codec, [Request(prompt=chat(q), max_new_tokens=6) for q in questions])
    requests = [
        Request(prompt=chat(question, reply.text, f"not {question}"), max_new_tokens=6)
        for question, reply in zip(questions, first, strict=True)
    ]
    second = drain(batch, codec, requests)
    assert_plain(second, model, codec, requests)
    for earlier, later in zip(first, second, strict=True):
        assert later.usage.cached_tokens > earlier.usage.prompt_tokens


def test_a_later_round_overtakes_the_queue(tmp_path):
    tiny.save(tmp_path)
    order = []

    async def scenario(model):
        async def note(name, prompt, tokens):
            await model.generate(Request(prompt=prompt, max_new_tokens=tokens))
            order.append(name)

        await note("first", "history", 2)
        with model._replicas._changed:  # all are queued before any is admitted
            fresh = [asyncio.create_task(note("fresh", f"other {n}", 2)) for n in range(4)]
            later = asyncio.create_task(note("later", "history and feedback", 2))
            while len(model._replicas._waiting) < 5:
                await asyncio.sleep(0)
        await asyncio.gather(*fresh, later)

    tiny.using(tmp_path, scenario, batch_size=1)
    assert order[:2] == ["first", "later"]


def test_the_prefix_cache_drops_its_oldest_entries_to_stay_in_bounds():
    cache = PrefixCache(max_bytes=1000)
    for number in range(5):
        cache.put([number, 7, 8], 2, [torch.zeros(100)])
    assert cache.size == 800
    assert [cache.take([number, 7, 9])[0] for number in range(5)] == [0, 0, 0, 2, 2]


@pytest.mark.parametrize("window", [None, 8])
def test_a_short_request_joins_and_leaves_while_a_long_one_goes_on(tmp_path, window):
    tiny.save_endless(tmp_path, window)

    async def scenario(model):
        long = asyncio.create_task(model.generate(Request(prompt="a", max_new_tokens=10**5)))
        for _ in range(3):
            assert (await model.generate(Request(prompt="b", max_new_tokens=2))).text == "ab"
        assert not long.done()
        long.cancel()

    tiny.using(tmp_path, scenario)


def test_two_replicas_answer_seven_requests_once_each(tmp_path, monkeypatch):
    model, requests = tiny.save(tmp_path), mixed_requests(7)
    served, add, step, both = [], PackedBatch.add, PackedBatch.step, threading.Event()

    def counting_add(batch, row):
        served.append((id(batch), row.prompt.request.seed))
        if len(dict(served)) == 2:
            both.set()
        add(batch, row)

    monkeypatch.setattr(PackedBatch, "add", counting_add)
    monkeypatch.setattr(PackedBatch, "step", lambda *given: both.wait(60) and step(*given))
    replies = ask(tmp_path, requests, data_parallel=2)
    assert sorted(number for _, number in served) == list(range(7))
    assert both.is_set()
    assert_plain(replies, model, tiny.checkpoint(tmp_path).codec, requests)


def test_each_replica_gets_gpus_of_its_own():
    settings = ModelSettings(tensor_parallel=2, data_parallel=2)
    assert assign_gpus(settings, 8) == [[0, 1], [2, 3]]
    for available in 0, 3:
        with pytest.raises(InputError, match=f"needs 4 GPUs, and {available} can be seen"):
            assign_gpus(settings, available)
