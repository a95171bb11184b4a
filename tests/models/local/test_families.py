"""Today's kinds of checkpoint, each as a tiny random model. They run on a GPU if there is one."""

import base64
import json

import pytest

from redraft.models.local.checkpoint import open_checkpoint
from redraft.models.settings import ModelSettings
from redraft.records import Request
from tests.models import tiny
from tests.models.local.test_hf_batching import (
    GPUS,
    assert_plain,
    drain,
    mixed_requests,
    open_batch,
)
from tests.models.tiny import ask, chat, torch

# isort: split
from redraft.models.hf.loading import find_gpus, load_model

pytestmark = pytest.mark.model

QWEN_VISION = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
QWEN_VISION |= {"out_hidden_size": 128, "num_position_embeddings": 4}
M_ROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [6, 5, 5]}
LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2}
LINEAR |= {"linear_num_value_heads": 2, "layer_types": ["linear_attention", "full_attention"]}
PIXTRAL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8}
MULTIMODAL = {
    "mistral3": (PIXTRAL | {"num_attention_heads": 2}, {"sliding_window": None}),
    "qwen3_vl": (QWEN_VISION | {"deepstack_visual_indexes": [0]}, {"rope_parameters": M_ROPE}),
    "qwen3_5": (QWEN_VISION, LINEAR),
}
EXPERTS = {"num_local_experts": 2, "num_experts_per_tok": 1}
# As gpt-oss's own template, this refuses channels in an earlier answer.
HARMONY = (
    "{% for m in messages %}{% if '<|channel|>' in m.content %}{{ raise_exception('tags') }}"
    "{% endif %}<|start|>{{ m.role }}{% if m.role == 'assistant' %}<|channel|>final{% endif %}"
    "<|message|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant>{% endif %}"
)
ASKS = "{{ messages[-1].content }}>"


def save(folder, kind):
    if kind == "gpt_oss":
        return tiny.save(folder, kind, **EXPERTS)
    vision, text = MULTIMODAL[kind]
    return tiny.save_multimodal(folder, kind, vision, **text)


@pytest.mark.parametrize("kind", [*MULTIMODAL, "gpt_oss"])
def test_a_batch_gives_the_text_of_transformers(tmp_path, kind):
    model, requests = save(tmp_path, kind), mixed_requests(6)
    batch, codec = open_batch(tmp_path, batch_size=4)
    assert_plain(drain(batch, codec, requests), model, codec, requests)


@pytest.mark.parametrize("kind", ["qwen3_5", "gpt_oss"])
def test_auto_finds_a_precision_that_the_top_of_the_config_does_not_state(tmp_path, kind):
    save(tmp_path, kind).to(torch.bfloat16).save_pretrained(tmp_path)

    def as_published(config):
        del config["dtype"]
        config.get("text_config", {})["dtype"] = "bfloat16"

    tiny.edit_json(tmp_path / "config.json", as_published)
    settings = ModelSettings(model=str(tmp_path))
    checkpoint = open_checkpoint(settings, widen=False)
    model = load_model(checkpoint, settings, GPUS)
    assert (checkpoint.info.identity["dtype"], model.dtype) == ("bfloat16", torch.bfloat16)
    [reply] = ask(tmp_path, [Request(prompt="def", max_new_tokens=4)])
    assert reply.usage.completion_tokens


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        (["[THINK]"], ["[/THINK]"]),
        (["<|channel>", "thought\n"], ["<channel|>"]),
        (["<seed:think>"], ["</seed:think>"]),
    ],
)
def test_thoughts_are_separated_and_counted(tmp_path, opening, closing):
    tiny.save_scripted(tmp_path, ">", *opening, "a", "b", *closing, "x", "</s>", template=ASKS)
    [reply] = ask(tmp_path, [Request(prompt=chat("Q"), max_new_tokens=20)])
    assert (reply.reasoning, reply.text, reply.finish) == ("ab", "x", "stop")
    assert 2 <= reply.usage.reasoning_tokens < reply.usage.completion_tokens


def test_harmony_goes_on_past_the_end_of_its_thoughts_and_into_a_second_round(tmp_path):
    analysis, final = "<|channel|>analysis<|message|>", "<|start|>assistant<|channel|>final"
    pieces = (">", analysis, "a", "<|end|>", final, "<|message|>", "x", "</s>")
    tiny.save_scripted(tmp_path, *pieces, template=HARMONY)
    histories = [chat("Q"), chat("Q", "x", "No"), chat("Q", "".join(pieces[1:-1]), "No")]
    replies = ask(tmp_path, [Request(prompt=one, max_new_tokens=20) for one in histories])
    assert {(reply.reasoning, reply.text) for reply in replies} == {("a", "x")}


def test_a_format_that_the_checkpoint_declares_is_read_by_transformers_parser(tmp_path):
    fields = {
        "thinking": {"open": "<ponder>", "close": "</ponder>", "content": "text"},
        "content": {"close": "</s>", "content": "text"},
    }
    declared = {"defaults": {"role": "assistant"}, "start_anchor": "Q>", "fields": fields}
    pieces = (">", "<ponder>", "a", "</ponder>", "\n", "    x", "</s>")
    tiny.save_scripted(tmp_path, *pieces, template=ASKS, response_template=declared)
    whole, cut = ask(tmp_path, [Request(prompt=chat("Q"), max_new_tokens=n) for n in (20, 2)])
    assert [(one.reasoning, one.text) for one in (whole, cut)] == [("a", "    x"), ("a", "")]


def save_with_tekken(folder):
    """Mistral's own tokenizer file, and a template that is kept for the processor."""
    special = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]", "<pad>", "[THINK]", "[/THINK]"]
    special += ["[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CALLS]", "[ARGS]", "[CALL_ID]"]
    size = 256 + len(special)
    tiny.transformers.AutoModelForCausalLM.from_config(
        tiny.transformers.MistralConfig(vocab_size=size, **tiny.SHAPE)
    ).save_pretrained(folder)
    config = {"pattern": r"\s+|\S+", "num_vocab_tokens": 256, "default_vocab_size": size}
    tekken = {
        "config": config | {"default_num_special_tokens": len(special), "version": "v7"},
        "vocab": [
            {"rank": n, "token_bytes": base64.b64encode(bytes([n])).decode(), "token_str": None}
            for n in range(256)
        ],
        "special_tokens": [
            {"rank": n, "token_str": text, "is_control": True} for n, text in enumerate(special)
        ],
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))
    template = "<s>{% for m in messages %}[INST]{{ m.content }}[/INST]{% endfor %}"
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": template}))


def test_mistrals_tokenizer_behaves_as_others_do(tmp_path):
    save_with_tekken(tmp_path)
    checkpoint = tiny.checkpoint(tmp_path)
    prompt = checkpoint.codec.encode(Request(prompt=chat("a"), max_new_tokens=9))
    a, b = (13 + byte for byte in b"ab")
    assert (checkpoint.info.mode, prompt.ids) == ("chat", [1, 3, a, 4])
    reply = checkpoint.codec.reply(prompt, [6, a, 7, b, 2])
    assert (reply.reasoning, reply.text, reply.finish) == ("a", "b", "stop")


def test_the_most_that_fits_starts_from_the_models_own_limit(tmp_path):
    tiny.save(tmp_path)
    assert tiny.checkpoint(tmp_path, max_model_len=-1).codec.limit == 2048


def test_apples_gpu_is_taken_unless_it_is_hidden_or_cannot_serve(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert find_gpus(ModelSettings()) == [["mps"]]
    assert find_gpus(ModelSettings(data_parallel=2)) == [[], []]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert find_gpus(ModelSettings()) == [[]]
