"""Makes a sandbox's kit of some tools, and the warm caches that many projects share."""

import os
from collections.abc import Mapping
from pathlib import Path

from redraft.errors import NotReady
from redraft.projects.building import built_layer
from redraft.projects.layers import layer
from redraft.projects.toolsets.base import Tools
from redraft.runtimes.dependencies import Dependency
from redraft.sandbox.base import ENVIRONMENT, Kit, Sandbox, SandboxUnavailable
from redraft.sandbox.users import LAYERS_OWNER

VARIABLES = {"USER": "sandbox", "CI": "true", "NO_COLOR": "1", "TERM": "dumb", "PYTHONPATH": ""}
_SYSTEM_TABLES = ("/etc/mime.types", "/etc/protocols", "/etc/services", "/etc/os-release")


def warmed(tools: Tools, sandbox: Sandbox, script: str, files: Mapping[str, bytes] = {}) -> Tools:
    """Returns the tools with one more layer: what a script leaves, which sees no project."""
    kit = kit_of([tools], sandbox, empty_layer())
    warm = built_layer((kit, sorted(tools.versions.items())), sandbox.equipped(kit), script, files)
    return tools._replace(layers=(*tools.layers, warm))


def empty_layer() -> Path:
    """Returns a layer with nothing in it. Only a kit with layers has the room for a build."""
    return layer("empty", None, lambda _: None)


def in_image(dependency: Dependency, sandbox: Sandbox) -> Sandbox:
    """Returns Docker's sandbox on a dependency's image. Raises NotReady unless that is built."""
    try:
        return sandbox.equipped(Kit(layers=(empty_layer(),), image=dependency.image))
    except SandboxUnavailable as error:
        advice = "run `redraft setup --sandbox docker` on its tasks"
        raise NotReady(f"a project needs its {dependency.name}: {advice} ({error})") from error


def copied_from_image(dependency: Dependency, folder: str, sandbox: Sandbox) -> Path:
    """Returns a layer with what a dependency's image has in a folder."""
    return built_layer(dependency.image, in_image(dependency, sandbox), f"cp -R {folder}/. .")


def kit_of(every: list[Tools], sandbox: Sandbox, *layers: Path) -> Kit:
    """Returns a kit with these tools, and then these layers."""
    path = dict.fromkeys([*(one for tools in every for one in tools.path), ENVIRONMENT["PATH"]])
    variables = VARIABLES | {"PATH": ":".join(path)}
    for tools in every:
        variables |= tools.variables
    mounts = [mount for tools in every for mount in tools.mounts]
    binds = [bind for tools in every for bind in tools.binds]
    if sandbox.name != "docker":
        mounts += map(Path, _SYSTEM_TABLES)
        binds += ((file, f"/etc/{file.name}") for file in sorted(_names_layer().iterdir()))
    return Kit(
        mounts=tuple(dict.fromkeys(mounts)),
        binds=tuple(binds),
        layers=(*(one for tools in every for one in tools.layers), *layers),
        environment=tuple(variables.items()),
        image=next((tools.image for tools in every if tools.image), None),
    )


def _names_layer() -> Path:
    """Returns the files that name the sandbox's host and user, which many tests ask for."""
    user = os.getuid() or LAYERS_OWNER
    texts = {
        "hosts": "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n",
        "passwd": f"sandbox:x:{user}:{user}::/tmp:/bin/sh\n",
        "group": f"sandbox:x:{user}:\n",
    }

    def fill(folder: Path) -> None:
        for name, text in texts.items():
            (folder / name).write_text(text)

    return layer("names", texts, fill)
