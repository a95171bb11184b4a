"""A toolchain in a sandbox, once it has shown that it tells a right program from a wrong one."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from glob import glob
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from redraft.errors import NotReady, SampleFault
from redraft.runtimes.toolchains import images
from redraft.runtimes.toolchains.jobs import BUILDING, Outcome, Program, execute
from redraft.runtimes.toolchains.row import Toolchain, shell
from redraft.runtimes.toolchains.supply import SYSTEM_PATH, Supply
from redraft.runtimes.toolchains.warming import warm_folder
from redraft.sandbox.base import Job, Kit, Sandbox, SandboxUnavailable, Step


class Ready(NamedTuple):
    row: Toolchain
    sandbox: Sandbox
    warm: str
    version: str

    def run(self, program: Program, seconds: float | None = None) -> Outcome:
        return execute(self.row, program, self.sandbox, self.warm, seconds)

    def control(self) -> None:
        """Raises SampleFault unless the right program passes now."""
        code, tests = self.row.probe
        outcome = self.run(Program(code + "\n", tests))
        if not outcome.passed:
            result = outcome.result
            said = " ".join((result.stderr + result.stdout).decode(errors="replace").split())
            raise SampleFault(f"a right {self.row.name} program failed: {said[:300] or result}")


_ready: WeakKeyDictionary[Sandbox, dict[str, Ready]] = WeakKeyDictionary()
_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)


def ready(row: Toolchain, sandbox: Sandbox, tell: Callable[[str], None]) -> Ready:
    with _locks[row.name]:
        known = _ready.setdefault(sandbox, {})
        if row.name not in known:
            try:
                known[row.name] = _proved(row, sandbox, tell)
            except SampleFault as error:
                in_docker = sandbox.name == "docker"
                cause = (not in_docker and row.lack()) or f"does not work ({error})"
                command = f"redraft setup {_tasks_of(row)}" + " --sandbox docker" * in_docker
                raise NotReady(f"the {row.name} toolchain {cause}: run `{command}`") from error
        return known[row.name]


def _tasks_of(row: Toolchain) -> str:
    suffixes = {"python": "py", "bash": "sh", "csharp": "cs", "clojure": "clj", "haskell": "hs"}
    suffixes |= {"javascript": "js", "julia": "jl", "ocaml": "ml", "perl": "pl", "racket": "rkt"}
    suffixes |= {"ruby": "rb", "rust": "rs", "typescript": "ts"}
    if (language := row.name.removeprefix("pack-")) != row.name:
        return f"humanevalsynthesize-{language.replace('javascript', 'js')}"
    return f"multiple-{suffixes.get(language, language)}"


def _proved(row: Toolchain, sandbox: Sandbox, tell: Callable[[str], None]) -> Ready:
    in_docker = sandbox.name == "docker"
    kit = _image_kit(row.supply, sandbox) if in_docker else _host_kit(row.supply)
    version, warm = _version(row, sandbox.equipped(kit)), ""
    if row.warm:
        parts = (
            [] if in_docker else [part.resolve() for part in row.supply.parts().values() if part]
        )
        identity = repr((version, kit, [(part, part.stat().st_mtime) for part in parts]))
        folder = warm_folder(row, sandbox.equipped(kit), identity, tell)
        kit, warm = replace(kit, mounts=(*kit.mounts, folder)), str(folder)
    toolchain = Ready(row, sandbox.equipped(kit), warm, version)
    toolchain.control()
    wrong = toolchain.run(Program("-".join(row.probe.code.rsplit("+", 1)) + "\n", row.probe.tests))
    if wrong.passed or not wrong.built:
        raise SampleFault("a wrong program " + ("passed" if wrong.passed else "was not built"))
    return toolchain


def _version(row: Toolchain, sandbox: Sandbox) -> str:
    if not row.version:
        return sandbox.runtime
    step = Step(shell(f"exec 2>&1; {row.version}"), limits=BUILDING)
    (result,) = sandbox.run(Job((step,), environment=dict(row.environment)))
    said = result.stdout.decode(errors="replace").strip().partition("\n")[0]
    if result.exit_code != 0:
        raise SampleFault(said or result.ending)
    return said


def _host_kit(supply: Supply) -> Kit:
    environment = {"PATH": ":".join(supply.path)}
    if supply.is_from_conda:
        mounts = [supply.prefix]
        places = (("CONDA_PREFIX", ""), ("CPATH", "include"), *supply.activated)
        environment |= {name: str(supply.prefix / place) for name, place in places}
    else:
        mounts = [Path(path) for pattern in supply.settings for path in sorted(glob(pattern))]
        # A maker's own build is often unpacked under /opt, and linked from /usr/local/bin.
        homes = (part.resolve().parts[:3] for part in supply.parts().values() if part)
        mounts += sorted({Path(*home) for home in homes if home[1] == "opt"})
    if supply.npm:
        mounts.append(supply.modules)
        environment["NODE_PATH"] = str(supply.modules)
    return Kit(mounts=tuple(mounts), environment=tuple(environment.items()))


def _image_kit(supply: Supply, sandbox: Sandbox) -> Kit:
    """The toolchain's own image, or where that was not built, the one that is in use."""
    path = ":".join((f"{images.PREFIX}/bin", *SYSTEM_PATH))
    kit = Kit(environment=(("PATH", path), ("NODE_PATH", images.MODULES)))
    try:
        sandbox.equipped(own := replace(kit, image=images.image_of(supply)))
    except SandboxUnavailable:
        return kit
    return own
