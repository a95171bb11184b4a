"""Finds and reads a config file, which is YAML or TOML."""

import tomllib
from pathlib import Path
from typing import Any

from redraft.data.places import TOO_DEEP, Place, is_too_deep
from redraft.data.plain_yaml import NULLS, read_yaml, typed_as_yaml
from redraft.data.text import read_text
from redraft.errors import InputError
from redraft.options import Tag, setting_name
from redraft.runs.settings import tagged

MAX_BYTES = 1 << 20
# YAML would read the model 1.10 as 1.1, and the id 010 as 8. An entry of a sweep has a `name`.
TEXT_KEYS = {*tagged(Tag.TEXT), "name"}
_PACKAGE = Path(__file__).parents[1]
# A wheel has the ready configs inside the package, and a checkout beside it.
_FOLDERS = (_PACKAGE / "configs", _PACKAGE.parent / "configs")


def find_config(given: Path) -> Path:
    """The file that a user means. `paper-oracle` and `configs/paper-oracle.yaml` name ours."""
    if given.exists() or given.parent not in (Path(), Path("configs")):
        return given
    ours = (folder / f"{given.name.removesuffix('.yaml')}.yaml" for folder in _FOLDERS)
    return next(filter(Path.is_file, ours), given)


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a file, by name. Their values are not checked yet."""
    text = read_text(path, MAX_BYTES)
    try:
        values = tomllib.loads(text) if path.suffix.lower() == ".toml" else _from_yaml(text, path)
    except ValueError as error:
        raise Place(path).error(str(error)) from error
    except RecursionError as error:
        raise Place(path).error(TOO_DEEP) from error
    if is_too_deep(values):
        raise Place(path).error(TOO_DEEP)
    if not isinstance(values, dict | None):
        raise InputError(f"{path} should hold settings, such as `rounds: 1`")
    return as_settings(values or {}, str(path))


def as_settings(values: dict[Any, Any], origin: str) -> dict[str, Any]:
    """The values under their settings' names, where a key may be spelt like its flag."""
    named = {setting_name(key): value for key, value in values.items()}
    if len(named) < len(values):
        raise InputError(f"{origin} sets one setting twice, under two spellings")
    return named


def _from_yaml(text: str, path: Path) -> Any:
    documents = [document for document in read_yaml(text, path) if document]
    if len(documents) > 1:
        raise InputError(f"{path} holds several YAML documents; remove the `---` between them")
    return _typed(documents[0]) if documents else None


def _typed(value: Any, is_text: bool = False) -> Any:
    """Gives each unquoted word its type. Under a key that holds text, it can only be null."""
    if isinstance(value, dict):
        return {
            typed_as_yaml(key): _typed(item, setting_name(key) in TEXT_KEYS)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_typed(item, is_text) for item in value]
    if is_text and value not in NULLS:
        return str(value)
    return typed_as_yaml(value)
