"""Every wording that reaches a model. A config file can replace each one (Jinja syntax)."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING

from redraft.errors import InputError
from redraft.templates.defaults import CELLS, DRAFTS, FIRST_PROMPTS, LOOP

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


def _check_replacement(name: str, text: str) -> None:
    """Raises InputError unless the text can stand in for the template of that name."""
    from jinja2 import TemplateSyntaxError, meta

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
    in_single_braces = [variable for variable in offered if "{" + variable + "}" in text]
    if in_single_braces and not used:
        example = "{{ " + in_single_braces[0] + " }}"
        raise InputError(f"template {name}: write a variable as {example}")


def render_draft(name: str, /, **variables: object) -> str:
    """Returns the words of a template that serves no run, and so cannot be replaced."""
    return _compiled(DRAFTS[name].text).render(variables)


class Templates:
    """The built-in templates, with a user's replacements."""

    def __init__(self, replacements: Mapping[str, str] = {}) -> None:
        for name, text in replacements.items():
            _check_replacement(name, text)  # now, before anything has been paid for
        self.replaced = frozenset(replacements)
        self._texts = {name: default.text for name, default in DEFAULTS.items()}
        self._texts.update(replacements)
        self.used: set[str] = set()  # those that have had a say in some text so far

    def hashes(self, names: Iterable[str]) -> dict[str, str]:
        return {name: _hash(self._texts[name]) for name in sorted(names)}

    def is_replaced(self, name: str) -> bool:
        """Whether the user replaced it. A prompt that asks depends on it, so it counts as used."""
        self.used.add(name)
        return name in self.replaced

    def render(self, name: str, /, **variables: object) -> str:
        self.used.add(name)
        # A user's own feedback mode need not know of these.
        variables = {"edits": False, "question": False} | variables
        try:
            return _compiled(self._texts[name]).render(variables)
        except Exception as error:  # a user's template can raise anything
            raise InputError(f"template {name}: {error}") from error
