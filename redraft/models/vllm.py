"""The `vllm` back end: its asynchronous engine, fed token ids."""

import asyncio
import json
import os
import uuid
from concurrent.futures import Future
from contextlib import aclosing
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from redraft.errors import InputError, RunStopped, SampleFault
from redraft.extras import require
from redraft.models.local.background import in_background
from redraft.models.local.checkpoint import Checkpoint, open_checkpoint
from redraft.models.local.child_processes import ChildProcesses
from redraft.models.local.codec import Codec, Prompt
from redraft.models.local.errors import loading, one_line
from redraft.models.local.sources import Source
from redraft.models.settings import ModelSettings
from redraft.records import ModelInfo, Reply, Request

_ENVIRONMENT = {
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_NO_USAGE_STATS": "1",
}
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # those that vLLM has kernels for
_OVERFLOW_IN_FLOAT16 = ("gemma2", "gemma3", "gemma3_text", "glm4")  # vLLM refuses them in it
# Engine arguments may differ when a run is resumed, except these, which change replies.
_CHANGE_REPLIES = ("hf_overrides", "kv_cache_dtype", "load_format", "logits_processors")
# Engine arguments, and the settings of ours that give them.
_OWN_SETTINGS = {
    "model": "model",
    "revision": "revision",
    "dtype": "dtype",
    "quantization": "quantization",
    "max_model_len": "max_model_len",
    "trust_remote_code": "trust_remote_code",
    "tensor_parallel_size": "tensor_parallel",
    "data_parallel_size": "data_parallel",
}


class VLLMModel:
    def __init__(self, settings: ModelSettings) -> None:
        if misplaced := sorted(settings.engine_args.keys() & _OWN_SETTINGS):
            name = misplaced[0]
            option = _OWN_SETTINGS[name].replace("_", "-")
            raise InputError(f"{name} does not belong in engine_args: use --{option}")
        require("vllm", "vllm", "transformers")
        self._settings = settings
        self._processes = ChildProcesses()
        self._checkpoint: Future[Checkpoint] | None = None
        self._engine: Future[Any] | None = None
        self._lora: Any = None

    async def describe(self) -> ModelInfo:
        info = (await self._open()).info
        given = self._settings.engine_args
        extra = {
            name: json.dumps(given[name], sort_keys=True)
            for name in _CHANGE_REPLIES
            if name in given
        }
        return info.updated(identity=info.identity | extra)

    async def generate(self, request: Request) -> Reply:
        checkpoint = await self._open()
        if self._engine is None:
            self._engine = in_background(lambda: self._start(checkpoint))
        engine = await asyncio.wrap_future(self._engine)
        prompt = checkpoint.codec.encode(request)
        if not prompt.budget:
            return checkpoint.codec.reply(prompt, [])
        try:
            return await self._ask(engine, checkpoint.codec, prompt)
        except Exception as error:
            reason = one_line(error.__cause__ or error)
            if engine.errored:
                raise RunStopped(f"vLLM's engine died: {reason}") from error
            raise SampleFault(f"vLLM failed a request: {reason}") from error

    async def close(self) -> None:
        try:
            if self._engine and self._engine.done() and not self._engine.exception():
                engine = self._engine.result()
                # Else it sees the engine go, and ends a sound run with a traceback.
                if engine.output_handler:
                    engine.output_handler.cancel()
                await asyncio.to_thread(engine.shutdown)
        finally:
            self._processes.close()

    async def _open(self) -> Checkpoint:
        if self._checkpoint is None:
            self._checkpoint = in_background(self._read_checkpoint)
        checkpoint = await asyncio.wrap_future(self._checkpoint)
        if checkpoint.codec.seq2seq:
            raise InputError(f"{self._settings.model} is a seq2seq model: use --backend hf")
        return checkpoint

    def _read_checkpoint(self) -> Checkpoint:
        checkpoint = open_checkpoint(self._settings, widen=False)
        if self._settings.dtype != "auto":
            return checkpoint
        with loading(checkpoint.weights.name):
            dtype = _auto_dtype(checkpoint, _dtypes_of_the_gpu())
        info = checkpoint.info.updated(identity=checkpoint.info.identity | {"dtype": dtype})
        return replace(checkpoint, dtype=dtype, info=info)

    def _start(self, checkpoint: Checkpoint) -> Any:
        """Starts the engine, and lowers the codec's length limit to the engine's."""
        _set_environment()
        with loading(checkpoint.weights.name), self._processes.tracking():
            from vllm.engine.arg_utils import AsyncEngineArgs
            from vllm.lora.request import LoRARequest
            from vllm.v1.engine.async_llm import AsyncLLM

            adapter = _adapter_folder(checkpoint.adapter) if checkpoint.adapter else None
            if adapter:
                self._lora = LoRARequest("adapter", 1, str(adapter))
            arguments = engine_arguments(self._settings, checkpoint, adapter)
            if unknown := sorted(arguments.keys() - {f.name for f in fields(AsyncEngineArgs)}):
                raise InputError(f"vLLM has no engine argument {unknown[0]}")
            engine = AsyncLLM.from_engine_args(AsyncEngineArgs(**arguments))
        engine_limit = engine.model_config.max_model_len
        checkpoint.codec.limit = min(engine_limit, checkpoint.codec.limit or engine_limit)
        return engine

    async def _ask(self, engine: Any, codec: Codec, prompt: Prompt) -> Reply:
        from vllm.inputs import tokens_input
        from vllm.sampling_params import RequestOutputKind, SamplingParams

        request = prompt.request
        sampling = SamplingParams(
            max_tokens=prompt.budget,
            temperature=request.temperature,
            top_p=request.top_p,
            top_k=request.top_k,
            seed=request.seed % 2**63 if request.temperature else None,
            ignore_eos=True,  # the codec's end tokens decide, as they do on hf
            stop_token_ids=sorted(codec.end_ids),
            detokenize=False,
            # The engine's own stop strings would fire inside thoughts, so we watch the stream.
            output_kind=RequestOutputKind.DELTA if request.stop else RequestOutputKind.FINAL_ONLY,
        )
        stream = engine.generate(
            tokens_input(prompt.ids), sampling, uuid.uuid4().hex, lora_request=self._lora
        )
        new_ids: list[int] = []
        async with aclosing(stream):  # leaving early aborts the request
            async for output in stream:
                for token in output.outputs[0].token_ids:
                    new_ids.append(token)
                    if len(new_ids) == prompt.budget or codec.has_ended(prompt, new_ids):
                        return codec.reply(prompt, new_ids, output.num_cached_tokens)
        raise RuntimeError(f"it ended after {len(new_ids)} tokens, unfinished")


