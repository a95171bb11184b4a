"""Gives each job a virtual environment, in which the project itself is installed."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from redraft.errors import InputError
from redraft.projects.building import trial_run
from redraft.projects.toolsets.base import Needs, Tools, Toolset
from redraft.projects.toolsets.finding import commands, uses, with_and_without_changes
from redraft.projects.toolsets.kits import copied_from_image, warmed
from redraft.projects.toolsets.python import installed
from redraft.projects.toolsets.python.copies import copies_in_sight
from redraft.projects.toolsets.python.declared import BUILT_AGAINST, MANIFESTS, Declared, name_of
from redraft.projects.toolsets.python.resolving import Resolved
from redraft.projects.toolsets.python.versions import project_version, python_for
from redraft.runtimes.dependencies import Dependency
from redraft.runtimes.environments import IN_IMAGE
from redraft.runtimes.pythons import OUR_PYTHON
from redraft.sandbox.base import Kit, Sandbox
from redraft.sandbox.connection import JOB_FOLDER

VENV = f"{JOB_FOLDER}/.venv"
VARIABLES = {"VIRTUAL_ENV": VENV, "MPLBACKEND": "Agg", "PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
# Tools older than this cannot install a project in place.
BUILD_TOOLS_DATE = "2023-01-01T00:00:00+00:00"
FEW_SOURCES = 10  # which Python compiles in less time than a first run would take
WARMING_SECONDS = 20
_PROGRAMS = r"python[\d.]*|py\.?test|coverage|nose(?:tests|2)|django-admin|tox|[\w./-]+\.py"
_MAKES_ENVIRONMENT = r"(?<![\w./-])(?:(?:uv|poetry|pdm|hatch|pipenv) +(?:run|test)|tox|nox)(?!\S)"
_VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION PDM_BUILD_SCM_VERSION POETRY_DYNAMIC_VERSIONING_BYPASS "
    "UV_DYNAMIC_VERSIONING_BYPASS PBR_VERSION"
)
_NEEDS_INSTALL = r"setup\.(?:py|cfg)|pyproject\.toml|.*\.(?:[ch](?:pp|xx)?|cc|pyx|px[di]|tp)"
_SITE = 'site=$(echo "$VIRTUAL_ENV"/lib/python3*/site-packages)'
_MAKE_VENV = f"""\
"$program" -m venv --without-pip "$VIRTUAL_ENV"
{_SITE}
for folder in "${{folders[@]}}" ${{prefix:+"$prefix${{site#"$VIRTUAL_ENV"}}"}}; do
    "$program" -c 'import sys; print("import site; site.addsitedir(%a)" % sys.argv[1])' "$folder"
done >"$site/zz-packages.pth"
cd "$VIRTUAL_ENV/bin"
if [[ $prefix ]]; then
    for script in "$prefix"/bin/*; do
        if [[ ! -e ${{script##*/}} ]] && head -n2 "$script" | grep -qzaP '\\A#!.*\\n?.*python'; then
            {{ echo "#!$PWD/python"; tail -n+2 "$script"; }} >"${{script##*/}}"
        fi
    done
else
    printf '#!%s\\nimport sys, pytest\\nsys.exit(pytest.main())\\n' "$PWD/python" >pytest
