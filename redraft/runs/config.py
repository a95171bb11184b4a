"""Finds and reads a config file."""

import tomllib
from pathlib import Path
from typing import Any

import yaml

from redraft.errors import InputError
from redraft.options import Tag, setting_name
from redraft.runs.settings import tagged

MAX_BYTES = 1 << 20
# YAML would read the model 1.10 as 1.1, and the id 010 as 8.
TEXT_KEYS = {*tagged(Tag.TEXT), "name"}  # the last is of an entry of a sweep
NUMBER_TAGS = {"tag:yaml.org,2002:int", "tag:yaml.org,2002:float", "tag:yaml.org,2002:timestamp"}
_PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package, and a checkout beside it.
_FOLDERS = (_PACKAGE / "configs", _PACKAGE.parent / "configs")


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would keep the last of two values for one key, and say nothing."""
        seen = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"{key.value} is set twice", key.start_mark
                    )
                seen.add(key.value)
                if setting_name(key.value) in TEXT_KEYS:
                    for item in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                        item.tag = self.DEFAULT_SCALAR_TAG if item.tag in NUMBER_TAGS else item.tag
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path} is larger than 1 MiB, which no config file needs")
        is_toml = path.suffix.lower() == ".toml"
        values = tomllib.loads(data.decode("utf-8-sig")) if is_toml else yaml.load(data, _Loader)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}") from error
    except (UnicodeDecodeError, yaml.reader.ReaderError) as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(values, dict | None):
        raise InputError(f"{path} should hold settings, such as `rounds: 1`")
    return as_settings(values or {}, str(path))


def as_settings(values: dict[Any, Any], origin: str) -> dict[str, Any]:
    named = {setting_name(key): value for key, value in values.items()}
    if len(named) < len(values):
        raise InputError(f"{origin} sets one setting twice, under two spellings")
    return named


def find_config(given: Path) -> Path:
    """`paper-oracle` and `configs/paper-oracle.yaml` name ours, unless there is such a file."""
    if given.exists() or given.parent not in (Path(), Path("configs")):
        return given
    ours = (folder / f"{given.name.removesuffix('.yaml')}.yaml" for folder in _FOLDERS)
    return next(filter(Path.is_file, ours), given)