def _set_environment() -> None:
    """Sets the variables that vLLM reads, some of them as it is imported."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    os.environ["VLLM_LOGGING_STREAM"] = "ext://sys.stderr"
    # A fork would inherit our threads' locks and the run folder's, and start no watchdog.
    os.environ["VLLM_WORKER_MULTIPROC_METHOD"] = "spawn"


def _dtypes_of_the_gpu() -> list[str]:
    """The precisions that vLLM can run here, the best first. Empty where there is no GPU."""
    _set_environment()
    from vllm.platforms import current_platform

    if not current_platform.is_cuda_alike():
        return []
    return [str(dtype).removeprefix("torch.") for dtype in current_platform.supported_dtypes]


def _auto_dtype(checkpoint: Checkpoint, supported: list[str]) -> str:
    """What `auto` means to vLLM. It is worked out here, since a run records it before it starts."""
    if checkpoint.config.model_type in _OVERFLOW_IN_FLOAT16:
        supported = [dtype for dtype in supported if dtype != "float16"]
    if supported and (checkpoint.dtype == "float32" or checkpoint.dtype not in supported):
        return supported[0]
    return checkpoint.dtype


def engine_arguments(
    settings: ModelSettings, checkpoint: Checkpoint, adapter: Path | None
) -> dict[str, Any]:
    commit = checkpoint.weights.commit
    arguments = {name: getattr(settings, setting) for name, setting in _OWN_SETTINGS.items()}
    arguments |= {
        "model": checkpoint.weights.name,
        "revision": commit,
        "tokenizer_revision": commit,
        "dtype": checkpoint.dtype,
        "enable_prefix_caching": True,
        "generation_config": "vllm",  # not the model's, whose penalties would apply unasked
        "disable_log_stats": True,
        "use_tqdm_on_load": False,
    }
    if adapter:
        arguments |= {"enable_lora": True, "max_lora_rank": _lora_rank(adapter)}
    return arguments | settings.engine_args


def _lora_rank(adapter: Path) -> int:
    """The least of vLLM's ranks that holds every layer of the adapter."""
    config = json.loads((adapter / "adapter_config.json").read_text())
    if config.get("peft_type") != "LORA":
        raise InputError(f"vLLM takes only LoRA adapters: run {adapter} with --backend hf")
    ranks_by_layer = config.get("rank_pattern") or {}
    needed = max([config["r"], *ranks_by_layer.values()])
    return next((rank for rank in _LORA_RANKS if rank >= needed), needed)


def _adapter_folder(adapter: Source) -> Path:
    from huggingface_hub import snapshot_download

    if adapter.commit is None:
        return Path(adapter.name)
    return Path(snapshot_download(adapter.name, revision=adapter.commit, allow_patterns="adapter*"))