fi
find . -type f -exec chmod +x {{}} +
"""
# tox's --current-env starts Python through a link elsewhere, which would leave the environment.
_KEEP_PLACE = """\
real=$(readlink -f python); rm python python3*
printf '#!/bin/bash\\nexec -a %s %q "$@"\\n' "$PWD/python" "$real" >python
chmod +x python; ln -s python python3
"""
_ON_PATH = f'{_SITE}\nprintf "%s\\n" "$PWD/src" "$PWD" >"$site/project.pth"'
_INSTALL = (
    "python -m pip install --quiet --no-deps --no-index --no-build-isolation --ignore-installed"
    " --disable-pip-version-check --no-cache-dir --no-warn-script-location --editable ."
)


@dataclass(frozen=True)
class Python(Toolset):
    packages: Resolved | None  # if there is none, and no environment, our own pytest serves
    environment: Path | None
    build_tools: Resolved | None
    names: tuple[str, ...]  # the project's own, and then those of its packages
    install: str  # a script that has the build tools on its path
    warming: str
    has_tox: bool = False

    @classmethod
    def of(cls, needs: Needs) -> Self | None:
        command = commands(needs)
        found = re.search(_MAKES_ENVIRONMENT, needs.command)
        if found and "--current-env" not in command:
            raise InputError(
                f"`{found[0]}` would fetch an environment, and a check has no network. redraft "
                "builds the project's environment itself: give the bare command, such as `pytest`"
            )
        is_named = needs.python or needs.environment or needs.requirements
        if not (is_named or uses(needs, ["python"], _PROGRAMS)):
            return None
        declared = Declared(needs.tree)
        names = (declared.name, *declared.packages)
        is_large = sum(name.endswith(".py") for name in needs.tree) > FEW_SOURCES
        collecting = f"PYTEST_ADDOPTS=--collect-only; export PYTEST_ADDOPTS\n{needs.command}"
        warming = trial_run(collecting, WARMING_SECONDS, "*/__pycache__/*") if is_large else ""
        if needs.environment:
            return cls(None, needs.environment, None, names, _ON_PATH, warming, bool(found))

        python = needs.python or python_for(declared.pythons, needs.date)
        packages = _packages(needs, declared, python, command)
        if not declared.may_be_package:
            is_ours = python == OUR_PYTHON and packages.required in ((), ("pytest",))
            needs_none = is_ours and not (packages.optional or packages.preferred)
            return cls(
                None if needs_none else packages, None, None, names, "", warming, bool(found)
            )
        version = needs.pinned.version if needs.pinned else project_version(needs.tree)
        exports = " ".join(f"{name}={version}" for name in _VERSION_VARIABLES.split())
        install = f"{exports} {_INSTALL}"
        if not declared.is_package:  # it names no way to build it, and may have none
            install += f" || {{ {_ON_PATH}; }}"
        build_tools = _build_tools(declared, packages)
        return cls(packages, None, build_tools, names, install, warming, bool(found))

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        return tuple(filter(None, (self.packages, self.build_tools)))

    def other_copies(self, kit: Kit) -> list[Path]:
        return copies_in_sight(self.names[1:], kit)

    def tools(self, sandbox: Sandbox) -> Tools:
        if self.environment:
            found = installed.users(self.environment, self.names[0], self.names[1:], sandbox)
        elif self.packages:
            found = installed.built(self.packages, sandbox)
        else:
            found = installed.ours(sandbox)
        path = (f"{VENV}/bin", *([f"{found.prefix}/bin"] if found.prefix else []))
        settings = (
            f"program={shlex.quote(found.program)} prefix={shlex.quote(str(found.prefix or ''))}"
            f" folders=({shlex.join(found.folders)})\n"
        )
        script = settings + _MAKE_VENV + (_KEEP_PLACE if self.has_tox else "")
        tools = warmed(found.tools._replace(variables=VARIABLES), sandbox, script)
        tools = tools._replace(path=path, build=f"{self.install}\n{self.warming}".strip())
        if not self.build_tools:
            return tools
        # Only the build sees them, since pip holds copies of other projects' later code.
        folder = _packages_of(self.build_tools, sandbox)
        install = f"PYTHONPATH={shlex.quote(str(folder))} {self.install}"
        return tools._replace(
            build=f"{install}\n{self.warming}",
            build_mounts=(folder,),
            rebuild=install,
            rebuilt_for=_NEEDS_INSTALL,
        )


def _packages(needs: Needs, declared: Declared, python: str, command: str) -> Resolved:
    """Returns the packages that the project and its tests need, before its fix and after it."""
    date = needs.date.isoformat() if needs.date else None
    if pinned := needs.pinned:
        fixed = (*pinned.installed, *pinned.if_needed)
        unlisted = sorted(set(map(name_of, declared.to_run)).difference(map(name_of, fixed)))
        return Resolved(
            (*pinned.installed, *declared.to_run),
            python,
            pinned.date.isoformat(),
            pinned.wished,
            fixed=fixed,
            earlier=tuple((name, date) for name in unlisted if date),
            project=declared.name,
        )
    named = {name_of(one) for one in needs.requirements}
    required = [*needs.requirements, *(one for one in declared.to_run if name_of(one) not in named)]
    if re.search(r"\bpy\.?test\b", command) and declared.name != "pytest":
        required.append("pytest")
    optional = declared.to_test
    for earlier in with_and_without_changes(needs.tree, MANIFESTS)[1:]:
        optional += Declared(earlier).to_run
    if declared.may_be_package and int(python.split(".")[1]) < 12:
        optional.append("setuptools")  # every environment had it then
    left_out = {declared.name, *named}
    return Resolved(
        tuple(dict.fromkeys(required)),
        python,
        date,
        tuple(
            one
            for one in dict.fromkeys(optional)
            if one not in required and name_of(one) not in left_out
        ),
        preferred=tuple(declared.locked),
        unusable=tuple(declared.unusable),
        project=declared.name,
    )


def _build_tools(declared: Declared, packages: Resolved) -> Resolved:
    backend = declared.to_build if declared.has_backend else ["setuptools", *declared.to_build]
    wanted = tuple(sorted({*backend, "pip", "wheel", "editables"}))
    date = packages.date and max(packages.date, BUILD_TOOLS_DATE)
    # Compiled code must be built against the packages that it will run with.
    listed = [one for one in packages.fixed if name_of(one) in BUILT_AGAINST]
    # No code runs with this one, so the project's own limits on it come first.
    preferred = tuple(one for one in listed if name_of(one) == "setuptools")
    fixed = tuple(one for one in listed if one not in preferred)
    name = "tools for building"
    return Resolved(wanted, packages.python, date, preferred=preferred, fixed=fixed, name=name)


def _packages_of(resolved: Resolved, sandbox: Sandbox) -> Path:
    """Returns a folder of this machine that holds an environment's packages."""
    environment = resolved.environment
    packages = "lib/python{}.{}/site-packages".format(*environment.version.split("."))
    if sandbox.name != "docker":
        return environment.folder / "venv" / packages
    return copied_from_image(resolved, f"{IN_IMAGE}/{packages}", sandbox)
