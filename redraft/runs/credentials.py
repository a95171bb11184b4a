"""Keeps a key with the server that it was named for, where settings override one another."""

from collections.abc import Mapping
from typing import Any

from redraft.options import flag, setting_name
from redraft.runs.progress import tell

Values = Mapping[str, Any]  # settings, by name
_CREDENTIALS = ("api_key_env", "extra_headers")


def overridden(earlier: Values, later: Values) -> dict[str, Any]:
    """The later settings over the earlier, whose keys and headers do not follow to a new server."""
    merged = {**earlier, **later}
    if _has_moved(earlier.get("base_url"), merged.get("base_url")):
        for name in _CREDENTIALS:
            if name not in later and merged.pop(name, None):
                _tell_of(name, flag(name))
    if _has_moved(_hint_address(earlier), _hint_address(merged)):
        if "hint_api_key_env" not in later and merged.pop("hint_api_key_env", None):
            _tell_of("hint_api_key_env", "--hint-api-key-env")
        if "hint" not in later:
            hint = _hint_settings(earlier)
            for name in _CREDENTIALS:
                if hint.pop(name, None):
                    merged["hint"] = hint
                    _tell_of(f"hint model's {name}", "--hint")
    return merged


def _has_moved(before: object, now: object) -> bool:
    """Whether an address was named, and another has taken its place."""
    return bool(before) and str(before).strip().rstrip("/") != str(now).strip().rstrip("/")


def _hint_address(values: Values) -> object:
    own = values.get("hint_base_url") or _hint_settings(values).get("base_url")
    return own or values.get("base_url")


def _hint_settings(values: Values) -> dict[str, Any]:
    hint = values.get("hint")
    if not isinstance(hint, dict):  # any other value is refused later
        return {}
    return {setting_name(key): value for key, value in hint.items()}


def _tell_of(setting: str, remedy: str) -> None:
    # Neither the value nor the address is quoted, since either may hold a key.
    tell(
        f"The {setting} that was given for one server is not used for the server that replaces it. "
        f"To use it there, give it beside the new address, as with {remedy}."
    )
