"""A Docker image for each toolchain, on top of one that has Python and NumPy."""

import hashlib
from collections.abc import Callable

from redraft.runtimes.toolchains.installing import APT, CONDA, NPM
from redraft.runtimes.toolchains.supply import Supply

PREFIX = "/opt/toolchain"
MODULES = "/opt/npm/node_modules"


def recipe(supply: Supply) -> str:
    lines = ["ARG BASE", "FROM ${BASE}", "USER root"]
    if supply.apt:
        packages = " ".join([*supply.apt, *["npm"] * bool(supply.npm)])
        lines.append(
            f"RUN dpkg -s {packages} >/dev/null 2>&1"
            f" || (apt-get update && {' '.join(APT)} {packages} && rm -rf /var/lib/apt/lists/*)"
        )
    elif supply.conda:
        lines.append("COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/")
        lines.append(f"RUN {' '.join([*CONDA, PREFIX, *supply.conda])} && micromamba clean -ay")
    if supply.npm:
        lines.append(f"RUN {' '.join([*NPM, MODULES.rpartition('/')[0], *supply.npm])}")
    return "\n".join(lines) + "\n"


def image_of(supply: Supply) -> str:
    return f"redraft-{supply.name}:{hashlib.sha256(recipe(supply).encode()).hexdigest()[:12]}"


def build_image(supply: Supply, base: str | None, tell: Callable[[str], None]) -> None:
    from redraft.sandbox.docker import build_on  # the SDK is slow to import

    build_on(base, recipe(supply), image_of(supply), tell)
