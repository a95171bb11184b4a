"""Real transformers models and tokenizers, small enough to build for each test."""

import asyncio
import json
from itertools import pairwise

import pytest

from redraft.models.hf.model import HFModel
from redraft.models.local.checkpoint import open_checkpoint
from redraft.models.settings import ModelSettings
from redraft.records import Message

torch = pytest.importorskip("torch")
tokenizers = pytest.importorskip("tokenizers")
transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")

torch.set_num_threads(1)  # on a busy machine, threads spend longer waiting than these models take

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}assistant\n{% endif %}"
)
PAD, BOS, EOS = 0, 1, 2
SHAPE = {
    "hidden_size": 128,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,  # large enough that every token of a prompt sways the reply
    "tie_word_embeddings": False,
}


def make_tokenizer(template=TEMPLATE, wrap="<s> $A", words=(), **options):
    """Works as Llama 2's does: it adds BOS, and drops the first space of what it decodes."""
    pieces = ["<pad>", "<s>", "</s>", "<|end|>", "▁", "\n", *map(chr, range(33, 127))]
    pieces += [word.replace(" ", "▁") for word in words]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    core = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")
    core.decoder = tokenizers.decoders.Metaspace(prepend_scheme="first")
    core.post_processor = tokenizers.processors.TemplateProcessing(
        wrap, special_tokens=[("<s>", BOS), ("</s>", EOS)]
    )
    core.add_special_tokens(["<|end|>"])
    options = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"} | options
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, chat_template=template, padding_side="left", **options
    )


def save(folder, kind="llama", tokenizer=None, seed=0, **changes):
    """Saves a model with random weights, and returns it."""
    tokenizer = tokenizer or make_tokenizer()
    ids = {"pad_token_id": PAD, "bos_token_id": BOS, "eos_token_id": EOS}
    options = {k: v for k, v in (SHAPE | changes).items() if v is not None}
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **ids, **options)
    seq2seq = getattr(config, "is_encoder_decoder", False)
    auto = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    torch.manual_seed(seed)
    model = auto.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def save_multimodal(folder, kind, vision, **text):
    """Saves a model that also reads images, and returns it."""
    tokenizer = make_tokenizer()
    ids = {"pad_token_id": PAD, "bos_token_id": BOS, "eos_token_id": EOS}
    text = SHAPE | ids | {"vocab_size": len(tokenizer)} | text
    config = transformers.AutoConfig.for_model(
        kind, text_config=text, vision_config=vision, tie_word_embeddings=False
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def edit_json(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def save_scripted(folder, *pieces, template=None, response_template=None, **changes):
    """Saves a model whose weights make it follow each of `pieces` with the next."""
    tokenizer = make_tokenizer(template, words=pieces)
    tokenizer.response_template = response_template
    model = save(folder, tokenizer=tokenizer, **changes)
    ids = tokenizer.convert_tokens_to_ids([piece.replace(" ", "▁") for piece in pieces])
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight.fill_("norm" in name)
        model.model.embed_tokens.weight.fill_diagonal_(1)
        for token, following in pairwise(ids):
            model.lm_head.weight[following, token] = 1
    model.save_pretrained(folder)


def save_endless(folder, window):
    """Writes `abab...` for ever. A sliding window sends it down the padded path."""
    shape = {"max_position_embeddings": 10**7, "sliding_window": window}
    save_scripted(folder, "a", "b", "a", kind="mistral", **shape)


def save_adapter(folder, model, config=None):
    peft = pytest.importorskip("peft")
    config = config or peft.LoraConfig(r=4, init_lora_weights=False, task_type="CAUSAL_LM")
    adapted = peft.get_peft_model(model, config).eval()
    adapted.save_pretrained(folder)
    return adapted


def checkpoint(folder, **settings):
    return open_checkpoint(ModelSettings(model=str(folder), **settings), widen=True)


def chat(*turns):
    roles = ("user", "assistant")
    return tuple(Message(role=roles[at % 2], content=turn) for at, turn in enumerate(turns))


def plain_reply(model, codec, request):
    """What transformers' own generate() makes of one prompt, alone and unpadded."""
    prompt = codec.encode(request)
    ids = torch.tensor([prompt.ids])
    output = model.generate(
        input_ids=ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=prompt.budget,
        do_sample=False,
        eos_token_id=sorted(codec.end_ids),
    )
    return codec.reply(prompt, output[0, 1 if codec.seq2seq else len(prompt.ids) :].tolist())


def outcome(reply):
    return reply.text, reply.finish, reply.usage.completion_tokens


def using(folder, scenario, **settings):
    async def run():
        model = HFModel(ModelSettings(model=str(folder), **settings))
        try:
            return await asyncio.wait_for(scenario(model), 300)
        finally:
            await model.close()

    return asyncio.run(run())


def ask(folder, requests, **settings):
    return using(folder, lambda model: asyncio.gather(*map(model.generate, requests)), **settings)


def journal(file):
    """A run folder's replies or attempts, by problem, sample and round. None may come twice."""
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    keyed = {(line["task_id"], line["sample"], line["round"]): line for line in lines}
    assert len(keyed) == len(lines)
    return keyed
