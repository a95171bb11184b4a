import asyncio
import json
import threading

import pytest

from redraft.errors import InputError, RunStopped
from redraft.models.choose import DEMONSTRATION_MODEL
from redraft.models.hf.model import HFModel
from redraft.models.settings import ModelSettings
from redraft.records import Request
from tests.models import tiny
from tests.models.tiny import ask, chat, outcome, torch, transformers

pytestmark = pytest.mark.model

REQUESTS = [Request(prompt=text, max_new_tokens=12) for text in ("def f(x):", "import", "x = 1\n")]
ENDLESS = Request(prompt="a", max_new_tokens=10**6)


def plain_outcomes(model, folder):
    codec = tiny.checkpoint(folder).codec
    return [outcome(tiny.plain_reply(model, codec, request)) for request in REQUESTS]


def outcomes(folder, **settings):
    return [outcome(reply) for reply in ask(folder, REQUESTS, **settings)]


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_generation_goes_on_through_a_stop_string_in_thoughts(tmp_path):
    pieces = ["<think>", "\ndef no", "</think>", "    return 1", "\ndef g", "():"]
    tiny.save_scripted(tmp_path, ":", *pieces)
    (reply,) = ask(tmp_path, [Request(prompt="def f():", max_new_tokens=50, stop=("\ndef",))])
    assert outcome(reply) == ("    return 1", "stop", 5)
    assert reply.reasoning == "def no"


def test_a_chat_reply_runs_through_def_to_the_end_of_its_turn(tmp_path):
    pieces = ["Here:", "\n```python", "\nimport os", "\ndef f(): pass", "\n```"]
    tiny.save_scripted(tmp_path, "\n", *pieces, "<|end|>", "junk", template=tiny.TEMPLATE)
    (reply,) = ask(tmp_path, [Request(prompt=chat("hello"), max_new_tokens=50)])
    assert outcome(reply) == ("".join(pieces), "stop", 6)


@pytest.mark.parametrize("kind", ["llama", "gpt_neo"])
def test_one_prompt_that_fills_the_limit_leaves_the_others_their_room(tmp_path, kind):
    layers = {"attention_types": [[["global", "local"], 1]], "num_layers": 2, "head_dim": None}
    tiny.save(tmp_path, kind, max_position_embeddings=32, **layers if kind == "gpt_neo" else {})
    requests = [Request(prompt="x" * length, max_new_tokens=9) for length in (3, 30, 28)]
    replies = ask(tmp_path, requests)
    assert [(r.finish, r.usage.prompt_tokens, r.usage.completion_tokens) for r in replies] == [
        ("length", 5, 9),
        ("context_overflow", 32, 0),
        ("length", 30, 2),
    ]


@pytest.mark.parametrize("window", [None, 8])
def test_the_models_generation_config_changes_nothing(tmp_path, window):
    expected = plain_outcomes(tiny.save(tmp_path, "mistral", sliding_window=window), tmp_path)
    edit(
        tmp_path / "generation_config.json",
        do_sample=True,
        temperature=5.0,
        repetition_penalty=9.0,
        no_repeat_ngram_size=1,
        num_beams=3,
        max_length=4,
        _from_model_config=False,
    )
    assert outcomes(tmp_path) == expected


@pytest.mark.parametrize("method", ["lora", "prefix", "prompt"])
def test_an_adapter_is_applied(tmp_path, method):
    peft = pytest.importorskip("peft")
    config = {
        "lora": None,
        "prefix": peft.PrefixTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4),
        "prompt": peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4),
    }[method]
    base, adapter = tmp_path / "base", tmp_path / "adapter"
    expected = plain_outcomes(tiny.save_adapter(adapter, tiny.save(base), config), base)
    assert outcomes(base, adapter=str(adapter)) == expected != outcomes(base)


def test_an_adapter_for_another_model_is_refused(tmp_path):
    tiny.save_adapter(tmp_path / "adapter", tiny.save(tmp_path / "other", num_hidden_layers=1))
    tiny.save(tmp_path / "base")
    with pytest.raises(InputError, match="lacks weights"):
        outcomes(tmp_path / "base", adapter=str(tmp_path / "adapter"))


