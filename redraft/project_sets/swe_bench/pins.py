"""Reads the Python and the packages of a problem from conda's list of its official image."""

import re
from typing import NamedTuple

import yaml
from packaging.utils import canonicalize_name

from redraft.paths import read_cached, write_cached
from redraft.projects.layers import layer_path
from redraft.projects.roles import Roles
from redraft.projects.toolsets.python.declared import BUILT_AGAINST, Declared, name_of
from redraft.projects.trees import Tree

_EVERYWHERE = (*BUILT_AGAINST, "wheel", "pytest")  # these names mean the same to conda and PyPI
_IMPORTED = re.compile(r"""(?m)(?:^\s*(?:import|from) |importorskip\(\s*["'])(\w+)""")


class Pins(NamedTuple):
    python: str
    installed: tuple[str, ...]
    # conda's own names, which on PyPI may be another's, or nobody's.
    listed: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Pins":
        entries = yaml.load(text, yaml.CSafeLoader)["dependencies"]
        by_pip = [line for one in entries if isinstance(one, dict) for line in one["pip"] or ()]
        conda = {
            name: (version, build)
            for name, version, build in (one.split("=") for one in entries if isinstance(one, str))
        }
        python, _ = conda.pop("python")
        # pip holds copies of other projects' later code, and no test needs it.
        taken = {"pip", *map(name_of, by_pip)}
        # conda-forge adds -base to the name of a package without its options.
        packages = tuple(
            f"{name.removesuffix('-base')}=={version}"
            for name, (version, build) in conda.items()
            if re.search(r"(?:^|_)py", build) and canonicalize_name(name) not in taken
        )
        installed = tuple(line for line in by_pip if name_of(line) != "pip")
        return cls(".".join(python.split(".")[:2]), installed, tuple(dict.fromkeys(packages)))

    def wanted_by(self, tree: Tree) -> tuple[str, ...]:
        """Returns the listed packages that a build or the project needs, or its tests import."""
        used = [*_EVERYWHERE, *_imported_by_tests(tree), *Declared(tree).under_any_extra]
        names = set(map(name_of, used))
        return tuple(pin for pin in self.listed if name_of(pin) in names)


def _imported_by_tests(tree: Tree) -> list[str]:
    """Returns the modules that a project's tests import. The slow search is cached on disk."""
    path = layer_path("imports", (tree.digest, _IMPORTED.pattern))
    if kept := read_cached(path):
        return kept.decode().split()
    roles = Roles(tree)
    tests = [one for one in tree if one.endswith(".py") and roles.of(one) in ("test", "support")]
    names = sorted({name for text in tree.texts(tests) for name in _IMPORTED.findall(text)})
    write_cached(path, " ".join(names).encode())
    return names
