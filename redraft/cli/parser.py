"""The parser of every command. It refuses a flag that would silently replace an earlier one."""

import argparse
from collections.abc import Iterable
from typing import Any, NoReturn

from redraft.errors import InputError


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._given: dict[str, object] = {}
        self._rare: list[argparse.Action] = []
        self.register("action", None, _Store)
        self.register("action", "store", _Store)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")

    def note_given(self, action: argparse.Action, value: object) -> None:
        """Refuses a second, different value. Neither is repeated, since it may hold a key."""
        if action.option_strings and self._given.setdefault(action.dest, value) != value:
            self.error(f"{action.option_strings[0]} is given twice, with different values")

    def keep_for_help_all(self, rare: Iterable[argparse.Action]) -> None:
        """Adds `--help-all`, and leaves these flags out of `--help`."""
        self._rare = list(rare)
        self.add_argument("--help-all", action=_HelpAll, nargs=0, help="show every option")

    def print_help(self, file: Any = None) -> None:
        for action in self._rare:
            action.help = argparse.SUPPRESS
        if self._rare:
            self.epilog = f"`{self.prog} --help-all` shows {len(self._rare)} more options."
        super().print_help(file)


class _Store(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        parser.note_given(self, values)
        setattr(namespace, self.dest, values)


class Switch(argparse.BooleanOptionalAction):
    """`--flag` or `--no-flag`, but not both."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        super().__call__(parser, namespace, values, option_string)
        parser.note_given(self, getattr(namespace, self.dest))


class Join(argparse.Action):
    """A list with commas between its items. Given again, it goes on."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        setattr(namespace, self.dest, f"{earlier},{values}" if earlier else values)


class _HelpAll(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        print(parser.format_help(), end="")
        parser.exit()
