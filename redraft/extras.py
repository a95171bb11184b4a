"""Optional parts, and the command that installs each."""

import importlib.util

from redraft.errors import InputError

EXTRAS = {"hf": ("torch", "transformers", "accelerate"), "vllm": ("vllm",), "ray": ("ray",)}


def install_command(extra: str) -> str:
    """pip keeps the redraft that is installed, wherever it came from, and adds what it lacks."""
    return f'pip install "redraft[{extra}]"'


def require(extra: str, *packages: str) -> None:
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise InputError(f"this needs {package}: run `{install_command(extra)}`")
