"""What of the host's files a sandbox on this machine shows, and what it hides among them."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from redraft.sandbox.base import Kit
from redraft.sandbox.process import interpreter, numpy_folders

SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"]
SYSTEM += ["/etc/alternatives", "/etc/ld.so.cache"]


def system_links() -> list[Path]:
    """Returns the system's folders that are only links to others, as /bin often is."""
    return [path for path in map(Path, SYSTEM) if path.is_symlink()]


def shown_paths(kit: Kit) -> set[Path]:
    """Returns the folders and files that programs may read."""
    system = [path for path in map(Path, SYSTEM) if not path.is_symlink()]
    python = [] if kit.python else [*our_python_paths(), *numpy_folders()]
    return {path for path in [*system, *python, *kit.paths] if path.exists()}


def hidden_within(shown: set[Path], private: Iterable[Path]) -> set[Path]:
    """Returns the private folders that lie inside what is shown."""
    # Installed packages may hold answers: redraft's own starter task does.
    base = {"base": sys.base_prefix, "platbase": sys.base_prefix}
    packages = [Path(sysconfig.get_path("purelib", vars=base)), Path(__file__).parents[1]]
    secrets = [*private, *filter(os.path.isdir, packages)]
    return {
        path
        for path in (secret.resolve() for secret in secrets)
        if not shown.isdisjoint(path.parents) and path not in shown
    }


def in_sight(folders: Iterable[Path]) -> set[Path]:
    """Returns those of the folders that programs can read unless a sandbox hides them."""
    resolved = {folder.resolve() for folder in folders}
    return resolved and resolved & hidden_within(shown_paths(Kit()), resolved)


def our_python_paths() -> list[Path]:
    """Returns the interpreter, then its libraries. Its whole prefix may be the user's ~/.local."""
    prefix = Path(sys.base_prefix).resolve()
    paths = [Path(interpreter(Kit())[0]), Path(sysconfig.get_path("stdlib")).resolve()]
    return [*paths, prefix / "lib", prefix / "lib64"]
