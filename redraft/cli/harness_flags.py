"""The flags of the BigCode harness's main.py, and the settings that they stand for."""

import argparse
import os
from typing import Any

from redraft.errors import InputError
from redraft.extras import require
from redraft.registry import HARNESS_ALL, select_tasks

# The flags that take a value, each with its type and default.
VALUES: dict[str, tuple[type, Any]] = {
    "model": (str, "codeparrot/codeparrot-small"),
    "modeltype": (str, "causal"),
    "peft_model": (str, None),
    "revision": (str, None),
    "tasks": (str, None),
    "instruction_tokens": (str, None),
    "prefix": (str, ""),
    "prompt": (str, "prompt"),
    "eos": (str, "<|endoftext|>"),
    "temperature": (float, 0.2),
    "top_k": (int, 0),
    "top_p": (float, 0.95),
    "n_samples": (int, 1),
    "seed": (int, 0),
    "batch_size": (int, 1),
    "max_length_generation": (int, 512),
    "max_memory_per_gpu": (str, None),
    "limit": (int, None),
    "limit_start": (int, 0),
    "save_every_k_tasks": (int, -1),
    "load_generations_path": (str, None),
    "load_data_path": (str, None),
    "metric_output_path": (str, "evaluation_results.json"),
    "save_generations_path": (str, "generations.json"),
    "save_references_path": (str, "references.json"),
}
# The flags that take no value.
SWITCHES = (
    "use_auth_token",
    "trust_remote_code",
    "load_in_8bit",
    "load_in_4bit",
    "left_padding",
    "allow_code_execution",
    "generation_only",
    "save_generations",
    "save_references",
    "check_references",
)
# The flags that mean what redraft's settings of the same name do.
SAME_NAME = (
    "model",
    "revision",
    "prefix",
    "seed",
    "n_samples",
    "limit",
    "limit_start",
    "trust_remote_code",
    "allow_code_execution",
    "generation_only",
)
# The settings of redraft that the command takes besides.
OWN_SETTINGS = (
    "backend",
    "base_url",
    "api_key_env",
    "concurrency",
    "sandbox",
    "docker_image",
    "workers",
    "ray_address",
    "checker_url",
    "checker_retry_for",
    "templates",
    "out",
)
PRECISIONS = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}


def add_harness_flags(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = True  # the harness allows it, and its flags will not change
    for name, (kind, default) in VALUES.items():
        parser.add_argument(f"--{name}", type=kind, default=default, help=f"default: {default}")
    for name in SWITCHES:
        parser.add_argument(f"--{name}", action="store_true")
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32")
    parser.add_argument("--do_sample", type=_truth, nargs="?", const=True, default=True)
    parser.add_argument("--no_do_sample", action="store_false", dest="do_sample")
    parser.add_argument("--postprocess", action="store_false", help="turns post-processing off")
    parser.add_argument("--load_generations_intermediate_paths", nargs="*", default=None)


def _truth(text: str) -> bool:
    if text.lower() in ("yes", "true", "t", "y", "1"):
        return True
    if text.lower() in ("no", "false", "f", "n", "0"):
        return False
    raise argparse.ArgumentTypeError(f"should be True or False, not {text!r}")


def settings_of(flags: argparse.Namespace, processes: int) -> dict[str, Any]:
    """The settings that the flags stand for. `processes` is how many `accelerate` has started."""
    given = vars(flags)
    tasks = flags.tasks or HARNESS_ALL
    values = {name: given[name] for name in (*SAME_NAME, *OWN_SETTINGS) if name in given}
    values |= {
        "tasks": tasks,
        "as_harness": True,
        "mode": "base",
        "rounds": 0,
        # Its files are post-processed already, so this flag bears on new generations alone.
        "extract": "answer" if flags.postprocess else "none",
        "tests": "base" if _uses_mbpp_tests(tasks) else "plus",
        "prompt_style": None if flags.prompt == "prompt" else flags.prompt,
        "instruction_tokens": flags.instruction_tokens or (),
        "descriptions": flags.load_data_path,
        "temperature": flags.temperature if flags.do_sample else 0,
    }
    if flags.do_sample:
        values |= {"top_p": flags.top_p, "top_k": flags.top_k}
    is_served = "base_url" in values or values.get("backend") == "openai"
    if is_served:  # there is no tokenizer to count the prompt by
        return values | {"max_new_tokens": flags.max_length_generation}
    return values | _local_model_settings(flags, processes)


def _uses_mbpp_tests(patterns: str) -> bool:
    """Whether the harness's environment variable asks for MBPP+ with its base tests alone."""
    if os.environ.get("MBPPPLUS_USE_MBPP_TESTS") != "1":
        return False
    names = [task.name for task in select_tasks(patterns.split(",")) if not task.source]
    if "mbppplus" not in names:
        return False
    if any(name.startswith("humanevalplus") for name in names):
        raise InputError("with MBPPPLUS_USE_MBPP_TESTS=1, run mbppplus and humanevalplus apart")
    return True


def _local_model_settings(flags: argparse.Namespace, processes: int) -> dict[str, Any]:
    values = {
        "max_length": flags.max_length_generation,
        "dtype": PRECISIONS[flags.precision],
        "adapter": flags.peft_model,
        "data_parallel": processes,
    }
    if flags.load_in_8bit:
        values["quantization"] = "8bit"
    elif flags.load_in_4bit:
        values["quantization"] = "4bit"
    if flags.batch_size > 1:  # in the harness it must be 1 for greedy decoding, whatever would fit
        values["batch_size"] = flags.batch_size
    if flags.max_memory_per_gpu:
        require("hf", "torch")
        import torch

        values |= {"tensor_parallel": max(torch.cuda.device_count(), 1), "data_parallel": 1}
    return values
