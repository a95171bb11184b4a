"""How a setting is declared: its help text, and whether a resumed run may change it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from pydantic.fields import FieldInfo


def split(value: object) -> object:
    if isinstance(value, str | int):
        if not (parts := [part.strip() for part in str(value).split(",") if part.strip()]):
            raise ValueError("is empty")
        return parts
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(split)]


def fixed(default: Any, description: str, **constraints: Any) -> Any:
    """A setting that changes prompts, replies or verdicts, so a run keeps it to the end."""
    return Field(default, description=description, json_schema_extra={"fixed": True}, **constraints)


def free(default: Any, description: str, **constraints: Any) -> Any:
    """A setting that may differ each time a run is resumed."""
    return Field(default, description=description, **constraints)


def is_fixed(field: FieldInfo) -> bool:
    return field.json_schema_extra == {"fixed": True}


def setting_name(key: object) -> str:
    """A key of a config file may be spelt like its flag."""
    return str(key).strip().lstrip("-").replace("-", "_")
