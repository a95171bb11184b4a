"""Builds an environment as a Docker image."""

from base64 import b64encode
from collections.abc import Callable

from redraft.runtimes.environments.building import FINISHING, require_known_python
from redraft.runtimes.environments.environment import IN_IMAGE, Environment
from redraft.sandbox.docker import build_on


def recipe(environment: Environment) -> str:
    """The base needs that version of Python, and pip if there is anything to install."""
    python, version = IN_IMAGE / "bin/python", ".".join(environment.version.split(".")[:2])
    steps = [f"python{version} -m venv --without-pip {IN_IMAGE}"]
    if environment.requirements:
        options = "--no-cache-dir --no-compile" + " --no-deps" * environment.is_locked
        steps.append(
            _write("\n".join(environment.requirements).encode(), "/opt/requirements.txt")
            + f" && python{version} -m pip --python {python} install {options}"
            " -r /opt/requirements.txt"
        )
    steps.append(
        _write(FINISHING.read_bytes(), "/opt/finishing.py")
        + f" && {python} -I /opt/finishing.py {' '.join(environment.nltk_data)}"
    )
    return "\n".join(["ARG BASE", "FROM ${BASE}", "USER root", *(f"RUN {s}" for s in steps), ""])


def build_image(environment: Environment, base: str | None, tell: Callable[[str], None]) -> None:
    require_known_python(environment)
    # Not the slim image: that has no Tk, and no compiler for a package without a wheel.
    build_on(base or f"python:{environment.version}", recipe(environment), environment.image, tell)


def _write(content: bytes, path: str) -> str:
    """Encoded, so that nothing in it is read as a command."""
    return f"echo {b64encode(content).decode()} | base64 -d > {path}"
