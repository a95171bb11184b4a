"""`redraft serve`: judges replies and runs programs for machines that can have no sandbox."""

import argparse
import resource
from contextlib import closing, suppress
from functools import partial
from typing import Any

from redraft.cli.flags import add_flag
from redraft.cli.output import show
from redraft.errors import InputError
from redraft.extras import EXTRAS, require
from redraft.judge import wire
from redraft.judge.checker import Checker
from redraft.judge.settings import CheckerSettings
from redraft.options import flag, options_of
from redraft.runs.progress import tell
from redraft.service.settings import ServiceSettings
from redraft.validation import checked_values

CHECKER_FLAGS = ("allow_code_execution", "sandbox", "docker_image", "workers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in CHECKER_FLAGS:
        add_flag(parser, name)
    for option in options_of(ServiceSettings).values():
        help = f"{option.help}; default: {option.default}"
        parser.add_argument(flag(option.name), default=argparse.SUPPRESS, help=help)


def main(arguments: argparse.Namespace) -> int:
    require("serve", *EXTRAS["serve"])
    from redraft.service.app import make_app
    from redraft.service.server import Server, bound_socket, url_of

    settings = ServiceSettings(**_given(arguments, ServiceSettings))
    checking = CheckerSettings(**_given(arguments, CheckerSettings))
    if not checking.allow_code_execution:
        raise InputError("this runs code in a sandbox; allow that with --allow-code-execution")
    if checking.sandbox == "unsafe-local":
        raise InputError("a service needs a sandbox: unsafe-local would give clients this machine")
    token = wire.token()
    with (
        bound_socket(settings, token) as listener,
        closing(Checker.from_settings(checking, tell)) as checker,
    ):
        _allow_many_connections()
        url, executor = url_of(listener), checker.executor
        facts = {"url": url, "sandbox": executor.sandbox_name, "workers": executor.cores}
        words = "Serving at {url}, with {workers} workers in {sandbox}. Its routes: {url}/docs"
        announce = partial(show, facts, words.format(**facts), as_json=arguments.json)
        Server(make_app(checker, settings, token), announce).run_until_signal(listener)
    return 0


def _given(arguments: argparse.Namespace, part: type) -> dict[str, Any]:
    options = options_of(part)
    flags = {name: value for name, value in vars(arguments).items() if name in options}
    return checked_values(flags, options)


def _allow_many_connections() -> None:
    """Each waiting client holds a descriptor, and the usual limit is below the queue's."""
    _, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has a lower ceiling than it says
        resource.setrlimit(resource.RLIMIT_NOFILE, (ceiling, ceiling))
