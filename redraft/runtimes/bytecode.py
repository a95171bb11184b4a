"""Lets environments share the byte code of the files that they share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def sharing_bytecode(venv: Path, version: str, store: Path) -> Iterator[None]:
    """Links in what other environments have compiled, and afterwards offers them the rest.

    uv links each file of a package to one copy. Python checks byte code against its source.
    """
    tag = "cpython-{}{}".format(*version.split("."))
    store.mkdir(exist_ok=True)
    pairs = []
    for source in venv.glob("lib/*/site-packages/**/*.py"):
        found = source.lstat()
        own = source.with_name("__pycache__") / f"{source.stem}.{tag}.pyc"
        pairs.append((own, store / f"{found.st_ino}-{found.st_mtime_ns}.{tag}"))
    for own, shared in pairs:
        if shared.exists():
            own.parent.mkdir(exist_ok=True)
            own.parent.chmod(0o755)
            _link(shared, own)
    yield
    for own, shared in pairs:
        _link(own, shared)


def _link(source: Path, link: Path) -> None:
    with suppress(OSError):  # the file is then compiled as usual
        os.link(source, link)
