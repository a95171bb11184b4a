"""Optional parts, and the command that installs each."""

import importlib.util
import shlex
import shutil
import sys
from pathlib import Path

from redraft.errors import InputError

EXTRAS = {
    "hf": ("torch", "transformers", "accelerate"),
    "vllm": ("vllm",),
    "ray": ("ray",),
    "serve": ("fastapi", "fastapi_offline", "uvicorn"),
}


def pip_install() -> str:
    """The command that installs a package into this Python's environment.

    Another environment's pip would look for redraft in the index, and install it elsewhere.
    """
    found = shutil.which("pip")
    if found and Path(found).parent == Path(sys.executable).parent:
        return "pip install"
    python = shlex.quote(sys.executable)
    if importlib.util.find_spec("pip") is None:  # as in the environments that uv makes
        return f"uv pip install --python {python}"
    return f"{python} -m pip install"


def install_command(extra: str) -> str:
    """The command that installs one of redraft's extras.

    pip keeps the redraft that is installed, wherever it came from, and adds what it lacks.
    """
    return f'{pip_install()} "redraft[{extra}]"'


def require(extra: str, *packages: str) -> None:
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise InputError(f"this needs {package}: run `{install_command(extra)}`")