def test_missing_weights_are_refused_rather_than_made_up(tmp_path):
    tiny.save(tmp_path)
    edit(tmp_path / "config.json", num_hidden_layers=3)
    with pytest.raises(InputError, match=r"lacks 9 weights, such as model\.layers\.2"):
        outcomes(tmp_path)


@pytest.mark.parametrize(
    "settings",
    [
        {"dtype": "bfloat16"},
        {"dtype": "float16"},
        {"quantization": "8bit"},
        {"quantization": "4bit"},
    ],
)
def test_narrow_weights_are_used_and_still_give_a_sure_reply(tmp_path, settings):
    if "quantization" in settings:
        pytest.importorskip("bitsandbytes")
    tiny.save_scripted(tmp_path, ":", " return", " 1", "</s>")
    seen = set()

    def note(module, inputs, output):
        if isinstance(module, torch.nn.Linear):
            seen.add(module.weight.dtype)

    with torch.nn.modules.module.register_module_forward_hook(note):
        (reply,) = ask(tmp_path, REQUESTS[:1], **settings)
    assert reply.text == " return 1"
    assert min(dtype.itemsize for dtype in seen) == (2 if "dtype" in settings else 1)


def test_logits_that_overflow_stop_the_run(tmp_path):
    model = tiny.save(tmp_path)
    model.lm_head.weight.data *= 1e5
    model.save_pretrained(tmp_path)
    with pytest.raises(RunStopped, match="wider --dtype"):
        outcomes(tmp_path, dtype="float16")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: torch.empty(2**60, dtype=torch.uint8), "out of memory.*--batch-size"),
        (lambda: torch.ones(2) @ torch.ones(3), "the model failed: RuntimeError"),
    ],
)
def test_a_crash_stops_every_request_and_is_never_a_reply(tmp_path, fault, message):
    tiny.save(tmp_path)

    async def scenario(model):
        await model.generate(REQUESTS[0])
        with torch.nn.modules.module.register_module_forward_hook(lambda *_: fault()):
            errors = await asyncio.gather(*map(model.generate, REQUESTS), return_exceptions=True)
        assert [type(error) for error in errors] == [RunStopped] * 3
        with pytest.raises(RunStopped, match=message):
            await model.generate(REQUESTS[0])

    tiny.using(tmp_path, scenario, batch_size=2)


@pytest.mark.parametrize("window", [None, 8])
def test_cancelling_frees_a_row_and_closing_ends_the_thread(tmp_path, window):
    tiny.save_endless(tmp_path, window)

    async def scenario(model):
        await model.generate(REQUESTS[0])
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(model.generate(ENDLESS), 0.1)
        assert (await model.generate(Request(prompt="a", max_new_tokens=2))).text == "ba"
        unfinished = [asyncio.create_task(model.generate(ENDLESS)) for _ in range(2)]
        await asyncio.sleep(0.1)
        await model.close()
        errors = await asyncio.gather(*unfinished, return_exceptions=True)
        assert [type(error) for error in errors] == [RunStopped] * 2

    tiny.using(tmp_path, scenario, batch_size=1)
    assert "redraft-hf" not in [thread.name for thread in threading.enumerate()]


def test_an_unknown_quantization_is_refused():
    with pytest.raises(InputError, match="8bit or 4bit"):
        HFModel(ModelSettings(model="any", quantization="awq"))


def test_a_hub_model_gives_what_transformers_gives():
    name, prompts = DEMONSTRATION_MODEL, [chat("Say hi."), chat("Write add(a, b) in Python.")]
    checkpoint = tiny.checkpoint(name)
    assert len(checkpoint.info.identity["weights"]) == 40
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    requests = [Request(prompt=prompt, max_new_tokens=12) for prompt in prompts]
    expected = [outcome(tiny.plain_reply(model, checkpoint.codec, r)) for r in requests]
    assert [outcome(reply) for reply in ask(name, requests)] == expected
