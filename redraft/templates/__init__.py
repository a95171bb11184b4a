"""Every wording that reaches a model. A config file can replace each one (Jinja syntax)."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING

from redraft.errors import InputError
from redraft.templates.defaults import CELLS, FIRST_PROMPTS, LOOP

if TYPE_CHECKING:
    from jinja2 import Environment, Template


DEFAULTS = FIRST_PROMPTS | LOOP | CELLS


@cache
def _jinja() -> "Environment":
    from jinja2 import StrictUndefined  # scoring needs no template, and should not wait for this
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )


@cache
def _compiled(text: str) -> "Template":
    return _jinja().from_string(text)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Templates:
    def __init__(self, replacements: Mapping[str, str] = {}) -> None:
        """A faulty replacement is refused here, before anything has been paid for."""
        from jinja2 import TemplateSyntaxError, meta

        for name, text in replacements.items():
            if name not in DEFAULTS:
                raise InputError(f"unknown template {name!r}; there are {', '.join(DEFAULTS)}")
            try:
                used = meta.find_undeclared_variables(_jinja().parse(text))
            except TemplateSyntaxError as error:
                raise InputError(f"template {name}, line {error.lineno}: {error}") from error
            offered = DEFAULTS[name].variables
            if unknown := sorted(used - set(offered)):
                has = ", ".join(offered) or "no variables"
                raise InputError(f"template {name} uses {', '.join(unknown)}, but has {has}")
            if offered and not used and any(f"{{{variable}}}" in text for variable in offered):
                raise InputError(f"template {name}: write a variable as {{{{ {offered[0]} }}}}")
        self.replaced = frozenset(replacements)
        self._texts = {name: wording.text for name, wording in DEFAULTS.items()} | {**replacements}
        self.used: set[str] = set()  # those that have had a say in some text so far

    def hashes(self, names: Iterable[str]) -> dict[str, str]:
        return {name: _hash(self._texts[name]) for name in sorted(names)}

    def is_replaced(self, name: str) -> bool:
        """For a prompt that takes another form unless it is, and so depends on it either way."""
        self.used.add(name)
        return name in self.replaced

    def render(self, name: str, /, **variables: object) -> str:
        """A user's own feedback mode need not know of `edits`."""
        self.used.add(name)
        try:
            return _compiled(self._texts[name]).render({"edits": False} | variables)
        except Exception as error:  # a user's template can raise anything
            raise InputError(f"template {name}: {error}") from error
