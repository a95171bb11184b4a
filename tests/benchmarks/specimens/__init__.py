import json
import pkgutil
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path

from tests.commands import write_lines

SPECIMENS = {
    pattern: make
    for module in pkgutil.iter_modules(__path__)
    for pattern, make in vars(import_module(f"{__name__}.{module.name}"))
    .get("SPECIMENS", {})
    .items()
}


def specimen_of(task):
    """None for a task that has none."""
    make = next((make for name, make in SPECIMENS.items() if fnmatchcase(task.name, name)), None)
    return make and make(task)


def write_data(task, files):
    """Where the `redraft` fixture looks for it."""
    for file, content in zip(task.files, files, strict=True):
        path = Path("data", file.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, list):
            write_lines(path, content)
        else:
            path.write_text(json.dumps(content))
