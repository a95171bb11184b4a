"""A model that is being trained is evaluated as `hf` would, and handed back unchanged."""

import copy

import pytest

import redraft as api
from redraft.models.hf.packed import PackedBatch
from tests.models import tiny
from tests.models.tiny import torch

pytestmark = pytest.mark.model

OPTIONS = {"limit": 3, "max_new_tokens": 6, "generation_only": True}


def replies(result):
    return {k: line["text"] for k, line in tiny.journal(result.path / "replies.jsonl").items()}


def state_of(model):
    modules = [
        (m.training, sorted(vars(m)), len(m._forward_pre_hooks), vars(m).get("forward"))
        for m in model.modules()
    ]
    configs = (vars(model.config), model.generation_config.to_dict())
    return modules, copy.deepcopy(configs), torch.get_rng_state().tolist(), torch.get_num_threads()


@pytest.mark.parametrize("shape", [{}, {"kind": "mistral", "sliding_window": 8}], ids=str)
def test_it_answers_as_its_checkpoint_does_and_is_left_as_it_was(redraft, shape):
    model = tiny.save("saved", attention_dropout=0.5, **shape).train()
    model.model.layers[0].eval()
    model.generation_config.repetition_penalty = 2.0
    before = state_of(model)
    live = api.run("starter", model=model, tokenizer=tiny.make_tokenizer(), **OPTIONS)
    assert state_of(model) == before
    assert replies(live) == replies(api.run("starter", model="saved", **OPTIONS))
    ids = torch.tensor([[5, 6, 7]])
    model(ids, labels=ids).loss.backward()
    assert all(weight.grad is not None for weight in model.parameters())


def test_an_adapter_under_a_trainers_autocast_is_batched_and_asked_each_time(redraft, monkeypatch):
    from accelerate import Accelerator
    from accelerate.state import AcceleratorState

    sizes, step = [], PackedBatch.step
    monkeypatch.setattr(PackedBatch, "step", lambda b, w: (sizes.append(len(b.rows)), step(b, w)))
    model = tiny.save_adapter("adapter", tiny.save("saved"))
    AcceleratorState._reset_state(reset_partial_state=True)  # another test's trainer leaves one
    model = Accelerator(mixed_precision="bf16", cpu=True).prepare(model)
    AcceleratorState._reset_state(reset_partial_state=True)
    before, options = state_of(model), OPTIONS | {"tokenizer": tiny.make_tokenizer()}
    first = api.run("starter", model=model, **options | {"max_new_tokens": 20})
    assert state_of(model) == before and max(sizes) > 1
    with model.disable_adapter():
        second = api.run("starter", model=model, **options | {"max_new_tokens": 20})
    assert first.path != second.path and replies(first) != replies(second)


def test_it_is_handed_back_when_it_fails(redraft):
    model = tiny.save("saved").train()
    model.lm_head.register_forward_hook(lambda *_: 1 / 0)
    before = state_of(model)
    with pytest.raises(api.RunStopped, match="division by zero"):
        api.run("starter", model=model, tokenizer=tiny.make_tokenizer(), **OPTIONS)
    assert state_of(model) == before


def test_what_is_refused(redraft):
    model, options = tiny.save("saved"), OPTIONS | {"tokenizer": tiny.make_tokenizer()}
    with pytest.raises(api.InputError, match="needs its tokenizer"):
        api.run("starter", model=model, **OPTIONS)
    loading = {"revision": "v2", "adapter": "other", "dtype": "float16", "quantization": "8bit"}
    loading |= {"tensor_parallel": 2, "data_parallel": 2}
    for name, value in loading.items():
        with pytest.raises(api.InputError, match="has no effect on the python back end"):
            api.run("starter", model=model, **{name: value}, **options)
    model.lm_head.weight.ds_id = 0
    with pytest.raises(api.InputError, match="sharded"):
        api.run("starter", model=model, **options)


def test_cudnns_attention_is_off_for_the_run_alone(redraft):
    model, seen = tiny.save("saved"), set()
    is_on = torch.backends.cuda.cudnn_sdp_enabled
    model.model.layers[0].register_forward_hook(lambda *_: seen.add(is_on()))
    api.run("starter", model=model, tokenizer=tiny.make_tokenizer(), **OPTIONS)
    assert seen == {False}
    assert is_on()
