"""Runs a file as `python FILE < INPUT` would, for a caller who judges its output."""

import atexit
import contextlib
import gc
import os
import sys
from typing import Any

from redraft.suites.guest.events import REPORT_DESCRIPTOR
from redraft.suites.guest.running import (
    compiled,
    discount_own_frames,
    import_module,
    new_module,
    read_file,
    run_code,
    take_plan,
)

FAILED_FLUSH = 120  # the interpreter's own status for it


def main() -> None:
    script, input_file, is_for_pytest = take_plan()
    os.close(REPORT_DESCRIPTOR)
    given = os.open(input_file, os.O_RDONLY)
    os.dup2(given, 0)
    os.close(given)
    os.unlink(input_file)

    path = os.path.abspath(script)
    sys.argv = [path]
    sys.path.insert(0, os.getcwd())
    names = new_module("__main__")
    names["__file__"] = path
    status = 0
    try:
        if is_for_pytest:  # its header would want the packages' metadata
            sys.exit(int(import_module("pytest").main(["--no-header", script])))
        discount_own_frames(1)
        run_code(compiled(read_file(script), path), names)
    except SystemExit as stop:
        status = exit_status(stop.code)
    except BaseException as error:
        status = 1
        print_uncaught(error, path)
    os._exit(shut_down(names) or status)


def exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 0xFF
    print(code, file=sys.stderr)
    return 1


def print_uncaught(error: BaseException, path: str) -> None:
    """Prints a traceback that begins in the program."""
    step = error.__traceback__
    while step and step.tb_frame.f_code.co_filename != path:
        step = step.tb_next
    with contextlib.suppress(BaseException):
        sys.excepthook(type(error), error.with_traceback(step), step)


def shut_down(names: dict[str, Any]) -> int:
    """Does all of an interpreter's ending that a program can see. The whole takes far longer."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    has_flushed = flush_streams()
    # This closes the files that were left open. Latest first, as each may need the earlier names.
    for name in reversed(list(names)):
        if not name.startswith("__"):
            names[name] = None
    gc.collect()
    flush_streams()
    return 0 if has_flushed else FAILED_FLUSH


def flush_streams() -> bool:
    """Flushes the standard streams, and any that took their place. Says whether that worked."""
    has_flushed = True
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:
            if stream and not getattr(stream, "closed", False):
                stream.flush()
        except ValueError:  # it was detached, or what lies under it was closed
            pass
        except Exception:
            has_flushed &= stream is not sys.stdout
    return has_flushed
