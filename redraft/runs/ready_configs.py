"""The config files that come with redraft."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package, and a checkout beside it.
_FOLDERS = (_PACKAGE / "configs", _PACKAGE.parent / "configs")


def find_config(given: Path) -> Path:
    """`paper-oracle` and `configs/paper-oracle.yaml` name ours, unless there is such a file."""
    if given.exists() or given.parent not in (Path(), Path("configs")):
        return given
    ours = (folder / f"{given.name.removesuffix('.yaml')}.yaml" for folder in _FOLDERS)
    return next(filter(Path.is_file, ours), given)
