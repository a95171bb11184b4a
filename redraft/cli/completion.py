"""The `completion` command, which prints a script for the user's shell."""

import argparse

import shtab

from redraft.cli.main import COMMANDS, add_command
from redraft.cli.output import show
from redraft.cli.parser import Parser
from redraft.feedback.modes import MODES
from redraft.registry import HARNESS_ALL, TASKS

PATHS = {"FILE", "PATH", "RUN", "OUT", "ATTEMPTS", "DESCRIPTIONS"}  # as --help names the values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def main(arguments: argparse.Namespace) -> int:
    parser = Parser(prog="redraft")
    parser.add_argument("--version", action="store_true")
    commands = parser.add_subparsers()
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose)
        add_command(command, name)
        for action in command._actions:
            _offer_values(action)
    script = shtab.complete(parser, arguments.shell)
    show({"script": script}, script, as_json=arguments.json)
    return 0


def _offer_values(action: argparse.Action) -> None:
    """Says what the shell is to offer for an argument."""
    if action.dest in ("tasks", "patterns") and not action.option_strings:
        action.choices = [*TASKS, HARNESS_ALL]
    elif action.dest == "feedback":
        action.choices = list(MODES)
    elif "|" in str(action.metavar):
        action.choices = str(action.metavar).split("|")
    elif action.metavar in PATHS:
        action.complete = shtab.FILE  # type: ignore[attr-defined]
