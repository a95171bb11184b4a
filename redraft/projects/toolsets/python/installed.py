"""The Python and the packages on which a project's own virtual environment stands."""

import csv
import sys
from collections.abc import Collection
from importlib.metadata import distributions, version
from pathlib import Path, PurePath
from typing import NamedTuple

from packaging.utils import canonicalize_name

from redraft.errors import NotReady
from redraft.projects.layers import layer
from redraft.projects.toolsets.base import Tools
from redraft.projects.toolsets.kits import empty_layer, in_image
from redraft.projects.toolsets.python.copies import packages_of_pythons
from redraft.projects.toolsets.python.resolving import Resolved
from redraft.runtimes.environments import IN_IMAGE, MIN_PYTHON_MINOR
from redraft.sandbox.base import Kit, NeedsOtherSandbox, Sandbox, linux_path
from redraft.sandbox.process import PYTEST_PACKAGES, interpreter, numpy_folders, package_paths


class Installed(NamedTuple):
    program: str
    prefix: PurePath | None  # of an environment, which holds its packages and their programs
    tools: Tools  # that show it to a sandbox
    folders: tuple[str, ...] = ()  # of further packages


def ours(sandbox: Sandbox) -> Installed:
    """Returns our own Python and pytest, which need no setup."""
    paths = package_paths(PYTEST_PACKAGES)
    # pytest's heading asks for their versions.
    paths += (one for path in paths.copy() for one in path.parent.glob(f"{path.name}-*.dist-info"))
    program = "python3" if sandbox.name == "docker" else interpreter(Kit())[0]
    python = sandbox.runtime if sandbox.name == "docker" else sys.version.split()[0]
    tools = Tools({"python": python, "pytest": version("pytest")}, tuple(paths))
    if sandbox.name != "docker":
        tools = _on_python(tools, Path(program))
    folders = dict.fromkeys(linux_path(path.parent) for path in paths)
    return Installed(program, None, tools, tuple(folders))


def built(packages: Resolved, sandbox: Sandbox) -> Installed:
    """Returns an environment that `setup` has built."""
    environment = packages.environment
    pins = (pin.partition("==") for pin in environment.requirements)
    versions = {"python": environment.version} | {name: number for name, _, number in pins}
    if sandbox.name == "docker":
        prefix: PurePath = IN_IMAGE
        in_image(packages, sandbox)  # raises unless the image is built
        tools = Tools(versions, image=packages.image)
    else:
        prefix = environment.folder / "venv"
        real = (environment.folder / "venv/bin/python").resolve()
        tools = _on_python(Tools(versions, environment.mounts()), real)
    program = prefix / "bin/python"
    runs_cells = int(environment.version.split(".")[1]) >= MIN_PYTHON_MINOR
    return Installed(str(program), prefix, tools._replace(python=program if runs_cells else None))


def users(prefix: Path, project: str, packages: Collection[str], sandbox: Sandbox) -> Installed:
    """Returns the user's environment, less any copy of the project, which may hold the fix."""
    if sandbox.name == "docker":
        raise NeedsOtherSandbox("an environment of this machine needs bubblewrap, and not Docker")
    program = (prefix / "bin/python").resolve()
    folders = sorted({one.resolve() for one in prefix.glob("lib/python3*/site-packages")})
    if not (program.is_file() and len(folders) == 1):
        raise NotReady(f"the virtual environment {prefix} is broken: make it again")
    [folder] = folders
    found = list(distributions(path=[str(folder)]))
    minor = int(folder.parent.name.rstrip("t").partition(".")[2])
    versions = {"python": f"3.{minor}"} | {one.name: one.version for one in found if one.name}
    files: set[Path] = set()
    for one in found:
        rows = csv.reader((one.read_text("RECORD") or "").splitlines())
        names = [row[0] for row in rows if row and not row[0].startswith("..")]
        tops = {name.partition("/")[0] for name in names}
        if canonicalize_name(one.name or "") == project or not tops.isdisjoint(packages):
            files.update(folder / name for name in names)
    copies = [file for file in files if not file.parent.name.endswith(".dist-info")]
    code = [file for file in copies if file.suffix in (".py", ".pyi", ".pyc") and file.is_file()]
    # Python writes these itself, so the record may not list them.
    code += (one for file in code.copy() for one in file.parent.glob(f"__pycache__/{file.stem}.*"))
    empty = layer("empty-file", None, lambda draft: (draft / "empty").touch()) / "empty"
    base = program.parents[1]
    shown = (program, base / "lib", base / "lib64", prefix / "bin", folder)
    tools = Tools(
        versions,
        tuple(one.resolve() for one in shown if one.exists()),
        binds=tuple((empty, str(file)) for file in sorted(set(code))),
        python=program if minor >= MIN_PYTHON_MINOR else None,
    )
    return Installed(str(program), prefix, _on_python(tools, program, in_use=folder))


def _on_python(tools: Tools, program: Path, in_use: Path | None = None) -> Tools:
    """Adds a Python's headers, and hides its own packages and the system's.

    Those may be a later release of the project, or hold one, as pip holds Requests.
    """
    base = program.parents[1]
    found = packages_of_pythons(base)
    in_use_too = [in_use, *numpy_folders(), *tools.mounts]
    hidden = (one for one in found if not any(p and p.is_relative_to(one) for p in in_use_too))
    binds = ((empty_layer(), str(one)) for one in sorted(hidden))
    headers = sorted(base.glob("include/python3*"))
    return tools._replace(mounts=(*tools.mounts, *headers), binds=(*tools.binds, *binds))
