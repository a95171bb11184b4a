"""The entry point. A command's module is imported only when it is chosen, so help is instant."""

import atexit
import gc
import io
import json
import os
import resource
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from redraft import __version__
from redraft.cli.parser import Parser
from redraft.errors import InputError, InvalidRow, InvalidRows, RedraftError
from redraft.report.text import printable

INTERRUPTED = 130
COMMANDS = {
    "run": "generate, check, refine and report",
    "score": "check answers made elsewhere, or the replies in a run folder",
    "check": "run a task's reference solutions, to prove its environment",
    "serve": "judge replies and run programs over HTTP, for machines with no sandbox",
    "report": "print a run's table again, and write its report.html",
    "show": "print the conversation about one problem",
    "compare": "compare runs problem by problem",
    "export": "write a run's answers for other tools",
    "tasks": "list the tasks",
    "setup": "fetch what a task needs",
    "init": "write an example of a task of your own, or make one from a git commit",
    "doctor": "say what this machine can do, and how to mend each lack",
    "harness": "stand in for the BigCode harness's main.py, with its flags and files",
    "completion": "print a script that completes commands, options and tasks in your shell",
}


def main(argv: Sequence[str] | None = None) -> int:
    # Libraries make many lasting objects; searching them for garbage slows both start and exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a table must not be lost to one character
        sys.stdout.reconfigure(errors="backslashreplace")
    argv = list(sys.argv[1:] if argv is None else argv)
    try:
        return _dispatch(argv)
    except RedraftError as error:
        if isinstance(error, InvalidRows):
            _list_rows(error.rows, as_json="--json" in argv)
        complain(str(error))
        return error.exit_status
    except MemoryError:
        complain(_out_of_memory())
        return RedraftError.exit_status
    except KeyboardInterrupt:
        complain("interrupted; the same command resumes a run")
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def complain(message: str) -> None:
    print("redraft:", printable(" ".join(message.splitlines())), file=sys.stderr)


def _out_of_memory() -> str:
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    is_limited = limit != resource.RLIM_INFINITY
    room = f"the {limit >> 20:,} MiB that `ulimit -v` allows" if is_limited else "what is free"
    return f"this needs more memory than {room}; one row of a file can take 20 times its size"


def _list_rows(rows: Sequence[InvalidRow], *, as_json: bool) -> None:
    if as_json:
        listed = [{"task_id": row.task_id, "cause": row.cause} for row in rows]
        print(json.dumps({"invalid": listed}, indent=2))
    if len(rows) > 1:  # a single one is named by the error itself
        for row in rows:
            print(printable(" ".join(row.cause.splitlines())), file=sys.stderr)


def add_command(parser: Parser, name: str) -> ModuleType:
    """Gives the parser a command's options, and returns that command's module."""
    command = import_module(f"redraft.cli.{name}")
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    return command


def _refuse_unknown(parser: Parser, unknown: list[str]) -> NoReturn:
    from redraft.options import setting_name
    from redraft.runs.migrations import refuse_removed_settings

    refuse_removed_settings(setting_name(word).removeprefix("no_") for word in unknown)
    parser.error(f"unrecognized arguments: {' '.join(unknown)}")


def _start_a_worker(arguments: list[str]) -> None:
    """Starts a worker early if the command will run code, so that both load at once."""
    is_elsewhere = any(word.startswith("--checker-url") for word in arguments)
    if "--allow-code-execution" in arguments and not is_elsewhere:
        from redraft.judge.processes import start_early

        start_early(1)


def _dispatch(argv: list[str]) -> int:
    if argv and argv[0] in COMMANDS:
        return _run_command(argv[0], argv[1:])
    parser = Parser(prog="redraft", description=import_module("redraft").__doc__)
    parser.add_argument("--version", action="version", version=f"redraft {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    parser.parse_args(argv)
    parser.print_help()
    return InputError.exit_status


def _run_command(name: str, argv: list[str]) -> int:
    _start_a_worker(argv)
    # An abbreviation that works today would break when a later release adds a flag.
    parser = Parser(prog=f"redraft {name}", description=COMMANDS[name], allow_abbrev=False)
    command = add_command(parser, name)
    arguments, unknown = parser.parse_known_intermixed_args(argv)
    if unknown:
        _refuse_unknown(parser, unknown)
    status: int = command.main(arguments)
    return status
