"""Loads one copy of a model, and picks the fastest kind of batch that is right for it."""

import os
import warnings
from functools import partial
from typing import Any

import psutil
import torch
import transformers
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, enable_progress_bars

from redraft.errors import InputError
from redraft.models.hf.batch import Batch
from redraft.models.hf.packed import PackedBatch, switch_to_packed_attention
from redraft.models.hf.padded import PaddedBatch
from redraft.models.hf.prefixes import PrefixCache
from redraft.models.local.checkpoint import Checkpoint
from redraft.models.local.sources import Source
from redraft.models.settings import ModelSettings
from redraft.plurals import counted

_PREFIX_SHARE = 0.2  # of the memory that is free once the weights are loaded
APPLE_GPU = "mps"
Gpus = list[int | str]  # of one replica: CUDA's numbers, or Apple's one GPU; none means the CPU


def find_gpus(settings: ModelSettings) -> list[Gpus]:
    """The GPUs of each replica, out of those that this machine has."""
    is_plain = settings.tensor_parallel * settings.data_parallel == 1 and not settings.quantization
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_plain and not is_hidden and torch.backends.mps.is_available():
        return [[APPLE_GPU]]
    return assign_gpus(settings, torch.cuda.device_count())


def assign_gpus(settings: ModelSettings, available: int) -> list[Gpus]:
    each = settings.tensor_parallel
    replicas = settings.data_parallel
    if not available and each == 1:
        return [[] for _ in range(replicas)]
    if each * replicas > available:
        raise InputError(
            f"--tensor-parallel {each} with --data-parallel {replicas} needs "
            f"{each * replicas} GPUs, and {available} can be seen"
        )
    return [list(range(replica * each, (replica + 1) * each)) for replica in range(replicas)]


def load_model(checkpoint: Checkpoint, settings: ModelSettings, gpus: Gpus) -> Any:
    _show_only_downloads()
    options: dict[str, Any] = {"device_map": {"": gpus[0] if gpus else "cpu"}}
    if len(gpus) > 1:
        free = {gpu: torch.cuda.mem_get_info(gpu)[0] for gpu in gpus}
        options = {"device_map": "balanced", "max_memory": free}
    dtype = getattr(torch, checkpoint.dtype)
    if settings.quantization:
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_8bit=settings.quantization == "8bit",
            load_in_4bit=settings.quantization == "4bit",
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=dtype,
        )
    model, report = _auto_class(checkpoint).from_pretrained(
        checkpoint.weights.name,
        revision=checkpoint.weights.commit,
        trust_remote_code=settings.trust_remote_code,
        dtype=dtype,
        output_loading_info=True,
        **options,
    )
    # transformers fills the gaps at random, and the score would look like a weak model's.
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{settings.model} lacks {counted(len(missing), 'weight')}, such as {missing[0]}"
        )
    if checkpoint.adapter:
        model = _add_adapter(model, checkpoint.adapter, len(checkpoint.codec.tokenizer))
    if model.device.type == "cpu":
        _prepack_linears(model)
    return model.eval()


def _auto_class(checkpoint: Checkpoint) -> Any:
    if checkpoint.codec.seq2seq:
        return transformers.AutoModelForSeq2SeqLM
    kind = type(checkpoint.config)
    is_multimodal = kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    if is_multimodal and kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForImageTextToText  # given no image, it is its text model
    return transformers.AutoModelForCausalLM


def make_batch(model: Any, checkpoint: Checkpoint, settings: ModelSettings) -> Batch:
    codec = checkpoint.codec
    if _positions_depend_on_batch(model.config, codec.limit):
        return PaddedBatch(model, 1, codec)
    adapter = getattr(model, "active_peft_config", None)
    learns_prompts = adapter is not None and adapter.is_prompt_learning
    if learns_prompts or not switch_to_packed_attention(model, codec.limit):
        return PaddedBatch(model, settings.batch_size, codec)
    if model.device.type == "cuda":
        free = torch.cuda.mem_get_info(model.device)[0]
    else:  # Apple's GPU shares the host's memory
        free = _free_host_memory() // settings.data_parallel
    return PackedBatch(model, settings.batch_size, PrefixCache(int(free * _PREFIX_SHARE)))


def _show_only_downloads() -> None:
    """Hides the progress bar for reading weights, and keeps that of a download, on stderr."""
    if not are_progress_bars_disabled():
        transformers.logging.disable_progress_bar()
        enable_progress_bars()


def _positions_depend_on_batch(config: Any, limit: int | None) -> bool:
    """Whether a row's position encoding can depend on the other rows of its batch.

    LongRoPE changes its frequencies for a whole batch once the longest row passes a length.
    """
    rope = getattr(config.get_text_config(decoder=True), "rope_parameters", None) or {}
    switch = rope.get("original_max_position_embeddings", 0)
    return rope.get("rope_type") == "longrope" and (limit is None or limit > switch)


def _free_host_memory() -> int:
    return int(psutil.virtual_memory().available)


def _prepack_linears(model: Any) -> None:
    """Copies the weights into oneDNN's own layout, in which it multiplies a batch faster."""
    linears = [
        module
        for module in model.modules()
        if type(module) is torch.nn.Linear and module.weight.dtype == torch.float32
    ]
    affordable = 4 * sum(linear.weight.nbytes for linear in linears) < _free_host_memory()
    if affordable and torch.backends.mkldnn.is_available():
        for linear in linears:
            weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 32)
            linear.forward = partial(_prepacked_linear, weight, linear.bias)


def _prepacked_linear(weight: torch.Tensor, bias: Any, inputs: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _add_adapter(model: Any, adapter: Source, vocabulary: int) -> Any:
    from peft import PeftModel  # needed only for an adapter

    # An adapter that was trained with new tokens brings larger embeddings.
    if vocabulary > model.get_input_embeddings().weight.shape[0]:
        model.resize_token_embeddings(vocabulary, mean_resizing=False)
    with warnings.catch_warnings():
        # PEFT only warns, and the base model's score would pass for the adapter's.
        warnings.filterwarnings("error", ".*missing adapter keys")
        try:
            return PeftModel.from_pretrained(
                model, adapter.name, revision=adapter.commit, torch_device="cpu"
            )
        except UserWarning:
            raise InputError(f"{adapter.name} lacks weights for this model's layers") from None
