"""Reads the Python and the packages of a problem from conda's list of its official image."""

import re
from typing import NamedTuple

import yaml
from packaging.utils import canonicalize_name

from redraft.projects.roles import Roles
from redraft.projects.toolsets.python.declared import Declared, name_of
from redraft.projects.trees import Tree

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
        python, build = conda.pop("python")
        # pip holds copies of other projects' later code, and no test needs it.
        taken = {"pip", *map(name_of, by_pip)}
        # conda-forge adds -base to the name of a package without its options.
        packages = tuple(
            f"{name.removesuffix('-base')}=={version}"
            for name, (version, build) in conda.items()
            if re.search(r"(?:^|_)py", build) and canonicalize_name(name) not in taken
        )
        by_pip = [line for line in by_pip if name_of(line) != "pip"]
        minor = ".".join(python.split(".")[:2])
        if build.endswith("cpython"):  # conda-forge's, whose hundreds of packages few tests need
            return cls(minor, tuple(by_pip), packages)
        return cls(minor, (*by_pip, *packages), ())

    def wanted_by(self, tree: Tree) -> tuple[str, ...]:
        """Returns those of the listed packages that the project declares, or its tests import."""
        if not self.listed:
            return ()
        roles = Roles(tree)
        tests = [
            one for one in tree if one.endswith(".py") and roles.of(one) in ("test", "support")
        ]
        imported = (name for text in tree.texts(tests) for name in _IMPORTED.findall(text))
        names = set(map(name_of, [*imported, *Declared(tree).under_any_extra]))
        return tuple(pin for pin in self.listed if name_of(pin) in names)
